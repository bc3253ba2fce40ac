"""Runs the collectors after a poll. Each is timed and guarded apart, so that one's failure stops no other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from math import inf

from lens_exporter.alerts.metrics import HOST, IndexedSeries, Metrics, Series
from lens_exporter.collectors import exporter
from lens_exporter.collectors.catalogue import COLLECTORS, FAMILIES
from lens_exporter.collectors.collector import Collector, Part
from lens_exporter.collectors.family import Family, Sample, Samples
from lens_exporter.collectors.home import Home
from lens_exporter.model.profiles import CollectorHealth
from lens_exporter.runtime.counters import CounterPublisher
from lens_exporter.runtime.exposition import Exposition
from lens_exporter.runtime.health import Health

# Alerts must work under the `lean` preset, so they read no other family.
_READ_BY_ALERTS = {
    family.name: (collector, family)
    for collector in COLLECTORS.values()
    for family in collector.families
    if family.lean
}


@dataclass
class _LastRun:
    """Of one part for one profile. Only a run that succeeded is recorded, so a failed one is tried at each poll."""

    families: Collection[Family] = ()  # those that it gave series to
    version: object = None
    at: float = -inf  # as long ago as can be, if it must run whatever the version


class Runner:
    def __init__(self, counters: CounterPublisher, health: Health) -> None:
        self._counters, self._health = counters, health
        self.exposition = Exposition(FAMILIES)
        self._runs: dict[Part, dict[str, _LastRun]] = defaultdict(dict)
        self._series: dict[str, tuple[Mapping[str, Samples], IndexedSeries]] = {}

    def start_over(self) -> None:
        """Makes every part run at the next poll. Until it has, its series stay."""
        for runs in self._runs.values():
            for last in runs.values():
                last.at = -inf

    def run(self, home: Home) -> None:
        for name, collector in COLLECTORS.items():
            with self._health.running(name), home.ledger.reading():
                self._run_collector(collector, home)

    def metrics(self, home: Home) -> Metrics:
        """The last run's figures, for the alerts' conditions. Any thread may read them."""
        samples = {name: self.exposition.samples(family) for name, (_, family) in _READ_BY_ALERTS.items()}
        return Metrics(home.now, HOST, lambda name: self._indexed(name, samples[name]))

    def _indexed(self, name: str, samples: Mapping[str, Samples]) -> IndexedSeries:
        """The very same object for as long as the family is unchanged, so that work on it need not be done again."""
        last = self._series.get(name)
        if last is None or last[0] != samples:
            last = self._series[name] = samples, IndexedSeries(_series(name, samples))
        return last[1]

    def metrics_on_demand(self, home: Home) -> Metrics:
        """For a command that prints a report: it runs only the collectors whose figures are asked for."""

        def series_of(name: str) -> list[Series]:
            collector, family = _READ_BY_ALERTS[name]
            self._run_collector(collector, home)
            return _series(name, self.exposition.samples(family))

        return Metrics(home.now, HOST, series_of)

    def serve_health(self, health: Mapping[str, Mapping[str, CollectorHealth]], interval: float | None) -> None:
        """Last of all, as it tells how the others went."""
        for profile, collectors in health.items():
            for family, samples in exporter.health_samples(collectors, interval).items():
                self.exposition.set(family, profile, samples)

    def _run_collector(self, collector: Collector, home: Home) -> None:
        """A failure in one profile is raised only after the other profiles have had their turn."""
        failures = []
        for part in collector.parts:
            if not part.is_ready(home):
                continue
            runs, profiles = self._runs[part], [*part.subjects(home)]
            for vanished in runs.keys() - profiles:
                self._serve(vanished, (), runs.pop(vanished).families)
            for profile in profiles:
                try:
                    runs[profile] = self._run_part(part, home, profile, runs.get(profile) or _LastRun())
                except Exception as error:
                    failures.append(error)
        self._counters.publish(self.exposition, collector, home)
        if failures:
            raise failures[0]

    def _run_part(self, part: Part, home: Home, profile: str, last: _LastRun) -> _LastRun:
        if abs(home.now - last.at) < part.least_seconds:
            return last
        version = part.depends_on(home, profile)
        if version == last.version and last.at > -inf:
            return last
        return _LastRun(self._serve(profile, part.collect(home, profile), last.families), version, home.now)

    def _serve(self, profile: str, samples: Iterable[Sample], earlier: Collection[Family]) -> Collection[Family]:
        """Returns the families that now have series. The other `earlier` ones lose theirs."""
        by_family: dict[Family, dict[tuple[str, ...], float]] = defaultdict(dict)
        for family, labels, value in samples:
            if value is not None:
                by_family[family].setdefault(labels, value)
        for family in {*earlier, *by_family}:
            self.exposition.set(family, profile, by_family.get(family, {}))
        return [*by_family]


def _series(name: str, by_profile: Mapping[str, Samples]) -> list[Series]:
    _, family = _READ_BY_ALERTS[name]
    found = []
    for profile, samples in by_profile.items():
        for values, value in samples.items():
            assert isinstance(value, int | float)
            labels = {"profile": profile, **dict(zip(family.labels, values, strict=True))}
            found.append(Series({label: text for label, text in labels.items() if text}, value))
    return found
