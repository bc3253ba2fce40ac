"""The start of a store's first import: the work in progress, then all usage, before the bulk of the messages.

Usage is dated by the replies behind it. Most sessions need none, as they were over within one quarter-hour, and that is
all that is kept of an old call. The others have their messages read ahead of the cursor. So do their parents and
children, which may hold copies of the same messages, and share turns with them.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from lens_exporter.common.clock import HOUR, QUARTER, Clock
from lens_exporter.ingest.dating import SLACK_SECONDS
from lens_exporter.ingest.message_pages import MessagePages
from lens_exporter.ingest.store_reader import StoreReader
from lens_exporter.ingest.sweep import Sweep
from lens_exporter.ledger.usage import RECENT_SECONDS
from lens_exporter.model.tallies import Early
from lens_exporter.sources.hermes.database import DatabaseState
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.sessions import time_of_use
from lens_exporter.sources.hermes.store import NEWEST_SESSIONS, StoreView


class HeadStart:
    def __init__(
        self, store: StoreReader, messages: MessagePages, clock: Clock, book_usage: Callable[[list[SessionRows]], None]
    ) -> None:
        self._store, self._messages, self._clock, self._book_usage = store, messages, clock, book_usage
        self.sweep = Sweep(store, clock.time(), is_hurried=True)
        self.began_at = clock.monotonic()
        self._files_read: DatabaseState | None = None
        self._begun: dict[Early, Iterator[None]] = {}
        self._read_ahead: set[Any] = set()  # ids of sessions
        self.done: set[Early] = set()

    @property
    def dated_until(self) -> float:
        """Once it is done, the replies up to this time have had their usage booked."""
        return self.sweep.started_at - SLACK_SECONDS

    def read(self, files: DatabaseState, horizon: float, until: Early) -> Iterator[None]:
        """Yields after each committed page. If it is dropped there, the next call goes on."""
        if files != self._files_read:  # so a runaway's figures keep rising while the rest is read
            yield from self._go_on(Early.WORK, self._read_work(files, horizon))
        if until is Early.USAGE and Early.USAGE not in self.done:
            yield from self._go_on(Early.USAGE, self._read_usage(horizon))

    def _go_on(self, stage: Early, anew: Iterator[None]) -> Iterator[None]:
        """Steps that were dropped are taken up again. After an error they begin anew."""
        steps = self._begun.pop(stage, anew)
        for _ in steps:
            self._begun[stage] = steps
            yield
            del self._begun[stage]
        self.done.add(stage)

    def _read_work(self, files: DatabaseState, horizon: float) -> Iterator[None]:
        def at_work(view: StoreView) -> set[Any]:
            return {*view.sessions_that_wrote(self._clock.time() - HOUR), *view.newest_session_ids(NEWEST_SESSIONS)}

        yield from self._book(self._store.sessions(self._store.read(at_work)), horizon)
        self._files_read = files

    def _read_usage(self, horizon: float) -> Iterator[None]:
        while True:
            yield from self._book(
                [rows for rows in self.sweep.fetch_page() if rows.id not in self._read_ahead], horizon
            )
            if not self.sweep.turn_page():
                return
            yield

    def _book(self, page: list[SessionRows], horizon: float) -> Iterator[None]:
        exact_after = self._clock.time() - RECENT_SECONDS
        family = self._with_relatives({rows.id for rows in page if _needs_messages(rows, exact_after)})
        self._book_usage([rows for rows in page if rows.id not in family])
        yield from self._messages.book_ahead(self._unbooked_messages(family), horizon)
        # Read again, as they may have gone on meanwhile. One whose id is not text cannot be looked up.
        latest = {rows.id: rows for rows in [*page, *self._store.sessions(family)] if rows.id in family}
        self._book_usage([*latest.values()])
        self._read_ahead |= family

    def _with_relatives(self, ids: set[Any]) -> set[Any]:
        found, newest = {*ids}, ids
        while newest:
            newest = self._store.parents_and_children(newest) - found - self._read_ahead
            found |= newest
        return found

    def _unbooked_messages(self, sessions: Collection[Any]) -> list[int]:
        """Up to one row for all of the sessions, so that none gets ahead of a relative."""
        last = self._store.read(StoreView.sequence) if sessions else 0
        rows = self._store.message_ids(sessions, last)
        return sorted(row_id for row_id, session in rows if row_id > self._messages.last_booked(session))


def _needs_messages(rows: SessionRows, exact_after: float) -> bool:
    span = time_of_use(rows)
    if span is None or rows.session.parent_session_id is not None:
        return True
    first, last = span
    return last > exact_after or first // QUARTER != last // QUARTER
