"""A row for each turn, and the log's lines about those that are not settled yet."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, cast

from msgspec import msgpack

from lens_exporter.common.clock import DAY
from lens_exporter.ledger.activity import FAMILY
from lens_exporter.ledger.names import Names
from lens_exporter.ledger.sql import id_list, insert_rows, placeholders
from lens_exporter.model.logs import LogKind, TurnEvent
from lens_exporter.model.turns import CallHistory, Ending, Origin, Turn

_COLUMNS = ", ".join("thread" if field == "chain" else field for field in Turn.__struct_fields__)
_ORIGINS, _KINDS = {each.value: each for each in Origin}, {each.value: each for each in LogKind}
_ENDINGS = {each.value: each for each in Ending}
_pack, _unpack_history = msgpack.Encoder().encode, msgpack.Decoder(CallHistory).decode


class Turns:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def save(self, profile: str, turns: Collection[Turn]) -> None:
        name, profile_id = self._names.id, self._names.id(profile)
        insert_rows(
            self._db,
            f"REPLACE INTO turns ({_COLUMNS}, profile) VALUES {{}}",
            [
                (
                    t.chain, t.at, t.message, name(t.origin), t.last_at, t.last_reply, t.replies, t.tool_calls,
                    t.repeats, t.repeated, name(t.stored_ending) or 0, t.started_at, t.ended_at, name(t.ending) or 0,
                    int(t.is_counted), t.call_history and _pack(t.call_history), profile_id,
                )
                for t in turns
            ],
        )  # fmt: skip

    def latest(self, chain: int, until: float = float("inf")) -> Turn | None:
        turns = self._select("thread = ? AND at <= ? ORDER BY at DESC, message DESC LIMIT 1", chain, until)
        return turns[0] if turns else None

    def family_tool_calls(self, session: int, start: float) -> int:
        """In the turns that a session and its subagents have been at work on since then."""
        query = f"""SELECT total(tool_calls) FROM turns WHERE thread IN ({FAMILY}) AND at >= ?2 - {DAY}
                    AND (last_at > ?2 OR at >= ?2)"""
        return int(self._db.execute(query, [session, start]).fetchone()[0])

    def last_prompts(self, sessions: Mapping[str, float]) -> list[tuple[int, int, float]]:
        """The chain, message and time of the last prompt by a person in each session, if no older than its time."""
        rows = self._db.execute(
            f"""SELECT hermes_id, t.thread, message, max(at) FROM sessions s CROSS JOIN turns t ON t.thread = s.thread
                WHERE hermes_id IN ({placeholders(sessions)}) AND at >= ? AND origin = ? GROUP BY s.id""",
            [*sessions, min(sessions.values(), default=0), self._names.find(Origin.HUMAN)],
        )
        return [(chain, message, at) for hermes_id, chain, message, at in rows if at >= sessions[hermes_id]]

    def unsettled_chains(self, profile: str, after: int = 0, most: int = -1) -> list[int]:
        query = "SELECT DISTINCT thread FROM turns WHERE ending = 0 AND profile = ? AND thread > ? ORDER BY 1 LIMIT ?"
        return [chain for (chain,) in self._db.execute(query, [self._names.find(profile), after, most])]

    def unsettled(self, profile: str, chains: Collection[int]) -> Mapping[int, list[Turn]]:
        if not chains:
            return {}  # SQLite finds no plan for an empty list on a named index
        condition = f"ending = 0 AND profile = ? AND thread IN ({id_list(chains)}) ORDER BY thread, at, message"
        by_chain = defaultdict(list)
        # Left to choose, SQLite reads each chain's whole history.
        for turn in self._select(condition, self._names.find(profile), table="turns INDEXED BY unsettled_turns"):
            by_chain[turn.chain].append(turn)
        return by_chain

    def add_events(self, turn_events: Iterable[tuple[int, float, LogKind, int, str]]) -> None:
        """Each is a chain, a time, a kind, the line's digest, and an ending or "" for none."""
        name = self._names.id
        insert_rows(
            self._db,
            "INSERT OR IGNORE INTO turn_marks VALUES {}",
            [
                (chain, at, int(kind), digest, name(ending) if ending else 0)
                for chain, at, kind, digest, ending in turn_events
            ],
        )

    def events(self, chains: Iterable[int]) -> Mapping[int, list[TurnEvent]]:
        # Within one millisecond, a turn's end comes before the next one's start.
        query = f"""SELECT thread, at, kind, ending FROM turn_marks WHERE thread IN ({id_list(chains)})
                    ORDER BY thread, at, kind IN ({LogKind.TURN_START:d}, {LogKind.REVIEW_START:d})"""
        by_chain = defaultdict(list)
        for chain, at, kind, ending in self._db.execute(query).fetchall():
            by_chain[chain].append(TurnEvent(at, _KINDS[kind], self._ending(ending)))
        return by_chain

    def drop_events(self, bounds: Iterable[tuple[int, float, float]]) -> None:
        """Each is a chain, the time before which its events go, and the time of one that stays."""
        self._db.executemany("DELETE FROM turn_marks WHERE thread = ? AND at < ? AND at != ?", bounds)

    def _select(self, condition: str, *values: object, table: str = "turns") -> list[Turn]:
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM {table} WHERE {condition}", values).fetchall()
        return [*map(self._turn, rows)]

    def _turn(self, row: tuple[Any, ...]) -> Turn:
        turn: Any = Turn(*row)  # some fields are still as they were stored
        turn.origin = _ORIGINS[self._names.text(turn.origin)]
        turn.stored_ending, turn.ending = self._ending(turn.stored_ending), self._ending(turn.ending)
        turn.call_history = turn.call_history and _unpack_history(turn.call_history)
        return cast(Turn, turn)

    def _ending(self, name_id: int) -> Ending | None:
        return _ENDINGS[self._names.text(name_id)] if name_id else None
