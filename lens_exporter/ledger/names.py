"""Names are stored once and referred to by number, which keeps rows narrow."""

import sqlite3
from functools import lru_cache

_CACHED = 8192


class Names:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.id = lru_cache(_CACHED)(self._intern)
        self.text = lru_cache(_CACHED)(self._text)
        self._known_id = lru_cache(_CACHED)(self._look_up)

    def find(self, text: str) -> int | None:
        """For readers: unlike `id`, it never writes."""
        try:
            return self._known_id(text)
        except KeyError:
            return None

    def forget_batch(self) -> None:
        self.id.cache_clear()
        self.text.cache_clear()
        self._known_id.cache_clear()

    def _look_up(self, text: str) -> int:
        """It raises for an unknown name, as that must not be cached."""
        row = self._db.execute("SELECT id FROM names WHERE text = ?", [text]).fetchone()
        if row is None:
            raise KeyError(text)
        return int(row[0])

    def _intern(self, text: str | None) -> int | None:
        if text is None:
            return None
        return self.find(text) or self._db.execute("INSERT INTO names (text) VALUES (?)", [text]).lastrowid

    def _text(self, name_id: int) -> str:
        return str(self._db.execute("SELECT text FROM names WHERE id = ?", [name_id]).fetchone()[0])
