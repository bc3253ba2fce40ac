"""One pass over all of a store's sessions. It finds deleted sessions, and changes that left no new message."""

from collections.abc import Iterable

from lens_exporter.ingest.store_reader import StoreReader
from lens_exporter.ledger import Ledger
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.sessions import session_key
from lens_exporter.sources.hermes.store import SESSION_PAGE, StoreView

_MOST_READS_A_PAGE = 8


class Sweep:
    """A hurried one takes larger pages."""

    def __init__(self, store: StoreReader, started_at: float, *, is_hurried: bool) -> None:
        self._store, self.started_at = store, started_at
        self._page_size = 3 * SESSION_PAGE if is_hurried else SESSION_PAGE
        self._most_reads = _MOST_READS_A_PAGE if is_hurried else 1
        self._position: int | None = None
        self._next_position: int | None = None
        self.sessions_passed = self._page_length = 0
        self._seen: set[int] = set()
        self.schema_version: int | None = None

    def fetch_page(self) -> list[SessionRows]:
        """The same page again, until `turn_page` is called."""
        page: list[SessionRows] = []
        self._next_position = self._position

        def fetch_more(view: StoreView) -> tuple[list[SessionRows], int | None]:
            self.schema_version = view.schema_version()
            return view.sessions_before(self._next_position, self._page_size - len(page))

        for _ in range(self._most_reads):
            more, self._next_position = self._store.read(fetch_more)
            page += more
            if self._next_position is None or len(page) >= self._page_size:
                break
        self._page_length = len(page)
        return [*{rows.id: rows for rows in page}.values()]  # a VACUUM between two reads can show a session twice

    def turn_page(self) -> bool:
        """False if the page was the last."""
        self.sessions_passed += self._page_length
        if self._next_position is None:
            return False
        self._position = self._next_position
        return True

    def note_seen(self, session_ids: Iterable[int]) -> None:
        self._seen.update(session_ids)

    def deleted_sessions(self, ledger: Ledger, profile: str) -> set[int]:
        """VACUUM renumbers rows, so a sweep can miss a session. Each that it did not see is looked up by its id."""
        unseen = ledger.sessions.get_all(ledger.sessions.held_ids(profile) - self._seen)
        deleted = {session.key: session.id for session in unseen}
        for rows in self._store.sessions([key.hermes_id.encode() for key in deleted]):
            deleted.pop(session_key(rows), None)
        return set(deleted.values())
