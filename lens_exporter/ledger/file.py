"""Open the ledger's file. Only one process may write to it, and a file that is not a sound ledger is never changed."""

import logging
import os
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp

from lens_exporter.common.errors import LedgerError, LedgerInUse
from lens_exporter.ledger.connection import CONNECT_OPTIONS, checked_format, connect, explained, format_of, uri
from lens_exporter.ledger.copying import write_copy
from lens_exporter.ledger.migrations import CURRENT_FORMAT, migrate
from lens_exporter.ledger.upgrade import compact_if_needed, upgrade, upgraded_copy

log = logging.getLogger(__name__)

LOCK_WAIT_SECONDS = 0.5
_CACHE_KIB = 16 * 1024
_WAL_BYTES = 8 * 2**20

_FileId = tuple[int, int] | None  # its device and inode; None where there is no file


class LedgerFile:
    def __init__(
        self, folder: Path, *, read_only: bool, check: Callable[[sqlite3.Connection], None], lock_wait: float
    ) -> None:
        """`check` may refuse a ledger by raising. It is called before an upgrade, so with any format."""
        self.path = folder / "ledger.db"
        self._lock_path, self._wal_path = folder / "ledger.lock", folder / "ledger.db-wal"
        self._open_files: dict[Path, _FileId] = {}  # of a writer
        self._check, self._lock_wait = check, lock_wait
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
        try:
            if self.is_displaced():
                self._save_before_closing()
        finally:
            self._resources.close()

    def is_displaced(self) -> bool:
        """True if a file that we write to was deleted, moved or replaced. The next start would not find it."""
        return not all(map(self._is_ours, [*self._open_files]))

    def put_back(self) -> None:
        """Write the open ledger to its path again, and go on there. `db` loses its temporary tables."""
        cause = f"the ledger {self.path} was deleted or replaced while in use"
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._is_ours(self._lock_path):
                self._lock(self._resources)
            saved = self.path.with_name("ledger.saved.db")
            write_copy(self.db, saved)
            outcome = self._clear_path()
            saved.replace(self.path)
            # Every part of the ledger holds this object, so it is opened anew in place.
            self.db.__init__(uri(self.path, "rw"), **CONNECT_OPTIONS)  # type: ignore[misc]
            self._prepare_to_write(self.db)
            self.db.execute("PRAGMA temp_store = MEMORY")
        except (LedgerError, sqlite3.Error, OSError) as error:
            raise LedgerError(
                f"{cause}, and cannot be saved there: {str(error).rstrip('.')}. "
                "Mend that before you stop this exporter, which still holds every total."
            ) from error
        log.error(
            "%s. It was saved there again, and nothing is lost.%s To replace it, stop the exporter first.",
            cause,
            outcome,
        )

    def _clear_path(self) -> str:
        """Returns a sentence about another ledger that was in the way, if there was one."""
        outcome = ""
        if self.path.exists() and not self._is_ours(self.path):
            aside = Path(mkdtemp(prefix="replaced-", dir=self.path.parent))
            for path in (self.path, self._wal_path):
                if path.exists() and not self._is_ours(path):
                    path.rename(aside / path.name)
            outcome = f" The file that had taken its place is now in {aside}."
        for suffix in ("-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        return outcome

    def _save_before_closing(self) -> None:
        try:
            self.put_back()
        except LedgerError:
            try:
                folder = Path(mkdtemp(prefix="lens-exporter-ledger-"))
                write_copy(self.db, folder / self.path.name)
            except (sqlite3.Error, OSError) as error:
                raise LedgerError(f"the ledger {self.path} was deleted or replaced, and is lost: {error}") from error
            log.error("the ledger cannot be saved as %s, so it is now in %s. Move it back.", self.path, folder)

    def _is_ours(self, path: Path) -> bool:
        try:
            return _file_id(path) == self._open_files.get(path)
        except OSError:  # a folder that cannot be entered for now has lost nothing
            return True

    def _open_to_read(self, resources: ExitStack) -> sqlite3.Connection:
        db = resources.enter_context(closing(connect(self.path, "ro")))
        db.execute("BEGIN")  # one snapshot, whatever the writer commits meanwhile
        version = format_of(db, self.path)
        if not version:
            raise LedgerError(f"the ledger {self.path} is held by an exporter that is still starting. Try again.")
        self._check(db)
        if version < CURRENT_FORMAT:
            with closing(db):
                return resources.enter_context(closing(upgraded_copy(db, version)))
        return db

    def _open_to_write(self, resources: ExitStack) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._lock(resources)
        version = checked_format(self.path)
        db = resources.enter_context(closing(connect(self.path, "rw")))
        if version:
            self._check(db)
        else:
            # A kill during the switch to WAL would leave a journal, which the read-only check cannot roll back.
            db.execute("PRAGMA journal_mode = OFF")
        self._prepare_to_write(db)
        if not version:
            migrate(db, 0)
        elif version < CURRENT_FORMAT:
            upgrade(db, self.path, version)
        compact_if_needed(db)
        db.execute("PRAGMA temp_store = MEMORY")  # only now, as compacting makes a temporary copy of the whole file
        return db

    def _prepare_to_write(self, db: sqlite3.Connection) -> None:
        # FULL, so that not even a power cut takes back a value that was served.
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        db.executescript("BEGIN IMMEDIATE; COMMIT")  # fails now, not at the first poll, if it cannot be written
        self._open_files |= {path: _file_id(path) for path in (self.path, self._wal_path)}

    def _lock(self, resources: ExitStack) -> None:
        """SQLite's own file lock, which is portable and ends with the process."""
        path = self._lock_path
        lock = sqlite3.connect(path, timeout=self._lock_wait, check_same_thread=False)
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
        resources.callback(lock.close)
        self._open_files[path] = _file_id(path)


def _file_id(path: Path) -> _FileId:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino
