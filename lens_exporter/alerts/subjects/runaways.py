"""A session that burns money or tokens too fast, or for too long."""

from collections.abc import Iterable
from dataclasses import replace

from lens_exporter.alerts.alert import Alert, Cause, Incident, Severity, Threshold, multiple
from lens_exporter.alerts.climbing import CLIMBING, STEP, steps_condition, steps_expr
from lens_exporter.alerts.measures import MEASURES, Measure
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import HELD_PROFILE, LOOP_CYCLE, SESSION, SESSION_PAGE, STOP_SESSION
from lens_exporter.alerts.text import Lookup, Text
from lens_exporter.common.clock import MINUTE

TITLE = "Runaways"

RUNAWAY = Incident("runaway", ("profile", "session"), reminder="30m")
_CRITICAL_TIMES, _TURN_TIMES = 5, 3
_REPEATS = Threshold("repeated_calls", "5")
_TURN_COST, _TURN_CALLS = Threshold("turn_cost_usd", "0.50"), Threshold("turn_tool_calls", "40")
_HOURLY_RATIO, _TURN_RATIO = "lens_session_hourly_threshold_ratio", "lens_active_turn_threshold_ratio"
_OVER = "Profile {profile}: session {session:id} is no longer running away."

# The hourly sum of a session that was stopped stays high for an hour.
_ACTIVE_SECONDS = 5 * MINUTE
_IS_ACTIVE = f"time() - lens_session_last_activity_timestamp_seconds < {_ACTIVE_SECONDS}"


def _active(metrics: Metrics, sessions: Iterable[Series]) -> list[Series]:
    ages = metrics.ages("lens_session_last_activity_timestamp_seconds")
    active = [each.labels for each in ages if each.value < _ACTIVE_SECONDS]
    return [each for each in sessions if each.labels in active]


def _running_away(metrics: Metrics) -> list[Series]:
    return _active(metrics, [each for each in metrics.series(_HOURLY_RATIO) if each.value >= 1])


def _slow(metrics: Metrics, sessions: Iterable[Series]) -> list[Series]:
    """Those within their hourly thresholds. The others have an alert already."""
    return [each for each in sessions if (metrics.value(_HOURLY_RATIO, each) or 0) < 1]


def _loops(metrics: Metrics) -> list[Series]:
    return metrics.reaching(_REPEATS.key, metrics.series("lens_active_turn_loop_rounds"))


_RUNNING_AWAY = Cause(f"{_HOURLY_RATIO} >= 1 and {_IS_ACTIVE}", _running_away)
_STILL_RUNNING_AWAY = _RUNNING_AWAY._replace(
    summary="Profile {profile}: session {session:id} is still past an hourly threshold."
)


def _of_an_hour(measure: Measure, severity: Severity, times: int) -> Alert:
    threshold = measure.session_threshold
    return Alert(
        name=f"LensRunaway{measure.name}",
        severity=severity,
        thresholds=[threshold],
        expr=f"""
        {measure.figure("lens_session_hourly")}
          {threshold.reached("session", times=times)}
        and {_IS_ACTIVE}
        """,
        condition=lambda metrics: _active(
            metrics, metrics.reaching(threshold.key, measure.series(metrics, "lens_session_hourly"), times)
        ),
        incident=RUNAWAY,
        subject="{session}",
        summary=Text(
            f"Runaway in profile {{profile}}: {{who}} {measure.burned} in the last hour{{against}}.",
            who=SESSION,
            against=measure.against(threshold),
        ),
        action=STOP_SESSION,
        over=_OVER,
        page=SESSION_PAGE,
        meaning=f"A session, with its subagents, used that much {measure.meaning} in the last hour, and was active in "
        "the last 5 minutes. Critical at five times it.",
        runbook="""
        - **Look:** open the alert's page, or run `lens-exporter session ID`. Start with "Why it cost" and the
          latest tool calls.
        - **Stop:** [stop the agent](#stopping-an-agent). The alert ends about 10 minutes after its last activity.
        """,
    )


def _of_a_turn(measure: Measure) -> Alert:
    threshold = multiple(f"turn_total_{measure.key}", _TURN_TIMES, measure.session_threshold)
    return Alert(
        name=f"LensRunawayTurn{measure.name}",
        thresholds=[threshold],
        expr=f"""
        {measure.figure("lens_active_turn")}
          {threshold.reached("session")}
        unless {_HOURLY_RATIO} >= 1
        """,
        condition=lambda metrics: _slow(
            metrics, metrics.reaching(threshold.key, measure.series(metrics, "lens_active_turn"))
        ),
        incident=RUNAWAY,
        lasts_while=_STILL_RUNNING_AWAY,
        subject="{session}",
        summary=Text(
            f"Slow runaway in profile {{profile}}: {{who}} {measure.burned} in one turn{{against}}. It is still at it.",
            who=SESSION,
            against=measure.against(threshold),
        ),
        action=STOP_SESSION,
        over=_OVER,
        page=SESSION_PAGE,
        meaning=f"The turn in progress, with its subagents, has used that much {measure.meaning} too slowly for an "
        "hourly alert.",
        runbook="""
        - **Look** and **stop** as for [LensRunawayCost](#lensrunawaycost). The alert ends 5 minutes after the turn.
        """,
    )


