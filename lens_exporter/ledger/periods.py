"""What happened in a period, for the reports. Each fact counts by its own time."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.logs import LogKind
from lens_exporter.model.messages import Verdict
from lens_exporter.model.turns import Ending
from lens_exporter.model.usage import Amounts, Recorded, Route

WIDEST_OFFSET = 14 * HOUR  # of a log's zone from UTC
_COLUMNS = ", ".join(Amounts._fields)
_SUMS = ", ".join(f"sum({column})" for column in Amounts._fields)
_ROUTE = "model, provider, named_subscription, recorded"
_IN_PERIOD = "at >= :start AND at < :end"


class Selection(NamedTuple):
    profiles: Sequence[str]
    source: str | None
    start: float
    end: float


class Kind(NamedTuple):
    route: Route
    recorded: Recorded
    task: str
    source: str


class Booked(NamedTuple):
    """A sum within one UTC day, as list prices change by the day."""

    profile: str
    day: int
    kind: Kind
    used: Amounts
    session: int = 0


class ToolTotal(NamedTuple):
    tool: str
    calls: int
    failures: int
    denials: int


class FailedCall(NamedTuple):
    fault: str
    at: float
    session: int
    message: int


class ApiErrors(NamedTuple):
    model: str
    kind: str
    errors: int
    last_at: float


def session_condition(names: Names, selection: Selection) -> str:
    """On `sessions s`, with the parameters of `bounds`: those that were at work in the period."""
    return f"""s.profile IN ({name_ids(names, selection.profiles)}) AND s.active_at >= :start AND s.started_at < :end
               {_of_source(names, selection, "s")}"""


def bounds(selection: Selection) -> dict[str, float]:
    return {"start": selection.start, "end": selection.end}


def name_ids(names: Names, texts: Iterable[str]) -> str:
    return id_list(filter(None, map(names.find, texts)))


def _of_source(names: Names, selection: Selection, table: str) -> str:
    return f"AND {table}.source IN ({name_ids(names, [selection.source])})" if selection.source else ""


class Periods:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self._kind = cache(self._read_kind)

    def sources(self) -> list[str]:
        query = "SELECT text FROM names WHERE id IN (SELECT source FROM session_counts) ORDER BY 1"
        return [source for (source,) in self._db.execute(query)]

    def first_use(self, profile: str) -> float | None:
        query = "SELECT min(at) FROM usage_quarters WHERE profile = ?"
        return self._db.execute(query, [self._names.find(profile)]).fetchone()[0] or None

    def usage(self, selection: Selection, *, by_call: bool = False, by_source: bool = False) -> list[Booked]:
        """The quarter-hours that begin in the period, or else its calls, which are kept for a day.

        By route, as each sum must be priced and fewer are quicker. So a kind's task is not to be relied on, nor its
        source unless that is asked for.
        """
        rows = self._usage("usage_recent" if by_call else "usage_quarters", selection)
        query = f"""SELECT profile, CAST(at / {DAY} AS INTEGER), min(kind), 0, {_SUMS} {rows}
                    GROUP BY 1, 2, {_ROUTE}{", source" * by_source}"""
        return self._booked(query, bounds(selection))

    def undated_usage(self, selection: Selection) -> list[Booked]:
        """The same in one sum for all its days, which will do for cash: only list prices depend on the day."""
        query = f"""SELECT profile, CAST(:end / {DAY} AS INTEGER), min(kind), 0, {_SUMS}
                    {self._usage("usage_quarters", selection)} GROUP BY 1, {_ROUTE}"""
        return self._booked(query, bounds(selection))

    def recent_by_session(self, selection: Selection) -> list[Booked]:
        query = f"""SELECT profile, CAST(at / {DAY} AS INTEGER), kind, session, {_SUMS}
                    {self._usage("usage_recent", selection)} GROUP BY 1, 2, 3, 4"""
        return self._booked(query, bounds(selection))

    def of_sessions(self, sessions: Iterable[int]) -> list[Booked]:
        """All that each has used, dated by its last activity."""
        query = f"""SELECT profile, CAST(active_at / {DAY} AS INTEGER), kind, id, {_COLUMNS}
                    FROM sessions CROSS JOIN session_usage ON session = id WHERE id IN ({id_list(sessions)})"""
        return self._booked(query, {})

    def calls_by_quarter(self, selection: Selection) -> dict[int, float]:
        query = f"SELECT at, sum(calls) {self._usage('usage_quarters', selection)} GROUP BY at"
        return dict(self._db.execute(query, bounds(selection)))

    def sessions_by_source(self, selection: Selection) -> Counter[str]:
        query = f"SELECT source, count(*) FROM sessions s WHERE {session_condition(self._names, selection)} GROUP BY 1"
        rows = self._db.execute(query, bounds(selection)).fetchall()
        return Counter({self._names.text(source): sessions for source, sessions in rows})

    def turns(self, selection: Selection) -> tuple[int, int]:
        """How many began, and how many of those failed."""
        query = f"""SELECT count(*), total(ending IN ({name_ids(self._names, [Ending.FAILED])})) FROM turns
                    WHERE thread IN (SELECT thread FROM sessions s WHERE {session_condition(self._names, selection)})
                      AND {_IN_PERIOD}"""
        began, failed = self._db.execute(query, bounds(selection)).fetchone()
        return began, int(failed)

    def tools(self, selection: Selection) -> list[ToolTotal]:
        query = f"""SELECT tool, count(*), sum(verdict = {Verdict.FAILED:d}), sum(verdict = {Verdict.DENIED:d})
                    FROM sessions s CROSS JOIN tool_calls ON session = s.id
                    WHERE {session_condition(self._names, selection)} AND {_IN_PERIOD} GROUP BY tool"""
        rows = self._db.execute(query, bounds(selection)).fetchall()
        return [ToolTotal(self._names.text(tool), *counts) for tool, *counts in rows]

    def requests(self, selection: Selection, tools: Iterable[str], most: int) -> list[tuple[int, int, float]]:
        """The session, id and time of the latest messages that asked for these tools."""
        query = f"""SELECT DISTINCT session, asked_in, asked_at FROM sessions s CROSS JOIN tool_calls ON session = s.id
                    WHERE {session_condition(self._names, selection)} AND {_IN_PERIOD} AND asked_in
                      AND tool IN ({name_ids(self._names, tools)}) ORDER BY asked_at DESC LIMIT {most:d}"""
        return self._db.execute(query, bounds(selection)).fetchall()

    def failures(self, selection: Selection, fault: str | None = None) -> list[FailedCall]:
        query = f"""SELECT fault, at, session, message FROM failures f
                    WHERE profile IN ({name_ids(self._names, selection.profiles)}) AND {_IN_PERIOD}
                      AND (:fault IS NULL OR fault = :fault) {self._in_source(selection)}"""
        return [*map(FailedCall._make, self._db.execute(query, {**bounds(selection), "fault": fault}))]

    def faults(self) -> list[str]:
        return [fault for (fault,) in self._db.execute("SELECT id FROM faults")]

    def api_errors(self, selection: Selection) -> list[ApiErrors]:
        query = f"""SELECT name, detail, count(*), max(at)
                    FROM (SELECT *, stamp / 1000.0 + to_utc AS at FROM log_events)
                    WHERE stamp BETWEEN (:start - {WIDEST_OFFSET}) * 1000 AND (:end + {WIDEST_OFFSET}) * 1000
                      AND kind = {LogKind.API_ERROR:d} AND profile IN ({name_ids(self._names, selection.profiles)})
                      AND {_IN_PERIOD} {self._in_source(selection)} GROUP BY 1, 2"""
        text, rows = self._names.text, self._db.execute(query, bounds(selection)).fetchall()
        return [ApiErrors(text(model), text(kind), errors, last_at) for model, kind, errors, last_at in rows]

    def _in_source(self, selection: Selection) -> str:
        of_source = _of_source(self._names, selection, "s")
        return of_source and f"AND EXISTS (SELECT 1 FROM sessions s WHERE s.id = session {of_source})"

    def _usage(self, table: str, selection: Selection) -> str:
        return f"""FROM {table} CROSS JOIN usage_kinds k ON k.id = kind
                   WHERE profile IN ({name_ids(self._names, selection.profiles)}) AND {_IN_PERIOD}
                   {_of_source(self._names, selection, "k")}"""

    def _booked(self, query: str, values: dict[str, float]) -> list[Booked]:
        text, kind, amounts = self._names.text, self._kind, Amounts._make
        rows = self._db.execute(query, values).fetchall()
        return [Booked(text(row[0]), row[1], kind(row[2]), amounts(row[4:]), row[3]) for row in rows]

    def _read_kind(self, kind: int) -> Kind:
        query = "SELECT model, provider, named_subscription, recorded, task, source FROM usage_kinds WHERE id = ?"
        model, provider, named, recorded, task, source = self._db.execute(query, [kind]).fetchone()
        text = self._names.text
        return Kind(Route(text(model), text(provider), bool(named)), Recorded(recorded), text(task), text(source))
