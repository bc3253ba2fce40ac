"""Figures as people read them."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo
from typing import Any, Literal, NamedTuple

from lens_exporter.analysis.spend import Spend
from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.model.names import short_id
from lens_exporter.reports.report import Table, Unit

ABSENT = "\u2013"  # unknown, or none of that kind; never zero
# Controls, and the marks that would turn the text beside them around.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_LISTED = 20
_Form = Literal["clock", "day", "year"]


def plain(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def usd(amount: float) -> str:
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def spent(spend: Spend) -> str:
    parts = []
    if spend.cash is not None:
        parts.append(f"{usd(spend.cash)} in cash")
    if spend.list_price:
        parts.append(f"{usd(spend.list_price)} at list price (not cash)")
    if spend.priceless_tokens:
        parts.append(f"{tokens(spend.priceless_tokens)} tokens with no known price")
    return joined(parts) or "nothing that Hermes recorded"


def tokens(count: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}" if count < size * 999.5 else f"{count / size:,.0f}{suffix}"
    return f"{count:.0f}"


def percent(ratio: float) -> str:
    return f"{ratio:.1%}" if 0 < abs(ratio) < 0.0995 or 0.995 <= ratio < 1 else f"{ratio:,.0%}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    whole = round(seconds)
    for size, name, smaller, smaller_name in ((DAY, "d", HOUR, "h"), (HOUR, "h", MINUTE, "m"), (MINUTE, "m", 1, "s")):
        if whole >= size:
            return f"{whole // size}{name}" + (f" {rest}{smaller_name}" if (rest := whole % size // smaller) else "")
    return f"{whole}s"


def counted(count: float, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def listed(names: Iterable[str]) -> str:
    """For a message that says what is known."""
    known = [*names]
    more = f" and {len(known) - _MOST_LISTED:,} more" if len(known) > _MOST_LISTED else ""
    return plain(", ".join(known[:_MOST_LISTED])) + more or "none"


def quoted(given: str) -> str:
    """For a message that repeats what was typed."""
    return repr(given if len(given) <= 100 else f"{given[:100]}…")


def joined(phrases: Iterable[str]) -> str:
    *others, last = [phrase for phrase in phrases if phrase] or [""]
    return f"{', '.join(others)} and {last}" if others else last


_WRITERS: dict[Unit, Callable[[float], str]] = {
    Unit.USD: usd,
    Unit.TOKENS: tokens,
    Unit.RATIO: percent,
    Unit.SECONDS: duration,
}


def _form_for(one: datetime, other: datetime) -> _Form:
    return "year" if one.year != other.year else "clock" if one.date() == other.date() else "day"


class Wording(NamedTuple):
    now: float
    zone: tzinfo | None
    is_relative: bool = True  # as in "5m ago"; off for output that is saved and read later
    form: _Form | None = None  # of every time; by default each gets its shortest

    def of(self, table: Table) -> "Wording":
        """Writes all the times of a table in one format: the shortest that suits each of them."""
        columns = [each for each in table.heads if each.unit in (Unit.TIME, Unit.CLOCK)]
        times = [self.now, *(at for row in table.rows for each in columns if (at := row[each.position]) is not None)]
        first, last = (datetime.fromtimestamp(at, self.zone) for at in (min(times), max(times)))
        if all(each.unit is Unit.TIME for each in columns) and all(abs(self.now - at) < DAY for at in times):
            return self
        return self._replace(form=_form_for(first, last))

    def cell(self, value: Any, unit: Unit) -> str:
        if value is None or value == "":
            return ABSENT
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, str) and unit is Unit.NAME:
            return plain(short_id(value))
        if isinstance(value, str):
            return plain(value.replace("_", " ") if unit is Unit.STATE else value)
        if unit in (Unit.TIME, Unit.CLOCK):
            return self.time(value) if unit is Unit.TIME else self.date(value, "%H:%M:%S")
        if unit is Unit.CHANGE:
            return f"+{percent(value)}" if value > 0 else percent(value)
        if unit is Unit.AMOUNT:
            return f"{value:,.2f}".removesuffix(".00")
        return _WRITERS[unit](value) if unit in _WRITERS else f"{value:,.0f}"

    def time(self, at: float) -> str:
        age = self.now - at
        if not self.is_relative or self.form or abs(age) >= DAY:
            return self.date(at, "%H:%M")
        if -MINUTE < age < 10:
            return "now"
        span = duration(abs(age) if abs(age) < MINUTE else abs(age) // MINUTE * MINUTE)
        return f"{span} ago" if age > 0 else f"in {span}"

    def ahead(self, at: float) -> str:
        """Roughly, as in "in 3h" or "in 12 days"."""
        left = max(MINUTE, at - self.now)
        if left >= 2 * DAY:
            return f"in {left / DAY:.0f} days"
        step = HOUR if left >= 2 * HOUR else MINUTE
        return f"in {duration(round(left / step) * step)}"

    def date(self, at: float, clock: str) -> str:
        moment, today = (datetime.fromtimestamp(each, self.zone) for each in (at, self.now))
        form = self.form or _form_for(moment, today)
        if not self.is_relative or form == "year":
            return f"{moment:%Y-%m-%d {clock}}"
        return f"{moment:{clock}}" if form == "clock" else f"{moment:%b} {moment.day} {moment:{clock}}"

    def iso(self, at: float) -> str:
        return datetime.fromtimestamp(at, self.zone).astimezone(self.zone).isoformat(timespec="milliseconds")

    def as_of(self) -> str:
        return f"As of {datetime.fromtimestamp(self.now, self.zone).astimezone(self.zone):%Y-%m-%d %H:%M:%S %Z}."
