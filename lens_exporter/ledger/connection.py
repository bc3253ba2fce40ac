"""Connect to a ledger's file, check that it is sound, and put SQLite's errors into words."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger.migrations import APPLICATION_ID, CURRENT_FORMAT, missing_tables

_BUSY_SECONDS = 2
CONNECT_OPTIONS: dict[str, Any] = {
    "uri": True,
    "timeout": _BUSY_SECONDS,
    "isolation_level": None,
    "check_same_thread": False,
}


def checked_format(path: Path) -> int:
    """0 for a file that is still empty. Raises unless it is a sound ledger that this release can open."""
    # Read-only, as closing a connection that may write would checkpoint into a file that we refuse.
    with closing(connect(path, "ro")) as db:
        version = format_of(db, path)
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _damaged(path, "it fails SQLite's integrity check")
        if lost := missing_tables(db, version):
            raise _damaged(path, f"it has no table {min(lost)}")
    return version


def format_of(db: sqlite3.Connection, path: Path) -> int:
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


def connect(path: Path, mode: str) -> sqlite3.Connection:
    db: sqlite3.Connection = sqlite3.connect(uri(path, mode), **CONNECT_OPTIONS)
    return db


def uri(path: Path, mode: str) -> str:
    return f"{path.resolve().as_uri()}?mode={mode}"
