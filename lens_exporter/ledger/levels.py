"""The recent values of figures whose pace matters, such as a disk's free bytes."""

import sqlite3

from lens_exporter.common.clock import HOUR

_KEPT_SECONDS = 2 * HOUR


class Levels:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def latest(self) -> dict[str, tuple[float, float]]:
        """The time and value of each figure's last note."""
        rows = self._db.execute("SELECT figure, max(at), value FROM levels GROUP BY figure")
        return {figure: (at, value) for figure, at, value in rows}

    def note(self, figure: str, now: float, value: float) -> None:
        self._db.execute(
            """DELETE FROM levels WHERE figure = ?1
               AND (at >= ?2 OR at < (SELECT max(at) FROM levels WHERE figure = ?1 AND at <= ?3))""",
            [figure, now, now - _KEPT_SECONDS],
        )
        self._db.execute("INSERT INTO levels VALUES (?, ?, ?)", [figure, now, value])

    def at(self, figure: str, time: float) -> float | None:
        """Before its first note, a figure is taken to have had that note's value."""
        query = """SELECT ifnull((SELECT value FROM levels WHERE figure = ?1 AND at <= ?2 ORDER BY at DESC LIMIT 1),
                                 (SELECT value FROM levels WHERE figure = ?1 ORDER BY at LIMIT 1))"""
        value: float | None = self._db.execute(query, [figure, time]).fetchone()[0]
        return value
