"""Follow one profile's `state.db`: decide what to read in each poll, and in which order.

After a change come the new messages, then the usage of the sessions that were active lately, then a page of the sweep
over all sessions. After a start or a restore anything may have changed, so the whole sweep is made at once.
A first import begins with `head_start.py`.
"""

import logging
from collections.abc import Iterator
from math import inf
from typing import Any

from lens_exporter.common.clock import DAY, MINUTE, QUARTER, Clock
from lens_exporter.common.errors import SourceError
from lens_exporter.ingest.head_start import HeadStart
from lens_exporter.ingest.message_pages import MessagePages
from lens_exporter.ingest.store_reader import StoreReader, StoreReplaced
from lens_exporter.ingest.sweep import Sweep
from lens_exporter.ingest.usage import UsageBatch
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.profiles import StoreCursor
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Early, Source, Tally
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.hermes.cells import wide_digest
from lens_exporter.sources.hermes.database import DatabaseState, database_state
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.store import NEWEST_SESSIONS, SESSION_PAGE, StoreView

log = logging.getLogger(__name__)

# `stat` misses a commit that lands within one tick of the file system's clock, so a changed store is read until then.
_SETTLE_SECONDS = 2
_LONG_PAST_SECONDS = MINUTE  # a store last written this long before a start has settled, even if the clocks differ
_ACTIVE_SECONDS = QUARTER
_MESSAGES_PER_SESSION = 8  # that take as long to read
SKIP_REASONS = ("bad_cell", "bad_row", "oversized")


