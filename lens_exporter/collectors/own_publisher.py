"""Add the exporter's own state to the exposition, and close it for the scrapes."""

from collections.abc import Mapping
from math import inf

from prometheus_client import ProcessCollector

from lens_exporter.collectors import exporter
from lens_exporter.collectors.exposition import Exposition, Snapshot
from lens_exporter.common.clock import MINUTE, Clock
from lens_exporter.model.profiles import CollectorHealth


class OwnPublisher:
    def __init__(
        self, exposition: Exposition, clock: Clock, interval: float | None, pages_url: str | None, *, is_demo: bool
    ) -> None:
        """A single poll has no `interval`."""
        self._exposition, self._clock, self._interval = exposition, clock, interval
        self._process = ProcessCollector(registry=None)
        self._published_at = inf
        exposition.set(exporter.BUILD_INFO, "", exporter.build_info())
        exposition.set(exporter.PAGES_INFO, "", {(pages_url,): 1} if pages_url else {})
        exposition.set(exporter.DEMO_INFO, "", {(): 1} if is_demo else {})

    def snapshot(
        self, health: Mapping[str, Mapping[str, CollectorHealth]], reload_ok: bool, test_alert: str | None
    ) -> Snapshot:
        exposition, now = self._exposition, self._clock.time()
        for profile, collectors in health.items():
            for family, samples in exporter.collect(collectors, self._interval).items():
                exposition.set(family, profile, samples)
        if self._interval is None:
            return exposition.snapshot()  # node_exporter refuses a text file that repeats its own process metrics

        exposition.set(exporter.RELOAD_OK, "", {(): reload_ok})
        exposition.set(exporter.TEST_ALERT, "", {(test_alert,): 1} if test_alert else {})
        if now - self._published_at > self._interval + MINUTE:
            exposition.set(exporter.LAST_WAKE, "", {(): now})
        self._published_at = now
        return exposition.snapshot(self._process.collect())
