"""Read a store's new messages a page at a time, and book each page together with its cursor."""

from typing import Any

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
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.sessions import decode_session
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.store import MessagePage, StoreView
from lens_exporter.sources.hermes.transcript import BadRow, decode_message

READS_IN_A_BATCH = 8
_BATCH_BYTES = 6 * 2**20
_UNDECIDED_SECONDS = 1
_SESSION_ENDS_KEPT = 32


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

    def book_next(self, horizon: float) -> dict[Any, Session]:
        """Returns the sessions of the page's messages, by their ids in the store."""
        page, session_rows = self._fetch()
        self.is_at_end = page.is_last
        if not page.rows:
            return {}
        ledger, profile = self._ledger, self._profile.name
        resends = Resends(ledger, page, self._store.messages, horizon)
        stored = {rows.id: decode_session(rows, horizon) for rows in session_rows}
        with ledger.batch():
            registered = register(ledger, profile, stored.values())
            sessions = {store_id: registered[each.key] for store_id, each in stored.items()}
            booked = self._book(page, sessions, resends, horizon)
            ledger.sessions.save(registered.values())
            ledger.sessions.hold(profile, [session.id for session in registered.values()])
            cursor = _moved_past(self._store.cursor, page.first(booked), horizon)
            ledger.profiles.save_cursor(profile, cursor)
        self._store.cursor = cursor
        self.unread = max(self.unread, len(page.rows) - booked)
        return sessions

    def _fetch(self) -> tuple[MessagePage, list[SessionRows]]:
        """Each read must be short, so on a busy machine it is small. Several reads then make up one page."""
        page, size = MessagePage([], set(), is_last=False), 0
        sessions: dict[Any, SessionRows] = {}

        def fetch_more(view: StoreView) -> tuple[MessagePage, list[SessionRows]] | None:
            last = page.last_landmark
            if last and view.landmark(last.row) != last:
                return None  # deleted or restored since the previous read
            start = last.row if last else self._store.cursor.row
            more = view.messages_after(start)
            self.unread = 0 if more.is_last else view.sequence() - start - len(more.rows) + 1
            return more, view.sessions_and_ancestors(more.session_ids())

        for _ in range(READS_IN_A_BATCH):
            if page.is_last or size > _BATCH_BYTES or (fetched := self._store.read(fetch_more)) is None:
                break
            more, their_sessions = fetched
            page = MessagePage(page.rows + more.rows, page.oversized | more.oversized, more.is_last)
            sessions |= {rows.id: rows for rows in their_sessions}
            size += more.size()
        return page, [*sessions.values()]

    def _book(self, page: MessagePage, sessions: dict[Any, Session], resends: Resends, horizon: float) -> int:
        """Returns how many rows were booked. The last one waits while the row after it could make it a copy."""
        ledger, profile = self._ledger, self._profile.name
        mcp_servers = self._settings.settings.mcp_servers
        batch = MessageBatch(ledger, self._pricer, self._profile, mcp_servers, resends, self._clock.time())
        booked = len(page.rows) if page.is_last else len(page.rows) - 1
        final_row = page.rows[-1]
        for row, session_id, next_stamp in page.with_next_stamps(booked):
            try:
                session, message = sessions[session_id], decode_message(row, horizon)
            except (KeyError, BadRow):
                ledger.counters.add(profile, Tally.SKIPPED, ("bad_row",))
                continue
            if message is None:
                continue
            if row is final_row and self._is_fresh(message) and batch.is_undecided(session, message):
                booked -= 1
                break
            if batch.add(session, message, next_stamp) and message.id in page.oversized:
                ledger.counters.add(profile, Tally.SKIPPED, ("oversized",))
        batch.write()
        return booked

    def _is_fresh(self, message: Message) -> bool:
        return abs(self._clock.time() - message.stamp) < _UNDECIDED_SECONDS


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
