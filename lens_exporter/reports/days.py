"""A period cut into local days, for charts."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from math import ceil
from typing import Any

from lens_exporter.analysis.spend import sum_of_known
from lens_exporter.reports.report import Chart

_MOST_BARS = 92


def days_between(start: float, end: float, zone: tzinfo | None) -> list[str]:
    """Each date that the period touches, as in 2026-12-01."""
    first, last = (datetime.fromtimestamp(at, zone).date() for at in (start, max(start, end - 1e-3)))
    return [str(first + timedelta(days=offset)) for offset in range((last - first).days + 1)]


def daily_chart(key: str, title: str, row_type: Any, rows: Sequence[Any]) -> Chart:
    """Each row is a day and its figures. A long period is drawn by whole weeks, and its data stays by the day."""
    if len(rows) <= _MOST_BARS:
        return Chart(key, title, row_type, rows)
    step, bars = 7 * ceil(len(rows) / (7 * _MOST_BARS)), []
    for first in range(0, len(rows), step):
        days, *figures = zip(*rows[first : first + step], strict=True)
        bars.append(row_type(days[0], *map(sum_of_known, figures)))
    return Chart(key, title, row_type, rows, drawn_as=Chart(key, title, row_type, bars, f"Each bar is {step} days."))
