"""Polls and scrapes go before pages. Python runs one thread at a time, so a page at work would slow all their steps."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SECONDS = 0.5  # or no page would load during an import
_OWN_TURN_SECONDS = 0.05  # after a page has waited, or polls that follow each other at once would starve it

_under_way: dict[threading.Event, float] = {}  # each with the time at which it loses its right
_page = threading.local()


@contextmanager
def right_of_way() -> Iterator[None]:
    has_ended = threading.Event()
    _under_way[has_ended] = time.monotonic() + _LONGEST_SECONDS
    try:
        yield
    finally:
        del _under_way[has_ended]
        has_ended.set()


def give_way() -> None:
    """For a page to call between its steps, and never while it has one of Hermes's files open."""
    if time.monotonic() < getattr(_page, "has_turn_until", 0):
        return
    for has_ended, until in _under_way.copy().items():
        if has_ended.wait(until - time.monotonic()):
            _page.has_turn_until = time.monotonic() + _OWN_TURN_SECONDS
