"""What is worth knowing, but would nag."""

from dataclasses import replace

from scripts.alerts.rule import (
    CASH,
    COUNT,
    DURATION,
    LARGE_COUNT,
    PERCENT,
    SESSION,
    SESSION_PAGE,
    Alert,
    is_on,
    label,
    path,
    reaches,
)
from scripts.alerts.vendors import LOGIN_EXPIRED

_PROFILE = label("profile")

_ALERTS = [
    Alert(
        "LensTurnOverCost",
        f"lens_active_turn_cost_usd {reaches('turn_cost_usd', 'session')}",
        f"{SESSION} has spent {CASH} on one turn.",
        SESSION_PAGE,
    ),
    Alert(
        "LensTurnOverToolCalls",
        f"lens_active_turn_tool_calls {reaches('turn_tool_calls', 'session')}",
        f"{SESSION} has made {COUNT} tool calls in one turn.",
        SESSION_PAGE,
    ),
    Alert(
        "LensSlowTool",
        # The one waits for a person, and the other for subagents, whose own tools show.
        f"""
        time() - lens_tool_start_timestamp_seconds{{tool!~"clarify|delegate_task"}}
          {reaches("tool_running_seconds", "session", "tool")}
        """,
        f"{SESSION} has waited {DURATION} for the tool {label('tool')}.",
        SESSION_PAGE,
        rests_after_waking=True,
    ),
    Alert(
        "LensUnreliableModel",
        f"lens_model_failure_bound_ratio {reaches('model_failure_bound_ratio', 'model')}",
        f"Up to {PERCENT} of the tasks that {_PROFILE} gives {label('model')} may fail.",
        "/models",
        wait="15m",
    ),
    Alert(
        "LensRecurringFault",
        f"""
        lens_failure_occurrences {reaches("fault_occurrences", "tool", "fault", "cause")}
        and ignoring (tool, cause) time() - lens_failure_last_seen_timestamp_seconds < 86400
        """,
        f"The tool {label('tool')} of {_PROFILE} has failed {COUNT} times in one way ({label('cause')}) in 14 days.",
        path("/faults", "fault"),
    ),
    Alert(
        "LensCompressionDistress",
        f"lens_compression_distress_sessions {reaches('compression_distress_sessions', 'reason')}",
        f"Compression is in trouble in {COUNT} session(s) of {_PROFILE}: {label('reason')}.",
        "/sessions",
        wait="15m",
    ),
    Alert(
        "LensRuleBroken",
        # The bound is there only above the sample floor.
        f"""
        sum without (verdict) (lens_rule_verdicts{{verdict="fail"}}) / sum without (verdict) (lens_rule_verdicts)
          {reaches("rule_failure_ratio", "rule", "model")}
        and lens_rule_failure_bound_ratio
        """,
        f"{label('model')} breaks the rule {label('rule')} in {PERCENT} of the turns of {_PROFILE} that it covers.",
        path("/rules", "rule"),
        wait="15m",
    ),
    Alert(
        "LensLargeOpenSession",
        f"""
        sum without (lane) (lens_session_tokens) {reaches("open_session_tokens", "session")}
        and ignoring (reason) lens_session_flagged{{reason="long_open"}}
        """,
        f"{SESSION} has been open for over a day, and has used {LARGE_COUNT} tokens.",
        SESSION_PAGE,
    ),
    Alert(
        "LensUnpricedUse",
        f"""
        sum without (model, provider, source, task, billing, lane) (
          increase(lens_tokens_total{{billing="unpriced"}}[1h])
        ) {reaches("hourly_unpriced_tokens")}
        """,
        f"Profile {_PROFILE} used {LARGE_COUNT} tokens with no known price in the last hour. No budget counts them.",
        "/digest",
        keep="1h",
    ),
    LOGIN_EXPIRED,
    Alert(
        "LensGatewayStopped",
        f"""
        lens_gateway_state{{state="stopped"}} == 1
        {is_on("gateway_stopped", "state")}
        """,
        f"The gateway of {_PROFILE} was stopped, so its bots and cron jobs do not run.",
        wait="15m",
        rests_after_waking=True,
    ),
    Alert(
        "LensUnknownSchema",
        f"""
        (lens_profile_schema_unknown == 1 {is_on("unknown_schema")})
          * ignoring (schema_version, title, model) group_left (schema_version) lens_profile_info
        """,
        f"The store of {_PROFILE} has schema {label('schema_version')}, which this exporter was not made for.",
    ),
    Alert(
        "LensOutdatedPlugin",
        f"""
        (lens_plugin_outdated == 1 {is_on("outdated_plugin")})
          * ignoring (version) group_left (version) lens_plugin_info
        """,
        f"The observer plugin of {_PROFILE} is version {label('version')}, which is not this exporter's.",
    ),
]
ALERTS = [replace(alert, severity="info") for alert in _ALERTS]
