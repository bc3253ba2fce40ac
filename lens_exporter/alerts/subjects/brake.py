"""The brake's holds, and limits that would stop nothing. These have no thresholds, as a hold must never be silent."""

from lens_exporter.alerts.alert import Alert, Incident, Severity
from lens_exporter.alerts.phrases import (
    BRAKE_CAUSES,
    BRAKE_CURES,
    JOB_NAME,
    JOB_PAGE,
    PROFILE_PAGE,
    SESSION,
    SESSION_PAGE,
)
from lens_exporter.alerts.subjects.budgets import BUDGET_PAGE
from lens_exporter.alerts.text import Choice, Lookup, Text, Words, as_text
from lens_exporter.model.holds import LOOP_LIMIT, HoldKind

TITLE = "The brake"

_USAGE, _FAULT = "lens_brake_hold_usage", "lens_brake_fault_info"
_ACTIVITY = "/activity?profile={profile:url}"
_TODAYS_SESSIONS = "/sessions?from=today&profile={profile:url}&sort=cost"
_HOLD = Incident("hold", ("hold",))


def _by_limit(usd: str, list_price: str, fresh_tokens: str, tokens: str, loop: str) -> Choice:
    endings = {"list_price_usd": list_price, "fresh_tokens": fresh_tokens, "tokens": tokens}
    prefixes = ("session_hourly", "profile_daily", "cron_job_daily")
    texts = {f"{prefix}_{ending}": text for prefix in prefixes for ending, text in endings.items()}
    return Choice("limit", texts | {LOOP_LIMIT: loop}, usd)


_USED = _by_limit(
    "spent {value:usd}",
    "used {value:usd} at list price",
    "used {value:large} uncached tokens",
    "used {value:large} tokens",
    "made the same calls {value:count} times in a row",
)
_AGAINST = Lookup(
    "lens_brake_hold_limit",
    "profile hold",
    Text(
        ", against a limit of {amount}",
        amount=_by_limit("{value:usd}", "{value:usd}", "{value:large}", "{value:large}", "{value:count}"),
    ),
)
_WHO: dict[str, Words] = {
    HoldKind.SESSION: SESSION,
    HoldKind.CRON_JOB: Text("cron job {job}", job=JOB_NAME),
    HoldKind.PROFILE: "all its work",
    HoldKind.BUDGET: "the work under the {period}'s budget for {name}",
}
_WHEN: dict[str, Words] = {
    HoldKind.SESSION: Choice("limit", {LOOP_LIMIT: ""}, " in an hour"),
    HoldKind.CRON_JOB: " today",
    HoldKind.PROFILE: " today",
    HoldKind.BUDGET: Choice("period", {"month": " this month"}, " today"),
}
_ANY: dict[str, Choice | Lookup] = {
    "who": Choice("holds", _WHO),
    "when": Choice("holds", _WHEN),
    "used": _USED,
    "against": _AGAINST,
}
_CAUSE, _CURE = Choice("reason", BRAKE_CAUSES), Choice("reason", BRAKE_CURES)
_ENDS = Lookup(
    "lens_brake_hold_end_timestamp_seconds",
    "profile hold",
    " Otherwise the hold ends in {value:duration}.",
    is_future_time=True,
)


def _held(name: str, kind: HoldKind, subject: Words, page: Words, meaning: str) -> Alert:
    return Alert(
        name=name,
        severity=Severity.CRITICAL,
        expr=f'{_USAGE}{{holds="{kind}", enforcement="on"}}',
        condition=lambda metrics: metrics.series(_USAGE, holds=kind, enforcement="on"),
        keep="1m",
        incident=_HOLD,
        subject=subject,
        summary=Text(
            "Profile {profile}: the brake has stopped {who}. It {used}{when}{against}.",
            who=as_text(_WHO[kind]),
            used=_USED,
            when=as_text(_WHEN[kind]),
            against=_AGAINST,
        ),
        action=Text("To let it go on, run `lens-exporter release {hold}`.{ends}", ends=_ENDS),
        over="Profile {profile}: the brake's hold {hold} has ended. Stopped work goes on with its next message or run.",
        page=page,
        meaning=meaning,
        runbook="""
        - **Look:** the alert's page shows what was spent, and on what.
        - **Go on:** mend the cause, and run `lens-exporter release ID`. Or raise the limit under `brake`.
        """,
    )


HOLDS = [
    _held(
        "LensBrakeHoldsSession",
        HoldKind.SESSION,
        "{session}",
        SESSION_PAGE,
        "A session, with its subagents, reached an hourly limit or that for a loop.",
    ),
    _held("LensBrakeHoldsJob", HoldKind.CRON_JOB, JOB_NAME, JOB_PAGE, "A cron job reached its limit for the day."),
    _held(
        "LensBrakeHoldsProfile",
        HoldKind.PROFILE,
        "{profile}",
        _TODAYS_SESSIONS,
        "A profile reached its limit for the day.",
    ),
    _held(
        "LensBrakeHoldsBudget",
        HoldKind.BUDGET,
        "{name} budget",
        BUDGET_PAGE,
        "A budget reached the brake's share of it.",
    ),
]
ALERTS = [
    *HOLDS,
    Alert(
        name="LensBrakeFailed",
        severity=Severity.CRITICAL,
        expr=f'{_USAGE}{{enforcement="failed"}}',
        condition=lambda metrics: metrics.series(_USAGE, enforcement="failed"),
        keep="1m",
        incident=Incident("failed hold", ("profile",), reminder="30m"),
        subject="brake",
        summary=Text(
            "Profile {profile}: the brake cannot stop {who}{cause}. It {used}{when}{against}.",
            cause=Lookup(_FAULT, "profile", Text(", as {cause}", cause=_CAUSE)),
            **_ANY,
        ),
        action=Text("Stop it yourself, with /stop or Ctrl-C. {cure}", cure=Lookup(_FAULT, "profile", _CURE)),
        over="Profile {profile}: no hold of the brake is failing any more.",
        page=_ACTIVITY,
        meaning="A limit is reached, and no working plugin holds the work.",
        runbook="- **Stop:** [stop the agent](#stopping-an-agent), then run `lens-exporter doctor`.",
    ),
    Alert(
        name="LensBrakeNotWorking",
        expr=_FAULT,
        condition=lambda metrics: metrics.series(_FAULT),
        wait="5m",
        keep="1m",
        muted_by={"LensBrakeFailed": "profile"},
        subject="brake",
        summary=Text("Profile {profile} has limits, but the brake would stop nothing, as {cause}.", cause=_CAUSE),
        action=_CURE,
        page=PROFILE_PAGE,
        over="Profile {profile}: the brake's fault is gone.",
        meaning="A profile has limits under `brake`, and no working plugin.",
        runbook="- **Look:** `lens-exporter doctor` says what is missing. Hermes loads a plugin only when it starts.",
    ),
    Alert(
        name="LensBrakeDryRun",
        severity=Severity.INFO,
        expr=f'{_USAGE}{{enforcement="dry_run"}}',
        condition=lambda metrics: metrics.series(_USAGE, enforcement="dry_run"),
        keep="1m",
        incident=_HOLD,
        subject="brake",
        summary=Text("Profile {profile}: the brake would have stopped {who}. It {used}{when}{against}.", **_ANY),
        action="Nothing was stopped. To make the limits real, take `dry_run` out of the config.",
        over="Profile {profile}: the hold {hold} of the brake's dry run has ended.",
        page=_ACTIVITY,
        meaning="A limit is reached during a dry run.",
        runbook="- **Look:** if that work was wanted, raise the limit under `brake` before you end the dry run.",
    ),
]
