"""What is kept of messages: copy keys, calls that await a result, and a row for each tool call."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct, msgpack

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list, insert_rows
from lens_exporter.model.messages import Verdict

# A list this short is merged with the next, or a session that grows by one message a poll would get a row for each.
_SMALL_KEY_LIST_BYTES = 1_024
_pack, _unpack = msgpack.Encoder().encode, msgpack.Decoder().decode


class CopyKeys(Struct, gc=False):
    """Digests of a session's messages, by which a copy is recognised, each with its message's time."""

    keys: list[int]
    stamps: list[float]


class OpenCall(Struct, gc=False):
    """A tool call that has no result yet."""

    message: int
    at: float
    call_id: str
    tools: tuple[str, ...]
    is_commit: bool = False  # a bare `git commit`, whose result tells the task type


class ToolCall(Struct, gc=False):
    session: int
    at: float
    message: int
    position: int
    tool: str
    verdict: Verdict
    result_bytes: int
    asked: OpenCall


UNKNOWN_CALL = OpenCall(0, 0, "", ())


class Transcripts:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def copy_keys(self, session: int) -> CopyKeys:
        found = CopyKeys([], [])
        for keys, stamps in self._db.execute("SELECT keys, stamps FROM copy_keys WHERE session = ?", [session]):
            found.keys += _unpack(keys)
            found.stamps += _unpack(stamps)
        return found

    def add_copy_keys(self, added: Mapping[int, CopyKeys], have_earlier: Iterable[int]) -> None:
        query = "SELECT rowid, keys, stamps FROM copy_keys WHERE session = ? ORDER BY rowid DESC LIMIT 1"
        for session in have_earlier:
            for row_id, keys, stamps in self._db.execute(query, [session]).fetchall():
                if len(keys) < _SMALL_KEY_LIST_BYTES:
                    added[session].keys += _unpack(keys)
                    added[session].stamps += _unpack(stamps)
                    self._db.execute("DELETE FROM copy_keys WHERE rowid = ?", [row_id])
        insert_rows(
            self._db,
            "INSERT INTO copy_keys VALUES {}",
            [(session, _pack(each.keys), _pack(each.stamps)) for session, each in added.items()],
        )

    def open_calls(self, session: int) -> list[OpenCall]:
        query = "SELECT message, at, call_id, tools, is_commit FROM open_calls WHERE session = ? ORDER BY position"
        rows = self._db.execute(query, [session]).fetchall()
        return [
            OpenCall(message, at, call_id, tuple(json.loads(tools)), bool(is_commit))
            for message, at, call_id, tools, is_commit in rows
        ]

    def take_open_calls(self, session: int) -> list[OpenCall]:
        if calls := self.open_calls(session):
            self._db.execute("DELETE FROM open_calls WHERE session = ?", [session])
        return calls

    def add_open_calls(self, calls: Mapping[int, Sequence[OpenCall]]) -> None:
        self._db.executemany(
            "INSERT INTO open_calls VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (session, position, call.message, call.at, call.call_id, json.dumps(call.tools), call.is_commit)
                for session, waiting in calls.items()
                for position, call in enumerate(waiting)
            ],
        )

    def add_replies(self, profile: str, times: Mapping[int, Sequence[float]]) -> None:
        profile_id = self._names.id(profile)
        insert_rows(
            self._db,
            "INSERT INTO unbooked_replies VALUES {}",
            [(profile_id, session, _pack(replies)) for session, replies in times.items() if replies],
        )

    def take_replies(self, profile: str, sessions: Collection[int]) -> Mapping[int, list[float]]:
        where = f"unbooked_replies WHERE profile = {self._names.id(profile)} AND session IN ({id_list(sessions)})"
        replies: dict[int, list[float]] = defaultdict(list)
        for session, times in self._db.execute(f"SELECT session, times FROM {where}"):
            replies[session] += _unpack(times)
        if replies:
            self._db.execute(f"DELETE FROM {where}")
        return replies

    def add_tool_calls(self, profile: str, calls: Iterable[ToolCall]) -> None:
        name, profile_id = self._names.id, self._names.id(profile)
        insert_rows(self._db,
            "INSERT OR IGNORE INTO tool_calls VALUES {}",
            [
                (
                    call.session, call.at, call.message, call.position, profile_id, name(call.tool), int(call.verdict),
                    call.result_bytes, call.asked.message, call.asked.at,
                )
                for call in calls
            ],
        )  # fmt: skip
