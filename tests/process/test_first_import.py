"""A first import that is watched, stopped and killed."""

import json
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import ROOT
from tests.support.process import exporter_after

# Acts at an exact point of the ledger's writing, whatever the machine's speed: at its n-th write or commit
# after some whole transactions.
AT_A_WRITE = """
import os, signal, sqlite3, sys, time
connect, commits, writes, is_writing = sqlite3.connect, {commits}, {writes}, False
def trace(statement):
    global commits, writes, is_writing
    verb = statement.split()[0].upper()
    if verb in ("INSERT", "REPLACE", "UPDATE") or (verb == "COMMIT" and is_writing):
        is_writing = verb != "COMMIT"
        if commits:
            commits -= not is_writing
        elif (writes := writes - 1) == 0:
            {action}
def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(trace)
    if "state.db" in str(arguments[0]):  # a slow disk: as reads are kept short, even a small store takes several
        db.set_progress_handler(lambda: time.sleep(0.001), 100)
    return db
sqlite3.connect = traced
"""


def at_a_write(action, writes, commits=0):
    return exporter_after(AT_A_WRITE.format(action=action, writes=writes, commits=commits))


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    home = tmp_path_factory.mktemp("generated") / "home"
    subprocess.run([sys.executable, ROOT / "benchmarks" / "make_home.py", home, "--size", "tiny"], check=True)
    return home


def assert_true_totals(scrape, home):
    for profile, truth in json.loads((home / "truth.json").read_text()).items():
        tokens = scrape.by("lane", "lens_tokens_total", profile=profile)
        assert {
            "turns": scrape.sum("lens_turns_total", profile=profile),
            "tool_calls": scrape.sum("lens_tool_calls_total", profile=profile),
            "tool_failures": scrape.sum("lens_tool_failures_total", profile=profile),
            "api_call_count": scrape.sum("lens_model_calls_total", profile=profile),
            "sessions": scrape.sum("lens_sessions_started_total", profile=profile),
            "cost_usd": scrape.sum("lens_cost_usd_total", profile=profile),
            **{f"{lane}_tokens": tokens[lane] for lane in ("input", "cache_read", "output")},
        } == pytest.approx({key: value for key, value in truth.items() if key != "messages"}, abs=1e-6)
        assert scrape.sum("lens_tool_duration_seconds_count", profile=profile) == truth["tool_calls"]


def test_an_import_serves_no_totals_stops_cleanly_resumes_and_logs_progress(
    processes, generated, home, state, tmp_path
):
    shutil.copytree(generated, home)
    gate = tmp_path / "gate"
    os.mkfifo(gate)  # opening it blocks until the test does so too

    def paused_server(at_least=0):
        pause = f"print('paused', file=sys.stderr); time.sleep({at_least}); open({str(gate)!r}).read()"
        server = processes.serve(home, state, command=at_a_write(pause, writes=100))
        server.logged("paused")
        assert [server.get(path).status for path in ("/-/healthy", "/-/ready", "/metrics")] == [200, 503, 200]
        assert server.scrape().cash is None
        return server

    server = paused_server()
    server.send(signal.SIGTERM)
    server.logged("stopping")
    gate.write_text("")
    assert server.wait() == 0
    assert "Traceback" not in server.log
    assert "read Hermes's history" not in server.log

    # Only an exporter that kept its work can still count these tokens, which are among the first that it books.
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        [(short_session,)] = db.execute(
            """SELECT id FROM sessions WHERE started_at < strftime('%s', 'now', '-2 days') + 0
               AND CAST(started_at / 900 AS INT) = CAST(ended_at / 900 AS INT) ORDER BY rowid DESC LIMIT 1"""
        )
        db.execute("UPDATE sessions SET output_tokens = 0 WHERE id = ?", [short_session])
        db.execute("UPDATE session_model_usage SET output_tokens = 0 WHERE session_id = ?", [short_session])
    server = paused_server(at_least=1.1)  # long enough to be worth showing progress
    gate.write_text("")
    assert_true_totals(server.ready().scrape(), home)
    assert re.search(r"reading Hermes's history: \d+% done, about \d+ records to go", server.log)
    assert re.search(r"read Hermes's history in \d+ s", server.log)


def test_kill_9_at_any_moment_changes_no_total(processes, cli, generated, state):
    rng = random.Random(9)
    for _ in range(4):
        kill = at_a_write("os.kill(os.getpid(), signal.SIGKILL)", rng.randint(1, 300), commits=rng.randint(1, 3))
        assert processes.serve(generated, state, command=kill).wait() == -signal.SIGKILL
    assert_true_totals(cli.once("--hermes.home", generated), generated)


def test_a_full_disk_is_reported_and_loses_nothing(processes, cli, generated, state):
    small_disk = exporter_after("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))")
    once = processes.once(generated, state, command=small_disk)
    assert once.wait() == 1
    assert "Check its disk's free space" in once.log
    assert "Traceback" not in once.log
    assert_true_totals(cli.once("--hermes.home", generated), generated)


def test_a_new_ledger_needs_no_rollback_journal(cli, live_hermes, state):
    """One that a kill left behind would have the ledger refused at every later start."""
    live_hermes.session().turn(2)
    state.mkdir()
    (state / "ledger.db-journal").symlink_to(state / "nowhere" / "journal")  # so that none can be made
    assert cli.once().cash == 2
