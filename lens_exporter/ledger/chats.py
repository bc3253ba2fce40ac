"""A row for each chat message, and the log's lines that are yet to be matched with them."""

import sqlite3
from collections.abc import Iterable, Sequence

from msgspec import msgpack

from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list, insert_rows
from lens_exporter.model.chats import ChatEvent, ChatMessage, ChatTurn
from lens_exporter.model.turns import Ending

_pack = msgpack.Encoder().encode
_unpack_event, _unpack_turn = msgpack.Decoder(ChatEvent).decode, msgpack.Decoder(ChatTurn).decode


class Chats:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def queue(self, events: Sequence[ChatEvent]) -> None:
        insert_rows(self._db, "INSERT INTO chat_events VALUES {}", [(each.at, _pack(each)) for each in events])

    def has_queued(self) -> bool:
        return self._db.execute("SELECT 1 FROM chat_events").fetchone() is not None

    def take_queued(self, most: int) -> list[ChatEvent]:
        """The oldest, in order."""
        rows = self._db.execute("SELECT rowid, event FROM chat_events ORDER BY at, rowid LIMIT ?", [most]).fetchall()
        self._db.execute(f"DELETE FROM chat_events WHERE rowid IN ({id_list(rowid for rowid, _ in rows)})")
        return [_unpack_event(event) for _, event in rows]

    def open_messages(self) -> list[ChatMessage]:
        """Of all profiles, oldest first."""
        return self._select("outcome = '' ORDER BY received_at")

    def closed(self, profile: str, most: int) -> list[ChatMessage]:
        """Newest first."""
        condition = "profile = ? AND outcome != '' ORDER BY ended_at DESC, id DESC LIMIT ?"
        return self._select(condition, self._names.find(profile), most)

    def replace_open(self, messages: Iterable[ChatMessage]) -> None:
        """Saves these in place of all that were open."""
        name = self._names.id
        self._db.execute("DELETE FROM chat_messages WHERE outcome = ''")
        rows = [
            (
                None, name(m.profile), m.platform, m.received_at, name(m.log), m.chat, str(m.sender),
                int(m.awaits_gateway), _pack(m.turn), m.ended_at, str(m.outcome), str(m.reason),
            )
            for m in messages
        ]  # fmt: skip
        insert_rows(self._db, "INSERT INTO chat_messages VALUES {}", rows)

    def last_completed_turn(self, profile: str, source: str, since: float) -> float:
        """When a turn in a session from that source last ended well, by the store. 0 if none has since then."""
        query = """SELECT max(t.last_at) FROM sessions s CROSS JOIN turns t ON t.thread = s.thread
                   WHERE s.profile = ?1 AND s.active_at >= ?2 AND s.source = ?3 AND t.at >= ?2 AND stored_ending = ?4"""
        find = self._names.find
        (at,) = self._db.execute(query, [find(profile), since, find(source), find(Ending.COMPLETED)]).fetchone()
        return float(at or 0)

    def _select(self, condition: str, *values: object) -> list[ChatMessage]:
        text, rows = self._names.text, self._db.execute(f"SELECT * FROM chat_messages WHERE {condition}", values)
        return [
            ChatMessage(text(profile), platform, at, text(log), chat, sender, bool(awaits), _unpack_turn(turn), *end)
            for _, profile, platform, at, log, chat, sender, awaits, turn, *end in rows.fetchall()
        ]
