"""Bring a ledger of an older format up to date, and leave a backup from which the older release can go on."""

import logging
import os
import sqlite3
import time
from pathlib import Path

from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger.migrations import CURRENT_FORMAT, migrate

log = logging.getLogger(__name__)


def upgrade(db: sqlite3.Connection, path: Path, old: int) -> None:
    backup, began = path.with_name(f"ledger.format-{old}.db"), time.monotonic()
    log.info("upgrading the ledger %s from format %d to %d", path, old, CURRENT_FORMAT)
    try:
        _write_backup(db, backup)
    except (sqlite3.Error, OSError) as error:
        raise _not_upgraded(path, error) from error
    try:
        migrate(db, old)
    except sqlite3.Error as error:
        backup.unlink()  # nothing has changed, and Hermes may need the room
        raise _not_upgraded(path, error) from error
    log.info(
        "upgraded the ledger in %.1f s. Older releases cannot open it now. Its backup is %s: "
        "delete that once you are sure that you will not go back.",
        time.monotonic() - began,
        backup,
    )


def upgraded_copy(db: sqlite3.Connection, old: int) -> sqlite3.Connection:
    """For a reader, which must leave the ledger as it is. SQLite deletes the copy when it is closed."""
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    try:
        db.backup(copy)
        migrate(copy, old)
        copy.execute("PRAGMA query_only = ON")
    except BaseException:
        copy.close()
        raise
    return copy


def _write_backup(db: sqlite3.Connection, backup: Path) -> None:
    """The backup gets its name only once it is whole and on the disk."""
    partial = backup.with_suffix(".partial")
    leftovers = partial, partial.with_name(f"{partial.name}-journal")
    try:
        for leftover in leftovers:  # of a kill
            leftover.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        db.execute("VACUUM INTO ?", [partial.resolve().as_uri()])
        with partial.open("r+b") as file:
            os.fsync(file)
        partial.replace(backup)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)


def _not_upgraded(path: Path, error: Exception) -> LedgerError:
    return LedgerError(
        f"cannot upgrade the ledger {path}: {error}. It was left as it is. Check its disk's free space: "
        f"an upgrade needs up to {3 * path.stat().st_size // 2**20 + 1} MiB."
    )
