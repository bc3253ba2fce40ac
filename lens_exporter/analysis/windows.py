"""Sums of booked usage over recent periods, priced by the config as it is now."""

from datetime import datetime, timedelta, tzinfo
from functools import partial
from math import ceil

from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.burn import PACE_SECONDS
from lens_exporter.analysis.spend import Line, PricedUsage, merged
from lens_exporter.common.clock import DAY, HOUR, QUARTER, SKEW_SECONDS
from lens_exporter.common.memo import Memo
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.vendors.periods import Period

WINDOWS = ("1h", "24h", "7d", "30d", "today", "month", "last_month")
WINDOW_OF_PERIOD = {"day": "today", "month": "month"}


Sums = list[Line]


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
    """Finished days are summed once a day, and quarter-hours once a quarter, so a poll need not read all history."""

    def __init__(self, ledger: Ledger, tariff: Tariff, zone: tzinfo | None) -> None:
        self._ledger, self._tariff, self._zone = ledger, tariff, zone
        self._finished: Memo[str, dict[str, Sums]] = Memo()
        self._whole_days: Memo[tuple[str, str], Sums] = Memo()

    def version(self, profile: Profile, now: float) -> object:
        """A value that differs whenever time, or a new price list, may have changed a sum of the same usage."""
        edges = [now - seconds + 1e-3 for seconds in (DAY, HOUR, PACE_SECONDS)] + [now + SKEW_SECONDS]
        next_to_cross = [self._ledger.usage.first_call_since(profile.name, edge) for edge in edges]
        return now // QUARTER, next_to_cross, self._tariff.refresh(profile.home)

    def sums(self, profile: Profile, now: float) -> dict[str, Sums]:
        """By window. A window can have several lines for one model. They are split by team, if there are teams."""
        starts, quarter, end = window_starts(now, self._zone), now // QUARTER * QUARTER, now + SKEW_SECONDS
        first_whole_of_day = quarter - DAY + QUARTER
        finished_quarters = self._finished_quarters(profile, starts | {"24h": first_whole_of_day}, quarter)
        # A call exactly an hour old has left the hour.
        sums = {"1h": self._lines(profile, starts["1h"] + 1e-3, end, by_call=True)}
        running_quarter = self._lines(profile, quarter, end, by_call=True)
        for name, finished in finished_quarters.items():
            sums[name] = finished if name == "last_month" else finished + running_quarter
        sums["24h"] += self._lines(profile, starts["24h"] + 1e-3, first_whole_of_day, by_call=True)
        return sums

    def _finished_quarters(self, profile: Profile, starts: dict[str, float], quarter: float) -> dict[str, Sums]:
        ends = {name: quarter for name in WINDOWS if name != "1h"} | {"last_month": starts["month"]}
        return self._finished.get(
            profile.name,
            self._version_before(profile, quarter),
            lambda: {name: self._window(profile, name, starts[name], end) for name, end in ends.items()},
        )

    def _window(self, profile: Profile, name: str, start: float, end: float) -> Sums:
        lines = partial(self._lines, profile, by_call=False)
        days_start, days_end = ceil(start / DAY) * DAY, end // DAY * DAY
        if days_start >= days_end:
            return lines(start, end)
        version = days_start, self._version_before(profile, days_end)
        days = self._whole_days.get((profile.name, name), version, lambda: lines(days_start, days_end))
        return merged([*lines(start, days_start), *days, *lines(days_end, end)])

    def _version_before(self, profile: Profile, end: float) -> object:
        booked = self._ledger.changes.usage_version(profile.name, end)
        return end, booked, self._ledger.owners.teams_version, self._tariff.refresh(profile.home)

    def _lines(self, profile: Profile, start: float, end: float, *, by_call: bool) -> list[Line]:
        usage = PricedUsage(self._ledger, self._tariff, [profile])
        by: list[Dimension] = ["team"] if self._ledger.owners.has_teams else []
        return usage.in_period(Selection([profile.name], None, start, end), by, by_call=by_call)
