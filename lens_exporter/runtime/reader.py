"""Read what is new in each profile into the ledger."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path

from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.analysis.pauses import pauses
from lens_exporter.analysis.readings import Readings
from lens_exporter.collectors.catalogue import READERS
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import HOUR, Clock
from lens_exporter.common.errors import LedgerError
from lens_exporter.config import Config
from lens_exporter.ingest.answers import ChatState, book_answers
from lens_exporter.ingest.cron_slots import Downtime
from lens_exporter.ingest.unstored import compare_with_store
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Early, Source
from lens_exporter.model.usage import Amounts, Charge, Recorded, Route, Terms
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.roster import Roster
from lens_exporter.runtime.vendor_watch import VendorWatch
from lens_exporter.runtime.watch import Watch
from lens_exporter.sources.hermes.gateway import GatewayState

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
        self._ledger, self._clock, self._health = ledger, clock, health
        self._vendors, self._collectors = vendors, collectors
        self._roster = Roster(root, ledger, self, clock, health, collectors=collectors, on_rename=on_rename)
        self._warned_of_zone: set[str] = set()  # names of homes
        self.stopping = threading.Event()

    def configure(self, config: Config, tariff: Tariff) -> None:
        self._config, self._tariff = config, tariff
        self._roster.configure(config.home_places())

    def readings(self) -> list[Readings]:
        return [
            watched.readings(
                self._vendors.unreadable(profile),
                self._roster.homes.place_of(profile).hermes,
                is_store_current=self._health.works(Source.STORE, profile.name),
            )
            for profile, watched in self._roster.watched.items()
        ]

    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge:
        return self._tariff.charge(profile, route, recorded, used, at)

    def terms(self, profile: Profile, route: Route, at: float) -> Terms:
        return self._tariff.terms(profile, route, at)

    def read(self) -> bool:
        """One round. True if there is more to read."""
        logs_read_at = self._clock.time()
        self._roster.begin_round()
        self._read_small_files()
        behind = not self._ledger.read_only and self._read_history(logs_read_at)
        self._roster.end_round(is_behind=behind)
        return behind

    def _read_small_files(self) -> None:
        self._vendors.watch(self._roster.watched)
        for profile, watched in self._roster.watched.items():
            if not watched.is_resting:
                with self._reading("credentials", watched):
                    self._vendors.read_credentials(profile)
        self._vendors.poll()  # before any use is booked, as the credentials tell what is cash
        for watched in self._roster.watched.values():
            for collector in watched.due_quickly():
                if collector in self._collectors:
                    with self._reading(collector, watched):
                        watched.quick[collector]()
        for profile, watched in self._enabled(Source.KANBAN):
            if profile.is_root:
                with self._health.running(Source.KANBAN, profile.name):
                    watched.follow_kanban(
                        [each for each in self._roster.watched if each.home_name == profile.home_name]
                    )

    def _read_history(self, logs_read_at: float) -> bool:
        """The stores and the logs, and then what needs both. True if there is more to do."""
        deadline, behind = time.perf_counter() + _ROUND_SECONDS, False
        for _, watched in self._awake(Source.LOG):
            with watched.looks.noting():
                watched.logs.survey()
        if self._awake(Source.LOG):  # those logs may have lines of a session that has only just begun elsewhere
            self._roster.look_again()
        if self._read_stores(deadline):
            return True  # a log line belongs to the profile whose store has its session, so stores go first
        for profile, watched in self._awake(Source.LOG):
            with self._reading(Source.LOG, watched):
                zone = self._roster.homes.place_of(profile).log_timezone or self._config.log_timezone
                behind |= self._advance(watched.logs.poll(zone, self._roster.homes.home_name_of), deadline)
        if behind or self._book_answers(deadline):
            return True
        self._finish_log_imports()
        self._warn_of_zone()
        unfinished = self._with_judging_to_do()
        behind |= self._compare_stores_with_logs([profile for profile, _ in unfinished], logs_read_at, deadline)
        for profile, watched in unfinished:
            if self._health.works(Source.STORE, profile.name):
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
            elif self._health.works(Source.STORE, profile.name) and not self._ledger.read_only:
                with self._health.running("rules", profile.name), self._ledger.reading():
                    self._advance(watched.rules.poll(rules, self._config.verdict_window), deadline)
        return bool(rules)

    def follow_cron_slots(self, home: Home, woke_at: float) -> None:
        for profile, watched in self._enabled(Source.CRON):
            if watched.is_resting and not watched.cron.files.jobs:
                continue
            gateway = home.gateway(profile.name)
            is_stopped = gateway is not None and gateway.state is GatewayState.STOPPED
            is_held = is_stopped or bool(pauses(profile.name, home.readings, home.now))
            watched.cron.follow_slots(Downtime(is_held, woke_at, (gateway and gateway.started_at) or 0))

    def remaining(self) -> int:
        return sum(watched.store.remaining + watched.logs.remaining for watched in self._roster.watched.values())

    def off_or_down(self) -> set[str]:
        down = {name for health in self._health.by_profile.values() for name, each in health.items() if each.error}
        return down | (COLLECTORS.keys() - self._collectors)

    def _read_stores(self, deadline: float) -> bool:
        """First imports keep step, so that no profile's runaway waits for another's history. True if more is left."""
        stores = self._awake(Source.STORE)
        # One that is failing gets a single try in each round, like a store that is imported.
        importing = {
            profile: watched
            for profile, watched in stores
            if not watched.store.is_imported and self._health.works(Source.STORE, profile.name)
        }
        if behind := any(self._import_until(stage, importing, deadline) for stage in Early):
            stores = [(profile, watched) for profile, watched in stores if profile not in importing]
        for _, watched in stores:
            with self._reading(Source.STORE, watched):
                behind |= self._advance(watched.store.poll(), deadline)
                watched.refresh_tables()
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
        gateways = {profile: each.gateway for profile, each in self._roster.watched.items() if each.gateway}
        states = {
            profile.name: ChatState(each.sent_replies, serving_gateway(profile, gateways), each.logs.zone_error)
            for profile, each in self._enabled(Source.LOG)
        }
        if states:
            with self._health.running("chats"), self._ledger.reading():
                return self._advance(
                    book_answers(self._ledger, self._clock, states, self._roster.homes.home_name_of), deadline
                )
        return False

    def _with_judging_to_do(self) -> list[tuple[Profile, Watch]]:
        """A resting profile can have some too: a turn can time out, and another's log can have its lines."""
        profiles = self._enabled(Source.STORE)
        if any(watched.is_resting for _, watched in profiles):
            with suppress(LedgerError), self._ledger.reading():  # the collectors that judge will report that
                due = self._ledger.profiles.with_unjudged_work(self._clock.time())
                return [(each, watched) for each, watched in profiles if each.name in due or not watched.is_resting]
        return profiles

    def _compare_stores_with_logs(self, profiles: Sequence[Profile], logs_read_at: float, deadline: float) -> bool:
        """True if there is more to compare. It is part of reading a log, so a failure is the log collector's."""
        behind = False
        for profile in profiles:
            if Source.LOG in self._collectors and self._health.works(Source.LOG, profile.name):
                is_current = self._health.works(Source.STORE, profile.name)
                steps = compare_with_store(
                    self._ledger,
                    profile.name,
                    logs_read_at,
                    self._roster.homes.home_name_of,
                    is_store_current=is_current,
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
        return list(self._roster.watched.items()) if collector in self._collectors else []

    def _awake(self, collector: str) -> list[tuple[Profile, Watch]]:
        return [(profile, watched) for profile, watched in self._enabled(collector) if not watched.is_resting]

    @contextmanager
    def _reading(self, collector: str, watched: Watch) -> Iterator[None]:
        with self._health.running(collector, watched.profile.name), watched.looks.noting():
            yield

    def _warn_of_zone(self) -> None:
        for profile, watched in self._roster.watched.items():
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
