from tests.alerts.case import PROFILE, SESSION, SESSION_PAGE, Case, P, S, lane, limit, of, simple
from tests.alerts.promtool import ago

ACTIVE = of("session_last_activity_timestamp_seconds", S)
COST, LIST_PRICE = of("session_hourly_cost_usd", S), of("session_hourly_list_price_usd", S)
HOURLY_RATIO, TURN_RATIO = of("session_hourly_threshold_ratio", S), of("active_turn_threshold_ratio", S)
LIST_PRICE_WORDS = "used $15.00 at list price, not cash,"


def runaway(alert, threshold, value, series_at, summaries):
    stopped = {ACTIVE: ago(301)}
    for severity, times, burned in zip(("warning", "critical"), (1, 5), summaries, strict=True):
        series = {ACTIVE: ago(10), **series_at(value * times)}
        near_misses = [series_at(value * times * 0.99), stopped]
        against = f"against a threshold of {summaries[0].split()[1]}"
        summary = f"Runaway in profile p: session s 1/é {burned} in the last hour, {against}."
        yield Case(alert, limit(threshold, value, P), series, near_misses, SESSION, summary, SESSION_PAGE, severity)


def with_origin(session, labels, words, action, series=None):
    """A runaway whose session has these labels in `lens_session_info`. The id in its words may be shortened."""
    own = f'{P},session="{session}"'
    spending = {of("session_hourly_cost_usd", own): 2, of("session_last_activity_timestamp_seconds", own): ago(10)}
    return Case(
        "LensRunawayCost",
        limit("session_hourly_cost_usd", 1, P),
        {**spending, of("session_info", own, 'model="big"', labels): 1, **(series or {})},
        [],
        PROFILE | {"session": session},
        f"Runaway in profile p: session {words} spent $2.00 in the last hour, against a threshold of $1.00.",
        f"/sessions/p/{session}",
        "warning",
        action,
    )


CASES = [
    with_origin("s", 'source="telegram"', "s (model big, from telegram)", "Send /stop in its chat."),
    with_origin(
        "local-" + "0123456789abcdef" * 4,
        'source="cli"',
        "local-0123456789ab (model big, from cli)",
        "Type /stop in its terminal, and press Ctrl-C if it goes on.",
    ),
    with_origin(
        "s",
        'source="cron",cron_job="j;x"',
        "s (model big, cron job {{ Report }})",
        "Run `hermes -p p cron pause j?x`, and restart the gateway to end this run.",
        {of("cron_job_info", P, 'cron_job="j;x",name="{{ Report }}"'): 1},
    ),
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
        *("LensLoop", "repeated_calls", 5, of("active_turn_loop_rounds", S), [5, 4]),
        "Loop in profile p: session s 1/é has made the same tool call 5 times in a row, with the same results.",
    ),
    *[
        Case(
            f"LensRunawayTurn{name}",
            limit(f"turn_total_{key}", value, P),
            {series: value, HOURLY_RATIO: 0.9},
            [{series: value * 0.99}, {HOURLY_RATIO: 1}],
            SESSION,
            f"Slow runaway in profile p: session s 1/é {burned} in one turn, against a threshold of "
            f"{burned.split()[1]}. It is still at it.",
            SESSION_PAGE,
        )
        for name, key, value, series, burned in [
            ("Cost", "cost_usd", 3, of("active_turn_cost_usd", S), "spent $3.00"),
            ("ListPrice", "list_price_usd", 15, of("active_turn_list_price_usd", S), LIST_PRICE_WORDS),
            ("FreshTokens", "fresh_tokens", 15e6, lane("input", "active_turn_tokens"), "used 15M uncached tokens"),
            ("Tokens", "tokens", 3e8, lane("cache_read", "active_turn_tokens"), "used 300M tokens"),
        ]
    ],
    Case(
        "LensRunawayClimbing",
        limit("spend_climbing", 1, P),
        {HOURLY_RATIO: 12, COST: 12, ACTIVE: ago(10)},
        [{HOURLY_RATIO: 9.9}, {ACTIVE: ago(301)}],
        SESSION | {"step": "10x"},
        "Still climbing in profile p: session s 1/é is at 12 times its hourly threshold, "
        "with $12.00 spent in the last hour.",
        SESSION_PAGE,
    ),
    Case(
        "LensRunawayTurnClimbing",
        limit("spend_climbing", 1, P),
        {TURN_RATIO: 2},
        [{TURN_RATIO: 1.9}, {HOURLY_RATIO: 1}],
        SESSION | {"step": "2x"},
        "Still climbing in profile p: one turn of session s 1/é is at 2 times its threshold.",
        SESSION_PAGE,
    ),
    simple(
        *("LensTurnOverCost", "turn_cost_usd", 0.5, of("active_turn_cost_usd", S), [0.5, 0.49]),
        "Profile p: session s 1/é has spent $0.50 on one turn.",
    ),
    simple(
        *("LensTurnOverToolCalls", "turn_tool_calls", 40, of("active_turn_tool_calls", S), [40, 39]),
        "Profile p: session s 1/é has made 40 tool calls in one turn.",
    ),
]
