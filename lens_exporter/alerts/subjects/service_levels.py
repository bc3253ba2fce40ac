"""Service levels: too many messages get no answer, or a late one, over hours or days."""

from collections.abc import Sequence
from typing import NamedTuple

from lens_exporter.alerts.alert import Alert, Incident, Kind, Severity, Threshold
from lens_exporter.alerts.phrases import HERMES, PLATFORM_PAGE
from lens_exporter.alerts.text import Lookup, Text

TITLE = "Service levels"

# Recorded by scripts/alerts/service_levels.py.
MISSED, LEVEL = "platform:lens_messages_missed:increase", "platform:lens_service_level:ratio"

TARGETS = {
    "answered": Threshold("answered_target_ratio", "99%", Kind.SHARE),
    "in_time": Threshold("in_time_target_ratio", "95%", Kind.SHARE),
}
IN_TIME_SECONDS = Threshold("in_time_seconds", "2m", Kind.WAIT_BOUND)
_LEAST_MISSES = Threshold("service_level_misses", "5")


class _Burn(NamedTuple):
    """The long window shows that it matters, and the short one that it is still going on."""

    rate: float
    long_window: str
    short_window: str


_FAST = [_Burn(14.4, "1h", "5m"), _Burn(6, "6h", "30m")]
_SLOW = [_Burn(3, "1d", "2h"), _Burn(1, "3d", "6h")]
_BURNS = {Severity.WARNING: _FAST + _SLOW, Severity.CRITICAL: _FAST}
_INCIDENT = Incident("service level", ("profile", "platform"))
_EXPLAINED_BY = {"LensMessagesUnanswered": "profile"}


def _burning(objective: str, burns: Sequence[_Burn]) -> str:
    """Its value is the share missed, in the worst of the long windows."""

    def too_many(rate: float, window: str) -> str:
        # With a low target, a high rate could not be reached even if every message missed.
        allowed = f"clamp_max({rate} * (1 - {TARGETS[objective].series}), 0.9)"
        missed = f'1 - {LEVEL}{{objective="{objective}", window="{window}"}}'
        return f"{missed}\n    > ignoring (threshold, platform, objective, window) group_left () {allowed}"

    enough = _LEAST_MISSES.reached("platform", "objective", "window")
    pairs = [
        f"{too_many(burn.rate, burn.long_window)}\n"
        f"  and round({MISSED}) {enough}\n"
        f"  and ignoring (window) {too_many(burn.rate, burn.short_window)}"
        for burn in burns
    ]
    return "max without (objective, window) (\n  " + "\n  or\n  ".join(pairs) + "\n)"


def _unanswered(severity: Severity) -> Alert:
    return Alert(
        name="LensServiceLevelUnanswered",
        severity=severity,
        is_service_level=True,
        thresholds=[TARGETS["answered"], _LEAST_MISSES],
        expr=_burning("answered", _BURNS[severity]),
        condition=None,
        wait="2m",
        keep="15m",
        incident=_INCIDENT,
        muted_by=_EXPLAINED_BY,
        subject="{platform}",
        summary="Profile {profile}: {value:percent} of recent messages on {platform} got no answer, which is more than "
        "its service level allows.",
        action=f"Run `{HERMES} logs errors` to see why.",
        over="Profile {profile}: messages on {platform} no longer go unanswered too often.",
        page=PLATFORM_PAGE,
        meaning="Opt-in. Unanswered messages use up the service level's allowance too fast.",
        runbook="""
        - **Look:** `lens_messages_unanswered_total`, by `reason`.
        - **Stop:** mend the commonest reason. A fallback model covers a provider that often fails.
        """,
    )


def _late(severity: Severity) -> Alert:
    limit = Lookup(
        "lens_alert_threshold", "profile", "within {value:duration}", "in time", {"threshold": IN_TIME_SECONDS.key}
    )
    return Alert(
        name="LensServiceLevelLate",
        severity=severity,
        is_service_level=True,
        thresholds=[TARGETS["in_time"], IN_TIME_SECONDS, _LEAST_MISSES],
        expr=f"{_burning('in_time', _BURNS[severity])}\n{IN_TIME_SECONDS.is_on('platform')}",
        condition=None,
        wait="2m",
        keep="15m",
        incident=_INCIDENT,
        muted_by=_EXPLAINED_BY | {"LensServiceLevelUnanswered": "profile platform"},
        subject="{platform}",
        summary=Text(
            "Profile {profile}: {value:percent} of recent messages on {platform} were not answered {limit}, which is "
            "more than its service level allows.",
            limit=limit,
        ),
        action="See on the Models and Tools pages what is slow.",
        over="Profile {profile}: answers on {platform} are no longer late too often.",
        page=PLATFORM_PAGE,
        meaning="Opt-in. Late or missing answers use up the service level's allowance too fast.",
        runbook="""
        - **Look:** the Models page has each model's latency, and the Tools page each tool's time.
        - **Stop:** choose a faster model, or raise `in_time_seconds` for a profile whose work is meant to be long.
        """,
    )


ALERTS = [make(severity) for make in (_unanswered, _late) for severity in _BURNS]
