"""Place an increase at the times of the calls behind it, so that old spend never looks like a burst."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from lens_exporter.common.clock import MINUTE, QUARTER
from lens_exporter.ingest.increases import Increase
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.sessions import StoredUsage
from lens_exporter.model.usage import Amounts

_MOST_GUESSED_CALLS = 20_000
SLACK_SECONDS = MINUTE  # a row is stamped a little before it is committed


class Interval(NamedTuple):
    """From the previous poll that saw a session to this one."""

    start: float
    end: float


def call_times(
    increase: Increase, stored: StoredUsage, replies: Sequence[float], watched: Interval | None, session: Session
) -> list[float]:
    """When the increase's calls were made, oldest first.

    `replies` are the times of the session's assistant messages that no usage was booked for yet.
    """
    row, calls = increase.row, int(increase.used.calls)
    last = row.last_seen or (session.active_at if replies else max(session.active_at, session.ended_at or 0))
    first = min(row.first_seen or stored.totals.first_seen or last, last)
    if not row.in_session_total:
        replies = ()  # helper tasks leave no message
    elif row is not stored.totals and _has_several_main_rows(stored):
        replies = [at for at in replies if first - SLACK_SECONDS <= at <= last + SLACK_SECONDS]

    if watched:
        earliest = watched.start - SLACK_SECONDS
        times = [at for at in replies if at >= earliest]
        if not times:
            # Before 0.18 tokens rise mid-turn with nothing to date them.
            times = [row.last_seen if row.last_seen and row.last_seen >= earliest else watched.end]
        return sorted([min(max(at, watched.start), watched.end) for at in times])

    times = sorted(replies)
    if not times:
        return _evenly(first, last, calls or int((last - first) // QUARTER) + 1)
    # Hermes has deleted the messages of the other calls, and it deletes the oldest.
    if calls > len(times):
        share = min(1, _MOST_GUESSED_CALLS / (calls - len(times)))
        kept = times[:: round(1 / share)]  # thinned as much as the guessed ones are
        return _evenly(min(first, times[0]), times[0], calls - len(times)) + kept
    return times


def split(used: Amounts, times: Sequence[float], exact_after: float) -> Iterator[tuple[float, Amounts]]:
    """Equal shares that add up exactly. Older calls merge by quarter-hour, which is all that is kept of them."""
    if times[-1] <= exact_after and times[0] // QUARTER == times[-1] // QUARTER:
        yield times[0] // QUARTER * QUARTER, used
        return
    *counts, cost = used
    whole, reached = len(times), 0
    for at, group in groupby(times, key=lambda at: at if at > exact_after else at // QUARTER * QUARTER):
        weight = len([*group])
        shares = [count * (reached + weight) // whole - count * reached // whole for count in counts]
        reached += weight
        yield at, Amounts._make([*shares, cost * weight / whole])


def _has_several_main_rows(stored: StoredUsage) -> bool:
    return len(stored.rows) > 1 and sum(each.in_session_total for each in stored.rows) > 1


def _evenly(first: float, last: float, calls: int) -> list[float]:
    count = min(calls, _MOST_GUESSED_CALLS)
    return [first + n * (last - first) / (count - 1) for n in range(count)] if count > 1 else [last]
