"""Many clients, silent ones, slow ones and oversized requests, in plain HTTP and under TLS with a password."""

import base64
import json
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPResponse

import bcrypt
import psutil
import pytest

from tests.faults import sized
from tests.faults.work import RealClock, RunningHermes, Witness, Work
from tests.support.process import PATIENCE, Process, Processes, Reply, exporter_after
from tests.support.vendors import _certificate

MOST_CONNECTIONS, REQUEST_BYTES = 128, 64 * 2**10
PASSWORD = "Authorization: Basic " + base64.b64encode(b"prometheus:right").decode()
SAYS_ITS_PID = "import os, sys; print('pid', os.getpid(), file=sys.stderr)"
IMPATIENT = "from lens_exporter.web import connections; connections.REQUEST_SECONDS = 2"

# A digest that is all SQL and never ends, in one query or in many.
ENDLESS_DIGEST = """
from lens_exporter.web import pages
def digest_report(context, query):
    print('building', file=sys.stderr, flush=True)
    rows = '' if query.days == '0' else 'LIMIT 1'
    while True:
        context.ledger._db.execute(
            f'WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {rows}) SELECT max(i) FROM n'
        ).fetchall()
pages.digest_report = digest_report
"""


class Served(Process):
    listening = r"serving https?://127\.0\.0\.1:(\d+)/metrics"

    def connect(self, shake_hands=True):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        if not (shake_hands and "serving https" in self.log):
            return connection
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context.wrap_socket(connection)

    def ask(self, start):
        """The reply to these bytes, after which the client sends nothing and waits."""
        with self.connect() as connection:
            connection.sendall(start.encode())
            with closing(HTTPResponse(connection)) as reply:
                reply.begin()
                return Reply(reply.status, reply.headers, reply.read())

    def get(self, path):
        return self.ask(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{PASSWORD}\r\n\r\n")

    @property
    def process(self):
        return psutil.Process(int(self.logged(r"pid (\d+)\n")[1]))


@pytest.fixture(scope="module", params=["plain", "tls"])
def start(request, tmp_path_factory):
    """Starts a server, and returns it with the work that it watches."""
    folder = tmp_path_factory.mktemp("web")
    (folder / "both.pem").write_bytes(_certificate())
    secured = {
        "tls_server_config": {"cert_file": "both.pem", "key_file": "both.pem"},
        "basic_auth_users": {"prometheus": bcrypt.hashpw(b"right", bcrypt.gensalt(4)).decode()},
    }
    (folder / "web.yml").write_text(json.dumps(secured if request.param == "tls" else {}))

    with Processes(tmp_path_factory) as processes:

        def start(prelude=""):
            place = processes.new_folder()
            work = Work(processes.enter_context(closing(RunningHermes(place / "home", RealClock()))))
            work.turns(5)
            command, flags = exporter_after(f"{SAYS_ITS_PID}\n{prelude}"), ("--web.config.file", folder / "web.yml")
            return processes.serve(place / "home", place / "state", *flags, command=command, kind=Served).ready(), work

        yield start


@pytest.fixture(scope="module")
def served(start):
    return start()


def silent(server, count):
    crowd = ExitStack()
    for _ in range(count):
        crowd.enter_context(server.connect(shake_hands=False))
    return crowd


def test_50_scrapers_beside_50_silent_connections(served):
    server, work = served

    def scraper(_):
        witness = Witness()
        return [witness.see(server.scrape()).cash for _ in range(sized(1, 20))]

    before = work.truth["cash"]
    with silent(server, 50), ThreadPoolExecutor(50) as pool:
        scrapers = [pool.submit(scraper, number) for number in range(50)]
        while not all(each.done() for each in scrapers):
            work.turn()
            time.sleep(0.05)
    assert all(before <= cash <= work.truth["cash"] for each in scrapers for cash in each.result())
    Witness().until_exact(server, work)


def test_a_crowd_past_the_cap_takes_no_more_threads_or_files_and_keeps_no_scraper_out(served):
    server, work = served
    with silent(server, sized(200, 900)):
        assert server.get("/metrics").status == 200  # it queued behind them all
        assert max(server.process.num_threads(), server.process.num_fds()) < MOST_CONNECTIONS + 20
        work.turn()
        Witness().until_exact(server, work)
    server.until(lambda: max(server.process.num_threads(), server.process.num_fds()) < 20)


@pytest.mark.parametrize("days", [0, 1], ids=["one long query", "many queries"])
def test_pages_are_shed_and_scrapes_answered(start, days):
    server, work = start(ENDLESS_DIGEST)
    request = f"GET /digest?days={days} HTTP/1.1\r\nHost: 127.0.0.1\r\n{PASSWORD}\r\n\r\n".encode()

    def is_answering():
        return [server.get(path).status for path in ("/metrics", "/-/healthy", "/-/ready")] == [200] * 3

    with ExitStack() as waiting:
        for _ in range(sized(MOST_CONNECTIONS + 10, 240)):
            waiting.enter_context(server.connect()).sendall(request)
        server.until(lambda: server.log.count("building") == 3)
        refused = server.get("/")
        assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
        assert is_answering()
    server.until(lambda: server.get("/").status == 200)  # so the endless ones were dropped

    for _ in range(sized(MOST_CONNECTIONS + 10, 240)):
        with server.connect() as hanging_up:
            hanging_up.sendall(request)
    assert is_answering()
    server.until(lambda: server.get("/").status == 200 and server.process.num_threads() < 20)
    work.turn()
    Witness().until_exact(server, work)
    assert "Traceback" not in server.log
    server.close()


@pytest.mark.parametrize(
    ("request_start", "status"),
    [
        ("GET /" + "a" * (REQUEST_BYTES - 4), 414),
        ("GET / HTTP/1.1\r\nCookie: ".ljust(REQUEST_BYTES + 1, "a"), 431),
        (("GET / HTTP/1.1\r\n" + f"Cookie: {'a' * 10_000}\r\n" * 7)[: REQUEST_BYTES + 1], 431),
        ("GET / HTTP/1.1\r\n" + "A: b\r\n" * 101, 431),
        ("POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n", 413),
        ("GET /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\nExpect: 100-continue\r\n\r\n", 413),
        ("GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 413),
    ],
    ids=["line", "header", "headers_together", "header_count", "body", "announced_body", "chunks"],
)
def test_an_oversized_request_is_refused_before_its_end(served, request_start, status):
    assert served[0].ask(request_start).status == status


def test_a_request_at_the_limit_is_answered(served):
    request = f"GET /metrics HTTP/1.1\r\nHost: 127.0.0.1\r\n{PASSWORD}\r\nCookie: ".ljust(REQUEST_BYTES - 4, "a")
    assert served[0].ask(f"{request}\r\n\r\n").status == 200


def test_a_client_that_sends_without_end_is_cut_off(served):
    with served[0].connect() as connection, pytest.raises(OSError) as raised:
        connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n")
        for _ in range(200):
            connection.sendall(bytes(2**20))
    assert not isinstance(raised.value, TimeoutError)


def test_a_drip_is_cut_off(start):
    server, _ = start(sized(IMPATIENT, ""))
    with server.connect() as request, server.connect(shake_hands=False) as handshake:
        request.sendall(b"GET /metrics HTTP/1.1\r\nCookie: ")
        handshake.sendall(b"\x16\x03\x01\x3f\xff")  # the start of a long TLS record
        dripping = {request, handshake}

        def are_all_cut():
            for connection in [*dripping]:
                try:
                    connection.sendall(b"a")
                except OSError:
                    dripping.remove(connection)
            return not dripping

        server.until(are_all_cut)
    assert "Traceback" not in server.log
