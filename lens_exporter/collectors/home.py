"""What collectors make their values from: the ledger, the config, and what the last poll read."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from math import isclose
from pathlib import Path
from typing import NamedTuple

from lens_exporter.analysis.agents import Agent, find_agents
from lens_exporter.analysis.answers import last_failure, recent_messages
from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.budgets import Bills, local_cash
from lens_exporter.analysis.burn import Burn
from lens_exporter.analysis.consumption import Consumption
from lens_exporter.analysis.evidence import Evidence, gather
from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.analysis.kanban import boards_in
from lens_exporter.analysis.key_pools import KeyPool, PoolProblem, key_pools, pool_problems
from lens_exporter.analysis.readings import Readings, VendorView, profile_among
from lens_exporter.analysis.spend import PricedUsage
from lens_exporter.analysis.windows import Sums, Windows, calendar_periods
from lens_exporter.analysis.work import WorkSurvey
from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.common.memo import Memo
from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.chats import ChatMessage, Delivery
from lens_exporter.model.holds import BrakeState
from lens_exporter.model.profiles import Profile, ProfileSettings
from lens_exporter.model.receivers import ReceiverStatus
from lens_exporter.model.tallies import Early, Source
from lens_exporter.sources.hermes.gateway import Gateway
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.kanban import Board
from lens_exporter.sources.vendors.standing import Standing

# Past this, one more session hardly moves a model's figures, and summing them all would slow every poll.
_MANY_SESSIONS = 1_000


class Process(NamedTuple):
    """The state of the exporter itself."""

    interval: float | None = None  # None for a single poll
    pages_url: str | None = None
    is_demo: bool = False
    reload_ok: bool = True
    test_alert_at: str | None = None
    woke_at: float | None = None
    receivers: Sequence[ReceiverStatus] = ()
    host_id: str | None = None  # None until the first import has ended


class Chats(NamedTuple):
    """A profile's latest messages and replies."""

    messages: Sequence[ChatMessage]
    deliveries: Sequence[Delivery]
    last_failure: float


