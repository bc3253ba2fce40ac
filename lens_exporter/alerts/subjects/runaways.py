"""Work that burns money or tokens too fast."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Incident, Severity, Threshold
from lens_exporter.alerts.metrics import THRESHOLDS, Metrics, Series, summed
from lens_exporter.alerts.phrases import LOOP_CYCLE, SESSION, SESSION_PAGE, STOP_SESSION
from lens_exporter.alerts.text import Lookup, Text
from lens_exporter.common.clock import MINUTE

TITLE = "Runaways"

_RUNAWAY = Incident("runaway", ("profile", "session"), reminder="30m")
_CRITICAL_TIMES = 5
_ACTIVE_SECONDS = 5 * MINUTE
_REPEATS, _DAILY_COST = Threshold("repeated_calls", "5"), Threshold("profile_daily_cost_usd", "10")
_TURN_COST, _TURN_CALLS = Threshold("turn_cost_usd", "0.50"), Threshold("turn_tool_calls", "40")


def _session_runaway(
    name: str, threshold: Threshold, metric: str, *, burned: str, measure: str, skipped_lane: str = ""
) -> Iterator[Alert]:
    """A warning at the threshold, and critical at five times it."""
    figure = f'{metric}{{lane!="{skipped_lane}"}}' if skipped_lane else metric
    if metric.endswith("_tokens"):
        figure = f"sum without (lane) ({figure})"

    written = "{value:large}" if metric.endswith("_tokens") else "{value:usd}"
    against = Lookup(THRESHOLDS, "profile", f", against a threshold of {written}", labels={"threshold": threshold.key})

    def level(severity: Severity, times: int, keep: str) -> Alert:
        def condition(metrics: Metrics) -> Iterator[Series]:
            counted = [each for each in metrics.series(metric) if each.labels.get("lane") != skipped_lane]
            for each in metrics.reaching(threshold.key, summed(counted, "lane"), times):
                active_at = metrics.value("lens_session_last_activity_timestamp_seconds", each)
                if active_at is not None and metrics.now - active_at < _ACTIVE_SECONDS:
                    yield each

        return Alert(
            name=name,
            severity=severity,
            thresholds=[threshold],
            # The hourly sum of a session that was stopped stays high for an hour.
            expr=f"""
            {figure}
              {threshold.reached("session", times=times)}
            and time() - lens_session_last_activity_timestamp_seconds < {_ACTIVE_SECONDS}
            """,
            condition=condition,
            keep=keep,
            incident=_RUNAWAY,
            subject="{session}",
            summary=Text(
                f"Runaway in profile {{profile}}: {{who}} {burned} in the last hour{{against}}.",
                who=SESSION,
                against=against,
            ),
            action=STOP_SESSION,
            over="Profile {profile}: session {session:id} is no longer running away.",
            page=SESSION_PAGE,
            meaning=f"A session, with its subagents, used that much {measure} in the last hour, and was active in the "
            "last 5 minutes. Critical at five times it.",
            runbook="""
            - **Look:** open the alert's page, or run `lens-exporter session ID`. Start with "Why it cost" and the
              latest tool calls.
            - **Stop:** [stop the agent](#stopping-an-agent). The alert ends about 10 minutes after its last activity.
            """,
        )

    yield level(Severity.WARNING, 1, keep="5m")
    # It outlasts the warning, which thus ends while it is muted. Otherwise the end would be announced twice.
    yield level(Severity.CRITICAL, _CRITICAL_TIMES, keep="6m")


def _loops(metrics: Metrics) -> list[Series]:
    return metrics.reaching(_REPEATS.key, metrics.series("lens_active_turn_loop_rounds"))


ALERTS = [
    *_session_runaway(
        "LensRunawayCost",
        Threshold("session_hourly_cost_usd", "1"),
        "lens_session_hourly_cost_usd",
        burned="spent {value:usd}",
        measure="cash",
    ),
    *_session_runaway(
        "LensRunawayListPrice",
        Threshold("session_hourly_list_price_usd", "5"),
        "lens_session_hourly_list_price_usd",
        burned="used {value:usd} at list price, not cash,",
        measure="of a subscription or an unpriced model, at list price,",
    ),
    *_session_runaway(
        "LensRunawayFreshTokens",
        Threshold("session_hourly_fresh_tokens", "5M"),
        "lens_session_hourly_tokens",
        skipped_lane="cache_read",
        burned="used {value:large} uncached tokens",
        measure="in tokens that did not come from the cache",
    ),
    *_session_runaway(
        "LensRunawayTokens",
        Threshold("session_hourly_tokens", "100M"),
        "lens_session_hourly_tokens",
        burned="used {value:large} tokens",
        measure="in tokens, cached ones included,",
    ),
    Alert(
        name="LensLoop",
        thresholds=[_REPEATS],
        expr=f"""
        # An older exporter has only the second.
        (lens_active_turn_loop_rounds or lens_active_turn_repeated_calls)
          {_REPEATS.reached("session")}
        """,
        condition=_loops,
        incident=_RUNAWAY,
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
        name="LensDailySpendHigh",
        thresholds=[_DAILY_COST],
        expr=f"""
        sum without (model, provider, basis, window) (lens_window_cost_usd{{window="24h"}})
          {_DAILY_COST.reached()}
        """,
        condition=lambda metrics: metrics.reaching(
            _DAILY_COST.key,
            summed(metrics.series("lens_window_cost_usd", window="24h"), "model", "provider", "basis", "window"),
        ),
        keep="30m",  # the window slides, so a figure near the threshold comes and goes
        subject="{profile}",
        summary="Profile {profile} spent {value:usd} in the last 24 hours.",
        action="Run `lens-exporter digest --days 1 --profile {profile}` to see on what.",
        over="Profile {profile}: the last 24 hours' spend is below its threshold again.",
        page="/digest",
        meaning="The profile spent that in 24 hours.",
        runbook="""
        - **Look:** `lens-exporter digest --days 1 --profile PROFILE` splits it by model and source.
        - **Stop:** pause or slow the cron job behind it, or give it a cheaper model. The alert lasts until that spend
          is a day old.
        """,
    ),
    Alert(
        name="LensTurnOverCost",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_TURN_COST],
        expr=f"lens_active_turn_cost_usd {_TURN_COST.reached('session')}",
        condition=lambda metrics: metrics.reaching(_TURN_COST.key, metrics.series("lens_active_turn_cost_usd")),
        incident=_RUNAWAY,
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
        incident=_RUNAWAY,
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
