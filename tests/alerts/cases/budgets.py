from tests.alerts.case import BUDGET, PROFILE, B, Case, P, limit, of, simple
from tests.alerts.promtool import HOST

SPENT, PROJECTED, LIMIT = (of(f"budget_{name}_usd", B) for name in ("spent", "projected", "limit"))
TEAM = 'scope="team",name="payments",period="day"'
UNCOVERED = of("budget_uncovered_spend_usd", 'vendor="other",period="month"')
PERIOD_END = of("budget_period_end_timestamp_seconds", 'period="month"')
UNPRICED = of("hourly_unpriced_tokens", P, 'model="m"')
MONTHS_SPEND = "/spend?month=this&by=profile"


def step_cases(name, share, step, spent):
    labels = BUDGET | {"step": step}
    yield Case(
        f"LensBudget{name}",
        {of("budget_step_ratio", B, f'step="{step}"'): share},
        {SPENT: 300 * share, LIMIT: 300},
        [{SPENT: 299 * share}],
        HOST | labels,
        f"{step} of this month's budget of $300.00 is spent: {spent}.",
        MONTHS_SPEND,
    )
    yield Case(
        f"LensFleetBudget{name}",
        {of("fleet_budget_step_ratio", B, f'step="{step}"'): share},
        {UNCOVERED: 300 * share, PERIOD_END: 1e6, of("fleet_budget_limit_usd", B): 300},
        [{UNCOVERED: 299 * share}],
        labels,
        f"All hosts together have spent {step} of this month's budget of $300.00: {spent}.",
        f"{MONTHS_SPEND}&said={share:.5f},all,month,all",
    )


CASES = [
    Case(
        "LensBudgetAtRisk",
        limit("budget_projected_ratio", 1),
        {SPENT: 100, PROJECTED: 310, LIMIT: 300},
        [{PROJECTED: 299}, {LIMIT: None}, {SPENT: 300, **limit("budget_spent_ratio", 1)}],
        HOST | BUDGET,
        "At this pace, $310.00 will be spent, against this month's budget of $300.00.",
        MONTHS_SPEND,
    ),
    Case(
        "LensBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {SPENT: 301, LIMIT: 300},
        [{SPENT: 299}, {LIMIT: None}],
        HOST | BUDGET,
        "$301.00 is spent, against this month's budget of $300.00.",
        MONTHS_SPEND,
        "critical",
    ),
    Case(
        "LensBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {of("budget_spent_usd", TEAM): 21, of("budget_limit_usd", TEAM): 20},
        [{of("budget_spent_usd", TEAM): 19}],
        HOST | {"scope": "team", "name": "payments", "period": "day"},
        "$21.00 is spent, against today's budget of $20.00 for team payments.",
        "/spend?from=today&by=team&about=payments",
        "critical",
    ),
    Case(
        "LensFleetBudgetExceeded",
        limit("budget_spent_ratio", 1),
        {UNCOVERED: 301, PERIOD_END: 1e6, of("fleet_budget_limit_usd", B): 300},
        [{UNCOVERED: 299}],
        BUDGET,
        "All hosts together have spent $301.00, against this month's budget of $300.00.",
        f"{MONTHS_SPEND}&said=301.00000,all,month,all",
        "critical",
    ),
    *step_cases("Step", 0.8, "80%", "$240.00"),
    *step_cases("Climbing", 2, "200%", "$600.00"),
    simple(
        *("LensUnpricedUse", "hourly_unpriced_tokens", 1e5, UNPRICED, [120_000, 99_000]),
        "Profile p used 120k tokens with no known price in the last hour, 120k of them on the model m. "
        "No budget counts them.",
        *(PROFILE, "/spend?days=7&profile=p&by=model"),
    ),
    simple(
        *("LensModelNoLongerFree", "newly_charged_cost_usd", 0.01),
        *(of("newly_charged_cost_usd", P, 'model="m",provider="x"'), [0.4, 0.009]),
        "Profile p: the model m at x was free, and has now cost $0.40.",
        *(PROFILE | {"model": "m", "provider": "x"}, "/spend?days=1&profile=p&by=model&about=m"),
    ),
]
