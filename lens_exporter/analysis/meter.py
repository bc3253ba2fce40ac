"""Work out our day's or month's spend from a vendor's running total, which resets by the vendor's calendar."""

from typing import NamedTuple

from msgspec import Struct

from lens_exporter.analysis.drawdown import is_baseline
from lens_exporter.common.clock import HOUR
from lens_exporter.sources.vendors.periods import Period, utc_month

_WIDEST_OFFSET = 14 * HOUR  # of any time zone from UTC
_CLOSE = 0.1  # of a period


class Total(NamedTuple):
    """Cash in USD since the vendor's window began. Anthropic and Kimi do not say when their month began."""

    amount: float
    starts_at: float | None
    lower_bound: bool = False
    of_key: bool = False


class Meter(Struct, frozen=True):
    read_at: float
    total: Total
    spent: float  # in our period
    is_whole: bool  # nothing was missed at the period's start


def follow_total(before: Meter | None, total: Total, at: float, period: Period) -> Meter:
    """Adds a reading made at `at`, within `period`."""
    if total.starts_at == period.start:
        return Meter(at, total, total.amount, True)
    if before is None or not is_baseline(before.read_at, at, period):
        late = (total.starts_at or utc_month(at).start) - period.start
        allowed = min(_CLOSE * period.span, _WIDEST_OFFSET)
        return Meter(at, total, total.amount if late >= -allowed else 0, abs(late) <= allowed)

    # With no date to go by, a small fall is a correction and a large one is a reset.
    has_reset = total.starts_at != before.total.starts_at if total.starts_at else total.amount < before.total.amount / 2
    rise = total.amount if has_reset else total.amount - before.total.amount
    if before.read_at < period.start:
        return Meter(at, total, max(0, rise), True)
    return Meter(at, total, max(0, before.spent + rise), before.is_whole)
