"""Which Hermes home a ledger belongs to. These queries work on every format, as they run before an upgrade."""

import json
import os
import sqlite3
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from lens_exporter.model.sessions import SessionKey


class HomeFolder(NamedTuple):
    path: str
    inode: int  # a container sees every home at the same path


class HomeRecord:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def folder(self) -> HomeFolder | None:
        """None for a new ledger, and for one of format 1."""
        row = self._db.execute("SELECT value FROM meta WHERE key = 'home'").fetchone()
        return HomeFolder(*json.loads(row[0])) if row else None

    def save(self, folder: HomeFolder) -> None:
        self._db.execute("REPLACE INTO meta VALUES ('home', ?)", [json.dumps(folder)])

    def host_id(self) -> str | None:
        return next(
            (value for (value,) in self._db.execute("SELECT value FROM meta WHERE key = 'host_id'").fetchall()), None
        )

    def make_host_id(self) -> None:
        """From the home's inode and its first session, so that a ledger that is lost and made again gets the same."""
        first = self._db.execute("SELECT hermes_id, started_at FROM sessions ORDER BY started_at, 1 LIMIT 1").fetchone()
        folder = self.folder()
        seed = json.dumps([folder.inode if folder else 0, *first]).encode() if first else os.urandom(16)
        self._db.execute("INSERT INTO meta VALUES ('host_id', ?)", [f"id-{sha256(seed).hexdigest()[:16]}"])

    def has_any(self, sessions: Iterable[SessionKey]) -> bool:
        query = "SELECT 1 FROM sessions WHERE hermes_id = ? AND started_at = ?"
        return any(self._db.execute(query, key).fetchone() for key in sessions)

    def latest_session_ids(self, most: int) -> list[str]:
        query = "SELECT hermes_id FROM sessions ORDER BY active_at DESC LIMIT ?"
        return [hermes_id for (hermes_id,) in self._db.execute(query, [most])]

    def last_active_at(self) -> float | None:
        """None if the ledger has no session."""
        at: float | None = self._db.execute("SELECT max(active_at) FROM sessions").fetchone()[0]
        return at

    def store_inodes(self) -> set[int]:
        return {int(inode) for (inode,) in self._db.execute("SELECT inode FROM store_cursors")}
