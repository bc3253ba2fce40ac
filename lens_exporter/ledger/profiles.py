"""How far each profile's store has been read."""

import json
import sqlite3
from typing import NamedTuple

from lens_exporter.ledger.names import Names
from lens_exporter.model.messages import Landmark
from lens_exporter.model.tallies import Source


class StoreCursor(NamedTuple):
    inode: int
    generation: int = 0
    last: Landmark | None = None
    abandoned: tuple[Landmark, ...] = ()
    swept_at: float | None = None  # every session has been looked at since this time
    schema_version: int | None = None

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
            self._imported = {(self._names.text(profile), Source(source)) for profile, source in rows}
        return self._imported

    def mark_imported(self, profile: str, source: Source) -> None:
        self._db.execute("INSERT OR IGNORE INTO imports VALUES (?, ?)", [self._names.id(profile), source])
        self.imported().add((profile, source))

    def cursor(self, profile: str) -> StoreCursor | None:
        query = "SELECT inode, generation, landmarks, swept_at, schema_version FROM store_cursors WHERE profile = ?"
        if (row := self._db.execute(query, [self._names.find(profile)]).fetchone()) is None:
            return None
        last, *abandoned = (mark and Landmark(*mark) for mark in json.loads(row[2]))
        return StoreCursor(int(row[0]), row[1], last, tuple(abandoned), row[3], row[4])

    def save_cursor(self, profile: str, cursor: StoreCursor) -> None:
        landmarks = json.dumps([cursor.last, *cursor.abandoned])
        inode = str(cursor.inode)  # may not fit a signed 64-bit integer
        self._db.execute(
            "REPLACE INTO store_cursors VALUES (?, ?, ?, ?, ?, ?)",
            [self._names.id(profile), inode, cursor.generation, landmarks, cursor.swept_at, cursor.schema_version],
        )

    def swept_state(self, profile: str) -> int | None:
        """A digest of the store's files, as they were when all in them was last known to be booked."""
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", [f"swept_state:{profile}"]).fetchone()
        return row[0] if row else None

    def save_swept_state(self, profile: str, digest: int) -> None:
        self._db.execute("REPLACE INTO meta VALUES (?, ?)", [f"swept_state:{profile}", digest])

    def forget_batch(self) -> None:
        self._imported = None
