"""The size of each store, and the room on the disks."""

from collections.abc import Iterator

from lens_exporter.analysis.trends import changes, disks, free_level, wal_level
from lens_exporter.collectors.collector import Collector, Reader
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.hermes.storage import Storage, storage_reader

collector = Collector("Storage", Reader("disk", "Measure state.db, its WAL and the free disk.", storage_reader))

STORE = collector.gauge("lens_store_size_bytes", "", "The size of state.db.")
WAL = collector.gauge("lens_store_wal_size_bytes", "", "The size of its write-ahead log.", lean=NONZERO)
WAL_GROWTH = collector.gauge(
    "lens_store_wal_hourly_growth_bytes",
    "",
    "How much the write-ahead log grew in the last hour; 0 if that was a single step, or it has shrunk since.",
    lean=NONZERO,
)
DISK_SIZE = collector.gauge(
    "lens_disk_size_bytes",
    "disk",
    "The size of a disk. `disk` is `hermes`, or `profiles/NAME` or `ledger` where that is on another.",
    by_profile=False,
)
DISK_FREE = collector.gauge("lens_disk_free_bytes", "disk", "The room left on it.", by_profile=False, lean=WHOLE)
DISK_PACE = collector.gauge(
    "lens_disk_fill_bytes_per_second",
    "disk",
    "How fast it fills: the slowest pace in the last three periods of 10 minutes, so that one large file is no trend.",
    by_profile=False,
    lean=NONZERO,
)

_DISK_PERIOD, _WAL_PERIOD = 10 * MINUTE, 20 * MINUTE


def _sizes(home: Home, profile: str) -> object:
    storage = home.readings[profile].of(Storage)
    return storage and (home.minute, storage.store_bytes, storage.wal_bytes)


@collector.for_each_profile(_sizes)
def collect_store(home: Home, profile: str) -> Iterator[Sample]:
    if storage := home.readings[profile].of(Storage):
        yield STORE.sample(storage.store_bytes)
        yield WAL.sample(storage.wal_bytes)
        level = wal_level(profile, storage)
        steps = changes(home.ledger, level, home.now, _WAL_PERIOD, 3)
        keeps_growing = min(steps) > -level.least_change and sum(step >= level.least_change for step in steps) > 1
        yield WAL_GROWTH.sample(sum(steps) if keeps_growing else 0)


@collector.for_home(lambda home: (home.minute, [*home.readings]))
def collect_disks(home: Home) -> Iterator[Sample]:
    for name, disk in disks(home.ledger, [*home.readings.values()]).items():
        steps = changes(home.ledger, free_level(name, disk), home.now, _DISK_PERIOD, 3)
        yield DISK_SIZE.sample(disk.size, disk=name)
        yield DISK_FREE.sample(disk.free, disk=name)
        yield DISK_PACE.sample(max(0, -max(steps)) / _DISK_PERIOD, disk=name)
