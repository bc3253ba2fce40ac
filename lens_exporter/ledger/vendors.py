"""What is kept of each vendor account."""

import sqlite3
from collections.abc import Iterable

from lens_exporter.ledger.names import Names


class Vendors:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def records(self) -> dict[tuple[str, str], str]:
        rows = self._db.execute("SELECT vendor, account, record FROM vendor_accounts")
        return {(vendor, account): record for vendor, account, record in rows}

    def save(self, vendor: str, account: str, asked_at: float, record: str) -> None:
        self._db.execute("REPLACE INTO vendor_accounts VALUES (?, ?, ?, ?)", [vendor, account, asked_at, record])

    def subscribers(self) -> frozenset[str]:
        rows = self._db.execute("SELECT text FROM anthropic_subscribers JOIN names ON id = profile")
        return frozenset(name for (name,) in rows)

    def save_subscribers(self, profiles: Iterable[str]) -> None:
        self._db.execute("DELETE FROM anthropic_subscribers")
        self._db.executemany(
            "INSERT INTO anthropic_subscribers VALUES (?)", [[self._names.id(each)] for each in profiles]
        )

    def providers(self) -> set[str]:
        """All that any use was ever booked under."""
        rows = self._db.execute("SELECT text FROM names WHERE id IN (SELECT provider FROM usage_kinds)")
        return {name for (name,) in rows}
