"""Gateways, cron, model APIs and tools."""

from scripts.alerts.rule import (
    COUNT,
    DURATION,
    JOB_PAGE,
    PERCENT,
    Alert,
    is_on,
    label,
    looked_up,
    reaches,
)

_PROFILE = label("profile")
_JOB = f"Cron job {label('name')} of {_PROFILE}"
_NAMED = "* ignoring (name, schedule) group_left (name) lens_cron_job_info"
# The ticker runs in the gateway.
_UNLESS_STOPPED = 'unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1'
_DOWN = "crashed|startup_failed|unresponsive"
_STATE = looked_up("lens_gateway_state", ("instance", "profile"), ': {{ first . | label "state" }}', " == 1")

GATEWAYS = [
    Alert(
        "LensGatewayDown",
        # One that is restarted again and again keeps changing its state, which must not start `for` again.
        f"""
        max without (state) (max_over_time(lens_gateway_state{{state=~"{_DOWN}"}}[5m])) == 1
        and ignoring (state) lens_gateway_state{{state=~"{_DOWN}|starting"}} == 1
        {is_on("gateway_down")}
        """,
        f"The gateway of {_PROFILE} is down{_STATE}.",
        severity="critical",
        wait="2m",
        rests_after_waking=True,
    ),
    Alert(
        "LensPlatformDown",
        f"""
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        {is_on("platform_down", "platform")}
        unless ignoring (state) lens_platform_info{{state="paused"}}
        """,
        f"The gateway of {_PROFILE} is not connected to {label('platform')}.",
        wait="5m",
        rests_after_waking=True,
    ),
]

CRON = [
    Alert(
        "LensCronFailing",
        f"""
        (lens_cron_job_failure_streak {reaches("cron_failure_streak")})
          {_NAMED}
        """,
        f"{_JOB} has failed {COUNT} time(s) in a row.",
        JOB_PAGE,
        wait="5m",
        rests_after_waking=True,
    ),
    Alert(
        "LensCronOverdue",
        f"""
        (
          (time() - lens_cron_job_next_run_timestamp_seconds or 0 * lens_cron_job_overdue)
          and lens_cron_job_overdue == 1
          {is_on("cron_overdue")}
        ) {_NAMED}
        {_UNLESS_STOPPED}
        """,
        f"{_JOB} {{{{ if $value }}}}is {DURATION} late{{{{ else }}}}has no next run{{{{ end }}}}.",
        JOB_PAGE,
        wait="5m",
        rests_after_waking=True,
    ),
    Alert(
        "LensCronUndelivered",
        f"""
        (lens_cron_job_last_delivery_failed == 1 {is_on("cron_undelivered")})
          {_NAMED}
        """,
        f"{_JOB} ran, but its last result did not reach its target.",
        JOB_PAGE,
        wait="5m",
        rests_after_waking=True,
    ),
    Alert(
        "LensCronTickerDead",
        f"""
        time() - lens_cron_ticker_heartbeat_timestamp_seconds
          {reaches("cron_ticker_silence_seconds")}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        {_UNLESS_STOPPED}
        """,
        f"The cron scheduler of {_PROFILE} has not ticked for {DURATION}, so no job runs.",
        wait="2m",
        rests_after_waking=True,
    ),
]

_ERRORS = "sum without (model, kind) (increase(lens_api_errors_total[15m]))"
_SUCCESSES = "sum without (model, source, task) (increase(lens_model_calls_total[15m]))"
_FAILURES = "sum without (group) (increase(lens_tool_failures_total[30m]))"

FAILURES = [
    Alert(
        "LensApiErrors",
        f"""
        {_ERRORS}
          / ({_ERRORS} + {_SUCCESSES})
          {reaches("api_error_ratio", "provider")}
        and {_ERRORS}
          {reaches("api_min_errors", "provider")}
        """,
        f"{PERCENT} of the attempts by {_PROFILE} to call {label('provider')} failed in the last 15 minutes.",
        "/faults?days=1",
        wait="2m",
    ),
    Alert(
        "LensToolFailing",
        f"""
        {_FAILURES}
          / sum without (group) (increase(lens_tool_calls_total[30m]))
          {reaches("tool_failure_ratio", "tool")}
        and {_FAILURES}
          {reaches("tool_min_failures", "tool")}
        """,
        f"{PERCENT} of the calls by {_PROFILE} to the tool {label('tool')} failed in the last 30 minutes.",
        "/faults",
        wait="5m",
    ),
]
