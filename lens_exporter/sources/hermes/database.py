"""Read one of Hermes's SQLite files without leaving a trace, and without holding it for long."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from lens_exporter.common.errors import OUT_OF_MEMORY, SourceError
from lens_exporter.sources.hermes.files import FileState, file_state, read_bytes, real_path, require_regular, unreadable
from lens_exporter.sources.hermes.large_cells import CELL_LIMIT

T = TypeVar("T")

_PAUSES_BEFORE_ATTEMPTS = (0, 0.01, 0.1, 0.3)  # they grow, so that a burst of writes can pass
_BUSY_SECONDS = 0.25
_CACHED_PAGES = 64  # few pages are read twice, and a small cache is quicker to fill and to free
_WAL_VERSION_OFFSET, _WAL_VERSION = 18, b"\x02"

# Closing any descriptor of a file drops all of this process's POSIX locks on it, so reads never overlap.
_one_reader = threading.Lock()


class DatabaseState(NamedTuple):
    main: FileState
    wal: FileState | None
    journal: FileState | None

    @property
    def modified(self) -> float:
        return max(part.modified for part in self if part)


def database_state(path: Path) -> DatabaseState | None:
    # SQLite keeps the sidecars beside the real file, not beside a link to it.
    real = real_path(path) if os.path.islink(path) else path  # noqa: PTH114 (is_symlink raises without permission)
    main = file_state(real, needs_inode=True)
    if main is None:
        return None
    return DatabaseState(main, file_state(f"{real}-wal"), file_state(f"{real}-journal"))


def read_database(path: Path, fetch: Callable[[sqlite3.Connection, DatabaseState], T]) -> T:
    """Run `fetch` in one read transaction, then close. It may be run again, so it must only fetch.

    Text arrives as bytes: one cell of invalid UTF-8 would otherwise abort the whole query.
    """
    reason = "it changed during every read"
    for pause in _PAUSES_BEFORE_ATTEMPTS:
        if pause:
            time.sleep(pause)
        with _one_reader:
            before = database_state(path)
            if before is None:
                raise SourceError(f"{path} is missing")
            for suffix, part in zip(("", "-wal", "-journal"), before, strict=True):
                if part:
                    require_regular(f"{path}{suffix}", part)
            lockless = _is_dormant_wal(path, before)
            try:
                result = _fetch(path, before, lockless, fetch)
            except (sqlite3.Error, UnicodeDecodeError) as error:
                reason = _explain(error, before)
                if database_state(path) == before or "locked" in reason:
                    break
            except MemoryError:  # SQLite loads a key of an index whole, whatever the limit on cells
                raise SourceError(f"cannot read {path}: {OUT_OF_MEMORY}") from None
            except Exception:
                # A torn read can look like anything, such as a store with no tables.
                if not lockless or database_state(path) == before:
                    raise
            else:
                if not lockless or database_state(path) == before:
                    return result
    raise SourceError(f"cannot read {path}: {reason}")


def _is_dormant_wal(path: Path, state: DatabaseState) -> bool:
    """Whether it is in WAL mode with no writer. An ordinary open would then leave -wal and -shm files beside it.

    A file in rollback-journal mode is always read under SQLite's lock: that creates nothing, and a
    lockless read would never finish beside a busy writer.
    """
    if state.journal or (state.wal and state.wal.size):
        return False
    try:
        return read_bytes(path, start=_WAL_VERSION_OFFSET, limit=1) == _WAL_VERSION or not state.main.size
    except FileNotFoundError:  # a restore is swapping it, which the attempt that follows will notice
        return False
    except OSError as error:
        raise unreadable(path, error) from error


def _fetch(
    path: Path, state: DatabaseState, lockless: bool, fetch: Callable[[sqlite3.Connection, DatabaseState], T]
) -> T:
    # SQLite does not share deletion on Windows, so there nobody can replace the file until this connection closes.
    options = "immutable=1" if lockless else "readonly_shm=1"
    uri = f"{path.resolve().as_uri()}?mode=ro&{options}"
    with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
        db.text_factory = bytes
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, CELL_LIMIT)
        db.execute(f"PRAGMA cache_size = {_CACHED_PAGES}")
        db.execute("BEGIN")
        return fetch(db, state)


def _explain(error: Exception, state: DatabaseState) -> str:
    if isinstance(error, UnicodeDecodeError):  # SQLite's own message quoted the damaged bytes
        return "malformed database schema"
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_READONLY_ROLLBACK" or (code.startswith("SQLITE_CANTOPEN") and state.wal):
        return f"{error}. Check its permissions; after a crash or a partial copy, starting Hermes repairs it"
    return str(error)
