"""Read a row that has a cell past the limit, without loading that cell.

On every connection to Hermes's files, SQLite raises DataError for such a cell, so usual rows pay nothing for the check.
"""

import os
import sqlite3
from typing import Any

Row = tuple[Any, ...]

CELL_LIMIT = 16 * 2**20
_END_BYTES = 16 * 2**10
_NO_LIMIT = 2**31 - 1


def rows_of(db: sqlite3.Connection, table: str, columns: str, clauses: str, *parameters: object) -> list[Row]:
    """`columns` are plain names or NULL. The clauses should test only row ids and indexed columns."""
    try:
        return db.execute(f"SELECT {columns} FROM {table} {clauses}", parameters).fetchall()
    except sqlite3.DataError:
        row_ids = db.execute(f"SELECT rowid FROM {table} {clauses}", parameters).fetchall()
        return [bounded_row(db, table, columns, row_id)[0] for (row_id,) in row_ids]


def bounded_row(db: sqlite3.Connection, table: str, columns: str, row_id: int) -> tuple[Any, bool]:
    """The row, or None if it has gone, and whether a cell of it was cut."""
    query = f"SELECT {{}} FROM {table} WHERE rowid = ?"
    try:
        return db.execute(query.format(columns), [row_id]).fetchone(), False
    except sqlite3.DataError:
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _NO_LIMIT)  # older releases of SQLite apply it to the whole row
    try:
        names = columns.split(", ")
        cut = {name: ends for name in names if (ends := _ends_if_large(db, table, name, row_id))}
        # One query for the rest, as each would page through the large cell to reach those behind it.
        chosen = ", ".join("?" if name in cut else name for name in names)
        return db.execute(query.format(chosen), [*cut.values(), row_id]).fetchone(), bool(cut)
    finally:
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, CELL_LIMIT)


def _ends_if_large(db: sqlite3.Connection, table: str, column: str, row_id: int) -> bytes | None:
    """Both ends, as a command's exit code follows its output."""
    try:
        cell = db.blobopen(table, column, row_id, readonly=True)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        return None  # a number or NULL. To ask `typeof` first would load the cell, in a REAL column
    with cell:
        if len(cell) < CELL_LIMIT:
            return None
        head = cell.read(_END_BYTES)
        cell.seek(-_END_BYTES, os.SEEK_END)
        return head + b"\n" + cell.read()
