"""Budgets as this host sees them, and the two parts from which a fleet's spend is added up."""

from collections.abc import Iterator, Mapping, Sequence

from lens_exporter.analysis.budget_projection import Outlook, Spending, project
from lens_exporter.analysis.budgets import Bill, Budget, Scope
from lens_exporter.analysis.vendor_cash import CashFigure
from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Family, Lean, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.labels import OTHER
from lens_exporter.sources.vendors.adapters import vendor_of
from lens_exporter.sources.vendors.periods import Period

_MOST_VENDORS = 50

collector = Collector("Budgets")


def _budget_gauge(name: str, help: str, label: str = "", *, lean: Lean | None = None) -> Family:
    return collector.gauge(name, f"scope name period {label}", help, by_profile=False, lean=lean)


LIMIT = _budget_gauge("lens_budget_limit_usd", "The budget in the config.", lean=WHOLE)
SPENT = _budget_gauge("lens_budget_spent_usd", "Cash spent so far. Present for `all` even with no budget.", lean=WHOLE)
PROJECTED = _budget_gauge(
    "lens_budget_projected_usd", "Cash by the end of the period, at the present pace.", lean=WHOLE
)
CROSSING = _budget_gauge(
    "lens_budget_crossing_timestamp_seconds", "When the limit will be reached. Only while `at_risk`."
)
STATE = _budget_gauge(
    "lens_budget_state",
    "One is 1: `ok`, `at_risk` (the projection reaches the limit) or `over`.",
    "state",
    lean=NONZERO,
)
SOURCE = _budget_gauge(
    "lens_budget_source_info",
    "Always 1. Where the spend comes from: `vendor`, `drawdown`, `local` or `mixed`.",
    "source",
)
ACCOUNT_SPEND = collector.account_gauge(
    "lens_budget_account_spend_usd",
    "period",
    "The account's figure that budgets count. Across hosts, take it once.",
    lean=WHOLE,
)
UNCOVERED = collector.gauge(
    "lens_budget_uncovered_spend_usd",
    "vendor period",
    "Local cash that no account's figure covers. Across hosts, sum it. `other` is always present.",
    by_profile=False,
    lean=WHOLE,
)
PERIOD_END = collector.gauge(
    "lens_budget_period_end_timestamp_seconds",
    "period",
    "When this host's day or month ends.",
    by_profile=False,
    lean=WHOLE,
)
FLEET_LIMIT = _budget_gauge(
    "lens_fleet_budget_limit_usd", "A budget for all hosts together. A provider goes by its `vendor` name.", lean=WHOLE
)

STEP = _budget_gauge(
    "lens_budget_step_ratio",
    "A share of the budget that alerts: those listed in `budget_spent_ratio`, and each doubling after it is exceeded.",
    "step",
    lean=WHOLE,
)
FLEET_STEP = _budget_gauge("lens_fleet_budget_step_ratio", "The same, for a fleet's budget.", "step", lean=WHOLE)


@collector.for_home(lambda home: (home.vendors, home.all_usage()), is_ready=Home.has_usage_and_accounts)
def collect(home: Home) -> Iterator[Sample]:
    now, limits = home.now, home.config.budget_limits()
    new_names = home.ledger.renames.new_names()
    steps = home.config.thresholds.budget_steps()

    for budget, limit in home.config.fleet_budget_limits().items():
        yield FLEET_LIMIT.sample(limit, scope=budget.scope, name=vendor_of(budget.name), period=budget.period)
        yield from _steps(FLEET_STEP, budget, vendor_of(budget.name), steps)
    for budget in limits:
        yield from _steps(STEP, budget, budget.name, steps)
    for name, period in calendar_periods(now, home.config.timezone).items():
        bills = home.bills(name)
        yield PERIOD_END.sample(period.end, period=name)
        yield from _fleet_parts(name, bills.figures, bills.by_vendor)
        for budget in {Budget(Scope.ALL, "all", name), *(each for each in limits if each.period == name)}:
            yield from _budget(budget, limits.get(budget), bills.spending(budget.following(new_names)), period, now)


def _steps(family: Family, budget: Budget, name: str, steps: Sequence[float]) -> Iterator[Sample]:
    for step in steps:
        yield family.sample(step, scope=budget.scope, name=name, period=budget.period, step=f"{step * 100:g}%")


def _budget(
    budget: Budget, limit: float | None, spending: Spending | None, period: Period, now: float
) -> Iterator[Sample]:
    labels = {"scope": budget.scope, "name": budget.name, "period": budget.period}
    yield LIMIT.sample(limit, **labels)
    if spending:
        projection = project(spending, limit, period, now)
        yield SPENT.sample(spending.spent, **labels)
        yield PROJECTED.sample(projection.projected, **labels)
        yield CROSSING.sample(projection.crosses_at, **labels)
        yield SOURCE.sample(1, source=spending.source, **labels)
        if limit:
            yield from STATE.one_of([Outlook.OVER, Outlook.AT_RISK, Outlook.OK], projection.outlook, **labels)


def _fleet_parts(
    period: str, figures: Mapping[str, Sequence[CashFigure]], bills: Mapping[str, Bill]
) -> Iterator[Sample]:
    for vendor, of_vendor in figures.items():
        for figure in of_vendor:
            yield ACCOUNT_SPEND.sample(figure.spent, vendor=vendor, account=figure.account, period=period)
    named = sorted(bills.keys() - {OTHER}, key=lambda vendor: (-bills[vendor].spending.spent, vendor))[:_MOST_VENDORS]
    for vendor in named:
        yield UNCOVERED.sample(bills[vendor].uncovered, vendor=vendor, period=period)
    rest = sum(bill.uncovered for vendor, bill in bills.items() if vendor not in named)
    yield UNCOVERED.sample(rest, vendor=OTHER, period=period)
