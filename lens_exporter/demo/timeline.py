"""Run scripts on a made-up clock. The same scripts write the past weeks at once, and then the present."""

import calendar
import heapq
import math
import time
from collections.abc import Generator
from itertools import count
from random import Random

from lens_exporter.common.clock import HOUR

Script = Generator[float, None, None]  # yields how many seconds it waits

_SEED = 1
_BUSIEST_HOUR, _DAILY_SWING, _WEEKEND_SHARE = 14, 0.9, 0.45


class Timeline:
    def __init__(self, now: float) -> None:
        self.now, self.chance = now, Random(_SEED)
        self._waiting: list[tuple[float, int, Script]] = []
        self._order = count()

    def start(self, script: Script, at: float = 0) -> None:
        heapq.heappush(self._waiting, (max(at, self.now), next(self._order), script))

    def run_until(self, end: float) -> None:
        while self._waiting and self._waiting[0][0] <= end:
            self.now, _, script = heapq.heappop(self._waiting)
            if (seconds := next(script, None)) is not None:
                self.start(script, self.now + seconds)
        self.now = max(self.now, end)

    def about(self, usual: float, spread: float = 0.5) -> float:
        """A random value near `usual`, with the long tail that durations and sizes have."""
        return usual * self.chance.lognormvariate(0, spread)

    def happens(self, share: float) -> bool:
        return self.chance.random() < share

    def hex(self, digits: int) -> str:
        return f"{self.chance.getrandbits(4 * digits):0{digits}x}"

    def wait_for_event(self, times_a_day: float) -> Script:
        """Waits for something that happens so many times on a weekday, mostly by daylight."""
        peak = 1 + _DAILY_SWING
        while True:
            yield self.chance.expovariate(times_a_day * peak / (24 * HOUR))
            share_of_peak = (1 + _DAILY_SWING * math.cos(_angle(self.now))) / peak
            if time.localtime(self.now).tm_wday >= calendar.SATURDAY:
                share_of_peak *= _WEEKEND_SHARE
            if self.happens(share_of_peak):
                return


def busy_seconds(start: float, end: float) -> float:
    """The time between the two, where daylight counts for more and night for less."""
    return end - start + _DAILY_SWING * 12 * HOUR / math.pi * (math.sin(_angle(end)) - math.sin(_angle(start)))


def _angle(at: float) -> float:
    """The local time of day in radians, with 0 at the busiest hour."""
    return ((at + time.localtime(at).tm_gmtoff) / HOUR - _BUSIEST_HOUR) * math.pi / 12
