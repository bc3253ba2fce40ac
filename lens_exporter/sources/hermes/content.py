"""Read text from `state.db` on demand, for a report. Nothing here is redacted yet."""

import gc
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple, TypeVar

from lens_exporter.common.right_of_way import give_way
from lens_exporter.model.messages import Message
from lens_exporter.model.sessions import SessionKey
from lens_exporter.sources.hermes.cells import identifier
from lens_exporter.sources.hermes.database import read_database
from lens_exporter.sources.hermes.large_cells import Row, rows_of
from lens_exporter.sources.hermes.senders import NAME_COLUMNS, SenderNames, decode_names
from lens_exporter.sources.hermes.store import MESSAGE_COLUMNS, SESSION_ID, STAMP, StoreView
from lens_exporter.sources.hermes.transcript import BadRow, content_text, decode_message
from lens_exporter.sources.hermes.turn_text import message_text

T = TypeVar("T")
R = TypeVar("R")

_CELL_BYTES = 256 * 2**10
_LONG_COLUMNS = ("content", "tool_calls", "reasoning", "reasoning_content")
# LIKE stops at the NUL that structured content begins with.
_STRUCTURED_TEXT = "CASE WHEN content < ' ' THEN CAST(substr(CAST(content AS BLOB), 2) AS TEXT) END"
_SEARCHED_AT_ONCE = 20
_READ_SECONDS = 0.01  # half as long as a poll's read, as other pages' threads can slow this one
_PAUSE_SECONDS = 0.002  # between reads, in which a waiting poll, or Hermes, gets the file


class Place(NamedTuple):
    """Where a message was. A restored store gives out its ids again, so the session and the time must fit too."""

    id: int
    sessions: Collection[str]
    earliest: float = -inf
    latest: float = inf


class Said(NamedTuple):
    message: Message
    text: str  # of a prompt or a reply, without any summary
    reasoning: str


def read_messages(path: Path, places: Sequence[Place]) -> Iterator[Said | None]:
    """One for each place, or None where the message has gone. A system prompt is never among them."""
    return (_said(row) if row else None for row in _in_short_reads(path, places, _ContentView.message))


def read_titles(path: Path, sessions: Sequence[SessionKey]) -> Iterator[str]:
    return map(content_text, _in_short_reads(path, sessions, _ContentView.title))


def read_first_prompts(path: Path, sessions: Sequence[SessionKey]) -> Iterator[str]:
    return map(content_text, _in_short_reads(path, sessions, _ContentView.first_prompt))


def read_senders(path: Path, sessions: Sequence[SessionKey]) -> Iterator[SenderNames | None]:
    return (decode_names(row) if row else None for row in _in_short_reads(path, sessions, _ContentView.sender))


def find_mentions(path: Path, sessions: Sequence[str], words: str) -> dict[str, list[Place]]:
    """By session, the messages that may have these words, in any case and also within JSON."""
    spellings = {words, words.lower(), words.upper(), words.title()}
    spellings |= {json.dumps(each, ensure_ascii=only)[1:-1] for each in spellings for only in (True, False)}
    patterns = [*{f"%{_escaped(each.lower() if each.isascii() else each)}%" for each in spellings}]
    ids = [each for of_session in _in_short_reads(path, sessions, _ContentView.ids) for each in of_session]
    groups = [ids[start : start + _SEARCHED_AT_ONCE] for start in range(0, len(ids), _SEARCHED_AT_ONCE)]
    found = defaultdict(list)
    for rows in _in_short_reads(path, groups, partial(_ContentView.mentions, patterns=patterns)):
        for row_id, session in rows:
            found[identifier(session)].append(Place(row_id, [identifier(session)]))
    return found


def _escaped(text: str) -> str:
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def _said(row: Row) -> Said | None:
    cells, (reasoning, reasoning_content) = row[:-2], row[-2:]
    try:
        message = decode_message(cells, inf)
    except BadRow:
        return None
    return Said(message, message_text(cells), content_text(reasoning or reasoning_content)) if message else None


def _in_short_reads(path: Path, items: Sequence[T], fetch: Callable[["_ContentView", T], R]) -> Iterator[R]:
    """Fetch each item, in as many short reads as it takes. The store is closed before a result is yielded."""

    def read(start: int) -> list[R]:
        return read_database(path, lambda db, state: _ContentView(db, state, path).some(items, start, fetch))

    done = 0
    while done < len(items):
        if done:
            time.sleep(_PAUSE_SECONDS)
        give_way()
        results = read(done)
        done += len(results)
        yield from results


class _ContentView(StoreView):
    def some(self, items: Sequence[T], start: int, fetch: Callable[["_ContentView", T], R]) -> list[R]:
        results, deadline = [], time.perf_counter() + _READ_SECONDS
        gc.disable()  # a collection that another page sets off would stop this thread too, with the store open
        try:
            for position in range(start, len(items)):
                results.append(fetch(self, items[position]))
                if time.perf_counter() > deadline:
                    break
        finally:
            gc.enable()
        return results

    def message(self, place: Place) -> Row | None:
        row = self._message_cells(f"{MESSAGE_COLUMNS} reasoning reasoning_content", place.id)
        if row is None or identifier(row[SESSION_ID]) not in place.sessions:
            return None
        if isinstance(stamp := row[STAMP], int | float) and place.earliest <= stamp <= place.latest:
            return tuple(map(_start_of, row))
        return None

    def first_prompt(self, session: SessionKey) -> object:
        clauses = "WHERE session_id = ? AND role = 'user' ORDER BY timestamp LIMIT 1"
        return next((cell for (cell,) in rows_of(self._db, "messages", "content", clauses, session.hermes_id)), None)

    def title(self, session: SessionKey) -> object:
        columns = self._select("sessions", "started_at title")
        rows = rows_of(self._db, "sessions", columns, "WHERE id = ?", session.hermes_id)
        return next((_start_of(title) for started_at, title in rows if started_at == session.started_at), None)

    def sender(self, session: SessionKey) -> Row | None:
        columns = self._select("sessions", f"started_at {NAME_COLUMNS}")
        rows = rows_of(self._db, "sessions", columns, "WHERE id = ?", session.hermes_id)
        return next((tuple(cells) for started_at, *cells in rows if started_at == session.started_at), None)

    def ids(self, session: str) -> list[int]:
        """A session's message ids. They are fetched as one row, as each fetch may have to wait for a busy thread."""
        listed = self._value("SELECT group_concat(rowid) FROM messages WHERE session_id = ?", session)
        return [*map(int, listed.split(b","))] if listed else []

    def mentions(self, ids: Sequence[int], patterns: Sequence[str]) -> list[Row]:
        cells = [_STRUCTURED_TEXT, *(self._select("messages", column) for column in _LONG_COLUMNS)]
        tests = [f"{cell} LIKE ?{number} ESCAPE '!'" for number in range(1, len(patterns) + 1) for cell in cells]
        query = f"""SELECT rowid, session_id FROM messages
                    WHERE rowid IN ({", ".join(map(str, ids))}) AND ({" OR ".join(tests)})"""
        try:
            return self._db.execute(query, patterns).fetchall()
        except sqlite3.DataError:  # one has a large cell, so any of them may have the words
            return [row for row_id in ids if (row := self._message_cells("session_id", row_id))]


def _start_of(cell: object) -> object:
    return cell[:_CELL_BYTES] if isinstance(cell, bytes) else cell
