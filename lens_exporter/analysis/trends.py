"""Figures whose pace matters: room on a disk, a store's WAL, and unreadable records. The ledger keeps their past."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from lens_exporter.analysis.readings import Readings
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Tally
from lens_exporter.sources.hermes.storage import Disk, Storage, disk_of


class Level(NamedTuple):
    figure: str  # its name in the ledger
    value: float
    least_change: float = 2**20  # that is worth a write to the ledger
    least_seconds: float = 5 * MINUTE  # between two writes


def disks(ledger: Ledger, readings: Sequence[Readings]) -> dict[str, Disk]:
    """Each once, named for the first that uses it: `hermes`, `profiles/NAME`, `homes/NAME` or `ledger`."""
    users = {}
    for each in sorted(readings, key=lambda each: (each.profile.home_name, not each.profile.is_root)):
        if storage := each.of(Storage):
            users[_disk_name(each.profile)] = storage.disk
    if users:
        users["ledger"] = disk_of(ledger.path)
    by_device: dict[int, tuple[str, Disk]] = {}
    for name, disk in users.items():
        if disk:
            by_device.setdefault(disk.device, (name, disk))
    return dict(by_device.values())


def _disk_name(profile: Profile) -> str:
    if not profile.is_root:
        return f"profiles/{profile.name}"
    return f"homes/{profile.name}" if profile.home_name else "hermes"


def free_level(name: str, disk: Disk) -> Level:
    return Level(f"free {name}", disk.free)


def wal_level(profile: str, storage: Storage) -> Level:
    return Level(f"wal {profile}", storage.wal_bytes)


def unreadable_levels(ledger: Ledger, profile: str) -> Iterator[Level]:
    """What a first import could not read is not recent, so each begins after it."""
    for tally in (Tally.SKIPPED, Tally.UNREAD_LINES):
        if (profile, tally.source) in ledger.profiles.imported():
            count = ledger.counters.total(profile, tally)
            yield Level(f"{tally} {profile}", count, least_change=1, least_seconds=0)


def changes(ledger: Ledger, level: Level, now: float, seconds: float, periods: int = 1) -> list[float]:
    """How it changed in each of the last periods of that length."""
    past = [ledger.levels.at(level.figure, now - seconds * age) for age in range(periods, 0, -1)]
    values = [level.value if value is None else value for value in past] + [level.value]
    return [later - earlier for earlier, later in pairwise(values)]
