"""Whether a quota will last until its reset, at the pace of its window so far.

`at` is always the time of the reading: measured against the present, an old reading would seem to slow down.
"""

from enum import StrEnum

from lens_exporter.common.clock import HOUR
from lens_exporter.sources.vendors.readings import Quota

_EARLY = 0.1  # the share of a window in which a pace says little
_MARGIN = 0.1  # running out within this share of the reset is as good as lasting
_WATCH = 0.1
_ROUNDING = 1e-9


class Pace(StrEnum):
    EARLY = "early"
    ON_PACE = "on_pace"
    WATCH = "watch"
    OVER_PACE = "over_pace"


def counts_model_use(quota: Quota) -> bool:
    """False for a limit on tool calls, and for one by the minute, which resets before anyone looks."""
    return quota.unit != "calls" and (quota.span or HOUR) >= HOUR


def window_start(quota: Quota) -> float | None:
    return quota.resets_at - quota.span if quota.resets_at and quota.span else None


def elapsed_share(quota: Quota, at: float) -> float | None:
    """None where the window's span or reset is unknown, or it has reset."""
    if not quota.span or quota.resets_at is None or at >= quota.resets_at:
        return None
    return max(0.0, 1 - (quota.resets_at - at) / quota.span)


def pace(quota: Quota, at: float) -> Pace | None:
    if (elapsed := elapsed_share(quota, at)) is None:
        return None
    if elapsed < _EARLY - _ROUNDING:
        return Pace.EARLY
    ahead = quota.used - elapsed - _ROUNDING
    if ahead <= 0:
        return Pace.ON_PACE
    return Pace.WATCH if ahead <= _WATCH else Pace.OVER_PACE


def exhaustion_time(quota: Quota, at: float) -> float | None:
    """When it runs out, if that is well before the reset. If it is used up already, this is no later than `at`."""
    elapsed = elapsed_share(quota, at)
    if elapsed is None or not quota.span or elapsed < _EARLY - _ROUNDING:
        return None
    if quota.used * (1 - _MARGIN) < elapsed - _ROUNDING:
        return None
    return at + quota.span * elapsed * (1 / quota.used - 1)
