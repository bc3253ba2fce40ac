"""For each alert, series on which it fires, and changes to them that make a near miss."""

from typing import NamedTuple

from tests.alerts.promtool import HOST, ago, ahead, rising, steps

AT = 70  # minutes, which is longer than any `for`


class Case(NamedTuple):
    alert: str
    limits: dict  # the series of lens_alert_threshold
    series: dict
    near_misses: list
    labels: dict
    summary: str
    page: str = "/"
    severity: str = "warning"


P, PROFILE = 'profile="p"', {**HOST, "profile": "p"}
S, SESSION = f'{P},session="s 1/é"', {**PROFILE, "session": "s 1/é"}
J, JOB = f'{P},cron_job="j"', {**PROFILE, "cron_job": "j", "name": "Report"}
A, ACCOUNT = 'vendor="codex",account="team"', {"vendor": "codex", "account": "team"}
B, BUDGET = 'scope="all",name="all",period="month"', {"scope": "all", "name": "all", "period": "month"}
SESSION_PAGE, JOB_PAGE, ACCOUNT_PAGE = "/sessions/p/s%201%2F%C3%A9", "/cron/p/j", "/accounts/codex/team"


def of(name, *labels):
    return f"lens_{name}{{{','.join(labels)}}}" if labels else f"lens_{name}"


def limit(name, value, *subject):
    return {of("alert_threshold", f'threshold="{name}"', *subject): value}


def status(name):
    return of("vendor_status", A, f'status="{name}"')


def gateway(state):
    return of("gateway_state", P, f'state="{state}"')


def lane(name, family="session_hourly_tokens"):
    return of(family, S, f'lane="{name}"')


ACTIVE = of("session_last_activity_timestamp_seconds", S)
COST, LIST_PRICE = of("session_hourly_cost_usd", S), of("session_hourly_list_price_usd", S)
DAY_COST = of("window_cost_usd", P, 'model="m",provider="x",basis="actual",window="24h"')
SPENT, PROJECTED, LIMIT = (of(f"budget_{name}_usd", B) for name in ("spent", "projected", "limit"))
UNCOVERED = of("budget_uncovered_spend_usd", 'vendor="other",period="month"')
PERIOD_END = of("budget_period_end_timestamp_seconds", 'period="month"')
READ_AT = of("vendor_last_success_timestamp_seconds", A)
READ = {READ_AT: ago(60), status("ok"): 1}
LONG_UNREAD = {READ_AT: ago(21_900), of("vendor_poll_interval_seconds", A): 300, status("ok"): 0, status("expired"): 1}
QUOTA, BALANCE = of("quota_used_ratio", A, 'quota="7d"'), of("vendor_balance", A, 'unit="USD"')
QUOTA_ENDS = of("quota_exhaustion_timestamp_seconds", A, 'quota="7d"')
BALANCE_ENDS = of("vendor_balance_exhaustion_timestamp_seconds", A, 'unit="USD"')
EXTRA = of("vendor_extra_usage_spent", A, 'unit="USD"')
PLATFORM, GATEWAY_UP = of("platform_up", P, 'platform="slack"'), of("gateway_up", P)
NAMED = {of("cron_job_info", J, 'name="Report",schedule="every 1h"'): 1}
STREAK, OVERDUE, UNDELIVERED, ENABLED = (
    of(f"cron_job_{name}", J) for name in ("failure_streak", "overdue", "last_delivery_failed", "enabled")
)
TICK = of("cron_ticker_heartbeat_timestamp_seconds", P)
ERRORS = of("api_errors_total", P, 'model="m",provider="x",kind="server"')
CALLS = of("model_calls_total", P, 'model="m",provider="x",source="cli",task="main"')
TOOL_FAILURES, TOOL_CALLS = (of(f"tool_{name}_total", P, 'tool="t",group="builtin"') for name in ("failures", "calls"))
COLLECTOR, POLLED, INTERVAL = (
    of(f"exporter_collector_{name}", P, 'collector="store"')
    for name in ("up", "last_success_timestamp_seconds", "interval_seconds")
)
JUDGE_OF_A_BROKEN_STORE = {COLLECTOR: 0} | {
    name.replace("store", "turns"): value for name, value in ((COLLECTOR, 1), (POLLED, 0), (INTERVAL, 5))
}
ROWS, LINES = (of(f"exporter_{name}_total", P, 'reason="oversized"') for name in ("skipped_rows", "unread_log_lines"))


