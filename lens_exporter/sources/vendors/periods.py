"""The vendors' calendar, which is in UTC, and the names of their windows."""

from calendar import monthrange
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lens_exporter.common.clock import DAY, HOUR, MINUTE

FIVE_HOURS, WEEK = 5 * HOUR, 7 * DAY


class Period(NamedTuple):
    start: float
    end: float

    @property
    def span(self) -> float:
        return self.end - self.start


def utc_day(now: float) -> Period:
    start = now // DAY * DAY
    return Period(start, start + DAY)


def utc_week(now: float) -> Period:
    """The week in UTC, which starts on Monday."""
    start = utc_day(now).start - datetime.fromtimestamp(now, UTC).weekday() * DAY
    return Period(start, start + WEEK)


def utc_month(now: float) -> Period:
    today = datetime.fromtimestamp(now, UTC)
    start = utc_day(now).start - (today.day - 1) * DAY
    return Period(start, start + monthrange(today.year, today.month)[1] * DAY)


def month_before(resets_at: float | None) -> float:
    """The length in seconds of a monthly window with this end, or 30 days if its end is not known."""
    if resets_at is None:
        return 30 * DAY
    end = datetime.fromtimestamp(resets_at, UTC)
    days_in_last_month = (end.replace(day=1) - timedelta(days=1)).day
    return max(days_in_last_month, end.day) * DAY


def span_name(span: float) -> str:
    """A window's name, such as `5h` or `7d`. All months get the same name, whatever their length."""
    if 28 * DAY <= span <= 31 * DAY + HOUR:
        return "month"
    units = ("d", DAY), ("h", HOUR), ("m", MINUTE)
    unit, seconds = next(((unit, seconds) for unit, seconds in units if span % seconds == 0), ("s", 1))
    return f"{span // seconds:.0f}{unit}"


def utc_text(at: float, layout: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(at, UTC).strftime(layout)
