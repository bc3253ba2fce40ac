"""A threading WSGI server. A silent client ties up only its own thread, and only for a while."""

import _thread
import errno
import io
import logging
import socket
import sys
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from socketserver import TCPServer, ThreadingMixIn
from typing import Any, cast
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication, WSGIEnvironment

from lens_exporter.common.errors import ExporterError
from lens_exporter.config.web import WebConfig
from lens_exporter.web.basic_auth import BasicAuth
from lens_exporter.web.connections import HAS_HUNG_UP, PROLONG_REPLY, Connections, has_hung_up
from lens_exporter.web.site import Address, Site
from lens_exporter.web.tls import Tls

log = logging.getLogger(__name__)

_OVERDUE_CHECK_SECONDS = 0.5

_REQUEST_BYTES = 64 * 2**10


class _Request(io.BufferedReader):
    """Limits the size of a whole request. http.server limits only each line, and allows a hundred."""

    _left = _REQUEST_BYTES

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(self._left + 1)
        self._left -= len(line)
        if self._left < 0 and len(line) <= _REQUEST_BYTES:  # a longer line gets http.server's own refusal
            raise HTTPException(f"the request is larger than {_REQUEST_BYTES // 2**10} KiB")
        return line


class _Handler(WSGIRequestHandler):
    server: "Server"
    rbufsize = 0

    def setup(self) -> None:
        super().setup()
        self.rfile = _Request(cast(io.RawIOBase, self.rfile))

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if "Transfer-Encoding" in self.headers or self.headers.get("Content-Length", "0").strip() != "0":
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, explain="No route takes a body")
            return False
        return self.server.connections.begin_reply(self.connection)

    def get_environ(self) -> WSGIEnvironment:
        return super().get_environ() | {
            HAS_HUNG_UP: partial(has_hung_up, self.connection),
            PROLONG_REPLY: partial(self.server.connections.prolong_reply, self.connection),
        }

    def log_message(self, format: str, *args: object) -> None:
        log.debug("request: %s", format % args)

    def get_stderr(self) -> io.StringIO:
        """wsgiref would print a traceback for a client that stops reading. Flask logs its own errors."""
        return io.StringIO()


class Server(ThreadingMixIn, WSGIServer):
    """Bound when it is made, so that a port in use stops the start before anything is written."""

    request_queue_size = 128
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port

    def __init__(self, address: Address, config: WebConfig, external_url: str | None) -> None:
        self._hashes = config.basic_auth_users
        self._tls = config.tls_server_config and Tls(config.tls_server_config)
        self.connections = Connections()
        self.is_stopping = False
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            remedy = "Stop what listens there, or choose" if error.errno == errno.EADDRINUSE else "Choose"
            raise ExporterError(
                f"cannot listen on {address}: {error.strerror}. {remedy} another --web.listen-address."
            ) from error
        self.site = Site(Address(self.server_name, self.server_port), external_url, bool(self._tls), config.has_auth)
        self.base_environ["HTTPS"] = "on" if self._tls else "off"

    def set_app(self, application: WSGIApplication | None) -> None:
        super().set_app(BasicAuth(application, self._hashes) if application and self._hashes else application)

    def serve(self) -> None:
        """Unlike `serve_forever`, it does not wake while no connection is open."""
        with suppress(OSError, ValueError):  # the socket was closed, as the process ends
            while True:
                self.timeout = _OVERDUE_CHECK_SECONDS if self.connections.is_any_open() else None
                self.handle_request()
                self.connections.cut_overdue()

    def refresh_certificates(self) -> None:
        if self._tls:
            self._tls.refresh()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, client = super().get_request()
        return self._tls.wrap(connection) if self._tls else connection, client

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return not self.is_stopping and self.connections.admit(request)

    def serve_forever(self, poll_interval: float = 0.5) -> None:
        while True:
            with suppress(MemoryError):
                return super().serve_forever(poll_interval)

    def process_request(self, request: Any, client_address: Any) -> None:
        """`Thread.start` waits to hear from its thread: for ever, if that runs out of memory before its first line."""
        try:
            _thread.start_new_thread(self.process_request_thread, (request, client_address))
        except RuntimeError:
            log.warning("a request was dropped, as no thread could start. Allow the exporter more memory or threads.")
            self.shutdown_request(request)

    def finish_request(self, request: Any, client_address: Any) -> None:
        if self._tls:
            self._tls.shake_hands(request)
        super().finish_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self.connections.release(request)
        super().shutdown_request(request)

    def server_bind(self) -> None:
        # The inherited method looks the host's name up in DNS.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("a connection ended early: %s", type(sys.exception()).__name__)
