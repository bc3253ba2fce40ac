"""Pieces of statements."""

import sqlite3
from collections.abc import Iterable, Sequence, Sized
from itertools import chain

_ROWS_AT_ONCE = 32


def id_list(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def placeholders(values: Sized) -> str:
    return ", ".join("?" * len(values))


def insert_rows(db: sqlite3.Connection, statement: str, rows: Sequence[Sequence[object]]) -> int:
    """`statement` has {} after VALUES. Many rows in one take half the time of one in each. Returns the changes."""
    if not rows:
        return 0
    one, grouped, changes = f"({placeholders(rows[0])})", len(rows) - len(rows) % _ROWS_AT_ONCE, 0
    if grouped:
        groups = ([*chain.from_iterable(rows[at : at + _ROWS_AT_ONCE])] for at in range(0, grouped, _ROWS_AT_ONCE))
        changes = db.executemany(statement.format(", ".join([one] * _ROWS_AT_ONCE)), groups).rowcount
    return changes + db.executemany(statement.format(one), rows[grouped:]).rowcount
