"""A period cut into local days, for charts."""

from datetime import datetime, timedelta, tzinfo
from math import ceil
from typing import NamedTuple

_MOST_BARS = 92


class Span(NamedTuple):
    label: str  # its first day
    start: float
    end: float


def day_spans(start: float, end: float, zone: tzinfo | None) -> tuple[list[Span], int]:
    """The spans, and how many days each has: one, or whole weeks where the period is long."""
    first = datetime.fromtimestamp(start, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    days = (datetime.fromtimestamp(end - 1e-3, zone).date() - first.date()).days + 1
    step = 1 if days <= _MOST_BARS else 7 * ceil(days / (7 * _MOST_BARS))
    spans = []
    for day in (first + timedelta(days=offset) for offset in range(0, days, step)):
        following = day + timedelta(days=step)
        spans.append(Span(f"{day:%Y-%m-%d}", max(start, day.timestamp()), min(end, following.timestamp())))
    return spans, step
