"""The one HTTP client. It talks to official hosts only, follows no redirect, and bounds each reply."""

import logging
import re
import socket
import threading
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from lens_exporter import __version__
from lens_exporter.sources.hermes.secret import https_host
from lens_exporter.sources.vendors.readings import Status, VendorError
from lens_exporter.sources.vendors.reply import Reply, bad_reply

if TYPE_CHECKING:
    import httpx

DEADLINE_SECONDS = 20
SIZE_LIMIT = 2**20
TOO_LARGE = f"the reply is larger than {SIZE_LIMIT // 2**20} MiB"

_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "gzip",
    "user-agent": f"lens-exporter/{__version__}",
    "connection": "close",  # the deadline cuts a connection, so no two requests may share one
}
_HEADER_VALUE = re.compile(r"[ -~]+")


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)  # names in lower case
    body: bytes | None = field(default=None, repr=False)


class Client:
    """Sends requests to vendors. Safe to share between threads. httpx is loaded by the first request."""

    def __init__(self, deadline: float = DEADLINE_SECONDS, transport: "httpx.BaseTransport | None" = None) -> None:
        self.deadline, self.transport = deadline, transport
        self._lock = threading.Lock()
        self._http: httpx.Client | None = None

    def send(self, request: Request, official_hosts: Collection[str]) -> Reply:
        if https_host(request.url) not in official_hosts:
            raise VendorError(Status.UNREADABLE, "the address is not the vendor's own, so nothing was sent")
        if not all(map(_HEADER_VALUE.fullmatch, request.headers.values())):
            raise VendorError(Status.UNREADABLE, "the credential has a character that no header can carry")
        http = self._loaded()
        with _Deadline(self.deadline) as deadline:
            try:
                reply = self._exchange(http, request, deadline)
                if not deadline.passed:  # a body that we cut short may look whole
                    return reply
                problem = ""
            except VendorError:
                if not deadline.passed:
                    raise
                problem = ""
            except Exception as error:
                problem = "" if "Timeout" in type(error).__name__ else _described(error)
        # Raised out here, with no link to httpx's error, which holds the request.
        late = deadline.passed or not problem
        raise VendorError(Status.UNREACHABLE, f"no whole reply within {self.deadline:g} s" if late else problem)

    def close(self) -> None:
        with self._lock:
            if self._http:
                self._http.close()
            self._http = None

    def _loaded(self) -> "httpx.Client":
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        import httpx

        with self._lock:
            if self._http is None:
                # httpx and httpcore would log the headers of replies, and addresses, which can hold Twilio's SID.
                for library in ("httpx", "httpcore"):
                    logging.getLogger(library).setLevel(logging.CRITICAL + 1)
                with suppress(OSError, ValueError, ImportError, httpx.InvalidURL):
                    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
                    self._http = httpx.Client(cookies=no_cookies, transport=self.transport)
            if self._http is None:
                raise VendorError(Status.UNREACHABLE, "HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE cannot be used")
            return self._http

    def _exchange(self, http: "httpx.Client", request: Request, deadline: "_Deadline") -> Reply:
        sent = http.build_request(
            request.method,
            request.url,
            headers={**_HEADERS, **request.headers},
            content=request.body,
            timeout=self.deadline,
            extensions={"trace": deadline.trace},
        )
        response = http.send(sent, stream=True, follow_redirects=False)
        try:
            body = bytearray()
            for chunk in response.iter_raw():  # httpx would inflate a chunk of any size
                body += chunk
                if len(body) > SIZE_LIMIT:
                    break
        finally:
            response.close()
        content = _inflated(bytes(body), response.headers.get("content-encoding", ""))
        if content is None and response.is_success:
            raise bad_reply(f"{TOO_LARGE}, or cannot be unpacked")
        return Reply(response.status_code, dict(response.headers), content or b"")


def _inflated(body: bytes, encoding: str) -> bytes | None:
    if encoding.lower() == "gzip" and len(body) <= SIZE_LIMIT:
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, SIZE_LIMIT + 1)
        except zlib.error:
            return None
    return body if len(body) <= SIZE_LIMIT else None


def _described(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted; behind a proxy that inspects TLS, set SSL_CERT_FILE"
    return f"the connection failed ({type(error).__name__})"


class _Deadline:
    """Cuts the connection when time is up. httpx's own time-outs start again with every byte."""

    def __init__(self, seconds: float) -> None:
        self.passed = False
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self._cut)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                # Keep a copy of the socket, as starting TLS detaches the original.
                self._sockets.append(details["return_value"].get_extra_info("socket").dup())
            if self.passed:
                self._cut()

    def _cut(self) -> None:
        with self._lock:
            self.passed = True
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
