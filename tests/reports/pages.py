"""The pages within the test's process."""

import csv
import io
import re
from contextlib import contextmanager
from functools import cache
from html import unescape
from threading import Thread
from types import SimpleNamespace

from werkzeug.serving import make_server

from lens_exporter.web.app import create_app
from lens_exporter.web.site import Address, Site

LOCAL = Site(Address("127.0.0.1", 10642))
_current = SimpleNamespace()


class _Current:
    """Lets the tests share an app, as compiling its templates takes longer than most of them."""

    def __getattr__(self, name):
        return getattr(_current.poller(), name)

    def time(self):
        return _current.clock.time()


@cache
def _client(site):
    app = create_app(_Current(), site, _Current())
    app.testing = True
    return app.test_client()


class Pages:
    def __init__(self, poller, clock):
        self._poller, self._clock, self.site = poller, clock, LOCAL

    def request(self, path, method="GET", host="localhost", **parameters):
        _current.poller, _current.clock = self._poller, self._clock
        headers = {"Host": host}
        return _client(self.site).open(
            path, method=method, headers=headers, query_string=parameters or None, buffered=True
        )

    @contextmanager
    def served(self):
        """Over HTTP, for a browser. Gives the address."""
        _current.poller, _current.clock = self._poller, self._clock
        server = make_server("127.0.0.1", 0, _client(self.site).application, threaded=True)
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.port}"
        server.shutdown()

    def text(self, path, status=200, **parameters):
        reply = self.request(path, **parameters)
        assert reply.status_code == status, reply.text
        return reply.data.decode("utf-8-sig")

    def json(self, path, **parameters):
        reply = self.request(path, format="json", **parameters)
        assert reply.status_code == 200, reply.text
        return reply.json

    def csv(self, path, **parameters):
        return [*csv.DictReader(io.StringIO(self.text(path, format="csv", **parameters)))]

    def ids(self, **parameters):
        return [row["session"] for row in self.json("/sessions", **parameters)["sessions"]]

    def crawl(self, start="/", alike=1_000):
        """Every page and download that links lead to, but not each period of it. `alike` limits those of one kind."""
        found, kinds, waiting = {}, {}, [start]
        for path in waiting:
            kind = re.sub(r"(?<=.)/[^/?]+|(?<!format)=[^&]*", "*", path.removeprefix(start.rstrip("/")))
            if path not in found and kinds.setdefault(kind, 0) < alike:
                kinds[kind] += 1
                reply = self.request(path)
                assert reply.status_code == 200, (path, reply.text)
                found[path] = reply.text
                reply.close()
                if reply.mimetype == "text/html":
                    without_periods = re.sub(r'(?s)<div class="periods".*?</div>', "", found[path])
                    waiting += map(unescape, re.findall(r'(?:href|src)="(/[^"#]*)', without_periods))
        return found


def column(rows, key, by):
    return {row[by]: row[key] for row in rows}
