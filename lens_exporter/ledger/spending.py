"""Which conversations cost most, and the calls and tool results that explain a session's cost."""

import sqlite3
from collections import Counter
from collections.abc import Callable

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list
from lens_exporter.model.logs import LogKind
from lens_exporter.model.usage import Route


class Spending:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def conversations(self, profile: str, start: float, end: float, most: int) -> list[dict[int, float]]:
        """The costliest that were active in the period. Each has its sessions' dollars, its first session first."""
        parents = dict(self._db.execute("SELECT id, parent FROM sessions WHERE parent NOT NULL"))
        roots = _roots(parents, self._hermes_id)
        query = """SELECT id, (SELECT total(charged) FROM session_usage WHERE session = id) FROM sessions WHERE {}"""
        active = query.format("profile = ? AND active_at >= ? AND started_at < ?")
        usd = dict(self._db.execute(active, [self._names.find(profile), start, end]))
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
        return [
            (Route(text(model), text(provider)), prompt, cached, output)
            for model, provider, prompt, cached, output in rows
        ]

    def result_bytes(self, session: int) -> dict[str, int]:
        query = "SELECT tool, sum(result_bytes) FROM tool_calls WHERE session = ? GROUP BY tool"
        return {self._names.text(tool): size for tool, size in self._db.execute(query, [session]).fetchall()}

    def _hermes_id(self, session: int) -> str:
        return str(self._db.execute("SELECT hermes_id FROM sessions WHERE id = ?", [session]).fetchone()[0])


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
