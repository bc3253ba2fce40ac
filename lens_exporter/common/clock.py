"""Units of time in seconds, and the clock that is passed in."""

from typing import Protocol

MINUTE, QUARTER, HOUR, DAY = 60, 900, 3_600, 86_400
SKEW_SECONDS = MINUTE  # Hermes's clock may be a little ahead of ours


class Clock(Protocol):
    """The `time` module is one."""

    def time(self) -> float: ...
    def monotonic(self) -> float: ...