def runaway(alert, threshold, value, series_at, summaries):
    stopped = {ACTIVE: ago(301)}
    for severity, times, burned in zip(("warning", "critical"), (1, 5), summaries, strict=True):
        series = {ACTIVE: ago(10), **series_at(value * times)}
        near_misses = [series_at(value * times * 0.99), stopped]
        summary = f"Session s 1/é of p {burned} in the last hour."
        yield Case(alert, limit(threshold, value, P), series, near_misses, SESSION, summary, SESSION_PAGE, severity)


def simple(alert, threshold, value, name, values, summary, labels=SESSION, page=SESSION_PAGE, severity="info"):
    """One figure against one threshold. `values` fires, and then misses."""
    series, *near_misses = ({name: each} for each in values)
    return Case(alert, limit(threshold, value, P), series, near_misses, labels, summary, page, severity)


DEFAULT = [
    *runaway("LensRunawayCost", "session_hourly_cost_usd", 1, lambda usd: {COST: usd}, ["spent $1.00", "spent $5.00"]),
    *runaway(
        "LensRunawayListPrice",
        "session_hourly_list_price_usd",
        5,
        lambda usd: {LIST_PRICE: usd},
        ["used $5.00 at list price, not cash,", "used $25.00 at list price, not cash,"],
    ),
    *runaway(
        "LensRunawayFreshTokens",
        "session_hourly_fresh_tokens",
        5_000_000,
        lambda tokens: {lane("input"): tokens - 10, lane("output"): 10, lane("cache_read"): 9e7},
        ["used 5M uncached tokens", "used 25M uncached tokens"],
    ),
    *runaway(
        "LensRunawayTokens",
        "session_hourly_tokens",
        100_000_000,
        lambda tokens: {lane("input"): 10, lane("cache_read"): tokens - 10},
        ["used 100M tokens", "used 500M tokens"],
    ),
    simple(
        *("LensLoop", "repeated_calls", 5, of("active_turn_repeated_calls", S), [5, 4]),
        "Session s 1/é of p has made the same tool call 5 times in a row.",
        severity="warning",
    ),
    simple(
        *("LensLongWait", "waiting_seconds", 300, of("session_wait_start_timestamp_seconds", S), [ago(300), ago(299)]),
        "Session s 1/é of p has waited 5m 0s for an approval or an answer.",
        severity="warning",
    ),
    Case(
        "LensDailySpendHigh",
        limit("profile_daily_cost_usd", 10, P),
        {DAY_COST: 6, DAY_COST.replace('"m"', '"n"'): 4, DAY_COST.replace("24h", "7d"): 70},
        [{DAY_COST: 5.9}],
        PROFILE,
        "Profile p spent $10.00 in the last 24 hours.",
        "/digest",
    ),
    Case(
        "LensBudgetAtRisk",
        limit("budget_projected_ratio", 1),
        {SPENT: 100, PROJECTED: 310, LIMIT: 300},
        [{PROJECTED: 299}, {LIMIT: None}, {SPENT: 300, **limit("budget_spent_ratio", 1)}],
        HOST | BUDGET,
        "Spending is on course for $310.00, against the month's budget for all, which is $300.00.",
        "/digest",
    ),
    Case(
        "LensBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {SPENT: 301, LIMIT: 300},
        [{SPENT: 299}, {LIMIT: None}],
        HOST | BUDGET,
        "$301.00 is spent, against the month's budget for all, which is $300.00.",
        "/digest",
        "critical",
    ),
    Case(
        "LensFleetBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {UNCOVERED: 301, PERIOD_END: 1e6, of("fleet_budget_limit_usd", B): 300},
        [{UNCOVERED: 299}],
        BUDGET,
        "All hosts together have spent $301.00, against the month's budget for all, which is $300.00.",
        "/digest",
        "critical",
    ),
    Case(
        "LensQuotaNearlyUsed",
        limit("quota_used_ratio", 0.9, A),
        {QUOTA: 0.9, **READ},
        [{QUOTA: 0.89}],
        ACCOUNT | {"quota": "7d"},
        "90% of the 7d quota of the codex account team is used.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensQuotaRunningOut",
        limit("quota_exhaustion_seconds", 86_400, A),
        {QUOTA_ENDS: ahead(7_200), QUOTA: 0.5, **READ},
        [{QUOTA_ENDS: ahead(86_401)}, {QUOTA: 0.49}, {QUOTA: 0.9, **limit("quota_used_ratio", 0.9, A)}, LONG_UNREAD],
        ACCOUNT | {"quota": "7d"},
        "At this pace, the 7d quota of the codex account team runs out in 2h 0m 0s, before it resets.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensBalanceRunningOut",
        limit("balance_exhaustion_seconds", 259_200, A),
        {BALANCE_ENDS: ahead(259_200), BALANCE: 9, **READ},
        [{BALANCE_ENDS: ahead(259_201)}, LONG_UNREAD],
        ACCOUNT | {"unit": "USD"},
        "At this pace, the USD balance of the codex account team runs out in 3d 0h 0m 0s.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensBalanceLow",
        limit("balance_amount", 5, A),
        {BALANCE: 4.5, **READ},
        [{BALANCE: 5.01}],
        ACCOUNT | {"unit": "USD"},
        "The codex account team has 4.50 USD left.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensExtraUsage",
        limit("hourly_extra_usage", 0.01, A),
        {EXTRA: steps(12.34, 60, 12.35, 41), **READ},
        [{EXTRA: 12.34}, {EXTRA: steps(12.34, 60, 0, 41)}],
        ACCOUNT | {"unit": "USD"},
        "The codex account team is past its plan, and was charged 0.01 USD of extra usage in the last hour.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensCredentialRefused",
        limit("credential_refused", 1, A),
        {status("unauthorized"): 1},
        [
            {of("vendor_lacks_permission", A): 1},
            {status("unauthorized"): 0, status("expired"): 1},
            {status("unauthorized"): steps(0, 65, 1, 36)},
        ],
        ACCOUNT,
        "The credential for the codex account team is refused on 1 host(s).",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensVendorStale",
        limit("vendor_stale_seconds", 21_600, A),
        {READ_AT: ago(21_900), of("vendor_poll_interval_seconds", A): 300, status("unreachable"): 1},
        [{READ_AT: ago(21_899)}, {status("unreachable"): 0, status("expired"): 1}],
        ACCOUNT,
        "A reading of the codex account team is 6h 0m 0s late, so its alerts rest on old figures.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensGatewayDown",
        limit("gateway_down", 1, P),
        {gateway("crashed"): 1},
        [
            {gateway("crashed"): 0, gateway("stopped"): 1},
            {gateway("crashed"): 0, gateway("starting"): 1},
            {gateway("crashed"): steps(0, 69, 1, 32)},
            {gateway("crashed"): steps(0, 66, 1, 1, 0, 34), gateway("running"): steps(1, 66, 0, 1, 1, 34)},
        ],
        PROFILE,
        "The gateway of p is down: crashed.",
        severity="critical",
    ),
    Case(
        "LensPlatformDown",
        limit("platform_down", 1, P),
        {PLATFORM: 0, GATEWAY_UP: 1},
        [{PLATFORM: 1}, {GATEWAY_UP: 0}, {of("platform_info", P, 'platform="slack",state="paused"'): 1}],
        PROFILE | {"platform": "slack"},
        "The gateway of p is not connected to slack.",
    ),
    Case(
        "LensCronFailing",
        limit("cron_failure_streak", 1, J),
        {STREAK: 1, **NAMED},
        [{STREAK: 0}, {STREAK: steps(0, 65, 1, 4, 0, 32)}],
        JOB,
        "Cron job Report of p has failed 1 time(s) in a row.",
        JOB_PAGE,
    ),
    Case(
        "LensCronOverdue",
        limit("cron_overdue", 1, J),
        {OVERDUE: 1, of("cron_job_next_run_timestamp_seconds", J): ago(3_600), **NAMED},
        [{OVERDUE: 0}, {gateway("stopped"): 1}],
        JOB,
        "Cron job Report of p is 1h 0m 0s late.",
        JOB_PAGE,
    ),
    Case(
        *("LensCronOverdue", limit("cron_overdue", 1, J), {OVERDUE: 1, **NAMED}, [{OVERDUE: 0}], JOB),
        *("Cron job Report of p has no next run.", JOB_PAGE),
    ),
    Case(
        "LensCronUndelivered",
        limit("cron_undelivered", 1, J),
        {UNDELIVERED: 1, **NAMED},
        [{UNDELIVERED: 0}],
        JOB,
        "Cron job Report of p ran, but its last result did not reach its target.",
        JOB_PAGE,
    ),
    Case(
        "LensCronTickerDead",
        limit("cron_ticker_silence_seconds", 300, P),
        {TICK: ago(300), ENABLED: 1, gateway("stopped"): 0},
        [{TICK: ago(299)}, {ENABLED: 0}, {gateway("stopped"): 1}],
        PROFILE,
        "The cron scheduler of p has not ticked for 5m 0s, so no job runs.",
    ),
    Case(
        "LensApiErrors",
        limit("api_error_ratio", 0.25, P) | limit("api_min_errors", 10, P),
        {ERRORS: rising(1), CALLS: rising(1)},
        [{CALLS: rising(3.1)}, {ERRORS: steps(0, 62, 1, 39), CALLS: steps(0, 62, 1, 39)}],
        PROFILE | {"provider": "x"},
        "50% of the attempts by p to call x failed in the last 15 minutes.",
        "/faults?days=1",
    ),
    Case(
        "LensToolFailing",
        limit("tool_failure_ratio", 0.5, P) | limit("tool_min_failures", 10, P),
        {TOOL_FAILURES: rising(1), TOOL_CALLS: rising(2)},
        [{TOOL_CALLS: rising(2.1)}, {TOOL_FAILURES: steps(0, 60, 1, 41), TOOL_CALLS: steps(0, 60, 2, 41)}],
        PROFILE | {"tool": "t"},
        "50% of the calls by p to the tool t failed in the last 30 minutes.",
        "/faults",
    ),
    Case(
        "LensExporterDown",
        {},
        {"up": 0},
        [{"up": 1}, {"up": steps(1, 68, 0, 33)}],
        HOST,
        "The exporter on a is down or gone, so nothing watches its agents.",
        severity="critical",
    ),
    Case(
        "LensCollectorDown",
        limit("collector_down", 1, P),
        {COLLECTOR: 0},
        [{COLLECTOR: 1}, {COLLECTOR: steps(1, 66, 0, 35)}],
        PROFILE | {"collector": "store"},
        "The collector store of p fails, so its figures stand still.",
    ),
    Case(
        "LensCollectorDown",
        limit("collector_down", 1),
        {of("exporter_collector_up", 'collector="ledger"'): 0},
        [{of("exporter_collector_up", 'collector="ledger"'): 1}],
        HOST | {"collector": "ledger"},
        "The collector ledger fails, so its figures stand still.",
    ),
    Case(
        "LensCollectorStale",
        limit("collector_stale_seconds", 300, P),
        {COLLECTOR: 1, POLLED: ago(305), INTERVAL: 5},
        [{POLLED: ago(304)}, {INTERVAL: 600}, {COLLECTOR: 0}, JUDGE_OF_A_BROKEN_STORE],
        HOST,
        "A poll on a is 5m 0s late, so its figures stand still.",
    ),
    Case(
        "LensUnreadableRecords",
        limit("hourly_unreadable_records", 20, P),
        {ROWS: rising(0.25), LINES: rising(0.25)},
        [{ROWS: 5_000}],
        PROFILE,
        "30 records of p could not be read in the last hour. Was Hermes upgraded?",
    ),
    Case(
        "LensConfigReloadFailed",
        limit("config_reload_failed", 1),
        {of("exporter_config_last_reload_successful"): 0},
        [{of("exporter_config_last_reload_successful"): 1}],
        HOST,
        "The exporter on a refused its changed config, and will not start again with it.",
    ),
    Case(
        "LensTestAlert",
        {},
        {of("exporter_test_alert_info", 'raised_at="noon"'): 1},
        [{of("exporter_test_alert_info", 'raised_at="noon"'): steps(1, 60, None, 41)}],
        HOST | {"raised_at": "noon"},
        "This is the test that was asked for on a at noon. Alerts reach you.",
        severity="info",
    ),
]

