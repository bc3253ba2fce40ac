"""Read a store's new messages a page at a time, and book each page together with its cursor."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from lens_exporter.common.clock import Clock
from lens_exporter.ingest.messages import MessageBatch
from lens_exporter.ingest.resends import Resends
from lens_exporter.ingest.sessions import register
from lens_exporter.ingest.store_reader import StoreReader
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.profiles import StoreCursor
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.messages import Message
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Tally
from lens_exporter.model.usage import Pricer
from lens_exporter.sources.hermes.cells import plausible_time
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.sessions import decode_session
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.store import PAGE_BYTES, SESSION_ID, STAMP, MessagePage, StoreView
from lens_exporter.sources.hermes.transcript import BadRow, decode_message

READS_IN_A_BATCH = 8
_UNDECIDED_SECONDS = 1
_SESSION_ENDS_KEPT = 32


class _Ahead(NamedTuple):
    """How far a session has been read ahead of the cursor."""

    row: int = 0
    newest_stamp: float = 0

    def moved_past(self, rows: Sequence[Row]) -> "_Ahead":
        return _Ahead(rows[-1][0], max(self.newest_stamp, *[plausible_time(row[STAMP]) or 0 for row in rows]))

    def covers(self, row: Row) -> bool:
        """A restore gives out row ids again, so the stamp must agree."""
        return row[0] <= self.row and (plausible_time(row[STAMP]) or 0) <= self.newest_stamp


class _Fetched(NamedTuple):
    page: MessagePage
    sessions: list[SessionRows]  # of the rows that are still to be booked
    booked_ahead: set[int]  # row ids


class _Booked(NamedTuple):
    sessions: dict[Any, Session]  # by their ids in the store
    page: MessagePage
    bad_rows: list[int]


class MessagePages:
    def __init__(
        self,
        ledger: Ledger,
        pricer: Pricer,
        clock: Clock,
        profile: Profile,
        settings: SettingsReader,
        store: StoreReader,
    ) -> None:
        self._ledger, self._pricer, self._clock, self._profile = ledger, pricer, clock, profile
        self._settings, self._store = settings, store
        self.unread = 0  # roughly
        self.is_at_end = False
        # It only saves time: after a restart those rows are read again, and dropped as copies.
        self._ahead: dict[Any, _Ahead] = {}
        self._bad_ahead: set[int] = set()  # left for the cursor to count, as it passes each row once

    def book_next(self, horizon: float, dated_until: float = 0) -> dict[Any, Session]:
        """Returns the sessions of the page's messages, by their ids in the store.

        The usage of replies up to `dated_until` is booked already.
        """
        fetched = self._fetch(self._store.cursor.row)
        page, self.is_at_end = fetched.page, fetched.page.is_last
        if not page.rows:
            return {}
        ledger, profile = self._ledger, self._profile.name
        resends = Resends(ledger, _without(page, fetched.booked_ahead), self._store.messages, horizon)
        with ledger.batch():
            booked = self._book(fetched, resends, horizon, dated_until)
            if booked.bad_rows:
                ledger.counters.add(profile, Tally.SKIPPED, ("bad_row",), len(booked.bad_rows))
            cursor = _moved_past(self._store.cursor, booked.page, horizon)
            ledger.profiles.save_cursor(profile, cursor)
        self._store.cursor = cursor
        self.unread = max(self.unread, len(page.rows) - len(booked.page.rows))
        return booked.sessions

    def book_ahead(self, row_ids: list[int], horizon: float) -> Iterator[None]:
        """Books these rows, in order, and leaves the cursor. Yields between pages."""
        while row_ids and (row_ids := self._book_page_ahead(row_ids, horizon)):
            yield

    def count_unread(self) -> None:
        self.unread = self._store.read(StoreView.sequence) - self._store.cursor.row

    def last_booked(self, session_id: object) -> int:
        """The row up to which all of the session's messages are booked."""
        return max(self._store.cursor.row, self._ahead.get(session_id, _Ahead()).row)

    def forget_rows_ahead(self) -> None:
        self._ahead, self._bad_ahead = {}, set()

    def _book_page_ahead(self, row_ids: list[int], horizon: float) -> list[int]:
        """Returns the rows that are left. It is no generator, which would hold the page while it waits."""
        fetched = self._fetch(0, row_ids)
        if not (page := fetched.page).rows:
            return []
        resends = Resends(self._ledger, page, self._store.messages, horizon)
        with self._ledger.batch():
            booked = self._book(fetched, resends, horizon)
        self._bad_ahead.update(booked.bad_rows)
        for session, rows in groupby(booked.page.rows, itemgetter(SESSION_ID)):
            self._ahead[session] = self._ahead.get(session, _Ahead()).moved_past([*rows])
        return [] if page.is_last else row_ids[bisect_left(row_ids, page.rows[-1][0]) :]

    def _fetch(self, after: int, among: Sequence[int] = ()) -> _Fetched:
        """Each read must be short, so on a busy machine it is small. Several reads then make up one page."""
        page, booked_ahead = MessagePage([], set(), is_last=False), set()
        sessions: dict[Any, SessionRows] = {}

        def fetch_more(view: StoreView) -> _Fetched | None:
            last = page.last_landmark
            if last and view.landmark(last.row) != last:
                return None  # deleted or restored since the previous read
            start = last.row if last else after
            if among:
                more = view.messages_among(among, start)
            else:
                more = view.messages_after(start)
                self.unread = 0 if more.is_last else view.sequence() - start - len(more.rows) + 1
            known = self._booked_ahead(more)
            return _Fetched(more, view.sessions_and_ancestors(_without(more, known).session_ids()), known)

        for _ in range(READS_IN_A_BATCH):
            if page.is_last or page.size > PAGE_BYTES or (fetched := self._store.read(fetch_more)) is None:
                break
            page = page.followed_by(fetched.page)
            sessions |= {rows.id: rows for rows in fetched.sessions}
            booked_ahead |= fetched.booked_ahead
        return _Fetched(page, [*sessions.values()], booked_ahead)

    def _book(self, fetched: _Fetched, resends: Resends, horizon: float, dated_until: float = 0) -> _Booked:
        ledger, profile = self._ledger, self._profile.name
        stored = {each.id: decode_session(each, horizon) for each in fetched.sessions}
        registered = register(ledger, profile, stored.values())
        sessions = {store_id: registered[each.key] for store_id, each in stored.items()}
        mcp_servers = self._settings.settings.mcp_servers
        batch = MessageBatch(ledger, self._pricer, self._profile, mcp_servers, resends, self._clock.time())
        booked = self._add(batch, fetched, sessions, horizon)
        batch.write(dated_until)
        ledger.sessions.save(registered.values())
        ledger.sessions.hold(profile, [session.id for session in registered.values()])
        return booked

    def _add(self, batch: MessageBatch, fetched: _Fetched, sessions: dict[Any, Session], horizon: float) -> _Booked:
        """The last row waits while the row after it could make it a copy."""
        ledger, profile, (page, _, booked_ahead) = self._ledger, self._profile.name, fetched
        taken = len(page.rows) if page.is_last else len(page.rows) - 1
        final_row, bad_rows = page.rows[-1], []
        for row, next_stamp in page.with_next_stamps(taken):
            if row[0] in booked_ahead:
                continue
            try:
                session, message = sessions[row[SESSION_ID]], decode_message(row, horizon)
            except (KeyError, BadRow):
                bad_rows.append(row[0])
                continue
            if message is None:
                continue
            if row is final_row and self._is_fresh(message) and batch.is_undecided(session, message):
                taken -= 1
                break
            if batch.add(session, message, next_stamp) and message.id in page.oversized:
                ledger.counters.add(profile, Tally.SKIPPED, ("oversized",))
        return _Booked(sessions, page.first(taken), bad_rows)

    def _booked_ahead(self, page: MessagePage) -> set[int]:
        ahead = self._ahead
        rows = [row for row in page.rows if row[SESSION_ID] in ahead] if ahead else []
        return {row[0] for row in rows if ahead[row[SESSION_ID]].covers(row)} - self._bad_ahead

    def _is_fresh(self, message: Message) -> bool:
        return abs(self._clock.time() - message.stamp) < _UNDECIDED_SECONDS


def _without(page: MessagePage, row_ids: set[int]) -> MessagePage:
    return page._replace(rows=[row for row in page.rows if row[0] not in row_ids]) if row_ids else page


def _moved_past(cursor: StoreCursor, page: MessagePage, horizon: float) -> StoreCursor:
    if not page.rows:
        return cursor
    ends = {**cursor.session_ends, **page.session_ends(_SESSION_ENDS_KEPT)}
    latest = sorted(ends, key=lambda session: ends[session].row)[-_SESSION_ENDS_KEPT:]
    return cursor._replace(
        last=page.last_landmark,
        session_ends={session: ends[session] for session in latest},
        newest_stamp=max(cursor.newest_stamp, page.newest_stamp(horizon)),
    )
