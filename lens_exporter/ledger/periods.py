"""What happened in a period, for the reports. Each fact counts by its own time."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lens_exporter.common.clock import HOUR
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.logs import LogKind
from lens_exporter.model.messages import Verdict
from lens_exporter.model.turns import Ending

WIDEST_OFFSET = 14 * HOUR  # of a log's zone from UTC
_IN_PERIOD = "at >= :start AND at < :end"


class Selection(NamedTuple):
    profiles: Sequence[str]
    source: str | None
    start: float
    end: float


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
    provider: str


def session_condition(names: Names, selection: Selection, also: Sequence[int] = ()) -> str:
    """SQL that is true for the `sessions s` that were active in the period. It takes the parameters of `bounds`."""
    active = f"""s.profile IN ({name_ids(names, selection.profiles)}) AND s.active_at >= :start AND s.started_at < :end
                 {_of_source(names, selection, "s")}"""
    return f"(({active}) OR s.id IN ({id_list(also)}))" if also else active


def bounds(selection: Selection) -> dict[str, float]:
    return {"start": selection.start, "end": selection.end}


def name_ids(names: Names, texts: Iterable[str]) -> str:
    return id_list(filter(None, map(names.find, texts)))


def _of_source(names: Names, selection: Selection, table: str) -> str:
    return f"AND {table}.source IN ({name_ids(names, [selection.source])})" if selection.source else ""


class Periods:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def sources(self) -> list[str]:
        query = "SELECT text FROM names WHERE id IN (SELECT source FROM session_counts) ORDER BY 1"
        return [source for (source,) in self._db.execute(query)]

    def first_use(self, profile: str) -> float | None:
        query = "SELECT min(at) FROM usage_quarters WHERE profile = ?"
        return self._db.execute(query, [self._names.find(profile)]).fetchone()[0] or None

    def calls_by_quarter(self, selection: Selection) -> dict[int, float]:
        query = f"""SELECT at, sum(calls) FROM usage_quarters CROSS JOIN usage_kinds k ON k.id = kind
                    WHERE profile IN ({name_ids(self._names, selection.profiles)}) AND {_IN_PERIOD}
                    {_of_source(self._names, selection, "k")} GROUP BY at"""
        return dict(self._db.execute(query, bounds(selection)))

    def idle_spenders(self, selection: Selection, booked: Selection, *, by_call: bool) -> list[int]:
        """The sessions that have usage in `booked`, but were not active in `selection`."""
        query = f"""SELECT id FROM sessions s WHERE NOT ({session_condition(self._names, selection)}) AND id IN (
                        SELECT session FROM {"usage_recent" if by_call else "usage_quarters"}
                        CROSS JOIN usage_kinds k ON k.id = kind
                        WHERE profile IN ({name_ids(self._names, booked.profiles)}) AND at >= :first AND at < :last
                        {_of_source(self._names, booked, "k")})"""
        values = {**bounds(selection), "first": booked.start, "last": booked.end}
        return [session for (session,) in self._db.execute(query, values)]

    def sessions_by_source(self, selection: Selection, also: Sequence[int] = ()) -> Counter[str]:
        condition = session_condition(self._names, selection, also)
        query = f"SELECT source, count(*) FROM sessions s WHERE {condition} GROUP BY 1"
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
        query = f"""SELECT name, detail, count(*), max(at), provider
                    FROM (SELECT *, stamp / 1000.0 + to_utc AS at FROM log_events)
                    WHERE stamp BETWEEN (:start - {WIDEST_OFFSET}) * 1000 AND (:end + {WIDEST_OFFSET}) * 1000
                      AND kind = {LogKind.API_ERROR:d} AND profile IN ({name_ids(self._names, selection.profiles)})
                      AND {_IN_PERIOD} {self._in_source(selection)} GROUP BY 1, 2, 5"""
        text, rows = self._names.text, self._db.execute(query, bounds(selection)).fetchall()
        return [
            ApiErrors(text(model), text(kind), count, at, text(provider)) for model, kind, count, at, provider in rows
        ]

    def _in_source(self, selection: Selection) -> str:
        of_source = _of_source(self._names, selection, "s")
        return of_source and f"AND EXISTS (SELECT 1 FROM sessions s WHERE s.id = session {of_source})"
