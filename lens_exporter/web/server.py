"""A threading WSGI server. A silent client ties up only its own thread, and only until it times out."""

import errno
import io
import logging
import socket
import sys
from socketserver import TCPServer, ThreadingMixIn
from typing import NamedTuple
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from lens_exporter.errors import ExporterError

log = logging.getLogger(__name__)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        log.debug("request: %s", format % args)

    def get_stderr(self) -> io.StringIO:
        """wsgiref would print a traceback for a client that stops reading. Flask logs its own errors."""
        return io.StringIO()


class Server(ThreadingMixIn, WSGIServer):
    """Bound when it is made, so that a port in use stops the start before anything is written."""

    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port

    def __init__(self, address: Address) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            remedy = "Stop what listens there, or choose" if error.errno == errno.EADDRINUSE else "Choose"
            raise ExporterError(
                f"cannot listen on {address}: {error.strerror}. {remedy} another --web.listen-address."
            ) from error

    @property
    def address(self) -> Address:
        return Address(self.server_name, self.server_port)

    def server_bind(self) -> None:
        # The inherited method looks the host's name up in DNS.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("a connection ended early: %s", type(sys.exception()).__name__)