class StoreFollower:
    def __init__(
        self, ledger: Ledger, pricer: Pricer, clock: Clock, profile: Profile, settings: SettingsReader
    ) -> None:
        self._ledger, self._pricer, self._clock, self._profile = ledger, pricer, clock, profile
        cursor = ledger.profiles.cursor(profile.name) or StoreCursor(inode=0)
        self._store = StoreReader(profile.home / "state.db", clock, cursor)
        self._messages = MessagePages(ledger, pricer, clock, profile, settings, self._store)

        self._files: DatabaseState | None = None
        self._files_changed_at = self._reading_began_at = 0.0
        self._is_settled = False

        self._active_ids: set[Any] = set()  # of the sessions whose usage is still to be read
        self._is_reading_active = False

        self._sweep: Sweep | None = None
        self._needs_sweep = self._is_hurried = True
        self._session_span: int | None = None
        self._head_start: HeadStart | None = None

    @property
    def remaining(self) -> int:
        """Roughly how much is left to read, in messages."""
        unswept = (self._session_span or 0) - (self._sweep.sessions_passed if self._sweep else 0)
        return self._messages.unread + _MESSAGES_PER_SESSION * max(0, unswept)

    @property
    def schema_version(self) -> int | None:
        return self._store.cursor.schema_version

    @property
    def swept_at(self) -> float | None:
        return self._store.cursor.swept_at

    @property
    def is_imported(self) -> bool:
        return (self._profile.name, Source.STORE) in self._ledger.profiles.imported()

    @property
    def booked_early(self) -> frozenset[Early]:
        return frozenset(self._head_start.done if self._head_start else ())

    @property
    def is_caught_up(self) -> bool:
        """True if a poll would read nothing, unless the store has changed."""
        return self._files is None or (self._is_settled and self._sweep is None and not self._needs_sweep)

    def note_unchanged(self) -> None:
        """Whatever the store gains later is then dated after now."""
        if self._files:
            self._store.cursor = self._store.cursor._replace(swept_at=self._clock.time())

    def poll(self, until: Early | None = None) -> Iterator[None]:
        """Yields after each committed page. It can be dropped at any yield, and a later poll goes on.

        With `until`, it only takes a first import that far.
        """
        files = database_state(self._store.path)
        if files is None:
            if self._store.cursor.inode:
                raise SourceError(f"{self._store.path} is missing")
            return  # Hermes has not run in this profile yet
        if self._files is None:
            self._begin(files)
        elif files != self._files:
            self._files, self._files_changed_at, self._is_settled = files, self._clock.monotonic(), False
        while True:
            try:
                if self._is_hurried and self._session_span is None:
                    self._session_span = self._store.read(StoreView.session_span)
                if not self.is_imported:
                    yield from self._get_head_start(files, until or Early.USAGE)
                if until is None:
                    yield from self._catch_up()
                return
            except StoreReplaced as replaced:
                self._start_over(replaced.cursor)
                yield

    def _begin(self, files: DatabaseState) -> None:
        is_long_past = self._clock.time() - files.modified > _LONG_PAST_SECONDS
        self._files = files
        self._files_changed_at = -inf if is_long_past else self._clock.monotonic()
        if self._files_digest() == self._ledger.profiles.swept_state(self._profile.name):
            # Nothing has changed while the exporter was stopped.
            self._is_settled, self._needs_sweep, self._is_hurried = True, False, False

    def _files_digest(self) -> int:
        return wide_digest(repr((self._files, self._store.cursor.generation)).encode())

    def _start_over(self, cursor: StoreCursor) -> None:
        if self._store.cursor.inode:
            log.info("the store was replaced, so it is read again", extra={"profile": self._profile.name})
        else:
            cursor = cursor._replace(swept_at=self._clock.time())  # what rises after its first booking is new
        with self._ledger.batch():
            self._ledger.profiles.save_cursor(self._profile.name, cursor)
        self._store.cursor = cursor
        self._is_settled, self._sweep, self._is_hurried, self._head_start = False, None, True, None
        self._messages.forget_rows_ahead()

    def _get_head_start(self, files: DatabaseState, until: Early) -> Iterator[None]:
        if self._head_start is None:
            self._messages.count_unread()
            self._head_start = HeadStart(self._store, self._messages, self._clock, self._book_usage)
            self._sweep = self._head_start.sweep
        yield from self._head_start.read(files, self._horizon(), until)

    def _catch_up(self) -> Iterator[None]:
        if not self._is_settled:
            if not self._is_reading_active:
                self._reading_began_at = self._clock.monotonic()
            self._needs_sweep = True
            yield from self._read_messages()
            if not self._is_hurried:
                yield from self._read_active_sessions()
            self._is_settled = self._was_settled_at(self._reading_began_at) and not self._messages.unread
        if self._head_start and self._sweep is self._head_start.sweep:
            self._take_over_sweep(self._head_start)
        if self._sweep or self._needs_sweep:
            while self._sweep_page() and self._is_hurried:
                yield
        else:
            self.note_unchanged()

    def _take_over_sweep(self, head_start: HeadStart) -> None:
        """It counts only if the store has not changed since, or old use could be booked after the import."""
        if self._was_settled_at(head_start.began_at):
            self._needs_sweep = False
            self._finish_sweep(head_start.sweep)
        else:
            self._sweep, self._needs_sweep = None, True

    def _was_settled_at(self, moment: float) -> bool:
        return moment - self._files_changed_at >= _SETTLE_SECONDS

    def _read_messages(self) -> Iterator[None]:
        dated_until = self._head_start.dated_until if self._head_start else 0
        while True:
            sessions = self._messages.book_next(self._horizon(), dated_until)
            if self._sweep:
                self._sweep.note_seen(session.id for session in sessions.values())
            if not self._is_hurried:
                self._active_ids.update(sessions)
            if self._messages.is_at_end:
                return
            yield

    def _read_active_sessions(self) -> Iterator[None]:
        if not self._is_reading_active:  # or a poll that is dropped at each yield would never reach the end
            active = self._ledger.activity.since(self._profile.name, self._clock.time() - _ACTIVE_SECONDS)
            self._active_ids.update(session.key.hermes_id.encode() for session in active)
            self._active_ids.update(self._store.read(lambda view: view.newest_session_ids(NEWEST_SESSIONS)))
        while self._active_ids:
            ids = [*self._active_ids][:SESSION_PAGE]
            self._book_usage(self._store.sessions(ids))
            self._active_ids.difference_update(ids)
            self._is_reading_active = bool(self._active_ids)
            if self._is_reading_active:
                yield

    def _sweep_page(self) -> bool:
        """True if the sweep has further to go."""
        if self._sweep is None:
            self._sweep = Sweep(self._store, self._clock.time(), is_hurried=self._is_hurried)
            self._needs_sweep = False
        self._book_usage(self._sweep.fetch_page())
        if not self._sweep.turn_page():
            self._finish_sweep(self._sweep)
            return False
        return True

    def _finish_sweep(self, sweep: Sweep) -> None:
        ledger, profile = self._ledger, self._profile.name
        deleted = sweep.deleted_sessions(ledger, profile)
        cursor = self._store.cursor._replace(swept_at=sweep.started_at, schema_version=sweep.schema_version)
        with ledger.batch():
            ledger.sessions.mark_gone(profile, deleted, self._clock.time())
            ledger.profiles.save_cursor(profile, cursor)
            if self._is_settled and not self._needs_sweep:
                ledger.profiles.save_swept_state(profile, self._files_digest())
            if not self.is_imported:
                self._finish_import()
        self._store.cursor = cursor
        self._sweep, self._is_hurried, self._session_span, self._head_start = None, False, None, None
        self._messages.forget_rows_ahead()

    def _finish_import(self) -> None:
        ledger, profile = self._ledger, self._profile.name
        ledger.counters.add(profile, Tally.COMPRESSIONS, (), 0)
        for reason in SKIP_REASONS:
            ledger.counters.add(profile, Tally.SKIPPED, (reason,), 0)
        ledger.profiles.mark_imported(profile, Source.STORE)

    def _book_usage(self, page: list[SessionRows]) -> None:
        with self._ledger.batch():
            batch = UsageBatch(self._ledger, self._pricer, self._profile, self._store.cursor, self._clock.time())
            session_ids = batch.book(page, self._horizon())
        if self._sweep:
            self._sweep.note_seen(session_ids)

    def _horizon(self) -> float:
        """The latest time that a row can truly hold: the file's last write, plus a day for a wrong clock."""
        return max(self._clock.time(), self._files.modified if self._files else 0) + DAY
