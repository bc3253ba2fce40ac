"""Sums of booked usage over recent periods, priced by the config as it is now."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from lens_exporter.analysis.billing import Tariff
from lens_exporter.common.clock import DAY, HOUR, MINUTE, QUARTER
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.usage import DailyUsage
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import NOTHING, Amounts, Billing
from lens_exporter.sources.vendors.periods import Period

WINDOWS = ("1h", "24h", "7d", "30d", "today", "month", "last_month")
WINDOW_OF_PERIOD = {"day": "today", "month": "month"}
_BY_CALL = ("1h", "24h")
_SKEW_SECONDS = MINUTE  # Hermes's clock may be a little ahead of ours


class Line(NamedTuple):
    """`used.cost` of its sum is cash where it is metered, and the list price otherwise."""

    model: str
    provider: str
    billing: Billing
    basis: str
    has_price: bool


Sums = dict[Line, Amounts]


def window_starts(now: float, zone: tzinfo | None) -> dict[str, float]:
    today = datetime.fromtimestamp(now, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    month = today.replace(day=1)
    return {
        "1h": now - HOUR,
        "24h": now - DAY,
        "7d": (now - 7 * DAY) // QUARTER * QUARTER,
        "30d": (now - 30 * DAY) // QUARTER * QUARTER,
        "today": today.timestamp(),
        "month": month.timestamp(),
        "last_month": (month - timedelta(days=1)).replace(day=1).timestamp(),
    }


def calendar_periods(now: float, zone: tzinfo | None) -> dict[str, Period]:
    """The `day` and the `month` that budgets are for."""
    today = datetime.fromtimestamp(now, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    month = today.replace(day=1)
    return {
        "day": Period(today.timestamp(), (today + timedelta(days=1)).timestamp()),
        "month": Period(month.timestamp(), (month + timedelta(days=31)).replace(day=1).timestamp()),
    }


class Windows:
    """Finished quarter-hours are summed once a quarter, so the cost of a poll does not grow with history."""

    def __init__(self, ledger: Ledger, tariff: Tariff, zone: tzinfo | None) -> None:
        self._usage, self._tariff, self._zone = ledger.usage, tariff, zone
        self._finished: dict[str, tuple[object, dict[str, Sums]]] = {}

    def sums(self, profile: Profile, now: float) -> dict[str, Sums]:
        starts, quarter, end = window_starts(now, self._zone), now // QUARTER * QUARTER, now + _SKEW_SECONDS
        finished_quarters = self._finished_quarters(profile, starts, quarter)
        # A call exactly an hour old has left the hour.
        sums = {
            name: self._priced(profile, self._usage.recent(profile.name, starts[name] + 1e-3, end)) for name in _BY_CALL
        }
        running = self._priced(profile, self._usage.recent(profile.name, quarter, end))
        for name, finished in finished_quarters.items():
            sums[name] = finished if name == "last_month" else _added([*finished.items(), *running.items()])
        return sums

    def _finished_quarters(self, profile: Profile, starts: dict[str, float], quarter: float) -> dict[str, Sums]:
        version = quarter, self._usage.past_revision[profile.name], self._tariff.refresh(profile.home)
        if profile.name not in self._finished or self._finished[profile.name][0] != version:
            ends = {name: quarter for name in WINDOWS if name not in _BY_CALL} | {"last_month": starts["month"]}
            sums = {
                name: self._priced(profile, self._usage.quarters(profile.name, starts[name], end))
                for name, end in ends.items()
            }
            self._finished[profile.name] = version, sums
        return self._finished[profile.name][1]

    def _priced(self, profile: Profile, usage: Iterable[DailyUsage]) -> Sums:
        lines = []
        for day, route, recorded, used in usage:
            billing, basis, usd = self._tariff.charge(profile, route, recorded, used, day * DAY)
            lines.append(
                (Line(route.model, route.provider, billing, basis, usd is not None), used._replace(cost=usd or 0))
            )
        return _added(lines)


def _added(lines: Iterable[tuple[Line, Amounts]]) -> Sums:
    sums: Sums = defaultdict(lambda: NOTHING)
    for line, used in lines:
        sums[line] = sums[line].plus(used)
    return dict(sums)
