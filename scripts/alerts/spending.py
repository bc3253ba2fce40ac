"""Runaways and budgets."""

from scripts.alerts.rule import (
    CASH,
    COUNT,
    DURATION,
    LARGE_COUNT,
    OF_ANY_HOST,
    SESSION,
    SESSION_PAGE,
    Alert,
    label,
    looked_up,
    reaches,
)

_RUNAWAYS = [
    ("LensRunawayCost", "lens_session_hourly_cost_usd", "session_hourly_cost_usd", f"spent {CASH}"),
    (
        "LensRunawayListPrice",
        "lens_session_hourly_list_price_usd",
        "session_hourly_list_price_usd",
        f"used {CASH} at list price, not cash,",
    ),
    (
        "LensRunawayFreshTokens",
        'sum without (lane) (lens_session_hourly_tokens{lane!="cache_read"})',
        "session_hourly_fresh_tokens",
        f"used {LARGE_COUNT} uncached tokens",
    ),
    (
        "LensRunawayTokens",
        "sum without (lane) (lens_session_hourly_tokens)",
        "session_hourly_tokens",
        f"used {LARGE_COUNT} tokens",
    ),
]

SESSIONS = [
    *(
        Alert(
            name,
            # The hourly sum of a session that was stopped stays high for an hour.
            f"""
            {figure}
              {reaches(limit, "session", times=times)}
            and time() - lens_session_last_activity_timestamp_seconds < 300
            """,
            f"{SESSION} {burned} in the last hour.",
            SESSION_PAGE,
            severity,
        )
        for name, figure, limit, burned in _RUNAWAYS
        for severity, times in (("warning", 1), ("critical", 5))
    ),
    Alert(
        "LensLoop",
        f"""
        lens_active_turn_repeated_calls
          {reaches("repeated_calls", "session")}
        """,
        f"{SESSION} has made the same tool call {COUNT} times in a row.",
        SESSION_PAGE,
    ),
    Alert(
        "LensLongWait",
        f"""
        time() - lens_session_wait_start_timestamp_seconds
          {reaches("waiting_seconds", "session")}
        """,
        f"{SESSION} has waited {DURATION} for an approval or an answer.",
        SESSION_PAGE,
    ),
]

_BUDGET = ("scope", "name", "period")
_OF_BUDGET = f"the {label('period')}'s budget for {label('name')}"
_EXCEEDED = f"""lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
          {reaches("budget_spent_ratio", *_BUDGET)})"""


def _limit(metric: str, *labels: str) -> str:
    return looked_up(metric, labels, ', which is ${{ first . | value | printf "%.2f" }}')


_LIMIT = _limit("lens_budget_limit_usd", "instance", *_BUDGET)

BUDGETS = [
    Alert(
        "LensDailySpendHigh",
        f"""
        sum without (model, provider, basis, window) (lens_window_cost_usd{{window="24h"}})
          {reaches("profile_daily_cost_usd")}
        """,
        f"Profile {label('profile')} spent {CASH} in the last 24 hours.",
        "/digest",
        keep="30m",  # the window slides, so a figure near the threshold comes and goes
    ),
    Alert(
        "LensBudgetAtRisk",
        f"""
        lens_budget_projected_usd and (lens_budget_projected_usd / lens_budget_limit_usd
          {reaches("budget_projected_ratio", *_BUDGET)})
        unless ({_EXCEEDED})
        """,
        f"Spending is on course for {CASH}, against {_OF_BUDGET}{_LIMIT}.",
        "/digest",
        wait="15m",
        keep="30m",
    ),
    Alert(
        "LensBudgetExceeded",
        f"\n        {_EXCEEDED}",
        f"{CASH} is spent, against {_OF_BUDGET}{_LIMIT}.",
        "/digest",
        "critical",
    ),
    Alert(
        "LensFleetBudgetExceeded",
        """
        fleet:lens_budget_spent_usd:sum and (fleet:lens_budget_spent_usd:sum / fleet:lens_budget_limit_usd:min
          >= on () group_left () min(lens_alert_threshold{threshold="budget_spent_ratio"}))
        """,
        f"All hosts together have spent {CASH}, against {_OF_BUDGET}"
        f"{_limit('fleet:lens_budget_limit_usd:min', *_BUDGET)}.",
        "/digest",
        "critical",
        exporters=OF_ANY_HOST,
    ),
]
