"""What is wrong now, and today's and the month's spend."""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from lens_exporter.alerts.alert import Severity
from lens_exporter.analysis.spend import Spend, total
from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.common.clock import MINUTE, SKEW_SECONDS
from lens_exporter.ledger.periods import Selection
from lens_exporter.reports import attention
from lens_exporter.reports.accounts import Accounts
from lens_exporter.reports.attention import Concern
from lens_exporter.reports.budgets import budget_sentences, budgets_table
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Cash, Facts, Report, State, Table, Tokens, Usd
from lens_exporter.reports.wording import duration, one_line, spent

_LATE_SECONDS = MINUTE
_MOST_LINES = 15
_IMPORTING = "The exporter is still reading Hermes's history."
_UNANSWERED = "Another lens-exporter has the ledger and did not answer, so the figures may be old."
_NOT_RUNNING = "No exporter is running, so no alert is sent."


class Verdict(StrEnum):
    OK = auto()
    UNKNOWN = auto()  # no problem was found, but not all could be looked at
    WARNING = auto()
    CRITICAL = auto()


class Polling(NamedTuple):
    """The running exporter, where it is the one that makes the report."""

    is_ready: bool
    interval: float


class Overall(NamedTuple):
    state: State
    is_complete: bool
    is_exporter_running: bool


class Used(NamedTuple):
    cost_usd: Cash
    list_price_usd: Usd
    tokens: Tokens


class Status:
    def __init__(self, context: Context, polling: Polling | None) -> None:
        self._context, self._polling = context, polling
        self._concerns = attention.concerns(context, attention.of_home(context))
        self._gaps = [*self._find_gaps()]
        self._notes = [*self._gaps, *Accounts(context, context.profiles).gaps(), *context.observed.silences]
        if not polling and not context.ledger.read_only and context.config.notify.is_on:
            self._notes.append(_NOT_RUNNING)
        periods = calendar_periods(context.now, context.zone)
        self._today, self._month = self._since(periods["day"].start), self._since(periods["month"].start)
        self._budgets = budgets_table(context, with_month=False)

    @property
    def verdict(self) -> Verdict:
        severities = {each.severity for each in attention.going_on(self._concerns)}
        if Severity.CRITICAL in severities:
            return Verdict.CRITICAL
        if Severity.WARNING in severities:
            return Verdict.WARNING
        return Verdict.UNKNOWN if self._gaps else Verdict.OK

    def text(self) -> str:
        problems = [f"{each.state.capitalize()}: {each.problem} {each.action}" for each in self._concerns]
        if len(problems) > _MOST_LINES:
            problems[_MOST_LINES:] = [f"And {len(problems) - _MOST_LINES} more, which --format json lists."]
        spending = [f"Today: {spent(self._today)}.", f"This month: {spent(self._month)}."]
        budgets = budget_sentences(self._context, self._budgets)
        return "".join(
            f"{one_line(line)}\n" for line in (self._summary(), *problems, *self._notes, *spending, *budgets)
        )

    def report(self) -> Report:
        sections = [
            Facts("status", "Status", Overall(self.verdict, not self._gaps, self._polling is not None)),
            Table("attention", "Needs attention", Concern, self._concerns),
            Facts("today", "Today", Used(self._today.cash, self._today.list_price, self._today.tokens)),
            Facts("month", "This month", Used(self._month.cash, self._month.list_price, self._month.tokens)),
            self._budgets,
        ]
        return Report("status", "Status", self._summary(), sections, self._context.now, self._context.zone, self._notes)

    def _summary(self) -> str:
        if self.verdict is Verdict.UNKNOWN:
            return "It is not known whether all is well."
        return attention.verdict(self._concerns)

    def _since(self, start: float) -> Spend:
        context = self._context
        return total(context.usage(Selection(context.profiles, None, start, context.now + SKEW_SECONDS)))

    def _find_gaps(self) -> Iterator[str]:
        context, polling = self._context, self._polling
        if polling and not polling.is_ready:
            yield _IMPORTING
        else:
            yield from context.gaps()
        age = context.now - context.observed.metrics.now
        if polling and age > polling.interval + _LATE_SECONDS:
            yield f"The exporter's last poll was {duration(age)} ago, so the figures are that old."
        if not polling and context.ledger.read_only:
            yield _UNANSWERED
        yield from context.failures()
