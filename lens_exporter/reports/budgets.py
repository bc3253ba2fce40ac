"""This month's and today's cash against the budgets, worked out as for the metrics."""

from collections.abc import Iterator
from math import inf
from typing import Annotated, NamedTuple

from lens_exporter.analysis.budget_projection import Spending, project
from lens_exporter.analysis.budgets import CASH_WINDOWS, Bills, Budget, LocalCash, Scope, local_cash
from lens_exporter.analysis.consumption import Consumption
from lens_exporter.analysis.windows import calendar_periods, window_starts
from lens_exporter.common.clock import SKEW_SECONDS
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Data, Minor, Name, State, Table, Time, Usd
from lens_exporter.reports.wording import percent, usd
from lens_exporter.sources.vendors.periods import Period

_MONTHLY = Budget(Scope.ALL, "all", "month")


class BudgetRow(NamedTuple):
    budget: Name
    period: Name
    spent_usd: Usd
    limit_usd: Usd
    state: State
    projected_usd: Minor[Usd]
    crosses_at: Annotated[Minor[Time], "Reached"]
    figure_from: Minor[State]
    scope: Data[Name]


def budgets_table(context: Context, *, with_month: bool) -> Table:
    """`with_month` adds this month's spend, even if it has no budget."""
    limits: dict[Budget, float | None] = {**({_MONTHLY: None} if with_month else {}), **context.config.budget_limits()}
    note = "Cash in all profiles, by the vendor's own figure where there is one."
    if any(budget.scope is Scope.TEAM for budget in limits):
        note += " A team's is what Hermes recorded."
    return Table("budgets", "Budgets", BudgetRow, [*_rows(context, limits)] if limits else [], note)


def budget_sentences(context: Context, table: Table, most: int = 3) -> list[str]:
    """For those of `budgets_table` that are nearest to their limits."""
    rows = sorted(table.rows, key=lambda row: -(row.spent_usd or 0) / (row.limit_usd or inf))
    return [_sentence(context, row) for row in rows[:most]]


def _sentence(context: Context, row: BudgetRow) -> str:
    name = "This month" if row.period == "month" else "Today"
    if row.limit_usd:
        name += "'s budget" if row.scope == Scope.ALL else f"'s budget for {row.budget}"
    if row.spent_usd is None:
        return f"{name}: the spend is not known."
    amount = f"{usd(row.spent_usd)} in cash"
    if row.limit_usd:
        amount = f"{usd(row.spent_usd)} of {usd(row.limit_usd)} ({percent(row.spent_usd / row.limit_usd)})"
    if row.crosses_at and row.crosses_at > context.now:
        return f"{name}: {amount}. At this pace it runs out {context.wording.ahead(row.crosses_at)}."
    if row.projected_usd and usd(row.projected_usd) != usd(row.spent_usd):
        return f"{name}: {amount}, heading for {usd(row.projected_usd)}."
    return f"{name}: {amount}."


def _rows(context: Context, limits: dict[Budget, float | None]) -> Iterator[BudgetRow]:
    if (view := context.observed.vendors) is None:
        return
    now, local = context.now, {name: _local_cash(context, name) for name in context.profiles}
    consumption = Consumption(context.ledger, context.tariff, {name: context.profile(name) for name in local})
    used = {route.provider for route in context.ledger.vendors.routes()}
    for name, period in reversed(calendar_periods(now, context.zone).items()):
        bills = Bills(
            name,
            period,
            now,
            local=local,
            view=view,
            consumption=consumption,
            used_providers=used,
            teams=context.config.team_names,
        )
        for budget, limit in limits.items():
            if budget.period == name:
                current = budget.following(context.new_names)
                yield _row(current, limit, bills.spending(current), period, now)


def _row(budget: Budget, limit: float | None, spending: Spending | None, period: Period, now: float) -> BudgetRow:
    scope, name, period_name = budget
    if spending is None:
        return BudgetRow(name, period_name, None, limit, "unknown", None, None, None, scope)
    projected, outlook, crosses_at = project(spending, limit, period, now)
    return BudgetRow(name, period_name, spending.spent, limit, outlook, projected, crosses_at, spending.source, scope)


def _local_cash(context: Context, profile: str) -> LocalCash:
    starts, end = window_starts(context.now, context.zone), context.now + SKEW_SECONDS
    by: list[Dimension] = ["team"] if context.config.teams else []
    return local_cash(
        {
            window: context.priced.in_period(Selection([profile], None, starts[window], end), by)
            for window in CASH_WINDOWS
        }
    )
