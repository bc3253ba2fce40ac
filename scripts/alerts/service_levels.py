"""The recording rules of service levels."""

from typing import Any

from lens_exporter.alerts.subjects.service_levels import LEVEL, MISSED, TARGETS

_OWED, _BURN = "platform:lens_messages_owed:increase", "platform:lens_error_budget_burn:ratio"
# Long windows read many samples and change slowly. Past 5 minutes between evaluations, a series would go stale.
_WINDOWS_BY_INTERVAL = {"1m": ("5m", "30m", "1h", "2h", "6h"), "4m": ("1d", "3d", "30d")}


def recording_groups() -> list[dict[str, Any]]:
    return [
        {"name": f"lens-service-levels-every-{interval}", "interval": interval, "rules": _rules(windows)}
        for interval, windows in _WINDOWS_BY_INTERVAL.items()
    ]


def _rules(windows: tuple[str, ...]) -> list[dict[str, Any]]:
    rules = []
    for window in windows:
        answered = f"increase(lens_messages_answered_total[{window}])"
        unanswered = f"sum without (reason) (increase(lens_messages_unanswered_total[{window}]))"
        late = f"sum without (after_seconds) (increase(lens_messages_answered_late_total[{window}]))"
        rules += [
            _record(_OWED, f"{answered} + {unanswered}", window=window),
            _record(MISSED, unanswered, window=window, objective="answered"),
            _record(MISSED, f"{late} + {unanswered}", window=window, objective="in_time"),
        ]
    of_group = f'window=~"{"|".join(windows)}"'
    share_missed = f"{MISSED}{{{of_group}}} / ignoring (objective) group_left () ({_OWED} > 0)"
    rules.append(_record(LEVEL, f"clamp_min(1 - {share_missed}, 0)"))
    for objective, target in TARGETS.items():
        missed = f'(1 - {LEVEL}{{objective="{objective}", {of_group}}})'
        join = "ignoring (threshold, platform, objective, window) group_left ()"
        rules.append(_record(_BURN, f"{missed} / {join} (1 - {target.series} > 0)", objective=objective))
    return rules


def _record(name: str, expr: str, **labels: str) -> dict[str, Any]:
    return {"record": name, "expr": expr, "labels": labels} if labels else {"record": name, "expr": expr}
