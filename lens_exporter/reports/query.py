"""What a report is asked for, as it was typed: in a command's flags, or in a page's address."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from math import ceil
from typing import NamedTuple, TypeVar

from lens_exporter.common.clock import DAY, SKEW_SECONDS
from lens_exporter.common.errors import ExporterError
from lens_exporter.reports.report import Paging
from lens_exporter.reports.wording import counted, listed, quoted
from lens_exporter.sources.hermes.cells import EARLIEST, LATEST

T = TypeVar("T")

DEFAULT_LIMIT, MOST_ROWS, _MOST_DAYS = 50, 10_000, 10_000
_ALL_ROWS, TODAY = "all", "today"


class BadQuery(ExporterError):
    """The message names what was wrong, and what is known."""


class NotFound(BadQuery):
    pass


def unknown(what: str, given: str, known: Iterable[str], error: type[BadQuery] = BadQuery) -> BadQuery:
    return error(f"there is no {what} {quoted(given)}. Known: {listed(known)}.")


class Period(NamedTuple):
    start: float  # 0 for all time
    end: float
    label: str  # such as "in the last 7 days"


class Query(NamedTuple):
    days: str | None = None
    start: str | None = None
    end: str | None = None
    profile: str | None = None
    source: str | None = None
    page: str | None = None
    limit: str | None = None
    month: str | None = None
    event: str | None = None  # of a trace, which opens at the page that has it

    @property
    def has_period(self) -> bool:
        return any(each is not None for each in (self.days, self.start, self.end, self.month))

    @property
    def is_whole(self) -> bool:
        return self.limit == _ALL_ROWS

    def whole(self) -> "Query":
        """The same with every row, unless a page or a limit was asked for."""
        return self._replace(limit=_ALL_ROWS) if self.page is None and self.limit is None else self

    def during(self, *, days: str | None = None, start: str | None = None, end: str | None = None) -> "Query":
        """The same for another period."""
        return self._replace(days=days, start=start, end=end, month=None)

    def period(self, now: float, zone: tzinfo | None, default_days: float) -> Period:
        if self.month is not None:
            if self._replace(month=None).has_period:
                raise BadQuery("give either month, or days, from and to.")
            return _month(self.month, now, zone)
        if self.days is not None and self.start is not None:
            raise BadQuery("give either days or from, not both.")
        days = default_days
        if self.days is not None:
            days = _whole_number("days", self.days.strip().lower().removesuffix("d"), 0, _MOST_DAYS)
        end = now if self.end is None else _moment("to", self.end, now, zone)
        start = end - days * DAY if days else 0
        if self.start is not None:
            start = _moment("from", self.start, now, zone)
        if start > now or (self.end is not None and start >= end):
            raise BadQuery(f"the period begins {'in the future' if start > now else 'after it ends'}.")
        if self.start is None and self.end is None:
            label = f"in the last {'24 hours' if days == 1 else counted(days, 'day')}" if days else "in all time"
        elif self.start == TODAY and end >= now:
            label = TODAY
        else:
            until = "now" if end >= now else _written(end, zone, is_end=True)
            label = f"from {_written(start, zone)} to {until}" if start else f"up to {until}"
        return Period(start, end if end < now else now + SKEW_SECONDS, label)

    def paged(
        self, rows: Sequence[T], default_limit: int = DEFAULT_LIMIT, *, opens_at: int = 0
    ) -> tuple[Sequence[T], Paging]:
        """If no page was asked for, it is the one with the row whose index is `opens_at`."""
        if self.limit is None:
            limit = default_limit
        elif self.is_whole:
            limit = max(default_limit, len(rows))
        else:
            limit = _whole_number("limit", self.limit, 1, MOST_ROWS)
        pages = max(1, ceil(len(rows) / limit))
        if self.page is None:
            page = opens_at // limit + 1
        else:
            page = pages if self.page == "last" else _whole_number("page", self.page, 1, pages)
        return rows[(page - 1) * limit : page * limit], Paging(page, pages, limit, len(rows))


def _whole_number(name: str, text: str, least: int, most: int) -> int:
    if not (re.fullmatch("[0-9]{1,9}", text.strip()) and least <= int(text) <= most):
        raise BadQuery(f"{name} is {quoted(text)}, but must be a whole number from {least} to {most:,}.")
    return int(text)


def _month(text: str, now: float, zone: tzinfo | None) -> Period:
    first = datetime.fromtimestamp(now, zone).replace(day=1, hour=0, minute=0, second=0, microsecond=0, fold=0)
    given = text.strip().lower()
    if given == "last":
        first = (first - timedelta(days=1)).replace(day=1)
    elif match := re.fullmatch("(2[0-9]{3})-(0?[1-9]|1[0-2])", given):
        first = first.replace(year=int(match[1]), month=int(match[2]))
    elif given != "this":
        raise BadQuery(f"month is {quoted(text)}, which is not a month; write it as in 2026-12, or this, or last.")
    start, end = first.timestamp(), (first + timedelta(days=31)).replace(day=1).timestamp()
    if start > now:
        raise BadQuery("the period begins in the future.")
    if end > now:
        return Period(start, now + SKEW_SECONDS, f"so far in {first:%B %Y}")
    return Period(start, end, f"in {first:%B %Y}")


def _moment(name: str, text: str, now: float, zone: tzinfo | None) -> float:
    """A plain date given for `to` means the end of that day."""
    text = text.strip()
    if text.lower() == TODAY:
        text = f"{datetime.fromtimestamp(now, zone):%Y-%m-%d}"
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"[0-9]{10}(\.[0-9]*)?", text):
            at = float(text)
        else:
            moment = datetime.fromisoformat(text) + timedelta(days=name == "to" and len(text) <= len("2026-12-25"))
            at = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        if EARLIEST < at < LATEST:
            return at
    raise BadQuery(f"{name} is {quoted(text)}, which is not a time; write it as in 2026-12-25 or 2026-12-25T18:00.")


def _written(at: float, zone: tzinfo | None, *, is_end: bool = False) -> str:
    moment = datetime.fromtimestamp(at, zone)
    return f"{moment:%Y-%m-%d %H:%M}" if moment.hour or moment.minute else f"{moment - timedelta(days=is_end):%Y-%m-%d}"
