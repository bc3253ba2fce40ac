"""The ledger's formats, and the steps that lead from each to the next. `PRAGMA user_version` holds the format."""

import sqlite3
from contextlib import closing

from lens_exporter.ledger.migrations import format_1, format_2
from lens_exporter.ledger.migrations.steps import Step, run_sql

APPLICATION_ID = 0x4C454E53  # "LENS"
# A key in `meta`, for as long as the file may still hold bytes that a migration deleted.
NEEDS_COMPACTING = "needs_compacting"

# The steps of a released format are never edited.
_FORMATS: list[list[Step]] = [[format_1.SCHEMA], format_2.STEPS]
CURRENT_FORMAT = len(_FORMATS)


def migrate(db: sqlite3.Connection, old: int, new: int = CURRENT_FORMAT) -> None:
    """All in one transaction, so the ledger has either the old format or the new. An empty file has format 0."""
    db.execute("BEGIN IMMEDIATE")
    with db:  # commits, or rolls back
        db.set_authorizer(_forbid_commits)
        try:
            for steps in _FORMATS[old:new]:
                for step in steps:
                    if isinstance(step, str):
                        run_sql(db, step)
                    else:
                        step(db)
        finally:
            db.set_authorizer(None)
        if old:
            db.execute("REPLACE INTO meta VALUES (?, 1)", [NEEDS_COMPACTING])
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {new}")


def missing_tables(db: sqlite3.Connection, version: int) -> set[str]:
    """The tables that a ledger of this format should have, and `db` lacks."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as model:
        migrate(model, 0, version)
        return _tables(model) - _tables(db)


def _tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _forbid_commits(action: int, *details: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK
