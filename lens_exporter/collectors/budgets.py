"""Budgets as this host sees them, and the two parts from which a fleet's spend is added up."""

from collections.abc import Iterator, Mapping, Sequence

from lens_exporter.analysis.budget_projection import Outlook, Spending, project
from lens_exporter.analysis.budgets import Bill, Budget
from lens_exporter.analysis.vendor_cash import CashFigure
from lens_exporter.collectors.family import Family, gauge
from lens_exporter.collectors.vendors import account_gauge
from lens_exporter.ledger.labels import OTHER
from lens_exporter.sources.vendors.periods import Period

Sample = tuple[Family, tuple[str, ...], float | None]
_MOST_VENDORS = 50


def _budget_gauge(name: str, help: str, label: str = "") -> Family:
    return gauge(name, f"scope name period {label}", help, by_profile=False)


LIMIT = _budget_gauge("lens_budget_limit_usd", "The budget in the config.")
SPENT = _budget_gauge("lens_budget_spent_usd", "Cash spent so far. Present for `all` even with no budget.")
PROJECTED = _budget_gauge("lens_budget_projected_usd", "Cash by the end of the period, at the present pace.")
CROSSING = _budget_gauge(
    "lens_budget_crossing_timestamp_seconds", "When the limit will be reached. Only while `at_risk`."
)
STATE = _budget_gauge(
    "lens_budget_state", "One is 1: `ok`, `at_risk` (the projection reaches the limit) or `over`.", "state"
)
SOURCE = _budget_gauge(
    "lens_budget_source_info",
    "Always 1. Where the spend comes from: `vendor`, `drawdown`, `local` or `mixed`.",
    "source",
)
ACCOUNT_SPEND = account_gauge(
    "lens_budget_account_spend_usd", "period", "The account's figure that budgets count. Across hosts, take it once."
)
UNCOVERED = gauge(
    "lens_budget_uncovered_spend_usd",
    "vendor period",
    "Local cash that no account's figure covers. Across hosts, sum it. `other` is always present.",
    by_profile=False,
)
PERIOD_END = gauge(
    "lens_budget_period_end_timestamp_seconds", "period", "When this host's day or month ends.", by_profile=False
)
FLEET_LIMIT = _budget_gauge(
    "lens_fleet_budget_limit_usd", "A budget for all hosts together. A provider goes by its `vendor` name."
)
FAMILIES = [LIMIT, SPENT, PROJECTED, CROSSING, STATE, SOURCE, ACCOUNT_SPEND, UNCOVERED, PERIOD_END, FLEET_LIMIT]


def collect(
    budget: Budget, limit: float | None, spending: Spending | None, period: Period, now: float
) -> Iterator[Sample]:
    labels = budget.scope.value, budget.name, budget.period
    yield LIMIT, labels, limit
    if spending:
        projected, outlook, crosses_at = project(spending, limit, period, now)
        yield SPENT, labels, spending.spent
        yield PROJECTED, labels, projected
        yield CROSSING, labels, crosses_at
        yield SOURCE, (*labels, spending.source.value), 1
        if limit:
            yield from (
                (STATE, (*labels, each.value), each is outlook) for each in Outlook if each is not Outlook.NO_CAP
            )


def collect_parts(
    period: str, figures: Mapping[str, Sequence[CashFigure]], bills: Mapping[str, Bill]
) -> Iterator[Sample]:
    for vendor, found in figures.items():
        yield from ((ACCOUNT_SPEND, (vendor, each.account, period), each.spent) for each in found)
    named = sorted(bills.keys() - {OTHER}, key=lambda vendor: (-bills[vendor].spending.spent, vendor))[:_MOST_VENDORS]
    yield from ((UNCOVERED, (vendor, period), bills[vendor].uncovered) for vendor in named)
    yield UNCOVERED, (OTHER, period), sum(bill.uncovered for vendor, bill in bills.items() if vendor not in named)
