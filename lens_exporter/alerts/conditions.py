"""Run the conditions at each poll for little: one is run again only if a figure that it read has changed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from lens_exporter.alerts.alert import Alert
from lens_exporter.alerts.evaluation import Raised
from lens_exporter.alerts.metrics import IndexedSeries, Metrics, Series


class _Noting(Metrics):
    """Notes what a condition reads."""

    def __init__(self, metrics: Metrics) -> None:
        super().__init__(metrics.now, metrics.host, self._note)
        self._metrics = metrics
        self.read: dict[str, IndexedSeries] = {}
        self.has_read_time = False

    @property
    def now(self) -> float:
        self.has_read_time = True
        return self._metrics.now

    def _note(self, name: str) -> IndexedSeries:
        self.read[name] = self._metrics.family(name)
        return self.read[name]


class _Run(NamedTuple):
    found: list[Series]
    read: Mapping[str, IndexedSeries]
    has_read_time: bool

    def is_current(self, metrics: Metrics) -> bool:
        return not self.has_read_time and all(metrics.family(name) is series for name, series in self.read.items())


class Conditions:
    def __init__(self) -> None:
        self._runs: dict[Alert, _Run] = {}
        self._read: dict[Alert, set[str]] = defaultdict(set)
        self.failures: dict[Alert, Exception] = {}  # of the last call; one condition's bug stops no other

    def holding(self, metrics: Metrics, alerts: Iterable[Alert]) -> list[Raised]:
        self.failures, raised = {}, []
        for alert in alerts:
            try:
                raised += [Raised(alert, series, metrics) for series in self._run(alert, metrics).found]
            except Exception as error:
                self.failures[alert] = error
        return raised

    def families_read(self, alert: Alert) -> Collection[str]:
        """In any run so far."""
        return self._read[alert]

    def _run(self, alert: Alert, metrics: Metrics) -> _Run:
        if alert not in self._runs or not self._runs[alert].is_current(metrics):
            noting = _Noting(metrics)
            found = [*alert.condition(noting)] if alert.condition else []
            self._runs[alert] = _Run(found, noting.read, noting.has_read_time)
            self._read[alert] |= noting.read.keys()
        return self._runs[alert]
