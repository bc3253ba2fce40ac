"""Bring the exposition up to date after a poll."""

from collections.abc import Collection, Mapping
from datetime import tzinfo
from functools import partial
from pathlib import Path

from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.windows import Windows, window_starts
from lens_exporter.facts import MINUTE, Clock, Profile, ProfileSettings, Source
from lens_exporter.ledger import Ledger
from lens_exporter.metrics import sessions, windows
from lens_exporter.metrics.catalogue import FAMILIES
from lens_exporter.metrics.counters import CounterPublisher
from lens_exporter.metrics.exposition import Exposition


class Publisher:
    def __init__(self, ledger: Ledger, clock: Clock, hold: float, sources: Collection[str]) -> None:
        self._ledger, self._clock, self._sources = ledger, clock, sources
        self.exposition = Exposition(FAMILIES)
        self.counters = CounterPublisher(ledger, clock, hold)
        self._described: set[str] = set()

    def configure(self, tariff: Tariff, zone: tzinfo | None) -> None:
        self._windows, self._zone = Windows(self._ledger, tariff, zone), zone
        self._versions: dict[str, object] = {}

    def publish(self, root: Path, profiles: Mapping[Profile, ProfileSettings]) -> None:
        """A profile that has vanished keeps its totals and windows: its money was spent all the same."""
        ledger, now = self._ledger, self._clock.time()
        imported = {(name, source) for name, source in ledger.profiles.imported() if source in self._sources}
        self.counters.publish(self.exposition, imported)

        present = {profile.name: profile for profile in profiles}
        for name, source in imported:
            # Windows slide, so they are summed each minute even when nothing was booked.
            version = now // MINUTE, ledger.usage.revision[name], ledger.sessions.revision[name]
            if source is Source.STORE and self._versions.get(name) != version:
                self._publish_gauges(present.get(name) or Profile(name, root), now)
                self._versions[name] = version

        for profile, settings in profiles.items():
            info = sessions.profile_info(ledger, profile.name, settings)
            self.exposition.set(sessions.PROFILE_INFO, profile.name, info)
        for name in self._described - present.keys():
            self.exposition.set(sessions.PROFILE_INFO, name, {})
        self._described = {*present}

    def _publish_gauges(self, profile: Profile, now: float) -> None:
        shown = partial(self._ledger.labels.shown, profile.name)
        gauges = windows.collect(self._windows.sums(profile, now), window_starts(now, self._zone), shown)
        for family, samples in (gauges | sessions.collect(self._ledger, profile.name, now)).items():
            self.exposition.set(family, profile.name, samples)
