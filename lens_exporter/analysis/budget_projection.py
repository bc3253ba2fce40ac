"""Which figure a budget believes, where it is heading, and when it crosses the limit. All amounts are cash in USD."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.analysis.drawdown import Drawdown
from lens_exporter.facts import DAY
from lens_exporter.vendors.periods import Period

_ENOUGH_ELAPSED = 0.05  # of a period, for its spend so far to stand in for a pace


class Source(StrEnum):
    VENDOR = "vendor"
    DRAWDOWN = "drawdown"
    LOCAL = "local"
    MIXED = "mixed"


class Outlook(StrEnum):
    OVER = "over"
    AT_RISK = "at_risk"
    OK = "ok"
    NO_CAP = "no_cap"


class Spending(NamedTuple):
    spent: float  # in the period so far
    daily_pace: float
    source: Source


class Projection(NamedTuple):
    projected: float
    outlook: Outlook
    crosses_at: float | None  # only while it is at risk


def local_spending(spent: float, last_seven_days: float) -> Spending:
    return Spending(spent, last_seven_days / 7, Source.LOCAL)


def week_to_date_pace(spent: float, week_start: float, at: float) -> float:
    """A vendor's week is not seven days old, so dividing by seven would understate. At least one day counts."""
    return spent / max(1, (at - week_start) / DAY)


def best_spending(
    local: Spending,
    period: Period,
    vendor_spent: float | None = None,
    vendor_pace: float | None = None,
    drawdown: Drawdown | None = None,
) -> Spending:
    """The vendor's own figure wins. Drawdown misses what came before its first reading, so it must beat ours."""
    if vendor_spent is not None:
        return Spending(vendor_spent, local.daily_pace if vendor_pace is None else vendor_pace, Source.VENDOR)
    if drawdown and drawdown.feeds_budget(period) and drawdown.spent >= local.spent:
        return Spending(drawdown.spent, drawdown.daily_pace() or 0, Source.DRAWDOWN)
    return local


def combined(parts: Iterable[Spending]) -> Spending:
    listed = list(parts)
    sources = {part.source for part in listed if part.spent or part.daily_pace} or {Source.LOCAL}
    source = sources.pop() if len(sources) == 1 else Source.MIXED
    return Spending(sum(part.spent for part in listed), sum(part.daily_pace for part in listed), source)


def project(spending: Spending, limit: float | None, period: Period, now: float) -> Projection:
    spent, pace, _ = spending
    if pace <= 0 and now - period.start >= _ENOUGH_ELAPSED * period.span:
        pace = spent / ((now - period.start) / DAY)
    projected = spent + max(0, pace) * max(0, period.end - now) / DAY
    if limit is None:
        return Projection(projected, Outlook.NO_CAP, None)
    if spent >= limit:
        return Projection(projected, Outlook.OVER, None)
    if projected >= limit:
        return Projection(projected, Outlook.AT_RISK, now + (limit - spent) / pace * DAY)
    return Projection(projected, Outlook.OK, None)
