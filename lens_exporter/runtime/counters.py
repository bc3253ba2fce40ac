"""Serve the ledger's totals, holding each new series at 0 at first.

`increase()` cannot see the first value of a series, so without the hold it would miss a new model's
first call, however dear.
"""

from collections.abc import Iterable

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import Family, Samples
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import Clock
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.counters import SeriesKey
from lens_exporter.model.tallies import BUCKETS, Tally
from lens_exporter.runtime.exposition import Exposition


class CounterPublisher:
    def __init__(self, ledger: Ledger, clock: Clock, hold: float) -> None:
        self._ledger, self._clock, self._hold = ledger, clock, hold
        self._held_since: dict[SeriesKey, float] = {}
        self._served: set[tuple[str, Tally]] = set()  # with their present values
        self._published: dict[Collector, object] = {}
        self._has_had_teams = False
        self._imported = {*ledger.profiles.imported()}

    def keep_first_totals(self) -> None:
        """Before they are served, so that a backfill knows where the live series can have begun."""
        ledger = self._ledger
        if new := ledger.profiles.imported() - self._imported:
            with ledger.batch():
                for profile, source in new:
                    ledger.history.keep_first_totals(profile, source, self._clock.time())
            self._imported |= new

    def release_due(self) -> None:
        """Committed before the value is served, so that a restart cannot put it back to 0."""
        ledger, now = self._ledger, self._clock.monotonic()
        due = [key for key in ledger.counters.held if now - self._held_since.get(key, now) >= self._hold]
        if due and not ledger.read_only:
            with ledger.batch():
                for key in due:
                    ledger.counters.release(key)
            for key in due:
                self._held_since.pop(key, None)

    def publish(self, exposition: Exposition, collector: Collector, home: Home) -> None:
        """Only of sources whose first import is whole, so that an import never looks like spend."""
        if self._published.get(collector) != (version := (home, self._ledger.commits)):
            self._publish(exposition, collector.families, home)
            self._published[collector] = version

    def _publish(self, exposition: Exposition, families: Iterable[Family], home: Home) -> None:
        counters = self._ledger.counters
        self._served -= counters.take_changed()
        self._has_had_teams |= bool(home.config.teams)
        for family in families:
            if (tally := family.tally) and (self._has_had_teams or "team" not in tally.labels):
                for profile in home.imported(tally.source):
                    if (profile, tally) not in self._served:
                        exposition.set(family, profile, self._samples(profile, tally))
                        self._served.add((profile, tally))

    def _samples(self, profile: str, tally: Tally) -> Samples:
        counters, samples = self._ledger.counters, {}
        for labels, value in counters.series(profile, tally).items():
            if self._hold and (key := SeriesKey(profile, tally, labels)) in counters.held:
                self._held_since.setdefault(key, self._clock.monotonic())
                value = [0] * len(value)
            samples[labels] = value if tally in BUCKETS else value[0]
        return samples
