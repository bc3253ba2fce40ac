"""Follow one table of a small SQLite file, with each row read as `Fields`, whatever columns the table has."""

import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.database import DatabaseState, database_state, read_database
from lens_exporter.sources.hermes.fields import Fields
from lens_exporter.sources.hermes.large_cells import rows_of

T = TypeVar("T")
Record = dict[str, object]


class TableFile(Generic[T]):
    """`content` has the newest rows first, as of the last good read. A row that decodes to None is left out."""

    def __init__(
        self,
        path: Path,
        table: str,
        columns: Sequence[str],
        decode: Callable[[Fields], T | None],
        most_rows: int,
        *,
        is_optional: bool = False,
    ) -> None:
        """An optional table is one that Hermes creates only when it first needs it."""
        self._is_optional = is_optional
        self._path, self._table, self._columns = path, table, columns
        self._decode, self._most_rows = decode, most_rows
        self._state: DatabaseState | None = None
        self._is_settled = False
        self.content: Sequence[T] = ()
        self.unreadable: list[UnreadableFact] = []
        self.is_current = False  # whether the last refresh succeeded

    def refresh(self) -> bool:
        """True if it was read again."""
        self.is_current = False
        state = database_state(self._path)
        must_read = state != self._state or not self._is_settled
        if must_read:
            rows = read_database(self._path, self._fetch) if state else []
            table = Fields(rows, self._table)
            if rows is None:
                table.note()
            self.content = [decoded for row in table.elements() if (decoded := self._decode(row)) is not None]
            self.unreadable = [UnreadableFact(self._path, place) for place in sorted(table.unreadable)]
            # Read once more after a change, as `stat` can miss a commit that follows at once.
            self._is_settled, self._state = state == self._state, state
        self.is_current = True
        return must_read

    def _fetch(self, db: sqlite3.Connection, _: DatabaseState) -> list[dict[str, object]] | None:
        """None if the table is missing."""
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return []  # Hermes is creating the file
        present = columns_of(db, self._table)
        if self._is_optional and not present:
            return []
        if present.isdisjoint(self._columns):
            return None
        return records(db, self._table, " ".join(self._columns), "ORDER BY rowid DESC LIMIT ?", self._most_rows)


def records(db: sqlite3.Connection, table: str, wanted: str, clauses: str, *parameters: object) -> list[Record]:
    """Rows with those of the wanted columns that the table has. None of them, or no table, gives no rows."""
    present = columns_of(db, table)
    if not (columns := [column for column in wanted.split() if column in present]):
        return []
    rows = rows_of(db, table, ", ".join(columns), clauses, *parameters)
    return [dict(zip(columns, map(_as_text, row), strict=True)) for row in rows]


def columns_of(db: sqlite3.Connection, table: str) -> set[str]:
    """Empty where there is no such table."""
    return {
        column.decode(errors="replace") for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])
    }


def _as_text(cell: object) -> object:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell
