"""From the start of the process until `serve` is ready, on a ledger that is up to date."""

import gzip
import os
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.homes import Home, Homes


def measure(homes: Homes) -> Iterator[Figure]:
    home = homes.main
    for name, changed in ("no store changed", []), ("every store changed", home.stores):
        seconds = statistics.median(_restart(home, changed) for _ in range(3))
        yield Figure(f"Restart, {name}", seconds / home.floor_seconds, "floors", 1 / 3, f"{seconds:.1f} s")


def _restart(home: Home, changed: Iterable[Path]) -> float:
    state = home.first_import.state
    for store in changed:  # as if Hermes wrote to it while the exporter was down
        os.utime(store, (store.stat().st_mtime - 1,) * 2)
    with home.serving(state) as daemon:
        seconds = daemon.cpu_seconds
        home.check(gzip.decompress(daemon.scrape()).decode())
    return seconds
