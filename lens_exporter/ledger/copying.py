"""Copy an open ledger to a file."""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path


def write_copy(db: sqlite3.Connection, target: Path, edit: Callable[[Path], None] | None = None) -> None:
    """The copy is private, and gets its name only once it is edited, whole and on the disk."""
    partial = target.with_suffix(".partial")
    leftovers = partial, partial.with_name(f"{partial.name}-journal")
    try:
        for leftover in leftovers:  # of a kill
            leftover.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        db.execute("VACUUM INTO ?", [partial.resolve().as_uri()])
        if edit:
            edit(partial)
        with partial.open("r+b") as file:
            os.fsync(file)
        partial.replace(target)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
