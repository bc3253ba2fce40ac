"""Memory runs out for a while. What needed it says so, and everything works again afterwards."""

import gc
import socket
import sys
import weakref
from contextlib import ExitStack, suppress

import psutil
import pytest

from lens_exporter.runtime.health import Health
from lens_exporter.sources.hermes.database import read_database
from tests.faults.work import RealClock, data_bytes
from tests.support.hermes import Hermes
from tests.support.process import exporter_after

STACK_BYTES, SILENT = 2 * 2**20, 6
IMPATIENT = exporter_after(f"""
import os, sys, threading
from lens_exporter.web import connections
connections.REQUEST_SECONDS = 5
threading.stack_size({STACK_BYTES})
print('pid', os.getpid(), file=sys.stderr)
""")
WITH_A_GREEDY_PAGE = exporter_after("""
from lens_exporter.web import pages
pages.digest_report = lambda context, query: bytes(2**62)
""")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can change the cap of a running process")
@pytest.mark.parametrize("room", [STACK_BYTES // 2, STACK_BYTES + 8 * 2**10], ids=["no_stack", "only_a_stack"])
def test_a_thread_that_cannot_start_costs_only_its_own_request(processes, home, state, room):
    Hermes(home, RealClock())
    server = processes.serve(home, state, "--poll.interval", "1h", command=IMPATIENT).ready()
    process = psutil.Process(int(server.logged(r"pid (\d+)")[1]))
    uncapped = process.rlimit(psutil.RLIMIT_DATA)
    with ExitStack() as connections:

        def connect():
            return connections.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))

        for _ in range(SILENT):  # their threads take up the stacks that earlier ones left
            connect()
        assert server.until(lambda: process.num_threads() >= 4 + SILENT)
        process.rlimit(psutil.RLIMIT_DATA, (data_bytes(server) + room, uncapped[1]))
        (unlucky := connect()).sendall(b"GET /-/healthy HTTP/1.0\r\n\r\n")
        with suppress(ConnectionResetError):
            assert unlucky.recv(100) == b""
        process.rlimit(psutil.RLIMIT_DATA, uncapped)
    assert server.get("/").status == 200
    server.until(lambda: [each.status for each in process.net_connections()] == [psutil.CONN_LISTEN])


def test_a_page_that_runs_out_says_so_and_frees_its_place(processes, home, state):
    Hermes(home, RealClock())
    server = processes.serve(home, state, command=WITH_A_GREEDY_PAGE).ready()
    for _ in range(4):  # three are built at once
        reply = server.get("/digest")
        assert (reply.status, reply.body) == (503, b"Out of memory. Give the exporter more.\n")
    assert server.get("/").status == 200
    assert "Traceback" not in server.log


@pytest.mark.parametrize("in_store", [True, False])
def test_a_collector_that_runs_out_says_so_and_keeps_nothing_of_what_it_read(hermes, clock, in_store):
    held = []

    def fetch(*_):
        rows = {"a large one"}
        held.append(weakref.ref(rows))
        return bytes(2**62)

    with (health := Health(clock)).running("store"):
        read_database(hermes.home / "state.db", fetch) if in_store else fetch()
    gc.collect()
    assert str(*health.errors()).endswith("out of memory. Give the exporter more")
    assert held[0]() is None
