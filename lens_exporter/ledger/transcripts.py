"""What is kept of messages: copy keys, calls that await a result, and a row for each turn and tool call."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from lens_exporter.facts import Origin, Verdict
from lens_exporter.ledger.names import Names


class OpenCall(NamedTuple):
    message: int
    at: float
    call_id: str
    tools: tuple[str, ...]


class Turn(NamedTuple):
    session: int
    at: float
    message: int
    origin: Origin


class ToolCall(NamedTuple):
    session: int
    at: float
    message: int
    position: int
    tool: str
    verdict: Verdict
    result_chars: int
    asked: OpenCall | None


class Transcripts:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def stamps(self, sessions: Sequence[int], key: int, stamp: float) -> tuple[bool, bool]:
        """Whether one of these sessions has had a row with this key, and whether with this stamp too."""
        rows = f"SELECT 1 FROM copy_keys WHERE session IN ({', '.join(map(str, sessions))}) AND key = ?1"
        seen, same = self._db.execute(
            f"SELECT EXISTS ({rows}), EXISTS ({rows} AND stamp = ?2)", [key, stamp]
        ).fetchone()
        return bool(seen), bool(same)

    def add_keys(self, keys: Iterable[tuple[int, int, float]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO copy_keys VALUES (?, ?, ?)", keys)

    def take_open_calls(self, session: int) -> list[OpenCall]:
        query = "SELECT message, at, call_id, tools FROM open_calls WHERE session = ? ORDER BY position"
        rows = self._db.execute(query, [session]).fetchall()
        if rows:
            self._db.execute("DELETE FROM open_calls WHERE session = ?", [session])
        return [OpenCall(message, at, call_id, tuple(json.loads(tools))) for message, at, call_id, tools in rows]

    def add_open_calls(self, calls: Mapping[int, Sequence[OpenCall]]) -> None:
        self._db.executemany(
            "INSERT INTO open_calls VALUES (?, ?, ?, ?, ?, ?)",
            [
                (session, position, call.message, call.at, call.call_id, json.dumps(call.tools))
                for session, waiting in calls.items()
                for position, call in enumerate(waiting)
            ],
        )

    def add_replies(self, profile: str, times: Mapping[int, Sequence[float]]) -> None:
        profile_id = self._names.id(profile)
        self._db.executemany(
            "INSERT INTO unbooked_replies VALUES (?, ?, ?)",
            [(profile_id, session, json.dumps(replies)) for session, replies in times.items() if replies],
        )

    def take_replies(self, profile: str, session: int) -> list[float]:
        where, values = ("unbooked_replies WHERE session = ? AND profile = ?", [session, self._names.id(profile)])
        rows = self._db.execute(f"SELECT times FROM {where}", values).fetchall()
        self._db.execute(f"DELETE FROM {where}", values)
        return [at for (times,) in rows for at in json.loads(times)]

    def add_turns(self, profile: str, turns: Iterable[Turn]) -> None:
        name, profile_id = self._names.id, self._names.id(profile)
        self._db.executemany(
            "INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, ?)",
            [(session, at, message, profile_id, name(origin.value)) for session, at, message, origin in turns],
        )

    def add_tool_calls(self, profile: str, calls: Iterable[ToolCall]) -> None:
        name, profile_id = self._names.id, self._names.id(profile)
        self._db.executemany(
            "INSERT OR IGNORE INTO tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    session,
                    at,
                    message,
                    position,
                    profile_id,
                    name(tool),
                    int(verdict),
                    chars,
                    *(asked or (None, None))[:2],
                )
                for session, at, message, position, tool, verdict, chars, asked in calls
            ],
        )
