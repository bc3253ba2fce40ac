"""The exporter within the test's process. The test drives each poll."""

from contextlib import contextmanager
from unittest.mock import patch

from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from tests.support.scrape import Scrape


@contextmanager
def small_batches(rows, reads=1):
    """Makes the exporter commit after so many reads of so many messages."""
    with (
        patch("lens_exporter.sources.hermes.store.MESSAGE_PAGE", rows),
        patch("lens_exporter.ingest.message_pages.READS_IN_A_BATCH", reads),
    ):
        yield


class Exporter:
    """Every poll also checks two promises: no counter falls or vanishes, and no collector fails unexpectedly."""

    def __init__(self, home, state, clock, hold=0, **config):
        self.home, self.state, self.clock, self.hold = home, state, clock, hold
        self._settings = {"timezone": "UTC", "log_timezone": "UTC", **config}
        self._counters = {}
        self.ledger = self.poller = None

    def configure(self, **config):
        self._settings |= config
        if self.poller:
            self.poller.reload(Config.model_validate(self._settings))

    def start(self):
        self.ledger = Ledger(self.state)
        options = PollOptions(interval=5, hold=self.hold)
        self.poller = Poller(self.home, self.ledger, Config.model_validate(self._settings), self.clock, options)

    def stop(self):
        """The next poll starts it again."""
        if self.poller:
            self.poller.close()
        if self.ledger:
            self.ledger.close()
        self.ledger = self.poller = None

    def poll(self, after=5, down=()):
        """`after` is how many seconds pass first. `down` lists the (profile, collector) that must be down."""
        self.clock.advance(after)
        if self.poller is None:
            self.start()
        self.poller.poll()
        scrape = self.scrape()
        assert scrape.down() == set(down), [str(error) for error in self.poller.health.errors()]
        return scrape

    def scrape(self):
        scrape = Scrape(self.poller.snapshot.body().decode())
        counters = scrape.counters()
        fallen = {key: (was, counters.get(key)) for key, was in self._counters.items() if counters.get(key, -1) < was}
        assert not fallen
        self._counters = counters
        return scrape
