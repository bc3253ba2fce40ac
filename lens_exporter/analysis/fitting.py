"""Find a limit that ordinary use stays under, and that the rare runaway still passes."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from math import floor, log10

from lens_exporter.analysis.replay import Episode, Replay
from lens_exporter.common.clock import DAY

_HEADROOM = 1.25  # a busy day to come may be a little busier than those seen
_ROUND = (1, 1.5, 2, 3, 4, 5, 7.5)


def alert_days(episodes: Iterable[Episode]) -> int:
    """The days (in UTC) on which one began, and each further day that it lasted.

    One runaway keeps a daily sum high for a day, and counts once.
    """
    days = {
        each.start // DAY + later for each in episodes for later in range(max(1, round((each.end - each.start) / DAY)))
    }
    return len(days)


def fitting_limit(replay: Replay, key: str, limit: float, profiles: Collection[str], most_days: int) -> float | None:
    """A round value that these profiles would have neared on at most so many days. None if `limit` will do."""

    def days_past(value: float) -> int:
        return alert_days(replay.episodes(lambda profile: {key: value} if profile in profiles else {}))

    if days_past(limit) <= most_days:
        return None
    return next(value for value in _round_values_above(limit) if days_past(value / _HEADROOM) <= most_days)


def _round_values_above(least: float) -> Iterator[float]:
    for power in count(floor(log10(least))):
        yield from (value for step in _ROUND if (value := step * 10.0**power) > least)
