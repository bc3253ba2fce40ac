"""Each failed tool call with its fault, and when each tool and group was last used."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lens_exporter.judge.faults import Cause, Fault
from lens_exporter.ledger.names import Names


class Failure(NamedTuple):
    at: float
    session: int
    message: int
    tool: str
    fault: Fault


class ToolHistory:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def add_failures(self, profile: str, failures: Sequence[Failure]) -> None:
        faults = {(each.fault.id, each.tool, each.fault.cause.value, each.fault.signature) for each in failures}
        self._db.executemany("INSERT OR IGNORE INTO faults VALUES (?, ?, ?, ?)", sorted(faults))
        self._db.executemany(
            "INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?, ?)",
            [(self._names.id(profile), each.at, each.session, each.message, each.fault.id) for each in failures],
        )

    def failures(self, profile: str, start: float) -> Mapping[str, list[tuple[float, int]]]:
        """The time and the session of each, by fault."""
        by_fault = defaultdict(list)
        query = "SELECT fault, at, session FROM failures WHERE profile = ? AND at >= ?"
        for fault, at, session in self._db.execute(query, [self._names.find(profile), start]):
            by_fault[fault].append((at, session))
        return by_fault

    def fault(self, fault_id: str) -> tuple[str, Fault]:
        """With its tool."""
        _, tool, cause, signature = self._db.execute("SELECT * FROM faults WHERE id = ?", [fault_id]).fetchone()
        return tool, Fault(fault_id, Cause(cause), signature)

    def calls_by_tool(self, profile: str, start: float) -> dict[str, int]:
        query = """SELECT tool, count(*) FROM sessions s CROSS JOIN tool_calls c ON c.session = s.id AND c.at >= ?2
                   WHERE s.profile = ?1 AND s.active_at >= ?2 GROUP BY tool"""
        rows = self._db.execute(query, [self._names.find(profile), start]).fetchall()
        return {self._names.text(tool): count for tool, count in rows}

    def note_use(self, profile: str, times: Mapping[tuple[str, str], float]) -> None:
        """By label and value."""
        self._db.executemany(
            """INSERT INTO last_use VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT (profile, label, value) DO UPDATE SET at = max(at, ?4)""",
            [(self._names.id(profile), label, value, at) for (label, value), at in times.items()],
        )

    def last_use(self, profile: str, label: str) -> dict[str, float]:
        query = "SELECT value, at FROM last_use WHERE profile = ? AND label = ?"
        return dict(self._db.execute(query, [self._names.find(profile), label]))


def expire(db: sqlite3.Connection, cutoff: float) -> None:
    db.execute("DELETE FROM failures WHERE at < ?", [cutoff])
    db.execute("DELETE FROM faults WHERE id NOT IN (SELECT fault FROM failures)")
