"""How far each profile's store has been read."""

import json
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import placeholders
from lens_exporter.model.messages import Landmark
from lens_exporter.model.tallies import Source

_CURSOR_COLUMNS = "inode, generation, landmarks, swept_at, schema_version, session_ends, newest_stamp, undone_until"


class StoreCursor(NamedTuple):
    """How far a store has been read, and what tells it from a backup of itself."""

    inode: int
    generation: int = 0  # rises whenever the store is replaced
    last: Landmark | None = None  # the row read last
    abandoned: tuple[Landmark, ...] = ()  # the rows read last in the stores that it replaced
    swept_at: float | None = None  # every session has been looked at since this time
    schema_version: int | None = None
    session_ends: Mapping[int, Landmark] = {}  # the last rows of the latest sessions, by a digest of their ids
    newest_stamp: float = 0  # among the rows read
    undone_until: float = 0  # the newest stamp in the stores that it replaced

    @property
    def row(self) -> int:
        return self.last.row if self.last else 0


class Profiles:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self._imported: set[tuple[str, Source]] | None = None

    def imported(self) -> set[tuple[str, Source]]:
        if self._imported is None:
            rows = self._db.execute("SELECT profile, source FROM imports").fetchall()
            known = set(Source)  # another release may have had more
            self._imported = {
                (self._names.text(profile), Source(source)) for profile, source in rows if source in known
            }
        return self._imported

    def mark_imported(self, profile: str, source: Source) -> None:
        self._db.execute("INSERT OR IGNORE INTO imports VALUES (?, ?)", [self._names.id(profile), source])
        self.imported().add((profile, source))

    def cursor(self, profile: str) -> StoreCursor | None:
        query = f"SELECT {_CURSOR_COLUMNS} FROM store_cursors WHERE profile = ?"
        if (row := self._db.execute(query, [self._names.find(profile)]).fetchone()) is None:
            return None
        inode, generation, landmarks, swept_at, schema_version, session_ends, newest_stamp, undone_until = row
        last, *abandoned = (each and Landmark(*each) for each in json.loads(landmarks))
        ends = {session: Landmark(*end) for session, end in json.loads(session_ends)}
        return StoreCursor(
            int(inode), generation, last, tuple(abandoned), swept_at, schema_version, ends, newest_stamp, undone_until
        )

    def save_cursor(self, profile: str, cursor: StoreCursor) -> None:
        values = [
            self._names.id(profile),
            str(cursor.inode),  # may not fit a signed 64-bit integer
            cursor.generation,
            json.dumps([cursor.last, *cursor.abandoned]),
            cursor.swept_at,
            cursor.schema_version,
            json.dumps([*cursor.session_ends.items()]),
            cursor.newest_stamp,
            cursor.undone_until,
        ]
        self._db.execute(
            f"REPLACE INTO store_cursors (profile, {_CURSOR_COLUMNS}) VALUES ({placeholders(values)})", values
        )

    def with_unjudged_work(self, now: float) -> set[str]:
        """Those with a turn that is not settled, or a logged call, cron run or session that is due to be judged."""
        query = """SELECT profile FROM turns INDEXED BY unsettled_turns WHERE ending = 0
                   UNION SELECT profile FROM unstored_calls INDEXED BY due_unstored_calls WHERE is_due
                   UNION SELECT profile FROM cron_runs INDEXED BY unjudged_cron_runs WHERE NOT is_judged
                   UNION SELECT profile FROM unjudged CROSS JOIN sessions ON id = session WHERE due <= ?"""
        return {self._names.text(profile) for (profile,) in self._db.execute(query, [now]).fetchall()}

    def swept_state(self, profile: str) -> int | None:
        """A digest of the store's files, as they were when all in them was last known to be booked."""
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", [f"swept_state:{profile}"]).fetchone()
        return row[0] if row else None

    def save_swept_state(self, profile: str, digest: int) -> None:
        self._db.execute("REPLACE INTO meta VALUES (?, ?)", [f"swept_state:{profile}", digest])

    def forget_batch(self) -> None:
        self._imported = None
