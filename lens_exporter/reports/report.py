"""What a report is made of. A row is a named tuple: its fields are the JSON and CSV names, which never change."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import Enum, auto
from functools import cache
from math import ceil
from typing import Annotated, Any, NamedTuple, Self, TypeVar, get_type_hints

from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.sessions import Session

T = TypeVar("T")
Row = tuple[Any, ...]


class Unit(Enum):
    TEXT = auto()
    NAME = auto()  # an identifier, which is not broken across lines. People see only the start of a long session id
    STATE = auto()  # one of our own words, such as `failed`
    COUNT = auto()
    TOKENS = auto()
    AMOUNT = auto()
    USD = auto()
    RATIO = auto()
    CHANGE = auto()
    SECONDS = auto()
    TIME = auto()
    CLOCK = auto()  # a time that matters to the second


class Rank(Enum):
    MAIN = auto()
    MINOR = auto()  # left out where there is little room
    ASIDE = auto()  # minor too, and on a page it stands in small print under the row's first cell
    DATA = auto()  # only in JSON and CSV
    BODY = auto()  # a long text, which stands under its row


Text = Annotated[str | None, Unit.TEXT]
Name = Annotated[str | None, Unit.NAME]
State = Annotated[str | None, Unit.STATE]
Count = Annotated[float | None, Unit.COUNT]
Tokens = Annotated[float | None, Unit.TOKENS]
Amount = Annotated[float | None, Unit.AMOUNT]
Usd = Annotated[float | None, Unit.USD]
Cash = Annotated[Usd, "Cash"]
Ratio = Annotated[float | None, Unit.RATIO]
Seconds = Annotated[float | None, Unit.SECONDS]
Time = Annotated[float | None, Unit.TIME]
Clock = Annotated[float | None, Unit.CLOCK]
Body = Annotated[str | None, Rank.BODY]
Minor = Annotated[T, Rank.MINOR]
Aside = Annotated[T, Rank.ASIDE]
Data = Annotated[T, Rank.DATA]


class Beside(NamedTuple):
    """Among a field's annotations: people see it after that field. In a CSV a newer field must stay at the end."""

    key: str


class Linked:
    """A value that a page shows as a link to one of its own paths. To every other format it is a plain value."""

    path: str
    session: Session | None = None  # if it leads to one, which a page then names by what it is

    def __new__(cls, value: object, path: str) -> Self:
        linked = super().__new__(cls, value)  # type: ignore[call-arg]
        linked.path = path
        return linked


class Link(Linked, str):
    pass


class LinkedCount(Linked, int):
    """It leads to a list of exactly that many rows."""


class LinkedUsd(Linked, float):
    """It leads to rows that add up to it."""


class Column(NamedTuple):
    position: int
    key: str
    title: str
    unit: Unit
    rank: Rank
    place: int  # the position at which people see it

    @property
    def is_number(self) -> bool:
        return self.unit not in (Unit.TEXT, Unit.NAME, Unit.STATE, Unit.TIME, Unit.CLOCK)


@cache
def columns_of(row_type: type[Row]) -> list[Column]:
    """A string among a field's annotations is its title. Otherwise that is its name, less the unit."""
    columns, hints = [], get_type_hints(row_type, include_extras=True)
    for position, (key, hint) in enumerate(hints.items()):
        notes = {type(note): note for note in getattr(hint, "__metadata__", ())}
        words = re.sub("_(usd|ratio|seconds|at)$", "", key).replace("_", " ").capitalize().replace("Api ", "API ")
        title, unit, rank = notes.get(str, words), notes.get(Unit, Unit.TEXT), notes.get(Rank, Rank.MAIN)
        place = [*hints].index(notes[Beside].key) if Beside in notes else position
        columns.append(Column(position, key, title, unit, rank, place))
    return columns


class Paging(NamedTuple):
    page: int
    pages: int
    limit: int
    total: int

    def __str__(self) -> str:
        first = (self.page - 1) * self.limit
        return f"{first + 1:,} to {min(first + self.limit, self.total):,} of {self.total:,}"


@dataclass
class Table:
    key: str
    title: str
    row_type: type[Row]
    rows: Sequence[Any]  # of that type
    note: str = ""
    if_empty: str = ""  # without it, people are not shown an empty table
    paging: Paging | None = None
    marked: int | None = None  # the index of the row that a link led to
    later_rows: Iterable[Sequence[Any]] = ()  # of a streamed CSV: batches that are made while it is sent

    @property
    def columns(self) -> list[Column]:
        return columns_of(self.row_type)

    def shown(self, *ranks: Rank) -> list[Column]:
        """The columns of these ranks that have a value in any row."""
        said = (each for each in self.columns if any(row[each.position] not in (None, "") for row in self.rows))
        return sorted((each for each in said if each.rank in ranks), key=lambda each: each.place)

    @property
    def heads(self) -> list[Column]:
        return self.shown(Rank.MAIN, Rank.MINOR, Rank.ASIDE)

    @property
    def bodies(self) -> list[Column]:
        return self.shown(Rank.BODY)


class Facts(Table):
    """A single row. A page shows its main numbers large."""

    def __init__(self, key: str, title: str, row: Row, note: str = "") -> None:
        super().__init__(key, title, type(row), [row], note)


@dataclass
class Chart(Table):
    """A bar for each row. The row's fields are its label, its height, and optionally a part of that and a mark."""

    marks: str = field(default="", kw_only=True)  # what a mark means
    drawn_as: "Chart | None" = field(default=None, kw_only=True)  # with fewer bars, where its rows are too many

    @property
    def peak(self) -> float:
        return max(map(_height, self.rows), default=0)

    def highest_rows(self, most: int) -> list[Row]:
        """Fewer bars: the highest of each run of rows, so that a burst is not missed."""
        step = ceil(len(self.rows) / most)
        return [max(self.rows[at : at + step], key=_height) for at in range(0, len(self.rows), step)]


def _height(bar: Row) -> float:
    _label, height, *_ = bar
    return float(height or 0)


class Headline(NamedTuple):
    """What an alert says, at the top of its page."""

    state: str
    text: str
    action: str
    alert: str  # its name


@dataclass
class Report:
    name: str
    title: str
    summary: str  # the main finding, in a sentence or two
    sections: list[Table]
    now: float
    zone: tzinfo | None
    notes: list[str] = field(default_factory=list)  # on data that is missing, and why
    selection: Selection | None = None
    csv_section: str | None = None
    path: str | None = None  # of its page as alerts write it, where a page has several
    headlines: Sequence[Headline] = ()
    subject: Table | None = None  # the rows that an alert is about, which a page repeats under the headline

    @property
    def whole_summary(self) -> str:
        return " ".join([*(each.text for each in self.headlines), self.summary])

    def section(self, key: str) -> Table:
        return next(each for each in self.sections if each.key == key)

    @property
    def shown(self) -> list[Table]:
        """The sections as people see them."""
        drawn = [(each.drawn_as or each) if isinstance(each, Chart) else each for each in self.sections]
        return [each for each in drawn if each.if_empty or (each.peak if isinstance(each, Chart) else each.rows)]
