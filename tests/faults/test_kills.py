"""`kill -9` at random moments of imports and polls, while Hermes works on."""

import random
import re
import signal
import time
from collections import Counter
from contextlib import closing

import psutil

from tests.faults import sized
from tests.faults.work import RealClock, RunningHermes, Witness, Work
from tests.support.process import exporter_after

LEDGERS, KILLS_EACH = sized((1, 4), (20, 10))
HISTORY_TURNS = 400
# Small batches make a short import commit often. Nothing is lost by a kill while Python loads, so that part is spared.
LOADED = exporter_after("""
import os, sys, lens_exporter.commands.serve, lens_exporter.sources.hermes.store, lens_exporter.ingest.message_pages
lens_exporter.sources.hermes.store.MESSAGE_PAGE, lens_exporter.ingest.message_pages.READS_IN_A_BATCH = 10, 1
print("loaded as", os.getpid(), file=sys.stderr)
""")


def kill_at_a_random_moment(server, rng, work, witness):
    """The moment is one of its own CPU time, so a busy machine does not move it. True if it had become ready."""
    process = psutil.Process(int(server.logged(r"loaded as (\d+)\n")[1]))
    moment, is_ready = sum(process.cpu_times()[:2]) + rng.uniform(0, 0.6), False
    while sum(process.cpu_times()[:2]) < moment:
        assert process.status() != psutil.STATUS_ZOMBIE, server.log
        if is_ready:
            work.turn()
        if re.search(server.listening, server.log) and rng.random() < 0.2:
            witness.see(server.scrape())
            is_ready = server.get("/-/ready").status == 200
        time.sleep(rng.uniform(0, 0.01))
    assert server.stop(signal.SIGKILL) == -signal.SIGKILL
    return is_ready


def test_no_kill_changes_a_total(processes, tmp_path):
    rng, kills = random.Random(9), Counter()
    for number in range(LEDGERS):
        home, state = tmp_path / f"home{number}", tmp_path / f"state{number}"
        with closing(RunningHermes(home, RealClock())) as hermes:
            work, witness = Work(hermes), Witness()
            work.turns(HISTORY_TURNS)
            for kill in range(KILLS_EACH):
                server = processes.serve(home, state, "--poll.interval", "10ms", command=LOADED)
                if kill >= KILLS_EACH / 2:
                    server.ready()
                kills["after" if kill_at_a_random_moment(server, rng, work, witness) else "before"] += 1
                work.turns(rng.randrange(20))
            server = processes.serve(home, state)
            witness.until_exact(server, work)
            assert server.stop() == 0
    print(f"\n{kills['before']} kills in a start or an import, and {kills['after']} in later polls")
