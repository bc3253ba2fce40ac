"""A threading WSGI server. A silent client ties up only its own thread, and only until it times out."""

import errno
import io
import logging
import socket
import sys
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication

from lens_exporter.config.web import WebConfig
from lens_exporter.errors import ExporterError
from lens_exporter.web.basic_auth import BasicAuth
from lens_exporter.web.site import Address, Site
from lens_exporter.web.tls import Tls

log = logging.getLogger(__name__)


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

    def __init__(self, address: Address, config: WebConfig, external_url: str | None) -> None:
        self._hashes = config.basic_auth_users
        self._tls = config.tls_server_config and Tls(config.tls_server_config)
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

    def refresh_certificates(self) -> None:
        if self._tls:
            self._tls.refresh()

    def finish_request(self, request: Any, client_address: Any) -> None:
        if not self._tls:
            return super().finish_request(request, client_address)
        request.settimeout(_Handler.timeout)
        with self._tls.accept(request) as secured:
            return super().finish_request(secured, client_address)

    def server_bind(self) -> None:
        # The inherited method looks the host's name up in DNS.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("a connection ended early: %s", type(sys.exception()).__name__)
