"""The queries on `state.db`, for every schema from 11 on.

Hermes adds columns without raising the schema version, so a store is known by its columns alone.
Rows are only fetched here. They are decoded after the transaction has ended.
"""

import re
import sqlite3
import time
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import repeat
from operator import add
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from lens_exporter.common.errors import SourceError
from lens_exporter.model.messages import Landmark
from lens_exporter.sources.hermes.cells import digest_cells, identifier, plausible_time
from lens_exporter.sources.hermes.database import DatabaseState, read_database
from lens_exporter.sources.hermes.large_cells import Row, bounded_row, rows_of
from lens_exporter.sources.hermes.session_rows import (
    PARENT_COLUMNS,
    SESSION_COLUMNS,
    USAGE_COLUMNS,
    SessionCells,
    SessionRows,
    session_rows,
)

T = TypeVar("T")

MESSAGE_PAGE, SESSION_PAGE = 4_000, 250
PAGE_BYTES = 6 * 2**20  # of messages' text. A read ends with the row that passes it
NEWEST_SESSIONS = 20  # these are read at each change, as their usage can come before any message
_PAGE_SECONDS = 0.02  # a read stops early on a slow disk, as in DELETE mode Hermes cannot commit meanwhile
_ANCESTOR_DEPTH = 8
_ROWS_SEARCHED, _LAST_ROWS = 4_000, 1_000

MESSAGE_COLUMNS = (
    "session_id role timestamp content tool_calls tool_call_id tool_name finish_reason effect_disposition "
    "observed display_kind _compressed_summary message_uid"
)
_ROW_ID, SESSION_ID, _ROLE, STAMP, _CONTENT, _TOOL_CALLS = range(6)  # places in a fetched message
_WITH_PARENT = "FROM sessions s LEFT JOIN sessions p ON p.id = s.parent_session_id"
_REQUIRED = {
    "sessions": {"id", "started_at", "parent_session_id"},
    "messages": {"session_id", "role", "timestamp", "content"},
}
_ADMISSION_COLUMNS = {"principal_id", "target_session_id", "request_id"}
_TABLES = (*_REQUIRED, "session_model_usage", "session_admissions", "schema_version", "sqlite_sequence")
_columns_by_definitions: dict[tuple[Row, ...], dict[str, set[str]]] = {}


class MessagePage(NamedTuple):
    rows: list[Row]  # each begins with its row id and session id
    oversized: set[int]
    is_last: bool
    size: int = 0  # about how many bytes the messages hold

    @property
    def last_landmark(self) -> Landmark | None:
        return _landmark_of(self.rows[-1]) if self.rows else None

    def first(self, count: int) -> "MessagePage":
        return self._replace(rows=self.rows[:count])

    def followed_by(self, more: "MessagePage") -> "MessagePage":
        return MessagePage(self.rows + more.rows, self.oversized | more.oversized, more.is_last, self.size + more.size)

    def session_ids(self) -> set[Any]:
        return {row[SESSION_ID] for row in self.rows}

    def session_ends(self, most: int) -> dict[int, Landmark]:
        """The last row of each of the sessions that wrote last, by a digest of the session's id."""
        last_rows: dict[Any, Row] = {}
        for row in reversed(self.rows):
            last_rows.setdefault(row[SESSION_ID], row)
            if len(last_rows) == most:
                break
        return {digest_cells((session,)): _landmark_of(row) for session, row in last_rows.items()}

    def first_prompts(self) -> dict[str, float]:
        """By session id, the time of its first user row on this page, or 0 where that time is impossible."""
        prompts = [row for row in reversed(self.rows) if row[_ROLE] == b"user"]
        return {identifier(row[SESSION_ID]): plausible_time(row[STAMP]) or 0 for row in prompts}

    def newest_stamp(self, horizon: float) -> float:
        return max([at for row in self.rows if type(at := row[STAMP]) is float and at <= horizon], default=0)

    def with_next_stamps(self, count: int) -> Iterator[tuple[Row, float | None]]:
        """The first rows, each with the next row's stamp if that is of the same session."""
        for row, following in zip(self.rows[:count], [*self.rows[1:], None], strict=False):
            if following and following[SESSION_ID] == row[SESSION_ID] and type(following[STAMP]) is float:
                yield row, following[STAMP]
            else:
                yield row, None


