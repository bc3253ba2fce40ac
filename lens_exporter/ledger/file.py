"""Open the ledger: one writer at a time, and nothing written to a file that is not a sound ledger."""

import os
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from lens_exporter.common.errors import LedgerError, LedgerInUse
from lens_exporter.ledger.migrations import APPLICATION_ID, CURRENT_FORMAT, migrate, missing_tables
from lens_exporter.ledger.upgrade import compact_if_needed, upgrade, upgraded_copy

_BUSY_SECONDS = 2
_LOCK_WAIT_SECONDS = 0.5
_CACHE_KIB = 16 * 1024
_WAL_BYTES = 8 * 2**20


class LedgerFile:
    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self.path = folder / "ledger.db"
        with ExitStack() as resources:
            try:
                self.db = self._open_to_read(resources) if read_only else self._open_to_write(resources)
            except sqlite3.Error as error:
                raise explained(error, self.path) from error
            except OSError as error:
                raise LedgerError(
                    f"cannot use the state folder {folder}: {error.strerror}. Choose another with --state.dir."
                ) from error
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def _open_to_read(self, resources: ExitStack) -> sqlite3.Connection:
        db = resources.enter_context(closing(_connect(self.path, "ro")))
        db.execute("BEGIN")  # one snapshot, whatever the writer commits meanwhile
        version = _version(db, self.path)
        if not version:
            raise LedgerError(f"the ledger {self.path} is held by an exporter that is still starting. Try again.")
        if version < CURRENT_FORMAT:
            with closing(db):
                return resources.enter_context(closing(upgraded_copy(db, version)))
        return db

    def _open_to_write(self, resources: ExitStack) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        resources.enter_context(closing(self._lock()))
        version = checked_format(self.path)
        db = resources.enter_context(closing(_connect(self.path, "rw")))
        if not version:
            # A kill during the switch to WAL would leave a journal, which the read-only check cannot roll back.
            db.execute("PRAGMA journal_mode = OFF")
        # FULL, so that not even a power cut takes back a value that was served.
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        db.executescript("BEGIN IMMEDIATE; COMMIT")  # fails now, not at the first poll, if it cannot be written
        if not version:
            migrate(db, 0)
        elif version < CURRENT_FORMAT:
            upgrade(db, self.path, version)
        compact_if_needed(db)
        db.execute("PRAGMA temp_store = MEMORY")  # only now, as an upgrade may sort whole tables
        return db

    def _lock(self) -> sqlite3.Connection:
        """SQLite's own file lock, which is portable and ends with the process."""
        path = self.path.with_suffix(".lock")
        lock = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, check_same_thread=False)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise LedgerError(
                    f"cannot use the lock file {path}: {error}. It holds no data: if no exporter is running, delete it."
                ) from error
            raise LedgerInUse(
                f"the ledger {self.path} is locked by another lens-exporter. "
                "Stop that one, or give this one its own --state.dir."
            ) from None
        return lock


def checked_format(path: Path) -> int:
    """0 for a file that is still empty. Raises unless it is a sound ledger that this release can open."""
    # Read-only, as closing a connection that may write would checkpoint into a file that we refuse.
    with closing(_connect(path, "ro")) as db:
        version = _version(db, path)
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _damaged(path, "it fails SQLite's integrity check")
        if lost := missing_tables(db, version):
            raise _damaged(path, f"it has no table {min(lost)}")
    return version


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    is_ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID and version > 0
    if not is_ours and (version or db.execute("SELECT 1 FROM sqlite_master").fetchone()):
        raise LedgerError(f"{path} is not a lens-exporter ledger, and was left as it is. Choose another --state.dir.")
    if version > CURRENT_FORMAT:
        raise LedgerError(
            f"the ledger {path} has format {version}, which is newer than this release's "
            f"{CURRENT_FORMAT}. Upgrade lens-exporter, or choose another --state.dir."
        )
    return version


def explained(error: sqlite3.Error, path: Path) -> LedgerError:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return _damaged(path, str(error))
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return LedgerError(f"the ledger {path} is locked by another program. Close that program.")
    return LedgerError(
        f"cannot use the ledger {path}: {error}. Check its disk's free space and its permissions, "
        "or choose another --state.dir."
    )


def _damaged(path: Path, reason: str) -> LedgerError:
    return LedgerError(
        f"the ledger {path} is damaged ({reason}), and was left as it is. Restore it from a backup, or move "
        "its folder aside to count again from what Hermes still holds."
    )


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
