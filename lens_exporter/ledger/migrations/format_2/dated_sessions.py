"""Format 2's quarter-hour sums know their session, so any period can be split by session, person or job.

Format 1 had a sum for each quarter-hour and a sum for each session. Here the first are shared out among the second.
The calls that are still kept go to their own sessions. The rest of a quarter-hour goes to the sessions that had begun
by then, the one that finished first being served first. No quarter-hour's total changes.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from lens_exporter.ledger.migrations.steps import run_sql

_QUARTER = 900
_AMOUNTS = ("calls", "input", "cache_read", "cache_write", "output", "reasoning", "cost", "charged")
_COLUMNS, _SUMS = ", ".join(_AMOUNTS), ", ".join(f"sum({each}) AS {each}" for each in _AMOUNTS)
_LESS_DATED = ", ".join(f"max(0, whole.{each} - ifnull(dated.{each}, 0))" for each in _AMOUNTS)
_ADD = ", ".join(f"{each} = {each} + excluded.{each}" for each in _AMOUNTS)
_ROUNDING = 1e-12
_UNKNOWN_SESSION = 0

_NEW_TABLE = f"""
ALTER TABLE usage_quarters RENAME TO old_quarters;
CREATE TABLE usage_quarters (
    profile INTEGER, at INTEGER, session INTEGER, kind INTEGER, calls INTEGER NOT NULL, input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL, output INTEGER NOT NULL, reasoning INTEGER NOT NULL,
    cost REAL NOT NULL, charged REAL NOT NULL, PRIMARY KEY (profile, at, session, kind)
) WITHOUT ROWID;
INSERT INTO usage_quarters
    SELECT profile, CAST(at / {_QUARTER} AS INTEGER) * {_QUARTER}, session, kind, {_SUMS}
    FROM usage_recent GROUP BY 1, 2, 3, 4;
"""
_UNDATED_QUARTERS = f"""
SELECT kind, profile, at, {_LESS_DATED} FROM old_quarters whole
LEFT JOIN (SELECT profile, at, kind, {_SUMS} FROM usage_quarters GROUP BY 1, 2, 3) dated USING (profile, at, kind)
ORDER BY profile, at"""
_UNDATED_SESSIONS = f"""
SELECT kind, profile, active_at, session, started_at, {_LESS_DATED}
FROM session_usage whole JOIN sessions ON id = session
LEFT JOIN (SELECT session, kind, {_SUMS} FROM usage_quarters GROUP BY 1, 2) dated USING (session, kind)"""


class _Quarter(NamedTuple):
    profile: int
    at: int
    left: list[float]  # the amounts that no session has been given yet


class _Claim(NamedTuple):
    """A session's use of one kind."""

    active_at: float
    session: int
    started_at: float
    left: list[float]  # the amounts that have no date yet


def date_sessions(db: sqlite3.Connection) -> None:
    run_sql(db, _NEW_TABLE)
    quarters: dict[int, dict[int, list[_Quarter]]] = defaultdict(lambda: defaultdict(list))
    claims: dict[int, dict[int, list[_Claim]]] = defaultdict(lambda: defaultdict(list))
    for kind, profile, at, *amounts in db.execute(_UNDATED_QUARTERS):
        quarters[kind][profile].append(_Quarter(profile, at, amounts))
    for kind, profile, active_at, session, started_at, *amounts in db.execute(_UNDATED_SESSIONS):
        claims[kind][profile].append(_Claim(active_at, session, started_at, amounts))
    db.executemany(
        f"""INSERT INTO usage_quarters (kind, profile, at, session, {_COLUMNS})
            VALUES (?, ?, ?, ?, {", ".join("?" * len(_AMOUNTS))}) ON CONFLICT DO UPDATE SET {_ADD}""",
        ((kind, *row) for kind in quarters for row in _rows_of_kind(quarters[kind], claims[kind])),
    )
    db.execute("DROP TABLE old_quarters")


def _rows_of_kind(quarters: dict[int, list[_Quarter]], claims: dict[int, list[_Claim]]) -> Iterator[tuple[float, ...]]:
    """Both are by profile. What is left within the profiles is of sessions that have moved between them."""
    for profile in quarters:
        yield from _share_out(quarters[profile], claims[profile])
    every_quarter = sorted((each for group in quarters.values() for each in group), key=lambda each: each.at)
    yield from _share_out(every_quarter, [each for group in claims.values() for each in group])
    for quarter in every_quarter:
        if _has_use(quarter.left):
            yield quarter.profile, quarter.at, _UNKNOWN_SESSION, *quarter.left


def _share_out(quarters: list[_Quarter], claims: list[_Claim]) -> Iterator[tuple[float, ...]]:
    not_begun = sorted((each for each in claims if _has_use(each.left)), key=lambda each: -each.started_at)
    begun: list[_Claim] = []
    for quarter in quarters:
        while _has_use(quarter.left) and (begun or not_begun):
            while not_begun and (not begun or not_begun[-1].started_at < quarter.at + _QUARTER):
                heappush(begun, not_begun.pop())
            claim = begun[0]
            yield quarter.profile, quarter.at, claim.session, *_take(quarter.left, claim.left)
            if not _has_use(claim.left):
                heappop(begun)


def _take(available: list[float], wanted: list[float]) -> list[float]:
    """Uses up one of the two, or both. They are compared by the first measure that both have, which stays exact."""
    size = next((each for each in (_money, _calls) if min(each(available), each(wanted)) > _ROUNDING), _count)
    is_rest, is_satisfied = size(available) <= size(wanted) + _ROUNDING, size(wanted) <= size(available) + _ROUNDING
    taken = [*available] if is_rest else [*map(min, available, wanted)]
    available[:] = [had - given for had, given in zip(available, taken, strict=True)]
    wanted[:] = [0 if is_satisfied else max(0, had - given) for had, given in zip(wanted, taken, strict=True)]
    return taken


def _money(amounts: list[float]) -> float:
    *_, cost, charged = amounts
    return cost or charged


def _calls(amounts: list[float]) -> float:
    calls, *_ = amounts
    return calls


def _count(amounts: list[float]) -> float:
    *calls_and_tokens, _cost, _charged = amounts
    return sum(calls_and_tokens)


def _has_use(amounts: list[float]) -> bool:
    return max(amounts) > _ROUNDING
