"""The sizes of a profile's store, and the room on its disk."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lens_exporter.sources.hermes.database import database_state
from lens_exporter.sources.hermes.home import store_path


class Disk(NamedTuple):
    device: int
    size: int
    free: int  # for a user who is not root


class Storage(NamedTuple):
    store_bytes: int
    wal_bytes: int
    disk: Disk | None


def storage_reader(home: Path) -> Callable[[], Storage | None]:
    path = store_path(home)

    def read() -> Storage | None:
        files = database_state(path)
        return Storage(files.main.size, files.wal.size if files.wal else 0, disk_of(path)) if files else None

    return read


def disk_of(path: Path) -> Disk | None:
    """None where the file system does not tell, as some network mounts do not."""
    try:
        device, usage = path.stat().st_dev, shutil.disk_usage(path)
    except OSError:
        return None
    return Disk(device, usage.total, usage.free) if usage.total else None
