"""Bring a ledger of an older format up to date, and leave a backup from which the older release can go on."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger.copying import write_copy
from lens_exporter.ledger.migrations import CURRENT_FORMAT, NEEDS_COMPACTING, migrate
from lens_exporter.ledger.migrations.format_2.secrets import redact_stored_names

log = logging.getLogger(__name__)


def upgrade(db: sqlite3.Connection, path: Path, old: int) -> None:
    backup, began = path.with_name(f"ledger.format-{old}.db"), time.monotonic()
    log.info("upgrading the ledger %s from format %d to %d", path, old, CURRENT_FORMAT)
    try:
        write_copy(db, backup, _redact_backup if old == 1 else None)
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


def compact_if_needed(db: sqlite3.Connection) -> None:
    """Rewrite the file after an upgrade, so that no secret which it removed is left in a free page or the WAL."""
    if not db.execute("SELECT 1 FROM meta WHERE key = ?", [NEEDS_COMPACTING]).fetchall():
        return
    try:
        _empty_wal(db)  # first, to make room
        db.execute("VACUUM")
        _empty_wal(db)
        db.execute("DELETE FROM meta WHERE key = ?", [NEEDS_COMPACTING])
    except sqlite3.OperationalError as error:
        log.warning(
            "cannot compact the upgraded ledger: %s. Its totals are whole, but its free pages may hold names that "
            "the upgrade redacted. The next start tries again.",
            error,
        )


def _empty_wal(db: sqlite3.Connection) -> None:
    ((is_busy, _, _),) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    if is_busy:
        raise sqlite3.OperationalError("another program is reading it")


def _redact_backup(path: Path) -> None:
    """A backup must not be where a key lives on. It keeps format 1, and every total."""
    with closing(sqlite3.connect(path)) as backup:
        backup.execute("PRAGMA journal_mode = OFF")  # the file is thrown away unless this ends well
        with backup:
            redact_stored_names(backup)
        if backup.total_changes:
            backup.execute("VACUUM")


def _not_upgraded(path: Path, error: Exception) -> LedgerError:
    return LedgerError(
        f"cannot upgrade the ledger {path}: {error}. It was left as it is. Check its disk's free space: "
        f"an upgrade needs up to {3 * path.stat().st_size // 2**20 + 1} MiB."
    )
