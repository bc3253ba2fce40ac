"""Which kanban runs have been counted, and which sessions worked on which task."""

import sqlite3
from collections.abc import Iterable

from lens_exporter.ledger.sql import id_list
from lens_exporter.model.sessions import Link


class Kanban:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note_run(self, key: int) -> bool:
        """False if it was counted before. Keys are kept for good, as a board keeps its runs."""
        return self._db.execute("INSERT OR IGNORE INTO kanban_runs VALUES (?)", [key]).rowcount == 1

    def set_task(self, session: int, task: str | None) -> None:
        """None for a session that has turned out to be no worker's."""
        if task:
            self._db.execute("REPLACE INTO kanban_sessions VALUES (?, ?)", [session, task])
        else:
            self._db.execute("DELETE FROM kanban_sessions WHERE session = ?", [session])

    def sessions_to_look_at(self) -> list[int]:
        """Those that were read before tasks were recorded."""
        return [session for (session,) in self._db.execute("SELECT session FROM kanban_sessions WHERE task IS NULL")]

    def tasks_of(self, sessions: Iterable[int]) -> dict[int, str]:
        """For those of them that are a worker's own."""
        query = f"SELECT session, task FROM kanban_sessions WHERE task NOT NULL AND session IN ({id_list(sessions)})"
        return dict(self._db.execute(query))

    def newest_session(self, task: str) -> int | None:
        query = """SELECT id FROM kanban_sessions CROSS JOIN sessions ON id = session
                   WHERE task = ? ORDER BY started_at DESC LIMIT 1"""
        return next((session for (session,) in self._db.execute(query, [task]).fetchall()), None)

    def all_tasks(self) -> dict[int, str]:
        """By session, with the workers' subagents and continuations."""
        query = f"""WITH RECURSIVE work (id, task) AS (
                        SELECT session, task FROM kanban_sessions WHERE task NOT NULL
                        UNION SELECT s.id, task FROM work CROSS JOIN sessions s
                        WHERE s.parent = work.id AND s.link IN ({Link.SUBAGENT:d}, {Link.COMPRESSION:d})
                    ) SELECT id, task FROM work"""
        return dict(self._db.execute(query))
