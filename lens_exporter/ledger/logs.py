"""How far each log has been read, and the events that were counted."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sessions import Holder
from lens_exporter.ledger.sql import insert_rows
from lens_exporter.model.logs import LogEvent, LogKind
from lens_exporter.model.names import UNKNOWN

_INSERT = "INSERT OR IGNORE INTO log_events VALUES {}"


class PlacedEvent(Struct, gc=False):
    """With its time and its session."""

    event: LogEvent
    occurrence: int  # how many identical lines came before it
    at: float
    holder: Holder
    is_in_review: bool = False  # a background review was the last turn to begin in its session


class LogCursor(NamedTuple):
    position: tuple[int, int, int]
    not_before: float = 0  # no line that is still to come was written earlier
    may_continue: bool = False
    repeats_stamp: int = 0
    repeats: tuple[tuple[int, int], ...] = ()  # how often each line near that stamp has occurred


class ErrorCount(NamedTuple):
    model: str
    provider: str
    kind: str
    errors: int
    first_at: float
    last_at: float


class Logs:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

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

    def api_errors(self, profile: str, start: float, end: float) -> list[ErrorCount]:
        # An invalid response is logged without its route, which is then its session's.
        query = f"""SELECT iif(logged.text = '' AND s.id, s.model, name),
                           iif(logged.text = '' AND s.id, s.provider, e.provider), detail, count(*),
                           min(stamp / 1000.0 + to_utc), max(stamp / 1000.0 + to_utc)
                    FROM log_events e JOIN names logged ON logged.id = name LEFT JOIN sessions s ON s.id = session
                    WHERE kind = {LogKind.API_ERROR:d} AND e.profile = ? AND stamp / 1000 + to_utc > ?
                      AND stamp / 1000 + to_utc <= ? GROUP BY 1, 2, 3"""
        text, rows = self._names.text, self._db.execute(query, [self._names.find(profile), start, end]).fetchall()
        return [
            ErrorCount(text(model) or UNKNOWN, text(provider) or UNKNOWN, text(kind), *figures)
            for model, provider, kind, *figures in rows
        ]

    def good_calls(self, profile: str, provider: str, start: float) -> int:
        """Since a time in the last hour, by the log or the store: each can lack calls that the other has."""
        values = [self._names.find(profile), self._names.find(provider), start]
        # Stamps are local times, and the latest error gives the log's offset.
        logged = f"""SELECT count(*) FROM log_events
                     WHERE +kind = {LogKind.API_CALL:d} AND profile = ?1 AND provider = ?2 AND stamp > 1000 * (?3 - (
                         SELECT to_utc FROM log_events WHERE kind = {LogKind.API_ERROR:d} AND profile = ?1
                         ORDER BY stamp / 1000 + to_utc DESC LIMIT 1))"""
        stored = """SELECT total(calls) FROM usage_recent JOIN usage_kinds ON id = kind
                    WHERE profile = ?1 AND provider = ?2 AND at > ?3"""
        return int(max(self._db.execute(query, values).fetchone()[0] for query in (logged, stored)))

    def add(self, placed: Sequence[PlacedEvent]) -> Sequence[PlacedEvent]:
        """Returns those that were not counted before, from any log."""
        db, name = self._db, self._names.id
        rows = [
            (
                (e := each.event).stamp, e.digest, each.occurrence, round(each.at - e.stamp / 1000),
                name(each.holder.profile), each.holder.session, int(e.kind), name(e.name), name(e.provider),
                name(e.detail), round(e.seconds * 1000) if e.seconds > 0 else int(e.seconds), e.prompt_tokens,
                e.cache_read_tokens, e.cache_write_tokens, e.output_tokens,
            )
            for each in placed
        ]  # fmt: skip
        # Copies are rare, so all are tried at once. Only one at a time tells which they are.
        db.execute("SAVEPOINT events")
        if insert_rows(db, _INSERT, rows) < len(rows):
            db.execute("ROLLBACK TO events")
            placed = [each for each, row in zip(placed, rows, strict=True) if insert_rows(db, _INSERT, [row])]
        db.execute("RELEASE events")
        return placed
