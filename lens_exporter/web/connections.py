"""Bound how many connections are open, and for how long. A socket's own time-out starts again with every byte."""

import socket
import ssl
import threading
import time
from contextlib import suppress
from weakref import WeakSet

MOST_CONNECTIONS = 128  # each has a thread and a file, and macOS allows a process 256 files
REQUEST_SECONDS, REPLY_SECONDS = 10, 60
HAS_HUNG_UP = "lens_exporter.has_hung_up"  # in a request's WSGI environment: a function that tells of its client
PROLONG_REPLY = "lens_exporter.prolong_reply"  # there too: a function that starts the time for its reply anew
_CROWDED_REQUEST_SECONDS, _QUEUE_SECONDS = 1, 3


class Connections:
    def __init__(self) -> None:
        self._freed = threading.Condition()
        # When each began to send its request, or to be answered.
        self._asking: dict[socket.socket, float] = {}
        self._answered: dict[socket.socket, float] = {}
        # One whose thread died at its start is never released. Once it is cut, nothing holds it, and it closes.
        self._open: WeakSet[socket.socket] = WeakSet()

    def admit(self, connection: socket.socket) -> bool:
        """Wait for a free place, and cut off clients that are slow to send their request. False if none came free."""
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
        """Note that a request has arrived. False if the connection was cut off, so that the request may be partial."""
        with self._freed:
            if self._asking.pop(connection, None) is None:
                return False
            self._answered[connection] = time.monotonic()
        return True

    def prolong_reply(self, connection: socket.socket) -> None:
        """For a long download that is making progress."""
        with self._freed:
            if connection in self._answered:
                self._answered[connection] = time.monotonic()

    def is_any_open(self) -> bool:
        return bool(self._open)

    def cut_overdue(self) -> None:
        with self._freed:
            _cut(self._asking, REQUEST_SECONDS)
            _cut(self._answered, REPLY_SECONDS)

    def release(self, connection: socket.socket) -> None:
        """Call it before the connection is closed, as its descriptor may then be given to another file."""
        with self._freed:
            self._asking.pop(connection, None)
            self._answered.pop(connection, None)
            self._open.discard(connection)
            self._freed.notify()


def has_hung_up(connection: socket.socket) -> bool:
    """Call it only after the request has been read, as it discards what follows."""
    timeout = connection.gettimeout()
    connection.setblocking(False)
    try:
        return not connection.recv(4_096)
    except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        return False
    except OSError:
        return True
    finally:
        connection.settimeout(timeout)


def _cut(connections: dict[socket.socket, float], seconds: float) -> None:
    """Shut down those older than `seconds`. That wakes the thread of each, which then closes it."""
    cutoff = time.monotonic() - seconds
    for connection in [each for each, since in connections.items() if since < cutoff]:
        del connections[connection]
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # TLS's own method would go on in plain text
