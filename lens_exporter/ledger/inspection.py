"""Check whether an exporter could use a state folder, without creating, locking or upgrading its ledger."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger.connection import checked_format, explained

_REMEDY = "Run this as the exporter's user, or choose another --state.dir."


class Inspection(NamedTuple):
    size: int | None = None  # None where there is no ledger yet
    is_in_use: bool = False
    is_readable: bool = False  # not while the file is still empty


def inspect(path: Path) -> Inspection:
    """Raises LedgerError if `serve` could not start. A running exporter is not an error, and shows as `is_in_use`."""
    try:
        nearest = next(each for each in (path, *path.parents) if each.exists())
        if nearest != path:
            if not nearest.is_dir():
                raise LedgerError(f"cannot use the state folder {path.parent}: {nearest} is not a folder. {_REMEDY}")
            _must_be_writable(nearest)
            return Inspection()
        is_readable = checked_format(path) > 0
        is_in_use = _is_locked(path.with_suffix(".lock"))
        if not is_in_use:
            _must_be_writable(path.parent, path)
        return Inspection(path.stat().st_size, is_in_use, is_readable)
    except sqlite3.Error as error:
        raise explained(error, path) from error
    except OSError as error:
        raise LedgerError(f"cannot use the state folder {path.parent}: {error.strerror}. {_REMEDY}") from error


def _must_be_writable(*paths: Path) -> None:
    for path in paths:
        if not os.access(path, os.W_OK):
            raise LedgerError(f"cannot keep a ledger, as {path} is not writable. {_REMEDY}")


def _is_locked(lock: Path) -> bool:
    if not lock.exists():
        return False
    try:
        with closing(sqlite3.connect(f"{lock.as_uri()}?mode=ro", uri=True, timeout=0)) as db:
            db.execute("SELECT 1 FROM sqlite_master")
    except sqlite3.Error as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise LedgerError(f"cannot use the lock file {lock}: {error}. It holds no data, so delete it.") from error
        return True
    return False
