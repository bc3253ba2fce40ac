"""Spend and top-ups as the moves of a balance show them, and when the balance runs out."""

from msgspec import Struct
from msgspec.structs import replace

from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.sources.vendors.periods import Period
from lens_exporter.sources.vendors.readings import Balance

_LONGEST_FORECAST = 3650 * DAY
_OLDEST_BASELINE = 0.1  # of a period


class Drawdown(Struct, frozen=True):
    """One balance over one day or month. A top-up hides what was spent between the same two readings."""

    unit: str
    first_at: float
    last_at: float
    balance: float
    readings: int = 1
    spent: float = 0
    topped_up: float = 0

    def daily_pace(self) -> float | None:
        """Averaged over at least a day, so that one busy hour is not taken for the usual pace."""
        return self.spent / max(1, (self.last_at - self.first_at) / DAY) if self.readings > 1 else None

    def runs_out_at(self) -> float | None:
        """None where it is not falling, or would last for more than ten years."""
        if not (pace := self.daily_pace()):
            return None
        left = max(0, self.balance) / pace * DAY
        return self.last_at + left if left <= _LONGEST_FORECAST else None

    def measures(self, period: Period) -> bool:
        return self.readings > 1 and period.start <= self.last_at < period.end


def is_baseline(read_at: float, at: float, period: Period) -> bool:
    """Whether an earlier reading is recent enough to measure from. An old one would add other periods' spend."""
    return period.start - _OLDEST_BASELINE * period.span <= read_at < at + DAY


def follow(before: Drawdown | None, balance: Balance, at: float, period: Period) -> Drawdown:
    """Adds a reading made at `at`, within `period`. Adding the same one again changes nothing."""
    if before is None or before.unit != balance.unit or not is_baseline(before.last_at, at, period):
        return Drawdown(balance.unit, at, at, balance.amount)
    if at - before.last_at < MINUTE:
        return before
    if before.last_at < period.start:
        before = Drawdown(before.unit, before.last_at, before.last_at, before.balance)
    fall = before.balance - balance.amount
    return replace(
        before,
        last_at=at,
        balance=balance.amount,
        readings=before.readings + 1,
        spent=before.spent + max(0, fall),
        topped_up=before.topped_up + max(0, -fall),
    )