def read_store(path: Path, fetch: Callable[["StoreView"], T]) -> T:
    return read_database(path, lambda db, state: fetch(StoreView(db, state, path)))


def message_size(row: Row) -> int:
    content, calls = row[_CONTENT], row[_TOOL_CALLS]
    return (len(content) if type(content) is bytes else 0) + (len(calls) if type(calls) is bytes else 0)


def _landmark_of(row: Row) -> Landmark:
    # Content is left out, as Hermes edits it in place.
    return Landmark(row[_ROW_ID], digest_cells((row[SESSION_ID], row[_ROLE], row[STAMP])))


class StoreView:
    """The store within one read transaction."""

    def __init__(self, db: sqlite3.Connection, state: DatabaseState, path: Path) -> None:
        self._db = db
        self._deadline = time.perf_counter() + _PAGE_SECONDS
        self.inode = state.main.inode
        self._columns = _columns_of(db)
        for table, required in _REQUIRED.items():
            if missing := required - self._columns[table]:
                lack = f"column {table}.{min(missing)}" if self._columns[table] else f"table {table}"
                raise SourceError(f"{path} has no {lack}: it is empty, damaged, or in an unknown format")

    def schema_version(self) -> int | None:
        if "version" not in self._columns["schema_version"]:
            return None
        version = self._value("SELECT max(version) FROM schema_version")
        return version if isinstance(version, int) else None

    def sequence(self) -> int:
        """The highest message id ever given out. Unlike max(id), it does not fall on a delete."""
        issued = self._columns["sqlite_sequence"] and self._value(
            "SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'"
        )
        return max(issued if isinstance(issued, int) else 0, self._value("SELECT max(rowid) FROM messages") or 0)

    def session_span(self) -> int:
        """About how many sessions there are, without counting them."""
        return self._value("SELECT (SELECT max(rowid) FROM sessions) - (SELECT min(rowid) FROM sessions)") or 0

    def landmark(self, row_id: int) -> Landmark | None:
        row = self._message_cells("session_id role timestamp", row_id)
        return _landmark_of(row) if row else None

    def last_landmark(self, until_row: int) -> Landmark | None:
        row_id = self._value("SELECT max(rowid) FROM messages WHERE rowid <= ?", until_row)
        return None if row_id is None else self.landmark(row_id)

    def has_stamp_between(self, start: float, end: float, *, after_row: int) -> bool:
        """Whether a message soon after that row is stamped in (start, end]."""
        query = """SELECT EXISTS (SELECT 1 FROM messages WHERE rowid > ?1 AND rowid <= ?1 + ?2
                   AND typeof(timestamp) = 'real' AND timestamp > ?3 AND timestamp <= ?4)"""
        return bool(self._value(query, after_row, _ROWS_SEARCHED, start, end))

    def messages_after(self, row_id: int) -> MessagePage:
        return self._message_page("WHERE rowid > ?", row_id)

    def messages_among(self, row_ids: Sequence[int], after: int) -> MessagePage:
        """The next of these rows, whose ids are in order."""
        start = bisect_right(row_ids, after)
        chosen = ", ".join(map(str, row_ids[start : start + MESSAGE_PAGE]))
        page = self._message_page(f"WHERE rowid IN ({chosen}) AND +rowid > ?", after)
        return page._replace(is_last=page.is_last and start + MESSAGE_PAGE >= len(row_ids))

    def _message_page(self, where: str, row_id: int) -> MessagePage:
        """At least two rows where there are two, so that a reader can always look one row ahead."""
        rows: list[Row] = []
        # Each cell takes time to fetch, even a NULL, so the last columns are added here where a store lacks them.
        columns = re.sub("(, NULL)+$", "", self._select("messages", MESSAGE_COLUMNS))
        absent = (None,) * (len(MESSAGE_COLUMNS.split()) - len(columns.split()))
        now, deadline, size = time.perf_counter, self._deadline, 0
        try:
            fetched = self._db.execute(f"SELECT rowid, {columns} FROM messages {where} ORDER BY 1", [row_id])
            for count, row in enumerate(map(add, fetched, repeat(absent)), 1):
                rows.append(row)
                size += message_size(row)
                if count >= MESSAGE_PAGE or ((size > PAGE_BYTES or now() > deadline) and count > 1):
                    return MessagePage(rows, set(), False, size)
        except sqlite3.DataError:
            # The cursor reads ahead, so either of the next two rows is the big one.
            query = f"SELECT rowid FROM messages {where} ORDER BY 1 LIMIT 2"
            following, oversized = self._db.execute(query, [rows[-1][0] if rows else row_id]).fetchall(), set[int]()
            rows += [self._message(next_id, oversized) for (next_id,) in following]
            return MessagePage(rows, oversized, len(following) < 2, sum(map(message_size, rows)))
        return MessagePage(rows, set(), True, size)

    def messages(self, row_ids: Iterable[int]) -> list[Row]:
        """Those that are still there."""
        return [row for row_id in row_ids if (row := self._message_cells(MESSAGE_COLUMNS, row_id))]

    def message_ids(self, session_ids: Collection[Any], last: int) -> list[Row]:
        """The row id and session id of each of these sessions' messages, up to the row `last`."""
        where = f"WHERE session_id IN ({_as_text(session_ids)}) AND +rowid <= ?"
        return rows_of(self._db, "messages", "rowid, session_id", where, *session_ids, last)

    def sessions_that_wrote(self, since: float) -> set[Any]:
        """Among the last rows alone."""
        rows = rows_of(self._db, "messages", "session_id, timestamp", "ORDER BY rowid DESC LIMIT ?", _LAST_ROWS)
        return {session_id for session_id, stamp in rows if (plausible_time(stamp) or 0) >= since}

    def parents_and_children(self, ids: Collection[Any]) -> set[Any]:
        parents = rows_of(self._db, "sessions", "parent_session_id", f"WHERE id IN ({_as_text(ids)})", *ids)
        children = rows_of(self._db, "sessions", "id", f"WHERE parent_session_id IN ({_as_text(ids)})", *ids)
        return {session_id for (session_id,) in parents + children} - {None}

    def sessions_before(self, row_id: int | None, most: int = SESSION_PAGE) -> tuple[list[SessionRows], int | None]:
        """A page, newest first, and where the next one begins."""
        rows: list[Row] = []
        start = 2**63 - 1 if row_id is None else row_id
        query = f"SELECT {self._session_columns()}, s.rowid {_WITH_PARENT} WHERE s.rowid < ? ORDER BY s.rowid DESC"
        try:
            is_last = self._fill(rows, self._db.execute(query, [start]), most)
        except sqlite3.DataError:
            query = "SELECT rowid FROM sessions WHERE rowid < ? ORDER BY 1 DESC"
            following = self._db.execute(query, [rows[-1][-1] if rows else start])
            is_last = self._fill(rows, ((*self._session(each), each) for (each,) in following), most - len(rows))
        return self._with_usage([row[:-1] for row in rows]), None if is_last else rows[-1][-1]

    def oldest_session_ids(self, count: int) -> list[Any]:
        return [session_id for (session_id,) in rows_of(self._db, "sessions", "id", "ORDER BY rowid LIMIT ?", count)]

    def newest_session_ids(self, count: int) -> list[Any]:
        return [row[0] for row in rows_of(self._db, "sessions", "id", "ORDER BY rowid DESC LIMIT ?", count)]

    def sessions(self, ids: Collection[Any]) -> list[SessionRows]:
        return self._with_usage(self._sessions(ids))

    def sessions_and_ancestors(self, ids: Collection[Any]) -> list[SessionRows]:
        """Without usage rows. Ancestors come too, as one with no message of its own can link two that have."""
        found: dict[Any, SessionRows] = {}
        for _ in range(_ANCESTOR_DEPTH):
            generation = self._with_cron_requests(self._sessions(ids))
            found |= generation
            parents = {rows.session.parent_session_id for rows in generation.values()}
            if not (ids := parents - found.keys() - {None}):
                break
        return [*found.values()]

    def _sessions(self, ids: Collection[Any]) -> list[Row]:
        where = f"WHERE s.id IN ({_as_text(ids)})"
        try:
            return self._db.execute(f"SELECT {self._session_columns()} {_WITH_PARENT} {where}", [*ids]).fetchall()
        except sqlite3.DataError:
            return [
                self._session(each) for (each,) in self._db.execute(f"SELECT rowid FROM sessions s {where}", [*ids])
            ]

    def _session(self, row_id: int) -> Row:
        """Fetch one session the slow way, which is safe where it or its parent has a large cell."""
        row, _ = bounded_row(self._db, "sessions", self._select("sessions", SESSION_COLUMNS), row_id)
        parent_id = row[SessionCells._fields.index("parent_session_id")]
        columns = self._select("sessions", PARENT_COLUMNS)
        parents = rows_of(self._db, "sessions", columns, "WHERE id = CAST(? AS TEXT)", parent_id)
        return (*row, *(parents[0] if parents else [None] * len(PARENT_COLUMNS.split())))

    def _with_cron_requests(self, sessions: list[Row]) -> dict[Any, SessionRows]:
        """By session id. Where a cron session's id does not name its job, the scheduler's request does."""
        requests: dict[Any, Any] = {}
        if self._columns["session_admissions"] >= _ADMISSION_COLUMNS:
            ids = [row[0] for row in sessions]
            where = f"WHERE principal_id = 'cron-owner' AND target_session_id IN ({_as_text(ids)})"
            requests = dict(rows_of(self._db, "session_admissions", "target_session_id, request_id", where, *ids))
        return {row[0]: session_rows(row, requests.get(row[0])) for row in sessions}

    def _with_usage(self, sessions: list[Row]) -> list[SessionRows]:
        by_id = self._with_cron_requests(sessions)
        if "session_id" in self._columns["session_model_usage"]:
            columns = self._select("session_model_usage", USAGE_COLUMNS)
            where = f"WHERE session_id IN ({_as_text(by_id)})"
            for row in rows_of(self._db, "session_model_usage", columns, where, *by_id):
                if row[0] in by_id:
                    by_id[row[0]].usage.append(row)
        return list(by_id.values())

    def _message(self, row_id: int, oversized: set[int]) -> Row:
        row, is_cut = bounded_row(self._db, "messages", f"rowid, {self._select('messages', MESSAGE_COLUMNS)}", row_id)
        if is_cut:
            oversized.add(row_id)
        return tuple(row)

    def _message_cells(self, columns: str, row_id: int) -> Row | None:
        """The row id and then these columns, or None if the row has gone."""
        row, _ = bounded_row(self._db, "messages", f"rowid, {self._select('messages', columns)}", row_id)
        return tuple(row) if row else None

    def _fill(self, page: list[Row], rows: Iterable[Row], most: int) -> bool:
        """True at the end."""
        for count, row in enumerate(rows, 1):
            page.append(row)
            if count >= most or (time.perf_counter() > self._deadline and count > 1):
                return False
        return True

    def _session_columns(self) -> str:
        return f"{self._select('sessions', SESSION_COLUMNS, 's.')}, {self._select('sessions', PARENT_COLUMNS, 'p.')}"

    def _select(self, table: str, columns: str, alias: str = "") -> str:
        return ", ".join(alias + name if name in self._columns[table] else "NULL" for name in columns.split())

    def _value(self, query: str, *parameters: object) -> Any:
        return self._db.execute(query, parameters).fetchone()[0]


def _columns_of(db: sqlite3.Connection) -> dict[str, set[str]]:
    query = f"SELECT sql FROM sqlite_master WHERE name IN ({_as_text(_TABLES)})"
    definitions = tuple(db.execute(query, _TABLES))
    if definitions not in _columns_by_definitions:
        _columns_by_definitions[definitions] = {
            table: {row[1].decode(errors="replace") for row in db.execute(f"PRAGMA table_info({table})")}
            for table in _TABLES
        }
    return _columns_by_definitions[definitions]


def _as_text(ids: Collection[Any]) -> str:
    return ", ".join(["CAST(? AS TEXT)"] * len(ids))
