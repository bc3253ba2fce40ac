"""Hermes commits 50 times a second beside an exporter that imports its store, and then polls 50 times too often."""

import time
from contextlib import closing, contextmanager
from statistics import quantiles

import pytest

from tests.faults import sized
from tests.faults.work import RealClock, RunningHermes, Witness, Work

COMMITS_A_SECOND, SECONDS = 50, sized(1, 120)
HISTORY_TURNS = sized(100, 5_000)


class PacedHermes(RunningHermes):
    """A write that cannot get its lock within a second raises. Hermes would try again; this does not."""

    latencies = None

    @contextmanager
    def writing(self):
        if self.latencies is not None:
            time.sleep(max(0, self._began + len(self.latencies) / COMMITS_A_SECOND - time.monotonic()))
        began = time.perf_counter()
        with super().writing() as db:
            yield db
        if self.latencies is not None:
            self.latencies.append(time.perf_counter() - began)

    def measure(self, work, each_second=lambda: None):
        self.db.execute("PRAGMA synchronous = FULL")
        self._began, self.latencies = time.monotonic(), []
        while len(self.latencies) < COMMITS_A_SECOND * SECONDS:
            work.turns(10)
            each_second()
        rate = len(self.latencies) / (time.monotonic() - self._began)
        cuts = [
            1_000 * seconds for seconds in (*quantiles(self.latencies, n=100, method="inclusive"), max(self.latencies))
        ]
        return f"{rate:.1f} commits/s, median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f}, longest {cuts[99]:.1f}"


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_the_writer_never_fails_and_its_store_stays_sound(processes, home, state, journal):
    with closing(PacedHermes(home, RealClock(), journal=journal)) as hermes:
        work, witness = Work(hermes), Witness()
        work.turns(HISTORY_TURNS)
        alone = hermes.measure(work)

        server = processes.serve(home, state)
        server.logged(server.listening)
        beside = hermes.measure(work, each_second=lambda: witness.see(server.scrape()))
        witness.until_exact(server, work)
        assert [*hermes.db.execute("PRAGMA integrity_check").fetchone()] == ["ok"]
    print(f"\n{journal}, alone: {alone}\n{journal}, beside the exporter: {beside}")
