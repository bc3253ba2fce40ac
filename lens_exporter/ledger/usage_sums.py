"""The one query that adds up booked usage. `analysis/spend.py` prices its result."""

import sqlite3
from collections.abc import Collection, Iterable
from datetime import datetime, tzinfo
from functools import cache
from typing import Literal, NamedTuple

from lens_exporter.common.clock import DAY, QUARTER
from lens_exporter.ledger.activity import FAMILY
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.owners import CHAT, USER, WITH_HEAD, Ownership, team_in
from lens_exporter.ledger.periods import Selection, name_ids
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.usage import Amounts, Recorded, Route

Dimension = Literal[
    "profile", "model", "provider", "task", "source", "project", "session", "cron_job", "user", "chat", "team", "day"
]

# The SQL for each field of `Split`. Sums are always split by the other dimensions, as the price depends on them.
_COLUMNS = {
    "task": "k.task",
    "source": "k.source",
    "project": "k.project",
    "session": "u.session",
    "cron_job": "s.cron_job",
    "user": USER,
    "chat": CHAT,
    "team": team_in("u.profile"),
    "day": f"local_day(CAST(u.at / {QUARTER} AS INTEGER))",
}
_OF_SESSION = {"cron_job", "user", "chat", "team"}
# List prices change by the day. Where Hermes's own cost is used they are not needed, so those days can be added up.
_PRICE_DAY = f"CASE WHEN u.cost AND k.recorded != '{Recorded.IMPOSSIBLE}' THEN 0 ELSE CAST(u.at / {DAY} AS INTEGER) END"
_SUMS = ", ".join(f"sum(u.{column})" for column in Amounts._fields)
_WHOLE_SESSIONS = "(SELECT profile, active_at AS at, t.* FROM sessions CROSS JOIN session_usage t ON session = id)"


class Split(NamedTuple):
    """A dimension that was not asked for is empty."""

    task: str
    source: str
    project: str
    session: int  # 0 also for use that an upgrade could give to no session
    cron_job: str  # its id; empty for other work
    user: str  # these three are as in `Owner`
    chat: str
    team: str
    day: str  # a local date, as in 2026-12-01


class UsageSum(NamedTuple):
    profile: str
    route: Route
    recorded: Recorded
    price_day: int  # counted from the epoch; 0 where Hermes recorded a cost
    split: Split
    used: Amounts


class UsageSums:
    def __init__(self, db: sqlite3.Connection, names: Names, owners: Ownership) -> None:
        self._db, self._names, self._owners = db, names, owners

    def in_period(
        self,
        period: Selection,
        by: Collection[Dimension] = (),
        *,
        by_call: bool = False,
        zone: tzinfo | None = None,
        sessions: Iterable[int] | None = None,
    ) -> list[UsageSum]:
        """The quarter-hours that begin in the period, or with `by_call` its calls, which are kept for a day.

        Every split reads the same rows, so all add up to the same total.
        """
        table = "usage_recent" if by_call else "usage_quarters"
        condition = f"u.profile IN ({name_ids(self._names, period.profiles)}) AND u.at >= ? AND u.at < ?"
        if period.source:
            condition += f" AND k.source IN ({name_ids(self._names, [period.source])})"
        if sessions is not None:
            condition += f" AND u.session IN ({id_list(sessions)})"
        return self._sums(table, condition, [period.start, period.end], by, zone)

    def of_sessions(self, sessions: Iterable[int], by: Collection[Dimension] = ()) -> list[UsageSum]:
        """All that they have ever used."""
        return self._sums(_WHOLE_SESSIONS, f"u.session IN ({id_list(sessions)})", [], by)

    def of_family(self, session: int, since: float | None = None) -> list[UsageSum]:
        """A session with its subagents and continuations: for all time, or since a time within the last day."""
        if since is None:
            return self._sums(_WHOLE_SESSIONS, f"u.session IN ({FAMILY})", [session])
        return self._sums("usage_recent", f"u.session IN ({FAMILY}) AND u.at >= ?2", [session, since])

    def _sums(
        self,
        table: str,
        condition: str,
        values: list[float],
        by: Collection[Dimension] = (),
        zone: tzinfo | None = None,
    ) -> list[UsageSum]:
        if "day" in by:
            local_day = cache(lambda quarter: f"{datetime.fromtimestamp(quarter * QUARTER, zone):%Y-%m-%d}")
            self._db.create_function("local_day", 1, local_day)
        if "team" in by:
            self._owners.prepare_teams()
        sessions = f"LEFT JOIN sessions s ON s.id = u.session {WITH_HEAD}" if _OF_SESSION.intersection(by) else ""
        priced_by = (
            f"u.profile, k.model, k.provider, k.named_subscription, k.subscription_token, k.recorded, {_PRICE_DAY}"
        )
        selected = ", ".join(column if name in by else "NULL" for name, column in _COLUMNS.items())
        grouped = ", ".join([priced_by, *(column for name, column in _COLUMNS.items() if name in by)])
        query = f"""SELECT {priced_by}, {selected}, {_SUMS} FROM {table} u CROSS JOIN usage_kinds k ON k.id = u.kind
                    {sessions} WHERE {condition} GROUP BY {grouped}"""
        sums, text = [], self._names.text
        for (
            profile, model, provider, named_subscription, subscription_token, recorded, price_day,
            task, source, project, session, job, user, chat, team, day, *used,
        ) in self._db.execute(query, values).fetchall():  # fmt: skip
            route = Route(text(model), text(provider), bool(named_subscription), bool(subscription_token))
            split = Split(
                text(task) if task else "",
                text(source) if source else "",
                text(project) if project else "",
                session or 0,
                text(job) if job else "",
                text(user) if user else "",
                text(chat) if chat else "",
                team or "",
                day or "",
            )
            sums.append(UsageSum(text(profile), route, Recorded(recorded), price_day, split, Amounts._make(used)))
        return sums
