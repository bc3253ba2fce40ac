"""Read the rows of given turns from `state.db` again, with their text.

Turns are found by their stamps, which survive an import or a restore, while ids need not.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lens_exporter.sources.hermes.cells import identifier
from lens_exporter.sources.hermes.database import read_database
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.store import MESSAGE_COLUMNS, MESSAGE_PAGE, PAGE_BYTES, STAMP, StoreView, message_size
from lens_exporter.sources.hermes.transcript import split_content


class TurnPlace(NamedTuple):
    sessions: Sequence[str]  # the ids of the sessions in its chain, oldest first
    prompt_id: int
    at: float
    last_at: float


class RowPlace(NamedTuple):
    session: int  # an index into the turn's sessions
    id: int
    stamp: float


def locate_turns(path: Path, turns: Sequence[TurnPlace]) -> list[list[RowPlace]]:
    """Find the rows of as many turns as one short read allows, and of at least one.

    A turn's rows are in order, from its prompt on, and may include copies. If the prompt has gone, there are none.
    """
    return read_database(path, lambda db, state: _TurnView(db, state, path).locate(turns))


def read_rows(path: Path, places: Sequence[RowPlace]) -> Iterator[Row | None]:
    """One for each place, or None where the row has gone since. Only one short read's rows are held at a time."""
    done = 0
    while page := places[done : done + MESSAGE_PAGE]:
        rows = _read_page(path, page)
        done += len(rows)
        yield from rows


def message_text(row: Row) -> str:
    """What a prompt or a reply says, less any compaction summary that was merged into it."""
    _, _, role, _, content, *_, is_summary, _ = row
    if role == b"tool":
        return ""
    text, _ = split_content(content, is_summary)
    return text


def _read_page(path: Path, places: Sequence[RowPlace]) -> list[Row | None]:
    return read_database(path, lambda db, state: _TurnView(db, state, path).rows(places))


class _TurnView(StoreView):
    def locate(self, turns: Sequence[TurnPlace]) -> list[list[RowPlace]]:
        located = []
        for turn in turns:
            located.append(self._locate(turn))
            if time.perf_counter() > self._deadline:
                break
        return located

    def rows(self, places: Sequence[RowPlace]) -> list[Row | None]:
        rows, size = [], 0
        for place in places:
            row = self._message_cells(MESSAGE_COLUMNS, place.id)
            rows.append(row if row and row[STAMP] == place.stamp else None)
            size += message_size(row) if row else 0
            if size > PAGE_BYTES or time.perf_counter() > self._deadline:
                break
        return rows

    def _locate(self, turn: TurnPlace) -> list[RowPlace]:
        query = "SELECT rowid, timestamp FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ?"
        places = sorted(
            RowPlace(position, *row)
            for position, session in enumerate(turn.sessions)
            for row in self._db.execute(query, [session, turn.at, turn.last_at])
        )
        # A prompt that queued behind another turn is stamped before its own began, so its id is tried first.
        for prompt_id in (turn.prompt_id, *[place.id for place in places if place.stamp == turn.at]):
            if prompt := self._prompt(prompt_id, turn):
                return [prompt, *[place for place in places if place > prompt]]
        return []

    def _prompt(self, row_id: int, turn: TurnPlace) -> RowPlace | None:
        match self._message_cells("session_id role timestamp", row_id):
            case _, session, b"user", float(stamp) if stamp <= turn.at and identifier(session) in turn.sessions:
                return RowPlace(turn.sessions.index(identifier(session)), row_id, stamp)
        return None
