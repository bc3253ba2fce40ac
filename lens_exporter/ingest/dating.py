"""Place an increase at the times of the calls behind it, so that old spend never looks like a burst."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from lens_exporter.facts import MINUTE, QUARTER, Amounts, StoredSession
from lens_exporter.ingest.increases import Increase

_MOST_POINTS = 5_000
_SLACK_SECONDS = MINUTE  # a row is stamped a little before it is committed


class Interval(NamedTuple):
    """From the previous poll that saw a session to this one."""

    start: float
    end: float


class Point(NamedTuple):
    at: float
    weight: int


def call_times(
    increase: Increase, stored: StoredSession, replies: Sequence[float], watched: Interval | None, active_at: float
) -> list[Point]:
    """`replies` are the times of the session's assistant messages that no usage was booked for yet."""
    row, calls = increase.row, int(increase.used.calls)
    last = row.last_seen or (active_at if replies else max(active_at, stored.ended_at or 0))
    first = min(row.first_seen or stored.totals.first_seen or last, last)
    if not row.in_session_total:
        replies = ()  # helper tasks leave no message
    elif row is not stored.totals and sum(each.in_session_total for each in stored.usage) > 1:
        replies = [at for at in replies if first - _SLACK_SECONDS <= at <= last + _SLACK_SECONDS]

    if watched:
        earliest = watched.start - _SLACK_SECONDS
        times = [at for at in replies if at >= earliest]
        if not times:
            # Before 0.18 tokens rise mid-turn with nothing to date them.
            times = [row.last_seen if row.last_seen and row.last_seen >= earliest else watched.end]
        return sorted([Point(min(max(at, watched.start), watched.end), 1) for at in times])

    points = [Point(at, 1) for at in sorted(replies)]
    if not points:
        return _evenly(first, last, calls or int((last - first) // QUARTER) + 1)
    # Hermes has deleted the messages of the other calls, and it deletes the oldest.
    if calls > len(points):
        return _evenly(min(first, points[0].at), points[0].at, calls - len(points)) + points
    return points


def split(used: Amounts, points: Sequence[Point], exact_after: float) -> Iterator[tuple[float, Amounts]]:
    """Shares that add up exactly. Older points merge by quarter-hour, which is all that is kept of them."""
    groups = groupby(points, key=lambda point: point.at if point.at > exact_after else point.at // QUARTER * QUARTER)
    weights = [(at, sum([point.weight for point in group])) for at, group in groups]
    if len(weights) == 1:
        yield weights[0][0], used
        return
    whole, reached = sum([weight for _, weight in weights]), 0
    for at, weight in weights:
        counts = [count * (reached + weight) // whole - count * reached // whole for count in used[:-1]]
        reached += weight
        yield at, Amounts._make([*counts, used.cost * weight / whole])


def _evenly(first: float, last: float, calls: int) -> list[Point]:
    count = min(calls, _MOST_POINTS)
    if count == 1 or first == last:
        return [Point(last, calls)]
    step = (last - first) / (count - 1)
    return [Point(first + n * step, calls * (n + 1) // count - calls * n // count) for n in range(count)]
