"""A gzipped scrape over loopback. Polls come quickly here, so that no scrape finds its body made by the one before."""

import gzip
import statistics
import time
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.homes import Homes

_SCRAPES, _SCRAPE_EVERY, _POLL_INTERVAL = 200, 0.21, "200ms"


def measure(homes: Homes) -> Iterator[Figure]:
    milliseconds = []
    with homes.main.serving(homes.main.first_import.state, "--poll.interval", _POLL_INTERVAL) as daemon:
        lines = gzip.decompress(daemon.scrape()).splitlines()
        for _ in range(_SCRAPES):
            time.sleep(_SCRAPE_EVERY)
            began = time.perf_counter()
            daemon.scrape()
            milliseconds.append(1000 * (time.perf_counter() - began))
    detail = f"median {statistics.median(milliseconds):.1f} ms; {sum(line[:1] != b'#' for line in lines):,} series"
    yield Figure("A scrape, 99th percentile", statistics.quantiles(milliseconds, n=100)[-1], "ms", 15, detail)