_CLIMBING = [
    Alert(
        name="LensRunawayClimbing",
        severity=Severity.CRITICAL,
        thresholds=[CLIMBING],
        expr=steps_expr(_HOURLY_RATIO, _CRITICAL_TIMES, "session", only=f"and ignoring ({STEP}) {_IS_ACTIVE}"),
        condition=steps_condition(_running_away, _CRITICAL_TIMES),
        incident=RUNAWAY,
        lasts_while=_RUNNING_AWAY,
        subject="{session}",
        summary=Text(
            "Still climbing in profile {profile}: {who} is {times} its hourly threshold{cash}.",
            who=SESSION,
            times=Lookup(_HOURLY_RATIO, "profile session", "at {value:count} times", otherwise="far past"),
            cash=Lookup("lens_session_hourly_cost_usd", "profile session", ", with {value:usd} spent in the last hour"),
        ),
        action=STOP_SESSION,
        over=_OVER,
        page=SESSION_PAGE,
        meaning="A session's hourly use has doubled again since it became critical.",
        runbook="- **Stop:** [stop the agent](#stopping-an-agent).",
    ),
    Alert(
        name="LensRunawayTurnClimbing",
        severity=Severity.CRITICAL,
        thresholds=[CLIMBING],
        expr=steps_expr(_TURN_RATIO, 1, "session", only=f"unless ignoring ({STEP}) {_HOURLY_RATIO} >= 1"),
        condition=steps_condition(lambda metrics: _slow(metrics, metrics.series(_TURN_RATIO)), 1),
        incident=RUNAWAY,
        lasts_while=_RUNNING_AWAY,
        subject="{session}",
        summary=Text(
            "Still climbing in profile {profile}: one turn of {who} is {times} its threshold{cash}.",
            who=SESSION,
            times=Lookup(_TURN_RATIO, "profile session", "at {value:count} times", otherwise="far past"),
            cash=Lookup("lens_active_turn_cost_usd", "profile session", ", with {value:usd} spent"),
        ),
        action=STOP_SESSION,
        over=_OVER,
        page=SESSION_PAGE,
        meaning="A slow runaway's use has doubled again.",
        runbook="- **Stop:** [stop the agent](#stopping-an-agent).",
    ),
]

_UNMUTED = [
    *[
        _of_an_hour(measure, severity, times)
        for measure in MEASURES
        for severity, times in ((Severity.WARNING, 1), (Severity.CRITICAL, _CRITICAL_TIMES))
    ],
    *map(_of_a_turn, MEASURES),
    *_CLIMBING,
    Alert(
        name="LensLoop",
        thresholds=[_REPEATS],
        expr=f"""
        # An older exporter has only the second.
        (lens_active_turn_loop_rounds or lens_active_turn_repeated_calls)
          {_REPEATS.reached("session")}
        """,
        condition=_loops,
        incident=RUNAWAY,
        lasts_while=_STILL_RUNNING_AWAY,
        subject="{session}",
        summary=Text(
            "Loop in profile {profile}: {who} has made {cycle} {value:count} times in a row, with the same results.",
            who=SESSION,
            cycle=LOOP_CYCLE,
        ),
        action=STOP_SESSION,
        over="Profile {profile}: session {session:id} is no longer in a loop.",
        page=SESSION_PAGE,
        meaning="An agent made one call, or one cycle of calls, so many times in a row with no change in the results.",
        runbook="""
        - **Look:** the session's page has the calls, and whether they fail.
        - **Stop:** [stop the agent](#stopping-an-agent), then tell it what it is missing.
        """,
    ),
    Alert(
        name="LensTurnOverCost",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_TURN_COST],
        expr=f"lens_active_turn_cost_usd {_TURN_COST.reached('session')}",
        condition=lambda metrics: metrics.reaching(_TURN_COST.key, metrics.series("lens_active_turn_cost_usd")),
        incident=RUNAWAY,
        lasts_while=_STILL_RUNNING_AWAY,
        subject="{session}",
        summary=Text("Profile {profile}: {who} has spent {value:usd} on one turn.", who=SESSION),
        action=STOP_SESSION,
        over="Profile {profile}: the expensive turn of session {session:id} has ended.",
        page=SESSION_PAGE,
        meaning="The turn in progress, with its subagents, has cost that.",
        runbook="""
        - **Look:** the Activity page shows what it is doing.
        - **Stop:** [stop the agent](#stopping-an-agent) if it is astray.
        """,
    ),
    Alert(
        name="LensTurnOverToolCalls",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_TURN_CALLS],
        expr=f"lens_active_turn_tool_calls {_TURN_CALLS.reached('session')}",
        condition=lambda metrics: metrics.reaching(_TURN_CALLS.key, metrics.series("lens_active_turn_tool_calls")),
        incident=RUNAWAY,
        lasts_while=_STILL_RUNNING_AWAY,
        subject="{session}",
        summary=Text("Profile {profile}: {who} has made {value:#tool call} in one turn.", who=SESSION),
        action=STOP_SESSION,
        over="Profile {profile}: the long turn of session {session:id} has ended.",
        page=SESSION_PAGE,
        meaning="The turn in progress has made so many tool calls.",
        runbook="""
        - **Look** and **stop** as for [LensTurnOverCost](#lensturnovercost).
        """,
    ),
]
ALERTS = [replace(each, muted_by={"LensBrakeHoldsSession": "profile session", **HELD_PROFILE}) for each in _UNMUTED]
