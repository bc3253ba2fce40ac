"""Basic auth in front of every route."""

import threading
from collections.abc import Iterable, Mapping
from hashlib import sha256
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import bcrypt
from flask import Request, Response

_LONGEST_PASSWORD = 72  # bcrypt reads no further


class BasicAuth:
    def __init__(self, app: WSGIApplication, hashes: Mapping[str, str]) -> None:
        self._app, self._hashes = app, hashes
        self._accepted: set[tuple[str, bytes]] = set()  # bcrypt is slow by design, and a scrape must not be
        self._one_at_a_time = threading.Lock()  # so wrong passwords can take one core at most

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given = Request(environ, populate_request=False).authorization
        if given and given.type == "basic" and self._is_right(given.username or "", given.password or ""):
            return self._app(environ, start_response)
        challenge = {"WWW-Authenticate": 'Basic realm="lens-exporter", charset="UTF-8"'}
        return Response("Unauthorized.\n", 401, challenge, mimetype="text/plain")(environ, start_response)

    def _is_right(self, user: str, password: str) -> bool:
        secret = password.encode()[:_LONGEST_PASSWORD]
        if (known := (user, sha256(secret).digest())) in self._accepted:
            return True
        # An unknown user takes as long as a known one.
        hashed = self._hashes.get(user) or next(iter(self._hashes.values()))
        with self._one_at_a_time:
            if bcrypt.checkpw(secret, hashed.encode()) and user in self._hashes:
                self._accepted.add(known)
        return known in self._accepted
