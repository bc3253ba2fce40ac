"""What is kept of each vendor account, and the local use that stands beside its figures."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from lens_exporter.common.clock import DAY
from lens_exporter.ledger.names import Names
from lens_exporter.model.usage import Amounts, Recorded, Route

_SUMS = ", ".join(f"sum({column})" for column in Amounts._fields)


class ProjectUsage(NamedTuple):
    """A sum within one UTC day, as list prices change by the day."""

    day: int
    route: Route
    project: str
    recorded: Recorded
    used: Amounts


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

    def usage(self, profile: str, start: float, end: float, *, by_call: bool) -> list[ProjectUsage]:
        """The calls in [start, end), which are kept for a day, or else the quarter-hours that begin in it."""
        rows = self._db.execute(
            f"""SELECT CAST(at / {DAY} AS INTEGER), model, provider, named_subscription, project, recorded, {_SUMS}
                FROM {"usage_recent" if by_call else "usage_quarters"} JOIN usage_kinds ON id = kind
                WHERE profile = ? AND at >= ? AND at < ? GROUP BY 1, 2, 3, 4, 5, 6""",
            [self._names.find(profile), start, end],
        ).fetchall()
        text = self._names.text
        return [
            ProjectUsage(
                day,
                Route(text(model), text(provider), bool(named)),
                text(project),
                Recorded(recorded),
                Amounts._make(used),
            )
            for day, model, provider, named, project, recorded, *used in rows
        ]