TOOL = of("tool_start_timestamp_seconds", S, 'tool="terminal"')
FAULT = of("failure_occurrences", P, 'tool="t",fault="f00d",cause="timeout"')
SEEN = of("failure_last_seen_timestamp_seconds", P, 'fault="f00d"')
FAILS, PASSES = (of("rule_verdicts", P, f'rule="r",model="m",verdict="{each}"') for each in ("fail", "pass"))
RULE_BOUND = of("rule_failure_bound_ratio", P, 'rule="r",model="m"')
FLAG = of("session_flagged", S, 'reason="long_open"')
UNPRICED = of("tokens_total", P, 'model="m",provider="x",source="cli",task="main",billing="unpriced",lane="input"')

ADVISORY = [
    simple(
        *("LensTurnOverCost", "turn_cost_usd", 0.5, of("active_turn_cost_usd", S), [0.5, 0.49]),
        "Session s 1/é of p has spent $0.50 on one turn.",
    ),
    simple(
        *("LensTurnOverToolCalls", "turn_tool_calls", 40, of("active_turn_tool_calls", S), [40, 39]),
        "Session s 1/é of p has made 40 tool calls in one turn.",
    ),
    Case(
        "LensSlowTool",
        limit("tool_running_seconds", 900, P),
        {TOOL: ago(900)},
        [{TOOL: ago(899)}, {TOOL: None, TOOL.replace("terminal", "clarify"): ago(900)}],
        SESSION | {"tool": "terminal"},
        "Session s 1/é of p has waited 15m 0s for the tool terminal.",
        SESSION_PAGE,
    ),
    simple(
        *("LensUnreliableModel", "model_failure_bound_ratio", 0.4, of("model_failure_bound_ratio", P, 'model="m"')),
        *([0.4, 0.39], "Up to 40% of the tasks that p gives m may fail.", PROFILE | {"model": "m"}, "/models"),
    ),
    Case(
        "LensRecurringFault",
        limit("fault_occurrences", 20, P),
        {FAULT: 20, SEEN: ago(3_600)},
        [{FAULT: 19}, {SEEN: ago(86_401)}],
        PROFILE | {"tool": "t", "fault": "f00d", "cause": "timeout"},
        "The tool t of p has failed 20 times in one way (timeout) in 14 days.",
        "/faults/f00d",
    ),
    simple(
        *("LensCompressionDistress", "compression_distress_sessions", 1),
        *(of("compression_distress_sessions", P, 'reason="fallback"'), [1, 0]),
        *("Compression is in trouble in 1 session(s) of p: fallback.", PROFILE | {"reason": "fallback"}, "/sessions"),
    ),
    Case(
        "LensRuleBroken",
        limit("rule_failure_ratio", 0.2, P),
        {FAILS: 2, PASSES: 8, RULE_BOUND: 0.51},
        [{PASSES: 9}, {FAILS: 1, PASSES: 1, RULE_BOUND: None}],
        PROFILE | {"rule": "r", "model": "m"},
        "m breaks the rule r in 20% of the turns of p that it covers.",
        "/rules/r",
    ),
    Case(
        "LensLargeOpenSession",
        limit("open_session_tokens", 8e6, P),
        {FLAG: 1, lane("input", "session_tokens"): 7e6, lane("output", "session_tokens"): 1e6},
        [{lane("output", "session_tokens"): 9e5}, {FLAG: None, FLAG.replace("long_open", "reaped"): 1}],
        SESSION,
        "Session s 1/é of p has been open for over a day, and has used 8M tokens.",
        SESSION_PAGE,
    ),
    simple(
        *("LensUnpricedUse", "hourly_unpriced_tokens", 1e5, UNPRICED, [rising(2_000), rising(1_600)]),
        *(
            "Profile p used 120k tokens with no known price in the last hour. No budget counts them.",
            PROFILE,
            "/digest",
        ),
    ),
    Case(
        "LensLoginExpired",
        limit("login_expired", 1, A),
        {status("expired"): 1},
        [{status("expired"): steps(0, 20, 1, 81)}],
        ACCOUNT,
        "The login of the codex account team has expired on 1 host(s), so its quotas are not read.",
        ACCOUNT_PAGE,
    ),
    simple(
        *("LensGatewayStopped", "gateway_stopped", 1, gateway("stopped"), [1, steps(0, 60, 1, 41)]),
        *("The gateway of p was stopped, so its bots and cron jobs do not run.", PROFILE | {"state": "stopped"}, "/"),
    ),
    Case(
        "LensUnknownSchema",
        limit("unknown_schema", 1, P),
        {of("profile_schema_unknown", P): 1, of("profile_info", P, 'schema_version="40",title="T",model="m"'): 1},
        [{of("profile_schema_unknown", P): 0}],
        PROFILE | {"schema_version": "40"},
        "The store of p has schema 40, which this exporter was not made for.",
    ),
    Case(
        "LensOutdatedPlugin",
        limit("outdated_plugin", 1, P),
        {of("plugin_outdated", P): 1, of("plugin_info", P, 'version="0.9"'): 1},
        [{of("plugin_outdated", P): 0}],
        PROFILE | {"version": "0.9"},
        "The observer plugin of p is version 0.9, which is not this exporter's.",
    ),
]
CASES = [*DEFAULT, *(each._replace(severity="info") for each in ADVISORY)]
