"""How a fault is spread over time, and which faults matter most."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.common.clock import DAY

TOP_FAULTS = 20
_RECURRING_DAYS, _BURST = 3, 5


class Pattern(StrEnum):
    RECURRING = "recurring"
    BURST = "burst"
    ONCE = "once"
    OCCASIONAL = "occasional"


class FaultHistory(NamedTuple):
    fault: str  # its id
    occurrences: int
    sessions: int
    days: int
    last_seen: float

    @property
    def pattern(self) -> Pattern:
        if self.days >= _RECURRING_DAYS:
            return Pattern.RECURRING
        if self.occurrences >= _BURST:
            return Pattern.BURST
        return Pattern.ONCE if self.occurrences == 1 else Pattern.OCCASIONAL

    def is_still_happening(self, now: float) -> bool:
        return now - self.last_seen <= DAY


def fault_history(fault: str, failures: Iterable[tuple[float, int]], zone: tzinfo | None) -> FaultHistory:
    """From the time and the session of each failure, of which there is at least one. Days are those of `zone`."""
    times, sessions = zip(*failures, strict=True)
    days = {datetime.fromtimestamp(at, zone).date() for at in times}
    return FaultHistory(fault, len(times), len(set(sessions)), len(days), max(times))


def top_faults(histories: Iterable[FaultHistory], most: int = TOP_FAULTS) -> list[FaultHistory]:
    return sorted(histories, key=lambda each: (-each.occurrences, -each.last_seen, each.fault))[:most]
