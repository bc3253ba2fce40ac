"""The exporter as a user runs it: a process of its own, watched through its log and over HTTP."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from email.message import Message
from http.client import HTTPConnection
from typing import NamedTuple

import pytest

from tests.support import MINUTE, ROOT, Clock
from tests.support.hermes import Hermes
from tests.support.scrape import Scrape

EXPORTER = (sys.executable, "-m", "lens_exporter")
ANY_PORT = ("--web.listen-address", "127.0.0.1:0")
PATIENCE = 60  # only a failing test waits this long


def eventually(probe, explain=lambda: "", patience=PATIENCE):
    """The first true result of `probe`."""
    deadline = time.monotonic() + patience
    while not (result := probe()):
        assert time.monotonic() < deadline, f"it never happened\n{explain()}"
        time.sleep(0.03)
    return result


def avoid_midnight():
    """For a test on the real clock that expects one day and one month, in UTC and in the local zone.

    It waits unless the two minutes before and the three after are all on one day.
    """
    for day_of in (time.gmtime, time.localtime):
        while day_of(time.time() - 2 * MINUTE).tm_yday != day_of(time.time() + 3 * MINUTE).tm_yday:
            time.sleep(1)


def exporter_after(prelude):
    """The exporter's command, with code that runs first in its process to stand in for a faulty machine."""
    return sys.executable, "-c", f"{prelude}\nimport runpy\nrunpy.run_module('lens_exporter', run_name='__main__')"


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes


class Process:
    """`listening` finds the port in the log."""

    listening = r"serving http://127\.0\.0\.1:(\d+)/metrics"

    def __init__(self, command, folder, **options):
        self._out, self._log = folder / "stdout", folder / "stderr"
        with self._out.open("wb") as out, self._log.open("wb") as log:
            self._popen = subprocess.Popen(command, **{"stdout": out, "stderr": log, "cwd": ROOT, **options})

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    @property
    def output(self):
        return self._out.read_text(encoding="utf-8")

    @property
    def port(self):
        return int(self.logged(self.listening)[1])

    def until(self, probe, patience=PATIENCE):
        """Fails at once if the process ends first."""

        def while_running():
            ended = self._popen.poll() is not None
            result = probe()
            assert result or not ended, f"it ended with {self._popen.returncode}\n{self.log}"
            return result

        return eventually(while_running, lambda: self.log, patience)

    def logged(self, pattern):
        return self.until(lambda: re.search(pattern, self.log))

    def get(self, path, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request("GET", path, headers=headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def ready(self, patience=PATIENCE):
        self.until(lambda: self.get("/-/ready").status == 200, patience)
        return self

    def scrape(self):
        return Scrape(self.get("/metrics").body.decode())

    def scrape_when(self, condition):
        return self.until(lambda: condition(scrape := self.scrape()) and scrape)

    def send(self, number):
        self._popen.send_signal(number)

    def wait(self):
        return self._popen.wait(PATIENCE)

    def stop(self, number=signal.SIGTERM):
        self.send(number)
        return self.wait()

    def close(self):
        self._popen.kill()
        self._popen.wait()


class Processes(ExitStack):
    """Starts processes, and ends those that are left."""

    def __init__(self, tmp_path_factory):
        super().__init__()
        self.new_folder = lambda: tmp_path_factory.mktemp("process")

    def start(self, *command, kind=Process, **options):
        return self.enter_context(closing(kind(command, self.new_folder(), **options)))

    def serve(self, home, state, *flags, command=EXPORTER, **options):
        quick = "--poll.interval", "100ms", "--metrics.new-series-hold", "0"
        places = "--hermes.home", home, "--state.dir", state
        return self.start(*command, "serve", *places, *ANY_PORT, *quick, *flags, **options)

    def once(self, home, state, *flags, command=EXPORTER, **options):
        return self.start(*command, "once", "--hermes.home", home, "--state.dir", state, *flags, **options)


@pytest.fixture
def processes(tmp_path_factory):
    with Processes(tmp_path_factory) as started:
        yield started


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def live_hermes(home):
    """A Hermes that works a minute before the real time, which is the only one that another process knows."""
    avoid_midnight()
    return Hermes(home, Clock(time.time() - 60))


def recorded_cash(version):
    truth = json.loads((ROOT / "tests" / "homes" / f"hermes-{version}.truth.json").read_text())
    return pytest.approx(truth["expected"]["state_db"]["total"]["cost_usd"], abs=1e-8)
