"""How far each log has been read, and the events that were counted."""

import json
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from lens_exporter.facts import LogEvent
from lens_exporter.ledger.names import Names

_INSERT = f"INSERT OR IGNORE INTO log_events VALUES (?{', ?' * 14})"


class LogCursor(NamedTuple):
    position: tuple[int, int, int]
    not_before: float = 0  # no line that is still to come was written earlier
    may_continue: bool = False
    repeats_stamp: int = 0
    repeats: tuple[tuple[int, int], ...] = ()  # how often each line near that stamp has occurred


class Logs:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self._insert = db.cursor()

    def cursors(self, profile: str) -> list[LogCursor]:
        query = "SELECT files FROM log_cursors WHERE profile = ?"
        row = self._db.execute(query, [self._names.find(profile)]).fetchone()
        return [
            LogCursor(tuple(position), not_before, may_continue, stamp, tuple(map(tuple, repeats)))
            for position, not_before, may_continue, stamp, repeats in (json.loads(row[0]) if row else ())
        ]

    def save_cursors(self, profile: str, cursors: Iterable[LogCursor]) -> None:
        self._db.execute("REPLACE INTO log_cursors VALUES (?, ?)", [self._names.id(profile), json.dumps([*cursors])])

    def expired_until(self) -> int:
        """Events up to this stamp were dropped, so a line as old can no longer be told from a copy."""
        row = self._db.execute("SELECT value FROM meta WHERE key = 'log_expired_until'").fetchone()
        return row[0] if row else 0

    def add(self, event: LogEvent, occurrence: int, at: float, profile: str, session: int) -> bool:
        """False if this line was counted before, from any log. `session` is 0 where it is not known."""
        name = self._names.id
        self._insert.execute(
            _INSERT,
            (
                event.stamp, event.digest, occurrence, round(at - event.stamp / 1000), name(profile), session,
                int(event.kind), name(event.name), name(event.provider), name(event.detail),
                round(event.seconds * 1000) if event.seconds > 0 else int(event.seconds), event.prompt_tokens,
                event.cache_read_tokens, event.cache_write_tokens, event.output_tokens,
            ),
        )  # fmt: skip
        return self._insert.rowcount == 1
