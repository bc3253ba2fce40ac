"""What `state.db` says that sessions will do next: wake by themselves, or take no message. Prompts are not kept."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.cells import identifier
from lens_exporter.sources.hermes.database import DatabaseState, database_state, read_database
from lens_exporter.sources.hermes.fields import Fields, count, moment, number, text
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.small_files import from_json
from lens_exporter.sources.hermes.tables import Record, columns_of, records

_MOST_ROWS = 200


class AutomationKind(StrEnum):
    LOOP = "loop"
    GOAL = "goal"
    HEARTBEAT = "heartbeat"


class _Keys(NamedTuple):
    turns: str
    most_turns: str
    last_turn_at: str


_KEYS = {
    AutomationKind.LOOP: _Keys("ticks_fired", "max_ticks", "last_fired_at"),
    AutomationKind.GOAL: _Keys("turns_used", "max_turns", "last_turn_at"),
    AutomationKind.HEARTBEAT: _Keys("fire_count", "", "last_fired_at"),
}


class Automation(NamedTuple):
    """A `/loop`, `/goal` or heartbeat that Hermes calls active."""

    kind: AutomationKind
    session: str
    interval: float | None
    turns: int | None
    most_turns: int | None
    created_at: float | None
    last_turn_at: float | None
    due_at: float | None
    waiting_since: float | None  # a goal can wait for a process


class LostTurn(NamedTuple):
    """It was lost in a crash, and its session takes no message until someone discards it."""

    session: str
    queued_messages: int


class SessionStates(NamedTuple):
    automations: Sequence[Automation] | None = None  # None where the store has no place for them
    lost_turns: Sequence[LostTurn] = ()
    unreadable: Sequence[UnreadableFact] = ()


class SessionStatesReader:
    def __init__(self, home: Path) -> None:
        self._path = store_path(home)
        self._state: DatabaseState | None = None
        self._must_confirm = False
        self.states = SessionStates()
        self.is_current = False  # whether the last refresh succeeded

    def refresh(self) -> None:
        self.is_current = False
        with suppress(SourceError):  # the store's own collector reports that
            if (state := database_state(self._path)) != self._state or self._must_confirm:
                self.states = self._decode(*read_database(self._path, _fetch)) if state else SessionStates()
                # `stat` can miss a commit that follows at once, and a chat that was freed would go on alerting.
                self._must_confirm = state != self._state and bool(self.states.lost_turns)
                self._state = state
            self.is_current = True

    def _decode(self, rows: list[Record] | None, lost_turns: list[LostTurn]) -> SessionStates:
        automations, places = [], set()
        for row in rows or ():
            prefix, _, session = str(row["key"]).partition(":")
            try:
                fields = Fields(from_json(str(row["value"]).encode()), f"state_meta.{prefix}")
            except (ValueError, RecursionError):
                places.add(f"state_meta.{prefix}")
                continue
            if fields.need("status", text) == "active":
                automations.append(_automation(AutomationKind(prefix), session, fields))
            places |= fields.unreadable
        unreadable = [UnreadableFact(self._path, place) for place in sorted(places)]
        return SessionStates(None if rows is None else automations, lost_turns, unreadable)


def _fetch(db: sqlite3.Connection, _: DatabaseState) -> tuple[list[Record] | None, list[LostTurn]]:
    return _automation_rows(db), _lost_turns(db)


def _automation_rows(db: sqlite3.Connection) -> list[Record] | None:
    if not columns_of(db, "state_meta") >= {"key", "value"}:
        return None
    clauses = f"""WHERE key > ? AND key < ? AND instr(value, '"active"') ORDER BY rowid DESC LIMIT {_MOST_ROWS}"""
    # A semicolon sorts just after a colon, so this finds a prefix through the index.
    return [row for kind in _KEYS for row in records(db, "state_meta", "key value", clauses, f"{kind}:", f"{kind};")]


def _lost_turns(db: sqlite3.Connection) -> list[LostTurn]:
    if not columns_of(db, "session_admissions") >= {"target_session_id", "status"}:
        return []
    query = f"""SELECT target_session_id, sum(status = 'queued') FROM session_admissions
                WHERE status IN ('unknown', 'queued') GROUP BY target_session_id HAVING sum(status = 'unknown')
                ORDER BY max(rowid) DESC LIMIT {_MOST_ROWS}"""
    return [LostTurn(identifier(session), queued) for session, queued in db.execute(query) if session]


def _automation(kind: AutomationKind, session: str, fields: Fields) -> Automation:
    keys = _KEYS[kind]
    limits = fields.get("times", count), fields.get(keys.most_turns, count)
    return Automation(
        kind,
        session,
        interval=fields.get("interval_seconds", number) or None,
        turns=fields.get(keys.turns, count),
        most_turns=min(filter(None, limits), default=None),
        created_at=fields.get("created_at", _moment_or_never),
        last_turn_at=fields.get(keys.last_turn_at, _moment_or_never),
        due_at=fields.get("next_due_at", _moment_or_never),
        waiting_since=fields.get("waiting_since", _moment_or_never),
    )


def _moment_or_never(value: object) -> float | None:
    return None if value == 0 else moment(value)
