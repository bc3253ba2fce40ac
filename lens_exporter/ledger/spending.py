"""Where the money went: by route, by conversation, and within one session."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lens_exporter.common.clock import QUARTER
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.logs import LogKind
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.usage import Amounts, Recorded, Route

_SUMS = ", ".join(f"sum({column})" for column in Amounts._fields)
_KIND = "task, model, provider, named_subscription, recorded"


class TaskUsage(NamedTuple):
    task: str
    route: Route
    recorded: Recorded
    used: Amounts


class Spending:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def main_work(self, profile: str, start: float, end: float, source: str | None) -> list[TaskUsage]:
        find = self._names.find
        condition = "profile = ? AND at >= ? AND at < ? AND task = ? AND source = ifnull(?, source)"
        values = find(profile), start // QUARTER * QUARTER, end, find(MAIN_TASK), source and find(source)
        return self._usage("usage_quarters", condition, *values)

    def of_sessions(self, sessions: Iterable[int]) -> list[TaskUsage]:
        return self._usage("session_usage", f"session IN ({id_list(sessions)})")

    def conversations(self, profile: str, start: float, most: int) -> list[dict[int, float]]:
        """The costliest that were active since then. Each has its sessions' booked dollars, its first session first."""
        parents = dict(self._db.execute("SELECT id, parent FROM sessions WHERE parent NOT NULL"))
        roots = _roots(parents, self._hermes_id)
        query = """SELECT id, (SELECT total(charged) FROM session_usage WHERE session = id) FROM sessions WHERE {}"""
        usd = dict(self._db.execute(query.format("profile = ? AND active_at >= ?"), [self._names.find(profile), start]))
        active_roots = {roots.get(session, session) for session in usd}
        older = ({session for session, root in roots.items() if root in active_roots} | active_roots) - usd.keys()
        usd.update(self._db.execute(query.format(f"id IN ({id_list(older)})")))
        totals: Counter[int] = Counter()
        for session, dollars in usd.items():
            totals[roots.get(session, session)] += dollars
        top = {root: {root: usd[root]} for root, dollars in totals.most_common(most) if dollars}
        for session, root in roots.items():
            if root in top:
                top[root][session] = usd[session]
        return [*top.values()]

    def logged_calls(self, session: int) -> list[tuple[Route, int, int, int]]:
        """In order: the route, and the prompt, cache read and output tokens."""
        query = f"""SELECT name, provider, prompt_tokens, max(cache_read_tokens, 0), output_tokens FROM log_events
                    WHERE session = ? AND kind = {LogKind.API_CALL:d} AND prompt_tokens >= 0 ORDER BY stamp"""
        text, rows = self._names.text, self._db.execute(query, [session]).fetchall()
        return [(Route(text(row[0]), text(row[1])), row[2], row[3], row[4]) for row in rows]

    def result_bytes(self, session: int) -> dict[str, int]:
        query = "SELECT tool, sum(result_bytes) FROM tool_calls WHERE session = ? GROUP BY tool"
        return {self._names.text(tool): size for tool, size in self._db.execute(query, [session]).fetchall()}

    def _hermes_id(self, session: int) -> str:
        return str(self._db.execute("SELECT hermes_id FROM sessions WHERE id = ?", [session]).fetchone()[0])

    def _usage(self, table: str, condition: str, *values: object) -> list[TaskUsage]:
        query = f"""SELECT {_KIND}, {_SUMS} FROM {table} CROSS JOIN usage_kinds ON id = kind
                    WHERE {condition} GROUP BY kind"""
        text = self._names.text
        return [
            TaskUsage(
                text(task), Route(text(model), text(provider), bool(named)), Recorded(recorded), Amounts._make(used)
            )
            for task, model, provider, named, recorded, *used in self._db.execute(query, values).fetchall()
        ]


def _roots(parents: dict[int, int], hermes_id: Callable[[int], str]) -> dict[int, int]:
    """Each child's oldest ancestor. That of a cycle has the lowest Hermes id: ours follow the order of reading."""
    roots: dict[int, int] = {}
    for session in parents:
        path: dict[int, None] = {}
        while session in parents and session not in roots and session not in path:
            path[session] = None
            session = parents[session]
        root = min([*path][[*path].index(session) :], key=hermes_id) if session in path else roots.get(session, session)
        roots.update(dict.fromkeys(path, root))
    return roots
