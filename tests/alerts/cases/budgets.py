from tests.alerts.case import BUDGET, PROFILE, B, Case, P, limit, of, simple
from tests.alerts.promtool import HOST, rising

SPENT, PROJECTED, LIMIT = (of(f"budget_{name}_usd", B) for name in ("spent", "projected", "limit"))
UNCOVERED = of("budget_uncovered_spend_usd", 'vendor="other",period="month"')
PERIOD_END = of("budget_period_end_timestamp_seconds", 'period="month"')
UNPRICED = of("tokens_total", P, 'model="m",provider="x",source="cli",task="main",billing="unpriced",lane="input"')

CASES = [
    Case(
        "LensBudgetAtRisk",
        limit("budget_projected_ratio", 1),
        {SPENT: 100, PROJECTED: 310, LIMIT: 300},
        [{PROJECTED: 299}, {LIMIT: None}, {SPENT: 300, **limit("budget_spent_ratio", 1)}],
        HOST | BUDGET,
        "At this pace, $310.00 will be spent, against this month's budget of $300.00.",
        "/digest",
    ),
    Case(
        "LensBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {SPENT: 301, LIMIT: 300},
        [{SPENT: 299}, {LIMIT: None}],
        HOST | BUDGET,
        "$301.00 is spent, against this month's budget of $300.00.",
        "/digest",
        "critical",
    ),
    Case(
        "LensFleetBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {UNCOVERED: 301, PERIOD_END: 1e6, of("fleet_budget_limit_usd", B): 300},
        [{UNCOVERED: 299}],
        BUDGET,
        "All hosts together have spent $301.00, against this month's budget of $300.00.",
        "/digest",
        "critical",
    ),
    simple(
        *("LensUnpricedUse", "hourly_unpriced_tokens", 1e5, UNPRICED, [rising(2_000), rising(1_600)]),
        *(
            "Profile p used 120k tokens with no known price in the last hour. No budget counts them.",
            PROFILE,
            "/digest",
        ),
    ),
]
