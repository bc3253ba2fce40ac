"""Find sessions by what they are and what they did."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lens_exporter.ledger.activity import STARTS_ITS_WORK
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.periods import Selection, bounds, name_ids, session_condition
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.messages import Verdict
from lens_exporter.model.sessions import Outcome
from lens_exporter.model.turns import Ending

_USED = "SELECT 1 FROM session_usage CROSS JOIN usage_kinds k ON k.id = kind WHERE session = s.id AND k.{0} IN ({{0}})"
# For each facet: the condition on a session, given some names, and where all its names are.
_FACETS = {
    "model": (
        f"(s.model IN ({{0}}) OR EXISTS ({_USED.format('model')}))",
        "model FROM sessions UNION SELECT model FROM usage_kinds",
    ),
    "provider": (
        f"(s.provider IN ({{0}}) OR EXISTS ({_USED.format('provider')}))",
        "provider FROM sessions UNION SELECT provider FROM usage_kinds",
    ),
    "project": ("ifnull(s.project, s.source) IN ({0})", "ifnull(project, source) FROM sessions"),
    "job": ("s.cron_job IN ({0})", "cron_job FROM sessions"),
    "room": ("s.room IN ({0})", "room FROM sessions"),
    "tool": ("EXISTS (SELECT 1 FROM tool_calls WHERE session = s.id AND tool IN ({0}))", "tool FROM tool_calls"),
}
FACETS = tuple(_FACETS)
# The turn that was under way when a continuation began. It bounds the search, as a chain can be very long.
_TURN_AT_START = "SELECT max(at) FROM turns WHERE thread = s.thread AND at < s.started_at AND s.id != s.thread"
# A turn is filed under its chain. It is the session's in which its last row was written.
_OWN_TURNS = f"""FROM turns t WHERE t.thread = s.thread AND t.last_at <= s.active_at
                AND (s.id = s.thread OR t.last_at >= s.started_at)
                AND t.at BETWEEN ifnull(({_TURN_AT_START}), 0) AND s.active_at"""


class Listed(NamedTuple):
    """Just enough to filter and order by."""

    id: int
    hermes_id: str
    started_at: float
    active_at: float
    tokens: float
    outcome: str
    has_failed: bool  # itself, or one of its turns
    has_tool_failure: bool
    starts_its_work: bool  # it is neither a subagent nor a continuation


class WorkDone(NamedTuple):
    turns: int
    failed_turns: int
    tool_calls: int
    tool_failures: int


class SessionList:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def find(
        self, selection: Selection, facets: Sequence[tuple[str, Callable[[str], bool]]] = (), also: Sequence[int] = ()
    ) -> list[Listed]:
        """Each facet comes with a test of its names. The sessions in `also` count as active in the period."""
        conditions = [session_condition(self._names, selection, also)]
        for facet, accepts in facets:
            ids = [name_id for name_id, text in self._db.execute("SELECT id, text FROM names") if accepts(text)]
            conditions.append(_FACETS[facet][0].format(id_list(ids)))
        query = f"""SELECT s.id, hermes_id, started_at, active_at, tokens, o.text,
                           o.text = '{Outcome.FAILED}' OR EXISTS (SELECT 1 {self._failed_turns()}),
                           EXISTS (SELECT 1 FROM tool_calls WHERE session = s.id AND verdict = {Verdict.FAILED:d}),
                           {STARTS_ITS_WORK}
                    FROM sessions s CROSS JOIN names o ON o.id = outcome WHERE {" AND ".join(conditions)}"""
        return [*map(Listed._make, self._db.execute(query, bounds(selection)).fetchall())]

    def names(self, facet: str) -> list[str]:
        query = f"SELECT text FROM names WHERE id IN (SELECT {_FACETS[facet][1]}) ORDER BY 1"
        return [text for (text,) in self._db.execute(query)]

    def ids_from(self, start: str, profiles: Iterable[str] | None = None) -> list[str]:
        """Up to 50 of Hermes's ids that begin so, in these profiles or in any."""
        query = "SELECT DISTINCT hermes_id FROM sessions s WHERE hermes_id BETWEEN ?1 AND ?1 || char(1114111)"
        if profiles is not None:
            held = f"session = s.id AND profile IN ({name_ids(self._names, profiles)})"
            query += f" AND EXISTS (SELECT 1 FROM holdings WHERE {held})"
        return [hermes_id for (hermes_id,) in self._db.execute(f"{query} LIMIT 50", [start])]

    def latest_ids(self, profiles: Iterable[str], most: int) -> list[str]:
        query = f"""SELECT hermes_id FROM sessions WHERE profile IN ({name_ids(self._names, profiles)})
                    ORDER BY active_at DESC LIMIT ?"""
        return [hermes_id for (hermes_id,) in self._db.execute(query, [most])]

    def parents_within(self, sessions: Iterable[int]) -> dict[int, int]:
        """The parent of each subagent and continuation of these sessions, at any depth."""
        query = f"""WITH RECURSIVE below (id, parent) AS (
                        SELECT id, parent FROM sessions
                        WHERE parent IN ({id_list(sessions)}) AND NOT ({STARTS_ITS_WORK})
                        UNION SELECT s.id, s.parent FROM below CROSS JOIN sessions s
                        WHERE s.parent = below.id AND NOT ({STARTS_ITS_WORK})
                    ) SELECT id, parent FROM below"""
        return dict(self._db.execute(query))

    def work_done(self, sessions: Iterable[int]) -> dict[int, WorkDone]:
        query = f"""SELECT id, (SELECT count(*) {_OWN_TURNS}), (SELECT count(*) {self._failed_turns()}),
                           (SELECT count(*) FROM tool_calls WHERE session = s.id),
                           (SELECT count(*) FROM tool_calls WHERE session = s.id AND verdict = {Verdict.FAILED:d})
                    FROM sessions s WHERE id IN ({id_list(sessions)})"""
        return {session: WorkDone(*counts) for session, *counts in self._db.execute(query)}

    def notable(self, selection: Selection) -> dict[str, int]:
        """The session that leads by each measure. `cost` is as it was booked, cash and list price alike."""
        measures = {
            "cost": "(SELECT total(charged) FROM session_usage WHERE session = s.id)",
            "tokens": "tokens",
            "tool_calls": "(SELECT count(*) FROM tool_calls WHERE session = s.id)",
            "messages": "messages",
            "duration": "(active_at - started_at) * (started_at > 0)",
        }
        query = f"SELECT id, max({{}}) FROM sessions s WHERE {session_condition(self._names, selection)}"
        rows = {name: self._db.execute(query.format(of), bounds(selection)).fetchone() for name, of in measures.items()}
        return {name: session for name, (session, most) in rows.items() if most}

    def _failed_turns(self) -> str:
        return f"{_OWN_TURNS} AND ending IN ({name_ids(self._names, [Ending.FAILED])})"
