"""Limit how many pages are built, and how many wait, so that scrapes and health checks always find a connection."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lens_exporter.common.errors import LedgerError
from lens_exporter.web.connections import MOST_CONNECTIONS, REPLY_SECONDS

MOST_BUILT = 3  # more would take the processor from polls and scrapes
MOST_PAGES = MOST_CONNECTIONS // 4  # those being built and those that wait
RETRY_SECONDS = 5
_LONGEST_WAIT_SECONDS = REPLY_SECONDS / 2
_CHECK_SECONDS = 0.25


class Shed(Exception):
    """The page is not built: there are too many, or its client has gone."""


class Client:
    """Whoever asked for a page."""

    def __init__(self, has_hung_up: Callable[[], bool]) -> None:
        self._has_hung_up = has_hung_up
        self._is_gone = False
        # Not checked at once, so that a client which closes only its sending half, as `nc` can, gets a quick page.
        self._checked_at = time.monotonic()

    def is_gone(self) -> bool:
        """Cheap enough to ask before each query."""
        if not self._is_gone and time.monotonic() >= self._checked_at + _CHECK_SECONDS:
            self._is_gone, self._checked_at = self._has_hung_up(), time.monotonic()
        return self._is_gone


class PageQueue:
    def __init__(self) -> None:
        self._places = threading.BoundedSemaphore(MOST_PAGES)
        self._builders = threading.BoundedSemaphore(MOST_BUILT)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold one of the places for a page, or raise Shed."""
        if not self._places.acquire(blocking=False):
            raise Shed
        try:
            yield
        finally:
            self._places.release()

    @contextmanager
    def building(self, client: Client) -> Iterator[None]:
        """Wait until this client's page, or the next part of its download, may be built. Or raise Shed."""
        self._wait(client)
        try:
            yield
        except LedgerError as error:
            if client.is_gone():  # which is why its query was stopped
                raise Shed from error
            raise
        finally:
            self._builders.release()

    def _wait(self, client: Client) -> None:
        give_up_at = time.monotonic() + _LONGEST_WAIT_SECONDS
        while not self._builders.acquire(timeout=_CHECK_SECONDS):
            if client.is_gone() or time.monotonic() > give_up_at:
                raise Shed
