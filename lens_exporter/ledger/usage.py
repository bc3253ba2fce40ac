"""Booked usage. Each session's sums, in all and by quarter-hour, are kept for good, and single calls for a day."""

import sqlite3
from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import Struct

from lens_exporter.common.clock import DAY, HOUR, QUARTER
from lens_exporter.ledger.activity import CHAIN
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list, insert_rows
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.usage import Amounts, Billing, Recorded, UsageKind

RECENT_SECONDS = DAY + HOUR

_ADD = ", ".join(f"{column} = {column} + excluded.{column}" for column in (*Amounts._fields, "charged"))


class Booking(Struct, gc=False):
    session: int
    at: float
    used: Amounts
    charged: float | None  # None where no price is known


class Usage:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names
        self._kind_id = lru_cache(4096)(self._intern_kind)

    def book(self, profile: str, bookings: Mapping[UsageKind, Iterable[Booking]], now: float) -> None:
        profile_id = self._names.id(profile)
        by_session, by_quarter, recent = [], [], []
        for kind, of_kind in bookings.items():
            kind_id = self._kind_id(kind)
            for booking in of_kind:
                session, at, used = booking.session, booking.at, (*booking.used, booking.charged or 0)
                by_session.append((session, kind_id, *used))
                by_quarter.append((profile_id, int(at // QUARTER * QUARTER), session, kind_id, *used))
                if at > now - RECENT_SECONDS:
                    recent.append((profile_id, at, session, kind_id, *used))
        insert_rows(
            self._db,
            f"INSERT INTO session_usage VALUES {{}} ON CONFLICT (session, kind) DO UPDATE SET {_ADD}",
            by_session,
        )
        insert_rows(
            self._db,
            f"""INSERT INTO usage_quarters VALUES {{}}
                ON CONFLICT (profile, at, session, kind) DO UPDATE SET {_ADD}""",
            by_quarter,
        )
        insert_rows(
            self._db,
            f"""INSERT INTO usage_recent VALUES {{}}
                ON CONFLICT (profile, at, session, kind) DO UPDATE SET {_ADD}""",
            recent,
        )

    def last_booked(self, profile: str, start: float) -> dict[int, float]:
        """By session, for those that have used anything since then."""
        query = "SELECT session, max(at) FROM usage_recent WHERE profile = ? AND at >= ? GROUP BY +session"
        return dict(self._db.execute(query, [self._names.find(profile), start]))

    def first_call_since(self, profile: str, start: float) -> float | None:
        query = "SELECT at FROM usage_recent WHERE profile = ? AND at >= ? ORDER BY at LIMIT 1"
        row = self._db.execute(query, [self._names.find(profile), start]).fetchone()
        return row[0] if row else None

    def main_model(self, profile: str, start: float) -> str | None:
        row = self._db.execute(
            """SELECT model FROM usage_quarters JOIN usage_kinds ON id = kind WHERE profile = ? AND at >= ? AND task = ?
               GROUP BY model ORDER BY sum(calls) DESC, max(at) DESC LIMIT 1""",
            [self._names.find(profile), start // QUARTER * QUARTER, self._names.find(MAIN_TASK)],
        ).fetchone()
        return self._names.text(row[0]) if row else None

    def was_free_at_first(self, profile: str, model: str, provider: str, start: float) -> bool:
        """True if Hermes said that a main call cost nothing, since `start` and before the first that did cost."""
        calls = "JOIN usage_kinds ON id = kind WHERE profile = ?1 AND model = ?2 AND provider = ?3 AND task = ?4"
        free = f"{calls} AND at >= ?5 AND calls AND NOT cost AND recorded != ?6 AND at < (SELECT at FROM first_paid)"
        query = f"""WITH first_paid AS (SELECT min(at) AS at FROM usage_recent {calls} AND cost AND recorded != ?7)
                    SELECT EXISTS (SELECT 1 FROM usage_recent {free}) OR EXISTS (SELECT 1 FROM usage_quarters {free})"""
        names = map(self._names.find, (profile, model, provider, MAIN_TASK))
        return bool(self._db.execute(query, [*names, start, Recorded.UNKNOWN, Recorded.INCLUDED]).fetchone()[0])

    def chain_cash(self, chain: int, start: float) -> list[tuple[float, float]]:
        """The time and cash of each metered call of the chain's main task since then, oldest first."""
        return self._db.execute(
            f"""SELECT at, charged FROM usage_recent CROSS JOIN usage_kinds ON id = kind
                WHERE session IN ({CHAIN}) AND at >= ?2 AND task = ?3 AND billing = ?4 ORDER BY at""",
            [chain, start, self._names.find(MAIN_TASK), Billing.METERED],
        ).fetchall()

    def booked(self, sessions: Iterable[int]) -> tuple[int | None, float | None]:
        """The tokens and the cash that the counters were given for these sessions. None where there were none."""
        tokens, cash = self._db.execute(
            f"""SELECT sum(input + cache_read + cache_write + output), sum(charged) FILTER (WHERE billing = ?)
                FROM session_usage JOIN usage_kinds ON id = kind WHERE session IN ({id_list(sessions)})""",
            [Billing.METERED],
        ).fetchone()
        return tokens, cash

    def cash_per_call(self, sessions: Iterable[int]) -> dict[int, float]:
        """The mean over the main task's calls, for the sessions that had a metered one."""
        rows = self._db.execute(
            f"""SELECT session, sum(charged * (billing = ?2)) / sum(calls)
                FROM session_usage JOIN usage_kinds ON id = kind WHERE session IN ({id_list(sessions)}) AND +task = ?1
                GROUP BY session HAVING max(billing = ?2) AND sum(calls)""",
            [self._names.find(MAIN_TASK), Billing.METERED],
        )
        return dict(rows)

    def forget_batch(self) -> None:
        self._kind_id.cache_clear()

    def _intern_kind(self, kind: UsageKind) -> int:
        name, route = self._names.id, kind.route
        row = {
            "model": name(route.model),
            "provider": name(route.provider),
            "named_subscription": route.named_subscription,
            "subscription_token": route.subscription_token,
            "task": name(kind.task),
            "source": name(kind.source),
            "project": name(kind.project),
            "recorded": kind.recorded,
            "billing": kind.billing,
            "basis": kind.basis,
        }
        columns, values = ", ".join(row), list(row.values())
        marks = ", ".join("?" * len(values))
        self._db.execute(f"INSERT OR IGNORE INTO usage_kinds ({columns}) VALUES ({marks})", values)
        return int(self._db.execute(f"SELECT id FROM usage_kinds WHERE ({columns}) = ({marks})", values).fetchone()[0])
