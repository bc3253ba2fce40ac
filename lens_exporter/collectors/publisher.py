"""Bring the exposition up to date after a poll."""

import os
from collections.abc import Collection, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lens_exporter.analysis.agents import find_agents
from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.budgets import Budget
from lens_exporter.analysis.cron import is_overdue
from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.analysis.windows import Windows, window_starts
from lens_exporter.analysis.work import WorkSurvey
from lens_exporter.collectors import cron, fleet, gateways, live, sessions, settings, windows
from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.collectors.counters import CounterPublisher
from lens_exporter.collectors.exposition import Exposition
from lens_exporter.collectors.thresholds import ThresholdPublisher, Thresholds
from lens_exporter.collectors.vendor_publisher import VendorPublisher, VendorView
from lens_exporter.collectors.verdict_publisher import VerdictPublisher
from lens_exporter.collectors.versions import Versions
from lens_exporter.common.clock import MINUTE, Clock
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory
from lens_exporter.model.profiles import Profile, ProfileSettings
from lens_exporter.model.tallies import Source
from lens_exporter.sources.hermes.cron import CronFiles
from lens_exporter.sources.hermes.gateway import Gateway
from lens_exporter.sources.hermes.observer import ApprovalWait

_PRESENT_ONLY = [
    family for area in (fleet, live, gateways, cron, settings) for family in area.FAMILIES if family.tally is None
]


class Readings(NamedTuple):
    """What the collectors last found in one profile, beside what they booked."""

    profile: Profile
    settings: ProfileSettings
    schema_version: int | None
    gateway: Gateway | None
    cron: CronFiles
    cron_histories: Mapping[str, JobHistory]
    cron_read_at: float
    waits: Sequence[ApprovalWait]
    plugin_version: str | None
    is_store_current: bool
    store_read_at: float | None


def _has_store(profile: Profile) -> bool:
    return os.path.exists(profile.home / "state.db")  # noqa: PTH110 (pathlib's raises for a closed folder)


class Publisher:
    def __init__(self, ledger: Ledger, clock: Clock, hold: float, sources: Collection[str]) -> None:
        self._ledger, self._clock, self._sources = ledger, clock, sources
        self.exposition = Exposition(FAMILIES)
        self.counters = CounterPublisher(ledger, clock, hold)
        self._vendors = VendorPublisher(ledger, self.exposition)
        self.verdicts = VerdictPublisher(ledger, self.exposition)
        self._thresholds = ThresholdPublisher(self.exposition)
        self._versions = Versions()
        self._is_new, self._set = self._versions.is_new, self.exposition.set_all
        self._present: set[str] = set()
        self._at_work: set[str] = set()

    def configure(
        self,
        tariff: Tariff,
        zone: tzinfo | None,
        thresholds: Thresholds,
        budgets: Mapping[Budget, float],
        fleet_budgets: Mapping[Budget, float],
    ) -> None:
        self._vendors.configure(tariff, zone, budgets, fleet_budgets)
        self._thresholds.configure(thresholds)
        self._tariff, self._zone = tariff, zone
        self._windows = Windows(self._ledger, tariff, zone)
        self._versions.clear()

    def publish(self, root: Path, readings: Sequence[Readings], vendors: VendorView | None) -> None:
        """A profile that has vanished keeps its totals and windows: its money was spent all the same."""
        ledger, now = self._ledger, self._clock.time()
        imported = {(name, source) for name, source in ledger.profiles.imported() if source in self._sources}
        self.counters.publish(self.exposition, imported)

        present = {each.profile.name: each for each in readings}
        for name, source in imported:
            # Windows slide, so they are summed each minute even when nothing was booked.
            version = now // MINUTE, ledger.usage.revision[name], ledger.sessions.revision[name]
            if source is Source.STORE and self._is_new("sums", name, version):
                self._publish_sums(present[name].profile if name in present else Profile(name, root), now)

        own_gateways = {name: each.gateway for name, each in present.items() if each.gateway}
        rooms = dict(room for each in readings for room in each.settings.rooms)
        for name, each in present.items():
            self._publish_files(each, serving_gateway(name, own_gateways))
            # While the store cannot be read, its silence is no sign that a turn is stuck.
            if (name, Source.TURNS) in imported and (each.is_store_current or ("work", name) not in self._versions):
                self._publish_work(each, rooms, now if each.is_store_current else each.store_read_at or now)
        for name in self._present - present.keys():
            self._set(name, _PRESENT_ONLY, {})
            self._versions.forget(name)
        self._present = {*present}
        judged = {
            each.profile: each.settings if each.settings.is_config_read else None
            for name, each in present.items()
            if (name, Source.TASKS) in imported
        }
        is_whole = all(each.profile in judged or not each.is_store_current for each in readings)
        self.verdicts.publish(judged, is_whole, now)
        jobs = {name: cron.shown_jobs(ledger, each.cron) for name, each in present.items()}
        self._thresholds.publish(jobs, vendors.standings if vendors else ())
        if vendors:
            self._vendors.publish(vendors, self._is_usage_whole(readings, imported), now)

    def _is_usage_whole(self, readings: Sequence[Readings], imported: Collection[tuple[str, Source]]) -> bool:
        """No first import is under way. A store that fails is not waited for, or it would silence every budget."""
        return Source.STORE in self._sources and not any(
            (each.profile.name, Source.STORE) not in imported and each.is_store_current and _has_store(each.profile)
            for each in readings
        )

    def _publish_sums(self, profile: Profile, now: float) -> None:
        shown = partial(self._ledger.labels.shown, profile.name)
        sums = self._windows.sums(profile, now)
        self._vendors.take_sums(profile, sums)
        gauges = windows.collect(sums, window_starts(now, self._zone), shown)
        gauges |= sessions.collect(self._ledger, profile.name, now)
        self._set(profile.name, gauges, gauges)

    def _publish_files(self, readings: Readings, gateway: Gateway | None) -> None:
        name, files, now = readings.profile.name, readings.cron, readings.cron_read_at
        if self._is_new("gateway", name, [gateway]):
            self._set(name, gateways.FAMILIES, gateways.collect(gateway))
        set_up = readings.settings, readings.schema_version, readings.plugin_version
        if self._is_new("settings", name, set_up):
            self._set(name, settings.FAMILIES, settings.collect(*set_up))
        overdue = [is_overdue(job, now) for job in files.jobs]
        if self._is_new("cron", name, (files, readings.cron_histories, overdue, self._ledger.sessions.revision[name])):
            gauges = cron.collect(self._ledger, files, readings.cron_histories, now)
            self._set(name, gauges, gauges)

    def _publish_work(self, readings: Readings, rooms: Mapping[str, str], now: float) -> None:
        ledger, profile, name = self._ledger, readings.profile, readings.profile.name
        revisions = ledger.sessions.revision[name], ledger.turns.revision[name], readings.waits, rooms
        if self._is_new("work", name, (now if name in self._at_work else now // MINUTE, revisions)):
            agents = find_agents(ledger, name, readings.waits, now)
            survey = WorkSurvey(ledger, self._tariff, profile, agents, now)
            self._set(name, fleet.FAMILIES, fleet.collect(ledger, name, agents, survey.running, now))
            self._set(name, live.FAMILIES, live.collect(survey.shown(), rooms, partial(ledger.labels.shown, name)))
            (self._at_work.add if survey.running else self._at_work.discard)(name)
