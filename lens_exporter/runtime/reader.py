"""Find the profiles, and read what is new in each into the ledger."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from math import inf
from pathlib import Path

from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.analysis.pauses import pauses
from lens_exporter.analysis.readings import Readings
from lens_exporter.collectors.catalogue import READERS
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import HOUR, Clock
from lens_exporter.config import Config
from lens_exporter.ingest.answers import ChatState, book_answers
from lens_exporter.ingest.cron_slots import Downtime
from lens_exporter.ingest.renames import RenameFollower
from lens_exporter.ingest.unstored import compare_with_store
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import MAIN_HOME, Profile
from lens_exporter.model.tallies import Early, Source
from lens_exporter.model.usage import Amounts, Charge, Recorded, Route, Terms
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.vendor_watch import VendorWatch
from lens_exporter.runtime.watch import Watch
from lens_exporter.sources.hermes.gateway import GatewayState
from lens_exporter.sources.hermes.homes import Found, find_homes

log = logging.getLogger(__name__)

# What can be turned off, each with the help of its flag.
COLLECTORS = {
    "store": "Read state.db: tokens, cost, sessions, turns and tool calls.",
    "log": "Read agent.log: latency, API errors and tool durations.",
    "profile": "Read config.yaml and profile.yaml: the title, the model and MCP servers.",
    "gateway": "Read the gateway's state and heartbeat, and look for its process.",
    "cron": "Read the cron jobs and their runs.",
    "kanban": "Read the kanban boards: their tasks and runs.",
    "plugin": "Read the observer plugin's records: waits for approval.",
    **{reader.name: reader.help for reader in READERS},
    "vendors": "Ask vendors for quotas, balances and spend. Off, no vendor is contacted.",
}
# How long profiles with a backlog may read before the others get their turn.
_ROUND_SECONDS = 1.0


class Reader:
    """It also prices the use that it books. Call `configure` before the first `read`."""

    def __init__(
        self,
        root: Path,
        ledger: Ledger,
        clock: Clock,
        health: Health,
        vendors: VendorWatch,
        *,
        collectors: frozenset[str],
        on_rename: Callable[[], None],
    ) -> None:
        self._root, self._ledger, self._clock, self._health = root, ledger, clock, health
        self._vendors, self._collectors, self._on_rename = vendors, collectors, on_rename
        self._watched: dict[Profile, Watch] = {}
        self._renames = RenameFollower(ledger, clock, collectors)
        self._homes = Found()
        self._warned_of_zone: set[str] = set()  # names of homes
        self.stopping = threading.Event()

    def configure(self, config: Config, tariff: Tariff) -> None:
        self._config, self._tariff = config, tariff
        self._places = config.home_places()

    def readings(self) -> list[Readings]:
        return [
            watched.readings(
                self._vendors.unreadable(profile),
                self._homes.place_of(profile).hermes,
                is_store_current=self._is_up(Source.STORE, profile),
            )
            for profile, watched in self._watched.items()
        ]

    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge:
        return self._tariff.charge(profile, route, recorded, used, at)

    def terms(self, profile: Profile, route: Route, at: float) -> Terms:
        return self._tariff.terms(profile, route, at)

    def read(self) -> bool:
        """One round. True if there is more to read."""
        self._find_profiles()
        self._vendors.poll(self._watched)  # before any use is booked, as the credentials tell what is cash
        for profile, watched in self._watched.items():
            for collector, refresh in watched.quick.items():
                if collector in self._collectors:
                    with self._health.running(collector, profile.name):
                        refresh()
        for profile, watched in self._enabled(Source.KANBAN):
            if profile.is_root:
                with self._health.running(Source.KANBAN, profile.name):
                    watched.follow_kanban([each for each in self._watched if each.home_name == profile.home_name])
        if self._ledger.read_only:
            return False

        deadline, behind = time.perf_counter() + _ROUND_SECONDS, False
        logs_read_at = self._clock.time()
        for _, watched in self._enabled(Source.LOG):
            watched.logs.survey()
        if self._read_stores(deadline):
            return True  # a log line belongs to the profile whose store has its session, so stores go first
        for profile, watched in self._enabled(Source.LOG):
            with self._health.running(Source.LOG, profile.name):
                zone = self._homes.place_of(profile).log_timezone or self._config.log_timezone
                behind |= self._advance(watched.logs.poll(zone, self._homes.home_name_of), deadline)
        if behind or self._book_answers(deadline):
            return True
        self._finish_log_imports()
        self._warn_of_zone()
        behind |= self._compare_stores_with_logs(logs_read_at, deadline)
        for profile, watched in self._enabled(Source.STORE):
            if self._is_up(Source.STORE, profile):
                with self._health.running(Source.TURNS, profile.name), self._ledger.reading():
                    behind |= self._advance(watched.turns.poll(), deadline)
                    watched.cron.judge_runs()
                with self._health.running(Source.TASKS, profile.name), self._ledger.reading():
                    behind |= self._advance(watched.tasks.poll(), deadline)
        return behind

    def grade(self, interval: float | None) -> bool:
        """After all else is published. A daemon leaves a backlog to later polls. False where there are no rules."""
        rules = [rule for rule in self._config.all_rules if rule.enabled]
        deadline = time.perf_counter() + (interval / 2 if interval else inf)
        for profile, watched in self._enabled(Source.STORE):
            if not rules:
                self._health.by_profile[profile.name].pop("rules", None)
            elif self._is_up(Source.STORE, profile) and not self._ledger.read_only:
                with self._health.running("rules", profile.name), self._ledger.reading():
                    self._advance(watched.rules.poll(rules, self._config.verdict_window), deadline)
        return bool(rules)

    def follow_cron_slots(self, home: Home, woke_at: float) -> None:
        for profile, watched in self._enabled(Source.CRON):
            gateway = home.gateway(profile.name)
            is_stopped = gateway is not None and gateway.state is GatewayState.STOPPED
            is_held = is_stopped or bool(pauses(profile.name, home.readings, home.now))
            watched.cron.follow_slots(Downtime(is_held, woke_at, (gateway and gateway.started_at) or 0))

    def remaining(self) -> int:
        return sum(watched.store.remaining + watched.logs.remaining for watched in self._watched.values())

    def off_or_down(self) -> set[str]:
        down = {name for health in self._health.by_profile.values() for name, each in health.items() if each.error}
        return down | (COLLECTORS.keys() - self._collectors)

    def _find_profiles(self) -> None:
        """A named home's failure is its default profile's. The main home's is of the whole exporter."""
        with self._health.running("home"), self._ledger.reading():
            self._homes = find_homes(self._root, self._places, self._homes)
            self._watch(self._homes.profiles)
            errors = {home.place.name: home.error for home in self._homes.homes}
            for name in errors.keys() - {MAIN_HOME}:
                self._report("home", name, errors[name])
            if self._places or "discovery" in self._health.by_profile[""]:
                self._report("discovery", "", next(iter(self._homes.errors), None))
            if error := errors.get(MAIN_HOME):
                raise error

    def _report(self, collector: str, profile: str, error: Exception | None) -> None:
        with self._health.running(collector, profile):
            if error:
                raise error

    def _watch(self, profiles: list[Profile]) -> None:
        kept = self._watched
        for vanished in kept.keys() - profiles:
            self._health.by_profile[vanished.name].clear()
        unreachable = {each.name for home in self._homes.homes if home.error for each in home.profiles}
        try:
            if changed := self._renames.poll(profiles, unreachable):
                kept = {each: watch for each, watch in kept.items() if each.name not in changed}
                self._on_rename()
        finally:  # a full disk must not hide the profiles
            self._watched = {each: kept.get(each) or Watch(self._ledger, self, self._clock, each) for each in profiles}

    def _read_stores(self, deadline: float) -> bool:
        """First imports keep step, so that no profile's runaway waits for another's history. True if more is left."""
        stores = self._enabled(Source.STORE)
        # One that is failing gets a single try in each round, like a store that is imported.
        importing = {
            profile: watched
            for profile, watched in stores
            if not watched.store.is_imported and self._is_up(Source.STORE, profile)
        }
        if behind := any(self._import_until(stage, importing, deadline) for stage in Early):
            stores = [(profile, watched) for profile, watched in stores if profile not in importing]
        for profile, watched in stores:
            with self._health.running(Source.STORE, profile.name):
                behind |= self._advance(watched.store.poll(), deadline)
                watched.store_columns.refresh(self._clock.time())
                watched.deliveries.refresh()
                watched.refresh_session_states()
        return behind

    def _import_until(self, stage: Early, importing: Mapping[Profile, Watch], deadline: float) -> bool:
        behind = False
        for profile, watched in importing.items():
            with self._health.running(Source.STORE, profile.name):
                behind |= self._advance(watched.store.poll(until=stage), deadline)
            if behind and stage is Early.USAGE:
                break  # a step for each would hold up the figures of the work in progress
        return behind

    def _book_answers(self, deadline: float) -> bool:
        """For all profiles at once, as one gateway can serve several. True if there is more to book."""
        gateways = {profile: each.gateway for profile, each in self._watched.items() if each.gateway}
        states = {
            profile.name: ChatState(each.sent_replies, serving_gateway(profile, gateways), each.logs.zone_error)
            for profile, each in self._enabled(Source.LOG)
        }
        if states:
            with self._health.running("chats"), self._ledger.reading():
                return self._advance(
                    book_answers(self._ledger, self._clock, states, self._homes.home_name_of), deadline
                )
        return False

    def _compare_stores_with_logs(self, logs_read_at: float, deadline: float) -> bool:
        """True if there is more to compare. It is part of reading a log, so a failure is the log collector's."""
        behind = False
        for profile, _ in self._enabled(Source.STORE):
            if Source.LOG in self._collectors and self._is_up(Source.LOG, profile):
                is_current = self._is_up(Source.STORE, profile)
                steps = compare_with_store(
                    self._ledger, profile.name, logs_read_at, self._homes.home_name_of, is_store_current=is_current
                )
                with self._health.running(Source.LOG, profile.name), self._ledger.reading():
                    behind |= self._advance(steps, deadline)
        return behind

    def _advance(self, steps: Iterator[None], deadline: float) -> bool:
        """At least one step, so that no profile waits for another's backlog. True if steps are left."""
        return any(time.perf_counter() > deadline or self.stopping.is_set() for _ in steps)

    def _finish_log_imports(self) -> None:
        """All at once, as one profile's log can hold another's lines."""
        for profile, watched in self._enabled(Source.LOG):
            if (profile.name, Source.LOG) not in self._ledger.profiles.imported() and watched.logs.is_caught_up:
                with self._health.running(Source.LOG, profile.name):
                    watched.logs.finish_import()

    def _enabled(self, collector: str) -> list[tuple[Profile, Watch]]:
        return list(self._watched.items()) if collector in self._collectors else []

    def _is_up(self, collector: str, profile: Profile) -> bool:
        health = self._health.by_profile[profile.name].get(collector)
        return health is None or health.error is None

    def _warn_of_zone(self) -> None:
        for profile, watched in self._watched.items():
            if (hours := watched.logs.zone_error / HOUR) and profile.home_name not in self._warned_of_zone:
                self._warned_of_zone.add(profile.home_name)
                log.warning(
                    "fresh lines in agent.log are %g h %s the clock, so turns cannot be followed in it. Set "
                    "%s in the config to the zone that Hermes runs in; a container's is usually UTC.",
                    abs(hours),
                    "ahead of" if hours > 0 else "behind",
                    "this home's log_timezone under `homes`" if profile.home_name else "log_timezone",
                    extra={"profile": profile.name},
                )
