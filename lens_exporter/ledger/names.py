"""Names are stored once and referred to by number, which keeps rows narrow."""

import sqlite3
from functools import lru_cache

_CACHED = 8192


class Names:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.id = lru_cache(_CACHED)(self._intern)
        self.text = lru_cache(_CACHED)(self._text)

    def find(self, text: str) -> int | None:
        """For readers: unlike `id`, it never writes."""
        row = self._db.execute("SELECT id FROM names WHERE text = ?", [text]).fetchone()
        return row[0] if row else None

    def forget_batch(self) -> None:
        self.id.cache_clear()
        self.text.cache_clear()

    def _intern(self, text: str | None) -> int | None:
        if text is None:
            return None
        return self.find(text) or self._db.execute("INSERT INTO names (text) VALUES (?)", [text]).lastrowid

    def _text(self, name_id: int) -> str:
        return str(self._db.execute("SELECT text FROM names WHERE id = ?", [name_id]).fetchone()[0])