class Home:
    """Made anew for each config. Figures that several collectors need are worked out once, and kept here."""

    def __init__(self, root: Path, ledger: Ledger, config: Config, tariff: Tariff, sources: Sequence[Source]) -> None:
        """`sources` are those that are turned on."""
        self.ledger, self.config, self.tariff = ledger, config, tariff
        self._root, self._sources = root, sources
        self.changes, self.thresholds = ledger.changes.version, cache(config.thresholds.of_profile)
        self._with_usage: dict[str, Profile] = {}
        self._windows = Windows(ledger, tariff, config.timezone)
        self.consumption = Consumption(ledger, tariff, self._with_usage)
        self._window_versions: Memo[str, object] = Memo()
        self._burns: dict[str, tuple[float, object, Burn]] = {}
        self._sums: Memo[str, Mapping[str, Sums]] = Memo()
        self._surveys: Memo[str, tuple[list[Agent], WorkSurvey]] = Memo()
        self._evidence: Memo[str, tuple[float, Evidence]] = Memo()
        self._bills: Memo[str, Bills] = Memo()
        self._chats: Memo[str, Chats] = Memo()
        self._key_pools: tuple[list[KeyPool], list[PoolProblem]] | None = None
        self.now, self.process = 0.0, Process()
        self.minute = 0.0  # for figures that change with time alone, such as a window that slides
        self.readings: Mapping[str, Readings] = {}
        self._by_home: dict[str, dict[str, Readings]] = {}
        self._boards: dict[str, Sequence[Board]] = {}
        self._gateways: dict[str, Gateway | None] = {}
        self._deliveries: dict[str, list[Sequence[Delivery]]] = {}  # by home
        self.vendors: VendorView | None = None
        self.brake = BrakeState()
        self._imported: dict[Source | Early, list[str]] = {}

    def update(self, now: float, readings: Sequence[Readings], vendors: VendorView | None, process: Process) -> None:
        self.now, self.vendors, self.process = now, vendors, process
        self.minute, self._key_pools = now // MINUTE, None
        self.readings = {each.profile.name: each for each in readings}
        self._by_home = defaultdict(dict)
        for each in readings:
            self._by_home[each.profile.home_name][each.profile.name] = each
        self._boards = {name: boards_in(of_home) for name, of_home in self._by_home.items()}
        self.rooms = dict(room for each in readings for room in each.settings.rooms)
        gateways = {each.profile: each.gateway for each in readings if each.gateway}
        self._gateways = {each.profile.name: serving_gateway(each.profile, gateways) for each in readings if gateways}
        self._deliveries = {name: [each.deliveries for each in home.values()] for name, home in self._by_home.items()}
        self._imported = {source: [] for source in self._sources}
        for name, source in sorted(self.ledger.profiles.imported()):
            if source in self._imported:
                self._imported[source].append(name)
        for stage in Early if Source.STORE in self._sources else ():
            ahead = [name for name, each in self.readings.items() if stage in each.booked_early]
            self._imported[stage] = sorted({*self._imported[Source.STORE], *ahead})
        self._with_usage.update({name: self.profile(name) for name in self.imported(Early.USAGE)})

    @property
    def standings(self) -> Sequence[Standing]:
        return self.vendors.standings if self.vendors else ()

    @property
    def verdicts_start(self) -> float:
        """The reliability window slides by the hour, which spares an idle home the work."""
        return self.now // HOUR * HOUR - self.config.verdict_window

    def imported(self, source: Source | Early) -> Sequence[str]:
        """The profiles whose history has been read from that source. Some may have vanished since."""
        return self._imported.get(source, ())

    def is_imported(self, source: Source | Early) -> bool:
        """True if no first import is under way. A store that fails is not waited for, as it may never work."""
        return source in self._imported and not any(
            name not in self._imported[source] and each.is_store_current and _has_store(each.profile)
            for name, each in self.readings.items()
        )

    def has_usage_and_accounts(self) -> bool:
        return self.vendors is not None and self.is_imported(Early.USAGE)

    def profile(self, name: str) -> Profile:
        return profile_among(self.readings, name, self._root)

    def neighbours(self, profile: str) -> Mapping[str, Readings]:
        """The readings of all profiles in its home, its own among them."""
        return self._by_home.get(self.profile(profile).home_name, {})

    def boards(self, profile: str) -> Sequence[Board]:
        """The kanban boards of its home."""
        return self._boards.get(self.profile(profile).home_name, ())

    def settings(self, profile: str) -> ProfileSettings | None:
        """None until its config has been read."""
        settings = self.readings[profile].settings
        return settings if settings.is_config_read else None

    def shown(self, profile: str) -> Callable[[str, str], str]:
        """Given a label and a value, the value to serve: `other` if it is past the label's limit."""
        return partial(self.ledger.labels.shown, profile)

    def gateway(self, profile: str) -> Gateway | None:
        return self._gateways.get(profile)

    def chats(self, profile: str) -> Chats:
        def gather_chats() -> Chats:
            messages, readings = recent_messages(self.ledger, profile), self.neighbours(profile).items()
            # A gateway that serves several profiles may keep all their records in one store.
            sent = [each for name, read in readings for each in read.deliveries if (each.profile or name) == profile]
            return Chats(messages, sent, last_failure(messages, sent))

        in_home = self._deliveries.get(self.profile(profile).home_name)
        return self._chats.get(profile, (self.changes(profile, Topic.CHATS), in_home), gather_chats)

    def window_sums(self, profile: str) -> Mapping[str, Sums]:
        return self._sums.get(profile, self.usage(profile), lambda: self._windows.sums(self.profile(profile), self.now))

    def usage(self, profile: str) -> object:
        """A value that differs whenever a figure of the profile's usage may."""
        booked = self.changes(profile, Topic.USAGE)
        windows = self._window_versions.get(
            profile, (self.minute, booked), lambda: self._windows.version(self.profile(profile), self.now)
        )
        return booked, windows, self.ledger.owners.teams_version

    def burn_of_day(self, profile: str, cash: float) -> Burn:
        """For naming what leads. A day's sessions are many, so it may be a minute old.

        With no new use, it stands until a hundredth of its cash has left the day, which now has `cash`.
        """
        booked = self.changes(profile, Topic.USAGE, Topic.SESSIONS)
        if last := self._burns.get(profile):
            minute, booked_then, burn = last
            if minute == self.minute or (booked_then == booked and isclose(burn.total.cash or 0, cash, rel_tol=0.01)):
                return burn
        burn = Burn(self.ledger, self.tariff, self.profile(profile), DAY, self.now)
        self._burns[profile] = self.minute, booked, burn
        return burn

    def all_usage(self) -> object:
        """A value that differs whenever a figure of any profile's usage may."""
        return self.minute, [(name, self.usage(name)) for name in self.imported(Early.USAGE)]

    def bills(self, period: str) -> Bills:
        """For this `day` or `month`, once `has_usage_and_accounts`. They agree with the window gauges."""

        def add_up() -> Bills:
            assert self.vendors
            return Bills(
                period,
                calendar_periods(self.now, self.config.timezone)[period],
                self.now,
                local={name: local_cash(self.window_sums(name)) for name in self.imported(Early.USAGE)},
                view=self.vendors,
                consumption=self.consumption,
                used_providers={route.provider for route in self.ledger.vendors.routes()},
                teams=self.config.team_names,
            )

        return self._bills.get(period, (self.vendors, self.all_usage()), add_up)

    def work(self, profile: str) -> tuple[list[Agent], WorkSurvey]:
        """While a turn is in progress, this is made anew at each poll, as it can time out at any moment."""
        readings, last = self.readings[profile], self._surveys.last(profile)
        now = readings.work_time(self.now)
        time = now if last and any(agent.is_in_turn for agent in last[0]) else now // MINUTE
        knows_turns = profile in self.imported(Source.TURNS)

        def survey() -> tuple[list[Agent], WorkSurvey]:
            agents = find_agents(self.ledger, profile, readings.waits, now) if knows_turns else []
            return agents, WorkSurvey(self.ledger, self.tariff, readings.profile, agents, now)

        changes = self.changes(profile, Topic.SESSIONS, Topic.TURNS, Topic.USAGE)
        return self._surveys.get(profile, (time, changes, readings.waits, knows_turns), survey)

    def key_pools(self) -> tuple[list[KeyPool], list[PoolProblem]]:
        """Of all profiles, as they can share keys."""
        if self._key_pools is None:
            pools = key_pools(self.vendors.credentials, self.now) if self.vendors else []
            usage = PricedUsage(self.ledger, self.tariff, [each.profile for each in self.readings.values()])
            self._key_pools = pools, pool_problems(pools, usage, self.now)
        return self._key_pools

    def evidence(self, profile: str) -> Evidence:
        """On each model, over the reliability window. That of a large profile may be a minute old."""
        if last := self._evidence.last(profile):
            gathered_at, evidence = last
            sessions = sum(each.retries.trials for each in evidence.values())
            if sessions > _MANY_SESSIONS and abs(self.now - gathered_at) < MINUTE:
                return evidence
        start = self.verdicts_start
        return self._evidence.get(
            profile,
            (start, self.changes(profile, Topic.MODEL_WORK, Topic.USAGE)),
            lambda: (self.now, gather(self.ledger, self.tariff, self.profile(profile), start, self.now)),
        )[1]


def _has_store(profile: Profile) -> bool:
    return os.path.exists(store_path(profile.home))  # noqa: PTH110 (pathlib's raises for a closed folder)
