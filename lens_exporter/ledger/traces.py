"""All the detail that is kept of a few sessions, in order."""

import sqlite3
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from lens_exporter.ledger.activity import FAMILY
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.periods import WIDEST_OFFSET
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.logs import LogKind
from lens_exporter.model.messages import Verdict
from lens_exporter.model.turns import Ending, Origin

_VERDICTS, _KINDS = [*Verdict], {kind.value: kind for kind in LogKind}
_TROUBLE = id_list(map(int, (LogKind.API_ERROR, LogKind.FALLBACK, LogKind.RECOVERY)))


class TracedTurn(NamedTuple):
    at: float
    message: int
    origin: Origin
    last_at: float
    last_reply: int
    started_at: float  # these three are empty until it is settled
    ended_at: float
    ending: Ending | None


class TracedCall(NamedTuple):
    session: int
    at: float
    message: int
    tool: str
    verdict: Verdict
    result_bytes: int
    asked_in: int
    asked_at: float
    fault: str | None


class Logged(NamedTuple):
    """A number that was not logged is None."""

    at: float
    kind: LogKind
    model: str
    detail: str
    seconds: float | None
    prompt_tokens: int | None
    cache_read_tokens: int | None
    output_tokens: int | None


class Traces:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def family(self, session: int) -> list[int]:
        return [member for (member,) in self._db.execute(FAMILY, [session])]

    def conversation(self, session: int) -> list[int]:
        """All that share its oldest ancestor, by any link."""
        query = """WITH RECURSIVE
            up (id) AS (SELECT ? UNION SELECT parent FROM up CROSS JOIN sessions USING (id) WHERE parent NOT NULL),
            down (id) AS (SELECT id FROM up UNION SELECT s.id FROM down CROSS JOIN sessions s ON s.parent = down.id)
            SELECT id FROM down"""
        return [member for (member,) in self._db.execute(query, [session])]

    def is_held(self, session: int) -> bool:
        """False once Hermes has pruned or deleted it."""
        query = "SELECT 1 FROM holdings WHERE session = ? AND gone_at IS NULL"
        return self._db.execute(query, [session]).fetchone() is not None

    def turns(self, chain: int, start: float) -> list[TracedTurn]:
        """Those that have a row since then."""
        query = """SELECT at, message, origin, last_at, last_reply, started_at, ended_at, ending FROM turns
                   WHERE thread = ? AND last_at >= ? ORDER BY at, message"""
        text, rows = self._names.text, self._db.execute(query, [chain, start]).fetchall()
        return [
            TracedTurn._make([at, message, Origin(text(origin)), *rest, Ending(text(ending)) if ending else None])
            for at, message, origin, *rest, ending in rows
        ]

    def tool_calls(self, sessions: Iterable[int], start: float = 0, end: float = inf) -> list[TracedCall]:
        query = f"""SELECT session, at, message, tool, verdict, result_bytes, asked_in, asked_at,
                        CASE verdict WHEN {Verdict.FAILED:d} THEN (
                            SELECT fault FROM failures f CROSS JOIN faults ON id = fault
                            WHERE (f.profile, f.at, f.session, f.message) = (c.profile, c.at, c.session, c.message)
                              AND faults.tool = (SELECT text FROM names WHERE id = c.tool)
                        ) END
                    FROM tool_calls c WHERE session IN ({id_list(sessions)}) AND at BETWEEN ? AND ?
                    ORDER BY at, message, position"""
        text, rows = self._names.text, self._db.execute(query, [start, end]).fetchall()
        return [TracedCall._make((*row[:3], text(row[3]), _VERDICTS[row[4]], *row[5:])) for row in rows]

    def logged(self, sessions: Iterable[int], start: float, end: float) -> list[Logged]:
        """Model calls, and what went wrong with them. Only the calls have an index, so the rest are found by time."""
        select = f"""SELECT stamp / 1000.0 + to_utc, kind, name, detail, nullif(milliseconds, -1) / 1000.0,
                            nullif(prompt_tokens, -1), nullif(cache_read_tokens, -1), nullif(output_tokens, -1)
                     FROM log_events WHERE session IN ({id_list(sessions)})"""
        query = f"""{select} AND kind = {LogKind.API_CALL:d}
                    UNION ALL {select} AND kind IN ({_TROUBLE}) AND stamp BETWEEN ? AND ? ORDER BY 1"""
        rows = self._db.execute(query, [(start - WIDEST_OFFSET) * 1000, (end + WIDEST_OFFSET) * 1000]).fetchall()
        text = self._names.text
        return [Logged._make((row[0], _KINDS[row[1]], text(row[2]), text(row[3]), *row[4:])) for row in rows]
