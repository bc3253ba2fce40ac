"""Read one profile's `state.db`, and notice when it has been replaced, as by a restored backup."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, TypeVar

from lens_exporter.common.clock import Clock
from lens_exporter.ledger.profiles import StoreCursor
from lens_exporter.model.messages import Landmark
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.store import SESSION_PAGE, StoreView, read_store

T = TypeVar("T")

_ABANDONED_KEPT = 16


class StoreReplaced(Exception):
    """`cursor` is the one with which to read the new store from its start."""

    def __init__(self, cursor: StoreCursor) -> None:
        self.cursor = cursor


class StoreReader:
    def __init__(self, path: Path, clock: Clock, cursor: StoreCursor) -> None:
        self.path, self.cursor, self._clock = path, cursor, clock

    def read(self, fetch: Callable[[StoreView], T]) -> T:
        """Checks the store within the same transaction, as a restore can land between any two reads."""

        def check_and_fetch(view: StoreView) -> T | StoreCursor:
            return fetch(view) if _is_same_store(view, self.cursor) else self._new_cursor(view)

        result = read_store(self.path, check_and_fetch)
        if isinstance(result, StoreCursor):
            raise StoreReplaced(result)
        return result

    def sessions(self, ids: Collection[Any]) -> list[SessionRows]:
        return [*self._read_in_pages(ids, StoreView.sessions)]

    def messages(self, ids: list[int]) -> list[Row]:
        return self.read(lambda view: view.messages(ids))

    def message_ids(self, session_ids: Collection[Any], last: int) -> list[Row]:
        return [*self._read_in_pages(session_ids, lambda view, some: view.message_ids(some, last))]

    def parents_and_children(self, ids: Collection[Any]) -> set[Any]:
        return {*self._read_in_pages(ids, StoreView.parents_and_children)}

    def _read_in_pages(
        self, session_ids: Collection[Any], fetch: Callable[[StoreView, list[Any]], Collection[T]]
    ) -> Iterator[T]:
        """A read for each page of sessions, so that every read is short."""
        listed = [*session_ids]

        def read_page(page: list[Any]) -> Collection[T]:
            return self.read(lambda view: fetch(view, page))

        for start in range(0, len(listed), SESSION_PAGE):
            yield from read_page(listed[start : start + SESSION_PAGE])

    def _new_cursor(self, view: StoreView) -> StoreCursor:
        old = self.cursor
        abandoned = [each for each in (old.last, *old.abandoned) if each and not _has_row(view, each)]
        return StoreCursor(
            view.inode,
            old.generation + 1,
            abandoned=tuple(abandoned[:_ABANDONED_KEPT]),
            undone_until=min(max(old.newest_stamp, old.undone_until), self._clock.time()),
        )


def _is_same_store(view: StoreView, cursor: StoreCursor) -> bool:
    """A restore in place keeps the inode, so the rows must be checked too."""
    return (
        view.inode == cursor.inode
        and view.sequence() >= cursor.row
        and _has_only_known_rows(view, cursor)
        and not _has_undone_rows(view, cursor)
    )


def _has_only_known_rows(view: StoreView, cursor: StoreCursor) -> bool:
    """Whether the rows up to the cursor are those that were read. Ids only rise, so the last of them tells.

    Hermes deletes all of a session's rows at once. If the cursor's row has gone that way, the last one left must be
    where another session ended.
    """
    last_left = view.last_landmark(cursor.row)
    return last_left is None or last_left == cursor.last or last_left in cursor.session_ends.values()


def _has_undone_rows(view: StoreView, cursor: StoreCursor) -> bool:
    """Whether rows that a restore took away are back, because a newer backup was restored after an older one."""
    if any(_has_row(view, each) for each in cursor.abandoned):
        return True
    is_behind = cursor.swept_at is not None and cursor.newest_stamp < cursor.undone_until
    return is_behind and view.has_stamp_between(cursor.newest_stamp, cursor.undone_until, after_row=cursor.row)


def _has_row(view: StoreView, landmark: Landmark) -> bool:
    return view.landmark(landmark.row) == landmark
