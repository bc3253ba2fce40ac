"""Follow one profile's `state.db`: notice that it moved or was replaced, and read it page by page."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any, TypeVar

from lens_exporter.common.clock import DAY, MINUTE, QUARTER, Clock
from lens_exporter.common.errors import SourceError
from lens_exporter.ingest.messages import MessageBatch
from lens_exporter.ingest.resends import Resends
from lens_exporter.ingest.sessions import register
from lens_exporter.ingest.usage import UsageBatch
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.profiles import StoreCursor
from lens_exporter.model.messages import Landmark, Message
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.hermes.cells import wide_digest
from lens_exporter.sources.hermes.database import DatabaseState, database_state
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.sessions import decode_session, session_key
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.store import (
    SESSION_PAGE,
    MessagePage,
    SessionRows,
    StoreView,
    landmark_of,
    read_store,
)
from lens_exporter.sources.hermes.transcript import BadRow, decode_message

T = TypeVar("T")
log = logging.getLogger(__name__)

# `stat` misses a commit that lands within one tick of the file system's clock.
_SETTLE_SECONDS = 2
_LONG_PAST_SECONDS = MINUTE  # a store that was last written before a start has settled, even if the two clocks differ
_UNDECIDED_SECONDS = 1
_ACTIVE_SECONDS = QUARTER
_NEWEST_SESSIONS = 20
_ABANDONED_KEPT = 16
READS_IN_A_BATCH, _BATCH_BYTES = 8, 6 * 2**20
SKIP_REASONS = ("bad_cell", "bad_row", "oversized")


class _Replaced(Exception):
    """Carries the cursor with which to start over."""


@dataclass
class _Sweep:
    """One pass over all sessions, which finds changes that leave no new message, and deletions."""

    started_at: float
    position: int | None = None
    seen: set[int] = field(default_factory=set)


class StoreFollower:
    def __init__(
        self, ledger: Ledger, pricer: Pricer, clock: Clock, profile: Profile, settings: SettingsReader
    ) -> None:
        self._ledger, self._pricer, self._clock, self._profile = ledger, pricer, clock, profile
        self._settings = settings
        self._path = profile.home / "state.db"
        self._cursor = ledger.profiles.cursor(profile.name) or StoreCursor(inode=0)
        self._swept_state = ledger.profiles.swept_state(profile.name)
        self._state: DatabaseState | None = None
        self._moved_at = self._began_at = 0.0
        self._settled = False
        self._touched: set[Any] = set()
        self._is_reading_active = False
        self._sweep: _Sweep | None = None
        self._sweep_owed = True
        self._sweep_at_once = True  # after a start or a replacement, anything may have changed
        self._unread_messages = self._unswept_sessions = 0

    @property
    def remaining(self) -> int:
        """Roughly, in messages. A session takes about as long as eight."""
        return self._unread_messages + 8 * self._unswept_sessions * self._sweep_at_once

    @property
    def schema_version(self) -> int | None:
        return self._cursor.schema_version

    @property
    def swept_at(self) -> float | None:
        return self._cursor.swept_at

    def poll(self) -> Iterator[None]:
        """Yields after each committed page. It can be dropped at any yield, and a later poll goes on."""
        state = database_state(self._path)
        if state is None:
            if self._cursor.inode:
                raise SourceError(f"{self._path} is missing")
            return  # Hermes has not run in this profile yet
        if self._state is None:
            self._begin(state)
        elif state != self._state:
            self._state, self._moved_at, self._settled = state, self._clock.monotonic(), False
        while True:
            try:
                yield from self._catch_up()
                return
            except _Replaced as replaced:
                self._start_over(*replaced.args)
                yield

    def _begin(self, state: DatabaseState) -> None:
        is_long_past = self._clock.time() - state.modified > _LONG_PAST_SECONDS
        self._state, self._moved_at = state, -inf if is_long_past else self._clock.monotonic()
        if self._state_digest() == self._swept_state:  # so a restart need not read what has not changed
            self._settled, self._sweep_owed, self._sweep_at_once = True, False, False

    def _state_digest(self) -> int:
        return wide_digest(repr((self._state, self._cursor.generation)).encode())

    def _catch_up(self) -> Iterator[None]:
        if not self._settled:
            if not self._is_reading_active:
                self._began_at = self._clock.monotonic()
            self._sweep_owed = True
            while self._read_messages():
                yield
            if not self._sweep_at_once:
                yield from self._read_active_sessions()
            self._settled = self._began_at - self._moved_at >= _SETTLE_SECONDS and not self._unread_messages
        if self._sweep is None and not self._sweep_owed:
            self._cursor = self._cursor._replace(swept_at=self._clock.time())
            return
        while self._sweep_page() and self._sweep_at_once:
            yield

    def _read(self, fetch: Callable[[StoreView], T]) -> T:
        """Every read checks the store's identity in its own transaction, as a restore can land between two."""

        def checked(view: StoreView) -> T | StoreCursor:
            return self._cursor_if_replaced(view) or fetch(view)

        result = read_store(self._path, checked)
        if isinstance(result, StoreCursor):
            raise _Replaced(result)
        return result

    def _cursor_if_replaced(self, view: StoreView) -> StoreCursor | None:
        cursor = self._cursor

        def is_there(mark: Landmark) -> bool:
            return view.landmark(mark.row) == mark

        if (
            view.inode == cursor.inode
            and view.sequence() >= cursor.row
            and view.landmark(cursor.row) in (None, cursor.last)  # an absent row was merely deleted
            and not any(map(is_there, cursor.abandoned))
        ):
            return None
        # A restore in place keeps the inode, so the newer store is known again only by the row we left it at.
        abandoned = [mark for mark in (cursor.last, *cursor.abandoned) if mark and not is_there(mark)]
        return StoreCursor(view.inode, cursor.generation + 1, abandoned=tuple(abandoned[:_ABANDONED_KEPT]))

    def _start_over(self, cursor: StoreCursor) -> None:
        if self._cursor.inode:
            log.info("the store was replaced, so it is read again", extra={"profile": self._profile.name})
        with self._ledger.batch():
            self._ledger.profiles.save_cursor(self._profile.name, cursor)
        self._cursor = cursor
        self._settled, self._sweep, self._sweep_at_once = False, None, True

    def _read_messages(self) -> bool:
        """One page. True if there may be more."""

        page, sessions = self._fetch_messages()
        if page.rows:
            resends = Resends(self._ledger, page.rows, self._messages, self._horizon())
            with self._ledger.batch():
                taken = self._book_messages(page, sessions, resends)
                cursor = self._cursor._replace(last=landmark_of(page.rows[taken - 1])) if taken else self._cursor
                self._ledger.profiles.save_cursor(self._profile.name, cursor)
            self._cursor = cursor
            self._unread_messages = max(self._unread_messages, len(page.rows) - taken)
            if not self._sweep_at_once:
                self._touched.update(rows.id for rows in sessions)
        return not page.is_last

    def _fetch_messages(self) -> tuple[MessagePage, list[SessionRows]]:
        """Reads must be short, and on a busy machine they are then small. Several share the cost of one batch."""
        page, size = MessagePage([], set(), False), 0
        sessions: dict[Any, SessionRows] = {}

        def fetch(view: StoreView) -> tuple[MessagePage, list[SessionRows]] | None:
            if page.rows and view.landmark(page.rows[-1][0]) != landmark_of(page.rows[-1]):
                return None  # deleted or restored meanwhile
            more = view.messages_after(page.rows[-1][0] if page.rows else self._cursor.row)
            self._unread_messages = 0 if more.is_last else view.sequence() - more.rows[-2][0]
            if self._sweep_at_once and self._sweep is None:
                self._unswept_sessions = view.session_span()
            return more, view.sessions_and_ancestors({row[1] for row in more.rows})

        for _ in range(READS_IN_A_BATCH):
            if page.is_last or size > _BATCH_BYTES or (fetched := self._read(fetch)) is None:
                break
            more, of_more = fetched
            page = MessagePage(page.rows + more.rows, page.oversized | more.oversized, more.is_last)
            sessions |= {rows.id: rows for rows in of_more}
            size += sum([len(cell) for row in more.rows if type(cell := row[4] or row[5]) is bytes])
        return page, [*sessions.values()]

    def _book_messages(self, page: MessagePage, session_rows: list[SessionRows], resends: Resends) -> int:
        """Returns how many rows were taken. The last is left while the row after it could make it a copy."""
        ledger, profile, horizon = self._ledger, self._profile.name, self._horizon()
        stored = {rows.id: decode_session(rows, horizon) for rows in session_rows}
        registered = register(ledger, profile, stored.values())
        sessions = {session_id: registered[seen.key] for session_id, seen in stored.items()}

        batch = MessageBatch(
            ledger, self._pricer, self._profile, self._settings.settings.mcp_servers, resends, self._clock.time()
        )
        taken = len(page.rows) - (not page.is_last)
        for row, following in zip(page.rows[:taken], [*page.rows[1:], None], strict=False):
            try:
                session, message = sessions[row[1]], decode_message(row, horizon)
            except (KeyError, BadRow):
                ledger.counters.add(profile, Tally.SKIPPED, ("bad_row",))
                continue
            if message is None:
                continue
            next_stamp = None
            if following is None:
                if self._is_fresh(message) and batch.is_undecided(session, message):
                    taken -= 1
                    break
            elif following[1] == row[1] and type(following[3]) is float:
                next_stamp = following[3]
            if batch.add(session, message, next_stamp) and message.id in page.oversized:
                ledger.counters.add(profile, Tally.SKIPPED, ("oversized",))
        batch.write()
        ledger.sessions.save(registered.values())
        ledger.sessions.hold(profile, [session.id for session in registered.values()])
        if self._sweep:
            self._sweep.seen.update(session.id for session in registered.values())
        return taken

    def _is_fresh(self, message: Message) -> bool:
        return abs(self._clock.time() - message.stamp) < _UNDECIDED_SECONDS

    def _read_active_sessions(self) -> Iterator[None]:
        if not self._is_reading_active:  # or a poll that is dropped at each yield would never reach the end
            active = self._ledger.activity.since(self._profile.name, self._clock.time() - _ACTIVE_SECONDS)
            self._touched.update(session.key.hermes_id.encode() for session in active)
            self._touched.update(self._read(lambda view: view.newest_session_ids(_NEWEST_SESSIONS)))
        while self._touched:
            ids = [*self._touched][:SESSION_PAGE]
            page = self._sessions(ids)
            with self._ledger.batch():
                self._book_usage(page)
            self._touched.difference_update(ids)
            self._is_reading_active = bool(self._touched)
            if self._touched:
                yield

    def _sweep_page(self) -> bool:
        """True if the sweep has further to go."""
        if self._sweep is None:
            self._sweep, self._sweep_owed = _Sweep(self._clock.time()), False
        sweep = self._sweep
        page: list[SessionRows] = []
        position, wanted = sweep.position, SESSION_PAGE * (3 if self._sweep_at_once else 1)

        def fetch(view: StoreView) -> tuple[tuple[list[SessionRows], int | None], int | None]:
            return view.sessions_before(position, wanted - len(page)), view.schema_version()

        for _ in range(READS_IN_A_BATCH if self._sweep_at_once else 1):
            (more, position), version = self._read(fetch)
            page += more
            if position is None or len(page) >= wanted:
                break
        page = [*{rows.id: rows for rows in page}.values()]  # a VACUUM between two reads can show a session twice
        with self._ledger.batch():
            self._book_usage(page)
        if position is not None:
            sweep.position, self._unswept_sessions = position, max(0, self._unswept_sessions - len(page))
            return True

        ledger, profile = self._ledger, self._profile.name
        gone = self._missing(ledger.sessions.held_ids(profile) - sweep.seen)
        cursor = self._cursor._replace(swept_at=sweep.started_at, schema_version=version)
        with ledger.batch():
            ledger.sessions.mark_gone(profile, gone, self._clock.time())
            ledger.profiles.save_cursor(profile, cursor)
            if self._settled and not self._sweep_owed:
                ledger.profiles.save_swept_state(profile, self._state_digest())
            if (profile, Source.STORE) not in ledger.profiles.imported():
                self._finish_import()
        self._cursor, self._sweep, self._sweep_at_once = cursor, None, False
        return False

    def _missing(self, unseen: set[int]) -> set[int]:
        """VACUUM renumbers rows, so a sweep can pass over a session that is still there."""
        ids = {self._ledger.sessions.get(session_id).key: session_id for session_id in unseen}
        wanted = [key.hermes_id.encode() for key in ids]
        for start in range(0, len(wanted), SESSION_PAGE):
            for rows in self._sessions(wanted[start : start + SESSION_PAGE]):
                ids.pop(session_key(rows), None)
        return set(ids.values())

    def _sessions(self, ids: list[Any]) -> list[SessionRows]:
        return self._read(lambda view: view.sessions(ids))

    def _messages(self, ids: list[int]) -> list[Row]:
        return self._read(lambda view: view.messages(ids))

    def _book_usage(self, page: list[SessionRows]) -> None:
        batch = UsageBatch(self._ledger, self._pricer, self._profile, self._cursor, self._clock.time())
        seen = batch.book(page, self._horizon())
        if self._sweep:
            self._sweep.seen |= seen

    def _finish_import(self) -> None:
        ledger, profile = self._ledger, self._profile.name
        ledger.counters.add(profile, Tally.COMPRESSIONS, (), 0)
        for reason in SKIP_REASONS:
            ledger.counters.add(profile, Tally.SKIPPED, (reason,), 0)
        ledger.profiles.mark_imported(profile, Source.STORE)

    def _horizon(self) -> float:
        """Nothing in a file is from after its last write, give or take a wrong clock."""
        return max(self._clock.time(), self._state.modified if self._state else 0) + DAY
