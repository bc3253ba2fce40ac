"""Work whose true totals are counted as it is done, and the checks that every fault must pass."""

import re
import sqlite3
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path

from tests.support.hermes import FAILED, OK, STEP, Hermes

USD = 0.25
LAST_SUCCESS = "lens_exporter_collector_last_success_timestamp_seconds"
TOTALS = {
    "sessions": "lens_sessions_started_total",
    "turns": "lens_turns_total",
    "cash": "lens_cost_usd_total",
    "tokens": "lens_tokens_total",
    "tool_calls": "lens_tool_calls_total",
    "tool_failures": "lens_tool_failures_total",
    "logged_calls": "lens_api_latency_seconds_count",
}


class RealClock:
    """For a Hermes beside an exporter in another process."""

    now = property(lambda self: time.time())

    def advance(self, seconds):
        return self.now


class RunningHermes(Hermes):
    """Holds its store open, takes the write lock first, and waits a second for it, as Hermes does."""

    def __init__(self, home, clock, synchronous="OFF", **options):
        home.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(home / "state.db", timeout=1, isolation_level="IMMEDIATE")
        self.db.row_factory = sqlite3.Row
        self.db.execute(f"PRAGMA synchronous = {synchronous}")
        super().__init__(home, clock, **options)

    @contextmanager
    def writing(self):
        self.clock.advance(STEP)
        with self.db:
            yield self.db

    def close(self):
        self.db.close()


class Work:
    def __init__(self, hermes, log_zone=UTC):
        self.hermes, self.truth, self._log_zone = hermes, Counter(), log_zone
        self._session = None

    def session(self, **columns):
        self._session = self.hermes.session(**columns)
        self.truth["sessions"] += 1
        return self._session

    def turn(self, tool="terminal", failure=FAILED):
        """Every fifth begins a session, and every third has its tool fail."""
        if self._session is None or self.truth["turns"] % 5 == 4:
            self.session()
        self.turn_in(self._session, tool, failure if self.truth["turns"] % 3 == 0 else OK)

    def turn_in(self, session, tool="terminal", result=OK):
        session.prompt()
        session.tool(tool, result)
        session.spend(USD)
        session.reply()
        self.truth.update(turns=1, cash=USD, tokens=1_100, tool_calls=1, tool_failures=result != OK)
        self.log_call(session)

    def log_call(self, session=None):
        self.hermes.log_call(session, **({"model": session.model} if session else {}), zone=self._log_zone)
        self.truth["logged_calls"] += 1

    def turns(self, count):
        for _ in range(count):
            self.turn()

    def errors(self, scrape, **labels):
        """Each total that is wrong, as served and as it should be."""
        served = {name: scrape.sum(metric, **labels) or 0 for name, metric in TOTALS.items()}
        return {name: (total, self.truth[name]) for name, total in served.items() if total != self.truth[name]}


class Witness:
    """Takes scrapes in order, across restarts too, and fails when a counter falls or vanishes."""

    def __init__(self):
        self._counters = {}

    def see(self, scrape):
        counters = scrape.counters()
        fallen = {key: (was, counters.get(key)) for key, was in self._counters.items() if counters.get(key, -1) < was}
        assert not fallen, fallen
        self._counters = counters
        return scrape

    def until(self, server, condition):
        return server.scrape_when(lambda scrape: condition(self.see(scrape)))

    def until_exact(self, server, work):
        """Still exact after a further poll, so that totals on their way past the truth do not pass."""
        self.until(server, lambda scrape: not (work.errors(scrape) or scrape.down()))
        now = time.time()
        scrape = self.until(server, lambda scrape: polled_at(scrape) > now)
        assert not work.errors(scrape), work.errors(scrape)
        assert "a bug" not in server.log, server.log
        return scrape


def data_bytes(server):
    """What counts against a cap on its data. The process must have logged its pid."""
    status = Path("/proc", server.logged(r"pid (\d+)")[1], "status").read_text()
    return int(re.search(r"VmData:\s+(\d+)", status)[1]) * 2**10


def polled_at(scrape):
    """Tasks are judged last, and only once all stores and logs have been read."""
    return scrape.sum(LAST_SUCCESS, collector="tasks", profile="default") or 0
