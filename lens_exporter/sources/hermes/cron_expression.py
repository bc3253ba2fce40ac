"""Cron expressions of five fields, read as Hermes's croniter reads them."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lens_exporter.common.clock import DAY, HOUR, MINUTE

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d+))?")
_MOST_DAYS_APART = 8 * 366  # from one 29 February to the next


class CronExpression(NamedTuple):
    times: Sequence[time]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]  # Sunday is 0
    is_either_day_enough: bool

    def next_after(self, at: float, utc_offset: float) -> float | None:
        """The first slot that is later than `at`, on a clock with that offset."""
        zone = timezone(timedelta(seconds=utc_offset))
        start = datetime.fromtimestamp(at, zone)
        slots = (datetime.combine(day, each, zone) for day in self._days_from(start.date()) for each in self.times)
        return next((slot.timestamp() for slot in slots if slot > start), None)

    @property
    def shortest_gap(self) -> float:
        """Between two slots, if it were to run every day."""
        seconds = [each.hour * HOUR + each.minute * MINUTE for each in self.times]
        return min(later - earlier for earlier, later in pairwise([*seconds, seconds[0] + DAY]))

    def _days_from(self, first: date) -> Iterator[date]:
        combine = any if self.is_either_day_enough else all
        for number in range(_MOST_DAYS_APART):
            day = first + timedelta(days=number)
            if day.month in self.months and combine([day.day in self.days, day.isoweekday() % 7 in self.weekdays]):
                yield day


@lru_cache(maxsize=256)
def parse_expression(text: str) -> CronExpression | None:
    """None for the rarer forms, such as `L`, `#`, a field of seconds, or a range that wraps around."""
    text = text.strip().lower()
    try:
        minute, hour, day, month, weekday = _ALIASES.get(text, text).replace("?", "*").split()
        times = [time(h, m) for h in sorted(_values(hour, 0, 23)) for m in sorted(_values(minute, 0, 59))]
        days, months = _values(day, 1, 31), _values(month, 1, 12, _MONTHS)
        weekdays = frozenset(each % 7 for each in _values(weekday, 0, 6, _WEEKDAYS, highest_written=7))
    except ValueError:
        return None
    # A field that lists every day still restricts, unless the other day field has a star in it.
    is_any_day = "*" in day.split(",") or (len(days) == 31 and "*" in weekday)
    is_any_weekday = "*" in weekday.split(",") or (len(weekdays) == 7 and "*" in day)
    return CronExpression(times, days, months, weekdays, not is_any_day and not is_any_weekday)


def _values(
    field: str, lowest: int, highest: int, names: Sequence[str] = (), highest_written: int = 0
) -> frozenset[int]:
    def number(word: str) -> int:
        return lowest + names.index(word) if word in names else int(word)

    values: set[int] = set()
    for term in field.split(","):
        if (match := _TERM.fullmatch(term)) is None:
            raise ValueError
        first = number(match["first"]) if match["first"] else lowest
        is_single = match["first"] and not match["last"] and not match["step"]
        last = first if is_single else number(match["last"]) if match["last"] else highest
        # Releases of croniter disagree on a range that ends where it begins.
        if not (is_single or first < last) or first < lowest or last > max(highest, highest_written):
            raise ValueError
        values.update(range(first, last + 1, int(match["step"] or 1)))
    return frozenset(values)
