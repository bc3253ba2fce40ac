"""One poll: have the profiles read, run the collectors, and publish what they give."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import ProcessCollector

from lens_exporter.brake.keeper import HoldKeeper
from lens_exporter.collectors.home import Home, Process
from lens_exporter.common.allocator import give_back_free_memory
from lens_exporter.common.clock import DAY, MINUTE, Clock
from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from lens_exporter.model.tallies import Source
from lens_exporter.runtime.alert_probe import AlertProbe
from lens_exporter.runtime.blind_spots import BlindSpots
from lens_exporter.runtime.config_names import ConfigNames
from lens_exporter.runtime.counters import CounterPublisher
from lens_exporter.runtime.exposition import Snapshot
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.levels import LevelKeeper
from lens_exporter.runtime.observed import Observed
from lens_exporter.runtime.reader import COLLECTORS, Reader
from lens_exporter.runtime.runner import Runner
from lens_exporter.runtime.vendor_watch import VendorWatch
from lens_exporter.sources.vendors.client import Client

if TYPE_CHECKING:
    import httpx

    from lens_exporter.notify.notifier import Notifier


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
        self.health = Health(clock)
        self._counters = CounterPublisher(ledger, clock, options.hold)
        self._levels = LevelKeeper(ledger)
        self._runner = Runner(self._counters, self.health)
        self._process_metrics = ProcessCollector(registry=None)
        self._published_at: float | None = None
        self._woke_at: float | None = None
        self._expired_on: float | None = None
        with ledger.reading():
            self._host_id = ledger.home.host_id()
            self._is_first_start = not any(source is Source.TASKS for _, source in ledger.profiles.imported())
        self._probe = AlertProbe(ledger.path.parent, clock)
        self._holds = HoldKeeper(
            ledger.path.parent, options.interval, may_write=options.renders and not ledger.read_only
        )
        self._config_names = ConfigNames()
        self._wanted_config, self._reload_ok = config, True
        client = Client(transport=options.vendor_transport)
        self._vendors = VendorWatch(
            ledger, clock, self.health, client, enabled="vendors" in options.collectors, may_ask=options.may_ask_vendors
        )
        self._reader = Reader(
            root, ledger, clock, self.health, self._vendors, collectors=options.collectors, on_rename=self._start_over
        )
        self.notifier: Notifier | None = None
        self._apply(config)
        self.snapshot = Snapshot([])
        self.observed = Observed(root, ledger.path.parent, config, self._tariff, options.is_demo)
        self.ready = False
        self.is_caught_up = False  # the last poll left nothing unread

    def poll(self, progress: Callable[[int], None] = lambda remaining: None) -> None:
        """Reads until nothing is left, publishing on the way. `progress` is told how many records remain."""
        behind, rounds = True, 0
        while behind and not self._reader.stopping.is_set():
            if self._wanted_config is not self._config:
                self._apply(self._wanted_config)
            behind, rounds = self._reader.read(), rounds + 1
            if rounds > 1 and not behind:
                self._start_over()  # figures that are kept for a minute date from the backlog
            self.publish(caught_up=not behind)
            progress(max(1, self._reader.remaining()) if behind else 0)
            if behind and self._is_first_start:  # no figure is stale yet, so a runaway need not wait
                self._notify(is_behind=True)
        if not behind and not self.ready:
            self._ledger.empty_cache()
            give_back_free_memory()
        self.ready, self.is_caught_up = self.ready or not behind, not behind
        if not behind:
            self._is_first_start = False
            self._notify(is_behind=False)
        if not behind and self._reader.grade(self._options.interval):
            self.publish()

    def publish(self, *, caught_up: bool = False) -> None:
        readings = self._reader.readings()
        with self.health.running("ledger"), self._ledger.reading():
            try:
                self._ledger.put_back_if_displaced()
                self._counters.keep_first_totals()
                self._counters.release_due()
                if caught_up:
                    self._keep_host_id()
                    self._expire_daily()
                self._levels.note(readings, self._clock.time())
            finally:  # a full disk must not stop the windows from sliding
                self._home.update(self._clock.time(), readings, self._vendors.view(), self._process())
            if caught_up and not self._ledger.read_only:
                # Only a daemon can tell sleep from its own absence.
                woke_at = self._woke_at if self._woke_at and self._options.interval else 0
                self._reader.follow_cron_slots(self._home, woke_at)
            self._config_names.check(self._home, self._reader.off_or_down())
            if caught_up:
                self._config_names.check_teams(self._home, self._reader.off_or_down())
        self._renew_holds()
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
            self._process_metrics.collect if self._options.interval else tuple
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
        self._reader.stopping.set()

    def close(self) -> None:
        """After the last poll, and before the ledger is closed."""
        if self.notifier:
            self.notifier.close()

    def _renew_holds(self) -> None:
        if not self._config.brake.is_on:
            self._holds.turn_off()
            self.health.by_profile[""].pop("holds", None)
        elif self._home.readings:  # before the first poll, no profile is known
            with self.health.running("holds"), self._ledger.reading():
                self._home.brake = self._holds.renew(self._home)

    def _notify(self, *, is_behind: bool) -> None:
        if self.notifier:
            with self.health.running("notifier"):
                turned_off = COLLECTORS.keys() - self._options.collectors
                blind_spots = BlindSpots(self.observed, turned_off, is_behind=is_behind)
                self.notifier.after_poll(self.observed.metrics, blind_spots.hide)

    def _apply(self, config: Config) -> None:
        self._vendors.configure(config)
        self._config, self._tariff = config, config.tariff()
        self._reader.configure(config, self._tariff)
        self._ledger.labels.limits = config.label_limits.model_dump()
        self._ledger.owners.use_teams(config.team_list())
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
            self._config.host_id or self._host_id,
        )

    def _keep_host_id(self) -> None:
        ledger = self._ledger
        if not self._host_id and not ledger.read_only:
            with ledger.batch():
                ledger.home.make_host_id()
            self._host_id = ledger.home.host_id()

    def _expire_daily(self) -> None:
        now = self._clock.time()
        if self._expired_on != now // DAY and not self._ledger.read_only:
            self._ledger.expire(now, self._config.retention)
            self._expired_on = now // DAY
