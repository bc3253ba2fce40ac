"""Serve under the external URL's path."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


class Prefixed:
    """Adds the prefix to links, and takes requests with or without it, as some proxies strip it."""

    def __init__(self, app: WSGIApplication, external_url: str) -> None:
        self._app, self._prefix = app, urlsplit(external_url).path

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if f"{environ['PATH_INFO']}/".startswith(f"{self._prefix}/"):
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(self._prefix) or "/"
        environ["SCRIPT_NAME"] = self._prefix
        return self._app(environ, start_response)
