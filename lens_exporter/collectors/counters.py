"""Serve the ledger's totals, holding each new series at 0 at first.

`increase()` cannot see the first value of a series, so without the hold it would miss a new model's
first call, however dear.
"""

from collections.abc import Collection

from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.collectors.exposition import Exposition
from lens_exporter.common.clock import Clock
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.counters import SeriesKey
from lens_exporter.model.tallies import Source, Tally

_FAMILIES = {family.tally: family for family in FAMILIES if family.tally}


class CounterPublisher:
    def __init__(self, ledger: Ledger, clock: Clock, hold: float) -> None:
        self._ledger, self._clock, self._hold = ledger, clock, hold
        self._held_since: dict[SeriesKey, float] = {}
        self._published: set[tuple[str, Source]] = set()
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

    def publish(self, exposition: Exposition, sources: Collection[tuple[str, Source]]) -> None:
        """`sources` are those whose first import is whole, so that an import never looks like spend."""
        counters = self._ledger.counters
        stale = {(profile, tally) for profile, tally in counters.take_changed() if (profile, tally.source) in sources}
        for profile, source in {*sources} - self._published:
            stale |= {(profile, tally) for tally in Tally if tally.source is source}
        self._published = {*sources}

        for profile, tally in stale:
            family, samples = _FAMILIES[tally], {}
            for labels, value in counters.series(profile, tally).items():
                if self._hold and (key := SeriesKey(profile, tally, labels)) in counters.held:
                    self._held_since.setdefault(key, self._clock.monotonic())
                    value = [0] * len(value)
                samples[labels] = value if family.type == "histogram" else value[0]
            exposition.set(family, profile, samples)
