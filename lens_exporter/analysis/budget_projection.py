"""Where a budget is heading, and when it crosses the limit. All amounts are cash in USD."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.common.clock import DAY
from lens_exporter.sources.vendors.periods import Period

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


def average_pace(spent: float, period: Period, now: float) -> float:
    """The period's daily average so far, used where no better pace is known. It is 0 early in the period."""
    elapsed = now - period.start
    return spent / (elapsed / DAY) if elapsed >= _ENOUGH_ELAPSED * period.span else 0


def combined(parts: Iterable[Spending]) -> Spending:
    listed = list(parts)
    sources = {part.source for part in listed if part.spent} or {part.source for part in listed} or {Source.LOCAL}
    source = sources.pop() if len(sources) == 1 else Source.MIXED
    return Spending(sum(part.spent for part in listed), sum(part.daily_pace for part in listed), source)


def project(spending: Spending, limit: float | None, period: Period, now: float) -> Projection:
    spent, pace, _ = spending
    pace = pace if pace > 0 else average_pace(spent, period, now)
    projected = spent + max(0, pace) * max(0, period.end - now) / DAY
    if limit is None:
        return Projection(projected, Outlook.NO_CAP, None)
    if spent >= limit:
        return Projection(projected, Outlook.OVER, None)
    if projected >= limit:
        return Projection(projected, Outlook.AT_RISK, now + (limit - spent) / pace * DAY)
    return Projection(projected, Outlook.OK, None)
