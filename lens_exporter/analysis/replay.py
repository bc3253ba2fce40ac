"""When limits on spending would have been passed, had they been in force in the past.

The ledger dates old use by the quarter-hour, so an hour here is four quarters. A burst that a real hour would just
have caught can be missed.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import tzinfo
from enum import StrEnum
from itertools import groupby
from math import ceil, inf
from typing import NamedTuple

from lens_exporter.analysis.burn import Measure
from lens_exporter.analysis.spend import PricedUsage, total
from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.common.clock import DAY, HOUR, QUARTER
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.activity import Owners
from lens_exporter.ledger.periods import Selection

_ROUNDING = 1e-9  # of a limit; a sliding sum gathers some

Limits = Mapping[str, float]  # by keys such as `session_hourly_cost_usd`; one that is absent is off
_Use = dict[Measure, float]


class Window(StrEnum):
    """With a `Measure`, each makes the key of a limit."""

    SESSION_HOUR = "session_hourly"
    PROFILE_HOUR = "profile_hourly"
    PROFILE_DAY = "profile_daily"

    @property
    def seconds(self) -> float:
        return DAY if self is Window.PROFILE_DAY else HOUR

    def key(self, measure: Measure) -> str:
        return f"{self}_{measure}"


class Episode(NamedTuple):
    """An unbroken time in which a session or a profile was at or past any of one window's limits."""

    window: Window
    profile: str
    session: int | None  # with its subagents and continuations; None for a whole profile
    start: float
    end: float
    peaks: dict[str, float]  # by the key of each limit that was reached


class _Subject(NamedTuple):
    window: Window
    profile: str
    session: int | None


class Replay:
    """It reads the ledger once, and can then try any number of limits."""

    def __init__(
        self, ledger: Ledger, usage: PricedUsage, profiles: Sequence[str], now: float, days: float = 30
    ) -> None:
        quarters: dict[_Subject, dict[float, _Use]] = defaultdict(dict)
        first_use = inf
        self.measures: set[Measure] = set()  # those in which anything was used
        for at, profile, session, use in _booked(ledger, usage, profiles, now - days * DAY, now):
            first_use = min(first_use, at)
            self.measures |= {measure for measure in Measure if use[measure]}
            subjects = [_Subject(window, profile, None) for window in (Window.PROFILE_HOUR, Window.PROFILE_DAY)]
            if session:
                subjects.append(_Subject(Window.SESSION_HOUR, profile, session))
            for subject in subjects:
                sums = quarters[subject].setdefault(at, dict.fromkeys(Measure, 0.0))
                for measure in Measure:
                    sums[measure] += use[measure]
        self.days = (
            0 if first_use == inf else int(min(days, max(1, ceil((now - first_use) / DAY))))
        )  # since the first use
        self.sessions = {
            each.id: each for each in ledger.sessions.get_all(each.session for each in quarters if each.session)
        }
        self._of_days = {subject: uses for subject, uses in quarters.items() if subject.window is Window.PROFILE_DAY}
        self._sums = {subject: [*_sliding(uses, subject.window.seconds)] for subject, uses in quarters.items()}

    def episodes(self, limits_of: Callable[[str], Limits]) -> list[Episode]:
        """The oldest first. `limits_of` is given a profile's name. One runaway can have an episode in each window."""
        return _all_episodes(self._sums, limits_of)

    def stops(self, limits_of: Callable[[str], Limits], zone: tzinfo | None) -> list[Episode]:
        """The same for the brake, whose day is the calendar's. Each is found as if no other had stopped the work."""
        hours = {subject: sums for subject, sums in self._sums.items() if subject.window is Window.SESSION_HOUR}
        days = {subject: [*_since_midnight(uses, zone)] for subject, uses in self._of_days.items()}
        return _all_episodes(hours | days, limits_of)


def _all_episodes(
    sums: Mapping[_Subject, Sequence[tuple[float, _Use]]], limits_of: Callable[[str], Limits]
) -> list[Episode]:
    limits = {profile: limits_of(profile) for profile in {subject.profile for subject in sums}}
    found = [
        each for subject, its_sums in sums.items() for each in _episodes(subject, its_sums, limits[subject.profile])
    ]
    return sorted(found, key=lambda each: each.start)


def _booked(
    ledger: Ledger, usage: PricedUsage, profiles: Sequence[str], start: float, end: float
) -> Iterator[tuple[float, str, int, _Use]]:
    """In order of time. The session is 0 for use that an upgrade could give to none."""
    owners, owner_of = Owners(ledger.sessions), {0: 0}
    for at in range(int(start // QUARTER * QUARTER), int(end) + 1, int(QUARTER)):
        for line in usage.in_period(Selection(profiles, None, at, at + QUARTER), ["session"]):
            if line.session not in owner_of:
                owner_of[line.session] = owners.of(ledger.sessions.get(line.session)).id
            spend = total([line])
            yield at, line.profile, owner_of[line.session], {measure: measure.of(spend) for measure in Measure}


def _sliding(quarters: Mapping[float, _Use], seconds: float) -> Iterator[tuple[float, _Use]]:
    """The window's sum at each time at which it changes. The last is that of an empty window."""
    inside: deque[float] = deque()
    sums = dict.fromkeys(Measure, 0.0)
    for at in sorted({*quarters, *(at + seconds for at in quarters)}):
        if inside and inside[0] + seconds <= at:
            leaving = quarters[inside.popleft()]
            sums = {measure: used - leaving[measure] for measure, used in sums.items()}
        if at in quarters:
            inside.append(at)
            sums = {measure: used + quarters[at][measure] for measure, used in sums.items()}
        yield at, sums if inside else dict.fromkeys(Measure, 0.0)


def _since_midnight(quarters: Mapping[float, _Use], zone: tzinfo | None) -> Iterator[tuple[float, _Use]]:
    for midnight, of_day in groupby(quarters, lambda at: calendar_periods(at, zone)["day"].end):
        sums = dict.fromkeys(Measure, 0.0)
        for at in of_day:
            sums = {measure: used + quarters[at][measure] for measure, used in sums.items()}
            yield at, sums
        yield midnight, dict.fromkeys(Measure, 0.0)


def _episodes(subject: _Subject, sums: Sequence[tuple[float, _Use]], limits: Limits) -> Iterator[Episode]:
    keys = {measure: key for measure in Measure if (key := subject.window.key(measure)) in limits}
    start = 0.0
    peaks: dict[str, float] = {}
    for at, use in sums if keys else ():
        reached = {key: use[measure] for measure, key in keys.items() if use[measure] >= limits[key] * (1 - _ROUNDING)}
        if reached and not peaks:
            start = at
        elif peaks and not reached:
            yield Episode(*subject, start, at, peaks)
            peaks = {}
        for key, used in reached.items():
            peaks[key] = max(used, peaks.get(key, 0))
