"""Format 2's quarter-hour sums know their session, so any period can be split by session, person or job.

Format 1 had a sum for each quarter-hour and a sum for each session. Here the first are shared out among the second,
so that each quarter-hour keeps its totals and each session its money:

1. The calls that are still kept go to their own sessions.
2. A session whose turns are still kept gets its use from the quarter-hours of those turns, by their replies.
3. What is left goes to the sessions that had begun by then. The one that finished first is served first.
"""

import sqlite3
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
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
_FITTING_ROUNDS = 40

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
# A turn is filed under its chain, and may have begun before the session that continues it.
_TURNS = """
SELECT s.id, max(t.at, s.started_at), min(t.last_at, s.active_at), replies
FROM sessions s CROSS JOIN turns t ON t.thread = s.thread
WHERE t.at BETWEEN s.started_at - 86400 AND s.active_at AND t.last_at >= s.started_at AND replies"""

_Row = tuple[float, ...]  # a profile, a quarter-hour, a session, and the amounts
_Size = Callable[[list[float]], float]


class _Turn(NamedTuple):
    start: float
    end: float
    replies: int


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
    turns: Sequence[_Turn]


def date_sessions(db: sqlite3.Connection) -> None:
    run_sql(db, _NEW_TABLE)
    quarters: dict[int, dict[int, list[_Quarter]]] = defaultdict(lambda: defaultdict(list))
    claims: dict[int, dict[int, list[_Claim]]] = defaultdict(lambda: defaultdict(list))
    turns = defaultdict(list)
    for session, *turn in db.execute(_TURNS):
        turns[session].append(_Turn(*turn))
    for kind, profile, at, *amounts in db.execute(_UNDATED_QUARTERS):
        quarters[kind][profile].append(_Quarter(profile, at, amounts))
    for kind, profile, active_at, session, started_at, *amounts in db.execute(_UNDATED_SESSIONS):
        claims[kind][profile].append(_Claim(active_at, session, started_at, amounts, turns.get(session, ())))
    db.executemany(
        f"""INSERT INTO usage_quarters (kind, profile, at, session, {_COLUMNS})
            VALUES (?, ?, ?, ?, {", ".join("?" * len(_AMOUNTS))}) ON CONFLICT DO UPDATE SET {_ADD}""",
        ((kind, *row) for kind in quarters for row in _rows_of_kind(quarters[kind], claims[kind])),
    )
    db.execute("DROP TABLE old_quarters")


def _rows_of_kind(quarters: dict[int, list[_Quarter]], claims: dict[int, list[_Claim]]) -> Iterator[_Row]:
    """Both are by profile. What is left within the profiles is of sessions that have moved between them."""
    for profile in quarters:
        yield from _share_by_turns(quarters[profile], claims[profile])
        yield from _share_in_order(quarters[profile], claims[profile])
    every_quarter = sorted((each for group in quarters.values() for each in group), key=lambda each: each.at)
    yield from _share_in_order(every_quarter, [each for group in claims.values() for each in group])
    for quarter in every_quarter:
        if _has_use(quarter.left):
            yield quarter.profile, quarter.at, _UNKNOWN_SESSION, *quarter.left


def _share_by_turns(quarters: list[_Quarter], claims: list[_Claim]) -> Iterator[_Row]:
    quarters = [each for each in quarters if _has_use(each.left)]
    size = _money if any(_money(each.left) > _ROUNDING for each in quarters) else _calls
    times = [each.at for each in quarters]
    spread, wanted, shares = [], [], []
    for claim in claims:
        replies = _replies_by_place(claim.turns, times)
        if not replies or not _has_use(claim.left):
            continue
        # With fewer replies than calls, older turns have expired, and their part is left for the last step.
        known_part = min(1, sum(turn.replies for turn in claim.turns) / (_calls(claim.left) or 1))
        if len(replies) == 1 and known_part == 1:
            (quarter,) = (quarters[place] for place in replies)
            if _has_use(quarter.left):
                yield quarter.profile, quarter.at, claim.session, *_take(quarter.left, claim.left)
        elif size(claim.left) > _ROUNDING:
            spread.append(claim)
            wanted.append(known_part * size(claim.left))
            shares.append(replies)
    _fit(shares, wanted, [size(each.left) for each in quarters])
    for claim, of_claim in zip(spread, shares, strict=True):
        for place, share in of_claim.items():
            quarter = quarters[place]
            if min(share, size(quarter.left), size(claim.left)) > _ROUNDING:
                yield quarter.profile, quarter.at, claim.session, *_take_share(quarter.left, claim.left, share, size)


def _replies_by_place(turns: Sequence[_Turn], times: Sequence[int]) -> dict[int, float]:
    """By the place of each quarter-hour in `times`. A long turn's replies are spread evenly."""
    replies: dict[int, float] = defaultdict(float)
    for turn in turns:
        places = range(bisect_left(times, turn.start // _QUARTER * _QUARTER), bisect_right(times, turn.end))
        for place in places:
            replies[place] += turn.replies / len(places)
    return replies


def _fit(shares: list[dict[int, float]], wanted: Sequence[float], available: Sequence[float]) -> None:
    """Scales the shares in turn to what each session wants, and down to what each quarter-hour has."""
    for _ in range(_FITTING_ROUNDS):
        asked: dict[int, float] = defaultdict(float)
        for of_claim, whole in zip(shares, wanted, strict=True):
            scale = whole / (sum(of_claim.values()) or 1)
            for place in of_claim:
                of_claim[place] *= scale
                asked[place] += of_claim[place]
        cuts = {place: available[place] / ask for place, ask in asked.items() if ask > available[place] + _ROUNDING}
        if not cuts:
            return
        for of_claim in shares:
            for place in of_claim:
                of_claim[place] *= cuts.get(place, 1)


def _share_in_order(quarters: list[_Quarter], claims: list[_Claim]) -> Iterator[_Row]:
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
    return _hand_over(taken, available, wanted, is_satisfied=is_satisfied)


def _take_share(available: list[float], wanted: list[float], share: float, size: _Size) -> list[float]:
    """The same part of each amount that is wanted. The last to take gets the rest, so no tokens lose their cost."""
    part = min(1, share / size(wanted))
    *counts, cost, charged = wanted
    taken = [*map(min, available, [*(round(count * part) for count in counts), cost * part, charged * part])]
    if size(available) <= size(taken) + _ROUNDING:
        taken = [*available]
    return _hand_over(taken, available, wanted, is_satisfied=size(wanted) <= size(taken) + _ROUNDING)


def _hand_over(taken: list[float], available: list[float], wanted: list[float], *, is_satisfied: bool) -> list[float]:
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
