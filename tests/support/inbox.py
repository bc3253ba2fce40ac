"""A receiver on loopback, for apprise's `json://` and for pings."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SECRET = "s3cr3tpath"


class Got(NamedTuple):
    title: str
    body: str
    at: float

    @property
    def heading(self):
        return self.title.partition(": Hermes on")[0]


class Inbox(ThreadingHTTPServer):
    """It refuses while `status` is not 200, and hangs while `answering` is clear."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.ping_url = self.url.replace("json", "http")
        self.got, self.status, self.attempts, self.pings = [], 200, 0, 0
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def headings(self):
        return [each.heading for each in self.got]

    def naming(self, text):
        return [each for each in self.got if text in each.body]

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that was killed is no error."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.status
        self.server.attempts += 1
        self.server.answering.wait()
        if status == 200:
            self.server.got.append(Got(sent["title"], sent["message"], time.time()))
        self._answer(status)

    def do_GET(self):
        self.server.pings += 1
        self._answer(self.server.status)

    def _answer(self, status):
        self.send_response(status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
