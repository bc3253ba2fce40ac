"""Polls and scrapes go before pages. Python runs one thread at a time, so a page at work would slow all their steps."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SECONDS = 0.5  # or no page would load during an import

_under_way: dict[threading.Event, float] = {}  # each with the time at which it loses its right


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
    for has_ended, until in _under_way.copy().items():
        has_ended.wait(until - time.monotonic())
