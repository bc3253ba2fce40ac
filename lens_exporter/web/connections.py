"""Bound how many connections are open, and for how long. A socket's own time-out starts again with every byte."""

import socket
import threading
import time
from contextlib import suppress

MOST_CONNECTIONS = 128  # each has a thread and a file, and macOS allows a process 256 files
REQUEST_SECONDS, REPLY_SECONDS = 10, 60
_CROWDED_REQUEST_SECONDS, _QUEUE_SECONDS = 1, 3


class Connections:
    def __init__(self) -> None:
        self._freed = threading.Condition()
        # Since when each has been in that state.
        self._asking: dict[socket.socket, float] = {}
        self._answered: dict[socket.socket, float] = {}
        self._open: set[socket.socket] = set()

    def admit(self, connection: socket.socket) -> bool:
        """When all places are taken, those who are slow to ask make room. False if none came free."""
        give_up_at = time.monotonic() + _QUEUE_SECONDS
        with self._freed:
            while len(self._open) >= MOST_CONNECTIONS:
                if time.monotonic() > give_up_at:
                    return False
                _cut(self._asking, _CROWDED_REQUEST_SECONDS)
                self._freed.wait(0.1)
            self._open.add(connection)
            self._asking[connection] = time.monotonic()
        return True

    def begin_reply(self, connection: socket.socket) -> bool:
        """False for one that was cut, whose request only seems whole."""
        with self._freed:
            if self._asking.pop(connection, None) is None:
                return False
            self._answered[connection] = time.monotonic()
        return True

    def cut_overdue(self) -> None:
        with self._freed:
            _cut(self._asking, REQUEST_SECONDS)
            _cut(self._answered, REPLY_SECONDS)

    def release(self, connection: socket.socket) -> None:
        """Before it is closed, as its number may then be given to another file."""
        with self._freed:
            self._asking.pop(connection, None)
            self._answered.pop(connection, None)
            self._open.discard(connection)
            self._freed.notify()


def _cut(connections: dict[socket.socket, float], seconds: float) -> None:
    """Wakes each one's thread, which closes it."""
    cutoff = time.monotonic() - seconds
    for connection in [each for each, since in connections.items() if since < cutoff]:
        del connections[connection]
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # TLS's own method would go on in plain text
