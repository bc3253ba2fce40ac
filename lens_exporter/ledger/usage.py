"""Booked usage: by session for good, by quarter-hour for good, and by call for the last day."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.facts import DAY, HOUR, QUARTER, Amounts, Recorded, Route, UsageKind
from lens_exporter.ledger.names import Names

RECENT_SECONDS = DAY + HOUR

_ADD = ", ".join(f"{column} = {column} + excluded.{column}" for column in Amounts._fields)
_SUMS = ", ".join(f"sum({column})" for column in Amounts._fields)
_VALUES = ", ".join("?" * len(Amounts._fields))


class Booking(Struct, gc=False):
    session: int
    at: float
    used: Amounts
    charged: float | None  # None where no price is known


class DailyUsage(NamedTuple):
    """A sum within one UTC day, as list prices change by the day."""

    day: int
    route: Route
    recorded: Recorded
    used: Amounts


class Usage:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self._kind_id = lru_cache(4096)(self._intern_kind)
        # By profile, so that readers know when a sum that they keep has gone stale.
        self.revision: Counter[str] = Counter()
        self.past_revision: Counter[str] = Counter()

    def book(self, profile: str, bookings: Mapping[UsageKind, Iterable[Booking]], now: float) -> None:
        profile_id = self._names.id(profile)
        by_session, by_quarter, recent = [], [], []
        for kind, of_kind in bookings.items():
            kind_id = self._kind_id(kind)
            for booking in of_kind:
                session, at, used = booking.session, booking.at, booking.used
                by_session.append((session, kind_id, *used))
                by_quarter.append((profile_id, int(at // QUARTER * QUARTER), kind_id, *used, booking.charged or 0))
                if at > now - RECENT_SECONDS:
                    recent.append((profile_id, at, session, kind_id, *used))
        self._db.executemany(
            f"INSERT INTO session_usage VALUES (?, ?, {_VALUES}) ON CONFLICT (session, kind) DO UPDATE SET {_ADD}",
            by_session,
        )
        self._db.executemany(
            f"""INSERT INTO usage_quarters VALUES (?, ?, ?, {_VALUES}, ?)
                ON CONFLICT (profile, at, kind) DO UPDATE SET {_ADD}, charged = charged + excluded.charged""",
            by_quarter,
        )
        self._db.executemany(
            f"""INSERT INTO usage_recent VALUES (?, ?, ?, ?, {_VALUES})
                ON CONFLICT (profile, at, session, kind) DO UPDATE SET {_ADD}""",
            recent,
        )
        self.revision[profile] += bool(by_quarter)
        self.past_revision[profile] += any(row[1] + QUARTER <= now for row in by_quarter)

    def quarters(self, profile: str, start: float, end: float) -> list[DailyUsage]:
        """The quarter-hours that begin in [start, end)."""
        return self._sums("usage_quarters", profile, start, end)

    def recent(self, profile: str, start: float, end: float) -> list[DailyUsage]:
        """The calls in [start, end), which must lie within `RECENT_SECONDS` of now."""
        return self._sums("usage_recent", profile, start, end)

    def forget_batch(self) -> None:
        self._kind_id.cache_clear()

    def _sums(self, table: str, profile: str, start: float, end: float) -> list[DailyUsage]:
        rows = self._db.execute(
            f"""SELECT CAST(at / {DAY} AS INTEGER), model, provider, named_subscription, recorded, {_SUMS}
                FROM {table} JOIN usage_kinds ON id = kind
                WHERE profile = ? AND at >= ? AND at < ? GROUP BY 1, 2, 3, 4, 5""",
            [self._names.find(profile), start, end],
        ).fetchall()
        text = self._names.text
        return [
            DailyUsage(day, Route(text(model), text(provider), bool(named)), Recorded(recorded), Amounts._make(used))
            for day, model, provider, named, recorded, *used in rows
        ]

    def _intern_kind(self, kind: UsageKind) -> int:
        name, route = self._names.id, kind.route
        values = (name(route.model), name(route.provider), route.named_subscription, *map(name, kind[1:4]), *kind[4:])
        columns = "model, provider, named_subscription, task, source, project, recorded, billing, basis"
        marks = ", ".join("?" * len(values))
        self._db.execute(f"INSERT OR IGNORE INTO usage_kinds ({columns}) VALUES ({marks})", values)
        return int(self._db.execute(f"SELECT id FROM usage_kinds WHERE ({columns}) = ({marks})", values).fetchone()[0])
