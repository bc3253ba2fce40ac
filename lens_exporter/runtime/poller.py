"""One poll: find the profiles, read each in turn, and run the collectors."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import ProcessCollector

from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.analysis.pauses import pauses
from lens_exporter.collectors.catalogue import READERS
from lens_exporter.collectors.home import Home, Process
from lens_exporter.common.clock import DAY, HOUR, MINUTE, Clock
from lens_exporter.common.errors import SourceError
from lens_exporter.config import Config
from lens_exporter.ingest.answers import ChatState, book_answers
from lens_exporter.ingest.cron_slots import Downtime
from lens_exporter.ingest.renames import RenameFollower
from lens_exporter.ingest.unstored import compare_with_store
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Source
from lens_exporter.model.usage import Amounts, Charge, Recorded, Route, Terms
from lens_exporter.runtime.alert_probe import AlertProbe
from lens_exporter.runtime.blind_spots import BlindSpots
from lens_exporter.runtime.config_names import ConfigNames
from lens_exporter.runtime.counters import CounterPublisher
from lens_exporter.runtime.exposition import Snapshot
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.levels import LevelKeeper
from lens_exporter.runtime.observed import Observed
from lens_exporter.runtime.runner import Runner
from lens_exporter.runtime.vendor_watch import VendorWatch
from lens_exporter.runtime.watch import Watch
from lens_exporter.sources.hermes.gateway import GatewayState
from lens_exporter.sources.hermes.home import DEFAULT_PROFILE, find_profiles
from lens_exporter.sources.vendors.client import Client

if TYPE_CHECKING:
    import httpx

    from lens_exporter.notify.notifier import Notifier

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


@dataclass(frozen=True)
class PollOptions:
    collectors: frozenset[str] = frozenset(COLLECTORS)
    interval: float | None = None  # None for a single poll
    hold: float = 0
    may_ask_vendors: bool = True  # if not, their last readings are still shown
    vendor_transport: "httpx.BaseTransport | None" = None  # answers in place of the network
    pages_url: str | None = None
    url_from_elsewhere: str | None = None  # of the pages, for links in messages
    is_demo: bool = False
    renders: bool = True  # a report needs the poll, and no metrics


class Poller:
    """`poll` runs on one thread at a time. Others may read `snapshot`, `observed` and `ready`, and call the rest."""

    def __init__(self, root: Path, ledger: Ledger, config: Config, clock: Clock, options: PollOptions) -> None:
        self._root, self._ledger, self._clock, self._options = root, ledger, clock, options
        self._watched: dict[Profile, Watch] = {}
        self._renames = RenameFollower(ledger, clock, options.collectors)
        self.health = Health(clock)
        self._counters = CounterPublisher(ledger, clock, options.hold)
        self._levels = LevelKeeper(ledger)
        self._runner = Runner(self._counters, self.health)
        self._process_metrics = ProcessCollector(registry=None)
        self._published_at: float | None = None
        self._woke_at: float | None = None
        self._stopping = threading.Event()
        self._expired_on: float | None = None
        self._probe = AlertProbe(ledger.path.parent, clock)
        self._warned_of_zone = False
        self._config_names = ConfigNames()
        self._wanted_config, self._reload_ok = config, True
        client = Client(transport=options.vendor_transport)
        self._vendors = VendorWatch(
            ledger, clock, self.health, client, enabled="vendors" in options.collectors, may_ask=options.may_ask_vendors
        )
        self.notifier: Notifier | None = None
        self._apply(config)
        self.snapshot = Snapshot([])
        self.observed = Observed(root, ledger.path.parent, config, self._tariff, options.is_demo)
        self.ready = False

    def poll(self, progress: Callable[[int], None] = lambda remaining: None) -> None:
        """Reads until nothing is left, publishing on the way. `progress` is told how many records remain."""
        behind, rounds = True, 0
        while behind and not self._stopping.is_set():
            if self._wanted_config is not self._config:
                self._apply(self._wanted_config)
            behind, rounds = self._collect(), rounds + 1
            if rounds > 1 and not behind:
                self._start_over()  # figures that are kept for a minute date from the backlog
            self.publish(caught_up=not behind)
            progress(max(1, self._remaining()) if behind else 0)
        self.ready = self.ready or not behind
        if not behind and self.notifier:
            with self.health.running("notifier"):
                blind_spots = BlindSpots(self.observed, COLLECTORS.keys() - self._options.collectors)
                self.notifier.after_poll(self.observed.metrics, blind_spots.hide)
        if not behind and self._grade():
            self.publish()

    def publish(self, *, caught_up: bool = False) -> None:
        readings = [
            watched.readings(self._vendors.unreadable(profile), is_store_current=self._is_up(Source.STORE, profile))
            for profile, watched in self._watched.items()
        ]
        with self.health.running("ledger"), self._ledger.reading():
            try:
                self._ledger.put_back_if_displaced()
                self._counters.keep_first_totals()
                self._counters.release_due()
                if caught_up:
                    self._expire_daily()
                self._levels.note(readings, self._clock.time())
            finally:  # a full disk must not stop the windows from sliding
                self._home.update(self._clock.time(), readings, self._vendors.view(), self._process())
            if caught_up and not self._ledger.read_only:
                self._follow_cron_slots()
            self._config_names.check(self._home, self._off_or_down())
        if self._options.renders:
            self._runner.run(self._home)

        health = {profile: {**collectors} for profile, collectors in self.health.by_profile.items()}
        self._runner.serve_health(health, self._options.interval)
        metrics = self._runner.metrics if self._options.renders else self._runner.metrics_on_demand
        self.observed = self.observed._replace(
            config=self._config,
            tariff=self._tariff,
            readings=readings,
            vendors=self._home.vendors,
            health=health,
            metrics=metrics(self._home),
            receivers=self._home.process.receivers if self.notifier else None,
            silences=[each.describe(self._config.timezone) for each in self.notifier.silences] if self.notifier else (),
        )
        # node_exporter refuses a text file that repeats its own process metrics, so a single poll has none.
        self.snapshot = self._runner.exposition.snapshot(
            self._process_metrics.collect() if self._options.interval else ()
        )

    def settle_vendors(self, *, wait: bool) -> None:
        """Books the replies that have come since the last poll, or with `wait` all that are on their way."""
        if self._vendors.settle(wait=wait):
            self.publish()

    def reload(self, config: Config | None) -> None:
        """Takes effect at the next poll. None reports a failed reload, and keeps the config in use."""
        self._wanted_config, self._reload_ok = config or self._wanted_config, config is not None

    def must_poll_now(self) -> bool:
        """True if the ledger's file has gone, and no poll has dealt with that yet."""
        health = self.observed.health.get("", {}).get("ledger")
        return self._ledger.is_displaced() and not (health and health.error)

    def stop(self) -> None:
        """Makes a poll end after the batch that it is in."""
        self._stopping.set()

    def close(self) -> None:
        """After the last poll, and before the ledger is closed."""
        if self.notifier:
            self.notifier.close()

    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge:
        return self._tariff.charge(profile, route, recorded, used, at)

    def terms(self, profile: Profile, route: Route, at: float) -> Terms:
        return self._tariff.terms(profile, route, at)

    def _apply(self, config: Config) -> None:
        self._vendors.configure(config)
        self._config, self._tariff = config, config.tariff()
        self._ledger.labels.limits = config.label_limits.model_dump()
        self._runner.exposition.use_preset(is_lean=config.preset == "lean")
        self._configure_notifier(config)
        self._start_over()

    def _configure_notifier(self, config: Config) -> None:
        options = self._options
        if config.notify.is_on and options.interval and not self.notifier:
            from lens_exporter.notify.notifier import Notifier  # apprise takes 0.3 s and 35 MiB to load

            self.notifier = Notifier(
                self._root, self._ledger, self._clock, options.interval, options.url_from_elsewhere
            )
        if self.notifier:
            self.notifier.configure(config)

    def _start_over(self) -> None:
        """Drops every figure that was kept from earlier polls."""
        enabled = {*self._options.collectors}
        if Source.STORE in enabled:
            enabled |= {Source.TURNS, Source.TASKS}
        sources = [source for source in Source if source in enabled]
        self._home = Home(self._root, self._ledger, self._config, self._tariff, sources)
        self._runner.start_over()

    def _process(self) -> Process:
        options, now = self._options, self._clock.time()
        if self._published_at is not None and abs(now - self._published_at) > (options.interval or 0) + MINUTE:
            self._woke_at = now
        self._published_at = now
        test_alert_at = self._probe.raised_at(self.notifier) if options.interval else None
        return Process(
            options.interval,
            options.pages_url,
            options.is_demo,
            self._reload_ok,
            test_alert_at,
            self._woke_at,
            self.notifier.statuses() if self.notifier else (),
        )

    def _collect(self) -> bool:
        """One round. True if there is more to read."""
        with self.health.running("home"), self._ledger.reading():
            try:
                self._watch(find_profiles(self._root))
            except SourceError:  # an unreadable `profiles/` must not hide the default profile
                if not self._watched and os.path.isdir(self._root):  # noqa: PTH112 (pathlib's can raise)
                    default = Profile(DEFAULT_PROFILE, self._root)
                    self._watched = {default: Watch(self._ledger, self, self._clock, default)}
                raise
        self._vendors.poll(self._watched)  # before any use is booked, as the credentials tell what is cash
        for profile, watched in self._watched.items():
            for collector, refresh in watched.quick.items():
                if collector in self._options.collectors:
                    with self.health.running(collector, profile.name):
                        refresh()
        for profile, watched in self._enabled(Source.KANBAN):
            if profile.name == DEFAULT_PROFILE:
                with self.health.running(Source.KANBAN, profile.name):
                    watched.follow_kanban(self._watched)
        if self._ledger.read_only:
            return False

        deadline, behind = time.perf_counter() + _ROUND_SECONDS, False
        logs_read_at = self._clock.time()
        for _, watched in self._enabled(Source.LOG):
            watched.logs.survey()
        for profile, watched in self._enabled(Source.STORE):
            with self.health.running(Source.STORE, profile.name):
                behind |= self._advance(watched.store.poll(), deadline)
                watched.store_columns.refresh(self._clock.time())
                watched.deliveries.refresh()
                watched.refresh_session_states()
        if behind:
            return True  # a log line belongs to the profile whose store has its session, so stores go first
        for profile, watched in self._enabled(Source.LOG):
            with self.health.running(Source.LOG, profile.name):
                behind |= self._advance(watched.logs.poll(self._config.log_timezone), deadline)
        if behind or self._book_answers(deadline):
            return True
        self._finish_log_imports()
        self._warn_of_zone()
        behind |= self._compare_stores_with_logs(logs_read_at, deadline)
        for profile, watched in self._enabled(Source.STORE):
            if self._is_up(Source.STORE, profile):
                with self.health.running(Source.TURNS, profile.name), self._ledger.reading():
                    behind |= self._advance(watched.turns.poll(), deadline)
                    watched.cron.judge_runs()
                with self.health.running(Source.TASKS, profile.name), self._ledger.reading():
                    behind |= self._advance(watched.tasks.poll(), deadline)
        return behind

    def _book_answers(self, deadline: float) -> bool:
        """For all profiles at once, as one gateway can serve several. True if there is more to book."""
        gateways = {profile.name: each.gateway for profile, each in self._watched.items() if each.gateway}
        states = {
            profile.name: ChatState(
                each.deliveries.content, serving_gateway(profile.name, gateways), each.logs.zone_error
            )
            for profile, each in self._enabled(Source.LOG)
        }
        if states:
            with self.health.running("chats"), self._ledger.reading():
                return self._advance(book_answers(self._ledger, self._clock, states), deadline)
        return False

    def _compare_stores_with_logs(self, logs_read_at: float, deadline: float) -> bool:
        """True if there is more to compare. It is part of reading a log, so a failure is the log collector's."""
        behind = False
        for profile, _ in self._enabled(Source.STORE):
            if Source.LOG in self._options.collectors and self._is_up(Source.LOG, profile):
                is_current = self._is_up(Source.STORE, profile)
                steps = compare_with_store(self._ledger, profile.name, logs_read_at, is_store_current=is_current)
                with self.health.running(Source.LOG, profile.name), self._ledger.reading():
                    behind |= self._advance(steps, deadline)
        return behind

    def _follow_cron_slots(self) -> None:
        home = self._home
        # Only a daemon can tell sleep from its own absence.
        woke_at = self._woke_at if self._woke_at and self._options.interval else 0
        for profile, watched in self._enabled(Source.CRON):
            gateway = home.gateway(profile.name)
            is_stopped = gateway is not None and gateway.state is GatewayState.STOPPED
            is_held = is_stopped or bool(pauses(profile.name, home.readings, home.now))
            watched.cron.follow_slots(Downtime(is_held, woke_at, (gateway and gateway.started_at) or 0))

    def _grade(self) -> bool:
        """After all else is published. A daemon leaves a backlog to later polls. False where there are no rules."""
        rules, interval = [rule for rule in self._config.all_rules if rule.enabled], self._options.interval
        deadline = time.perf_counter() + (interval / 2 if interval else inf)
        for profile, watched in self._enabled(Source.STORE):
            if not rules:
                self.health.by_profile[profile.name].pop("rules", None)
            elif self._is_up(Source.STORE, profile) and not self._ledger.read_only:
                with self.health.running("rules", profile.name), self._ledger.reading():
                    self._advance(watched.rules.poll(rules, self._config.verdict_window), deadline)
        return bool(rules)

    def _advance(self, steps: Iterator[None], deadline: float) -> bool:
        """At least one step, so that no profile waits for another's backlog. True if steps are left."""
        return any(time.perf_counter() > deadline or self._stopping.is_set() for _ in steps)

    def _finish_log_imports(self) -> None:
        """All at once, as one profile's log can hold another's lines."""
        for profile, watched in self._enabled(Source.LOG):
            if (profile.name, Source.LOG) not in self._ledger.profiles.imported() and watched.logs.is_caught_up:
                with self.health.running(Source.LOG, profile.name):
                    watched.logs.finish_import()

    def _enabled(self, collector: str) -> list[tuple[Profile, Watch]]:
        return list(self._watched.items()) if collector in self._options.collectors else []

    def _watch(self, profiles: list[Profile]) -> None:
        kept = self._watched
        for vanished in kept.keys() - profiles:
            self.health.by_profile[vanished.name].clear()
        try:
            if changed := self._renames.poll(profiles):
                kept = {each: watch for each, watch in kept.items() if each.name not in changed}
                self._start_over()
        finally:  # a full disk must not hide the profiles
            self._watched = {each: kept.get(each) or Watch(self._ledger, self, self._clock, each) for each in profiles}

    def _off_or_down(self) -> set[str]:
        down = {name for health in self.health.by_profile.values() for name, each in health.items() if each.error}
        return down | (COLLECTORS.keys() - self._options.collectors)

    def _is_up(self, collector: str, profile: Profile) -> bool:
        health = self.health.by_profile[profile.name].get(collector)
        return health is None or health.error is None

    def _warn_of_zone(self) -> None:
        for profile, watched in self._watched.items():
            if (hours := watched.logs.zone_error / HOUR) and not self._warned_of_zone:
                self._warned_of_zone = True
                log.warning(
                    "fresh lines in agent.log are %g h %s the clock, so turns cannot be followed in it. Set "
                    "log_timezone in the config to the zone that Hermes runs in; a container's is usually UTC.",
                    abs(hours),
                    "ahead of" if hours > 0 else "behind",
                    extra={"profile": profile.name},
                )

    def _expire_daily(self) -> None:
        now = self._clock.time()
        if self._expired_on != now // DAY and not self._ledger.read_only:
            self._ledger.expire(now, self._config.retention)
            self._expired_on = now // DAY

    def _remaining(self) -> int:
        return sum(watched.store.remaining + watched.logs.remaining for watched in self._watched.values())
