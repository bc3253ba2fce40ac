"""What the notifier has told, and has yet to send. It is one JSON text, so that it changes in one step."""

import sqlite3
import threading


class NotifierRecord:
    """Any thread may use it, outside a batch: a message is recorded as soon as it is sent, even during a poll."""

    def __init__(self, db: sqlite3.Connection, write_lock: threading.Lock) -> None:
        self._db, self._write_lock = db, write_lock

    def load(self) -> str | None:
        with self._write_lock:
            rows = self._db.execute("SELECT value FROM meta WHERE key = 'notifier'").fetchall()
        return rows[0][0] if rows else None

    def save(self, record: str) -> None:
        with self._write_lock:
            self._db.execute("REPLACE INTO meta VALUES ('notifier', ?)", [record])
