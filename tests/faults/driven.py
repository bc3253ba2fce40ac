"""An exporter in a process of its own, so that its memory and files can be measured, and on the test's clock."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import psutil

from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from tests.support import Clock
from tests.support.scrape import Scrape

_clock, _pollers = Clock(), []


class Resources(NamedTuple):
    mib: float
    files: int
    threads: int


class DrivenExporter(ProcessPoolExecutor):
    def __init__(self, home, state, **config):
        super().__init__(1, multiprocessing.get_context("spawn"), _start, (home, state, config))

    def poll(self, now):
        self.submit(_poll, now).result()

    def scrape(self):
        return Scrape(self.submit(_body).result().decode())

    def resources(self):
        return self.submit(_resources).result()


def _start(home, state, config):
    _pollers.append(Poller(home, Ledger(state), Config.model_validate(config), _clock, PollOptions(interval=5)))


def _poll(now):
    _clock.advance(now - _clock.now)
    _pollers[0].poll()
    assert not _pollers[0].health.errors()


def _body():
    return _pollers[0].snapshot.body()


def _resources():
    process = psutil.Process()
    return Resources(process.memory_info().rss / 2**20, process.num_fds(), process.num_threads())
