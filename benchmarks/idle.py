"""`serve` with its default settings beside a Hermes that does nothing."""

import time
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.processes import Daemon

_SCRAPE_EVERY = 15
_SCRAPES = 4  # a whole minute, as the windows are summed once in each
_SETTLE_SECONDS = 7  # the poll after the first looks at each store again


def measure(homes: Homes) -> Iterator[Figure]:
    with homes.main.serving(homes.main.first_import.state) as daemon:
        yield Figure("Idle", share_of_a_core(daemon), "% of a core", 0.25)
        yield Figure("Memory, steady", daemon.resident_mib, "MiB", 130)


def share_of_a_core(daemon: Daemon) -> float:
    """In percent."""
    daemon.scrape()
    time.sleep(_SETTLE_SECONDS)
    before, began = daemon.cpu_seconds, time.monotonic()
    for _ in range(_SCRAPES):
        daemon.scrape()
        time.sleep(_SCRAPE_EVERY)
    return 100 * (daemon.cpu_seconds - before) / (time.monotonic() - began)
