"""An upgrade leaves a backup and no secret, and whatever interrupts it, nothing is lost."""

import json
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.migrations import CURRENT_FORMAT, format_2
from tests.released.conftest import contents, query, unpack
from tests.released.sample_ledger import KEYS, PRIVATE_TITLE, SCRAPED_AT
from tests.support import ROOT, missing, program
from tests.support.hermes import Hermes

BACKUP = "ledger.format-1.db"
SECRET = KEYS[0][-32:].encode()  # what the two keys end in
USAGE = "SELECT total(calls), total(input), total(output), round(total(cost), 9), round(total(charged), 9) FROM"
TOTALS = [
    f"{USAGE} session_usage",
    f"{USAGE} usage_quarters",
    f"{USAGE} usage_recent",
    "SELECT tally, round(total(part.value), 9) FROM counters, json_each(counters.value) part "
    "WHERE tally NOT LIKE 'store.team%' GROUP BY 1",
    "SELECT profile, outcome, total(sessions) FROM session_counts GROUP BY 1, 2",
    "SELECT count(*) FROM tool_calls JOIN names ON id = tool",
    "SELECT count(*) FROM log_events JOIN names ON id = name",
    "SELECT count(*) FROM sessions s JOIN names m ON m.id = model JOIN names p ON p.id = project",
]


def totals(path):
    return [query(path, each) for each in TOTALS]


def files_with(text, folder):
    return {path.name for path in folder.iterdir() if text in path.read_bytes()}


@pytest.fixture
def upgraded(tmp_path):
    """The contents after an upgrade that nothing disturbs."""
    path = unpack("format-1-full", tmp_path / "undisturbed")
    Ledger(path.parent).close()
    return contents(path)


def test_the_backup_is_the_old_ledger_and_private_and_the_log_names_it(state, caplog):
    caplog.set_level("INFO")
    before = contents(unpack("format-1", state))
    Ledger(state).close()
    assert contents(state / BACKUP) == before
    assert stat.S_IMODE((state / BACKUP).stat().st_mode) == 0o600
    assert str(state / BACKUP) in caplog.text
    assert {path.name for path in state.iterdir()} == {"ledger.db", "ledger.lock", BACKUP}


def test_a_new_ledger_needs_no_backup(state):
    Ledger(state).close()
    assert {path.name for path in state.iterdir()} == {"ledger.db", "ledger.lock"}


def test_no_key_is_left_in_any_file_and_the_sums_hold(full_sample, state):
    before = totals(full_sample)
    with closing(sqlite3.connect(full_sample)) as db:  # leaves a key in free pages, as deleted rows do
        db.executescript(f"PRAGMA secure_delete = OFF; CREATE TABLE old AS SELECT '{KEYS[0] * 9_999}'; DROP TABLE old")
    with closing(Ledger(state)):
        assert files_with(SECRET, state) == set()
        assert files_with(PRIVATE_TITLE.encode(), state) == {BACKUP}
    assert totals(full_sample) == totals(state / BACKUP) == before
    assert contents(state / BACKUP)[0] == 1


def test_new_counts_join_the_redacted_series(full_sample, exporter, hermes_of_sample):
    hermes_of_sample.session().tool("skill_view", arguments={"name": f"deploy {KEYS[1]}"})
    skills = exporter.poll().by("skill", "lens_skill_invocations_total", profile="coder")
    assert skills == {"deploy [redacted]": 3}


@pytest.fixture
def hermes_of_sample(full_sample, home, clock):
    (home / "profiles" / "coder" / "state.db").unlink()
    return Hermes(home / "profiles" / "coder", clock)


@pytest.mark.parametrize("step", ["SELECT nothing FROM nowhere", "COMMIT", "CREATE TRIGGER unfinished"])
def test_a_step_that_fails_undoes_those_before_it(full_sample, state, step):
    before = contents(full_sample)
    format_2.STEPS.append(step)
    try:
        with pytest.raises(LedgerError, match="was left as it is"):
            Ledger(state)
    finally:
        format_2.STEPS.pop()
    assert contents(full_sample) == before


# Kills itself when SQLite has done so much work, or prints how much there was. With hardly any cache, pages that are
# not yet committed reach the disk.
KILLED = """
import itertools, os, pathlib, signal, sqlite3, sys
from lens_exporter.ledger import Ledger, file
work, connect, file._CACHE_KIB = itertools.count(), sqlite3.connect, 1
def doomed(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_progress_handler(lambda: next(work) == int(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL), 20)
    return db
sqlite3.connect = doomed
Ledger(pathlib.Path(sys.argv[1]))
print(next(work))
"""


def test_a_kill_at_any_point_loses_nothing(tmp_path, upgraded):
    def run(after):
        path = unpack("format-1-full", tmp_path / f"killed-{after}")
        command = sys.executable, "-c", KILLED, path.parent, str(after)
        return path, subprocess.run(command, capture_output=True, cwd=ROOT, check=False)

    old = unpack("format-1-full", tmp_path / "old")
    work, stages = int(run(-1)[1].stdout), set()
    for after in range(work // 16, work - 1, work // 16):
        path, result = run(after)
        assert result.returncode == -signal.SIGKILL
        version, has_backup = contents(path)[0], (backup := path.with_name(BACKUP)).exists()
        stages.add((version, has_backup))
        assert totals(path) == totals(old)
        assert not has_backup or totals(backup) == totals(old)
        with closing(Ledger(path.parent)):
            assert files_with(SECRET, path.parent) == set()
        assert contents(path) == upgraded
    assert stages == {(1, False), (1, True), (CURRENT_FORMAT, True)}


# Tries the upgrade with more and more room on a small disk, and copies out what each try leaves.
ON_A_FULL_DISK = """
import os, pathlib, shutil, sys
from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger import Ledger
disk, old, results = map(pathlib.Path, sys.argv[1:])
for quarters in range(14):
    shutil.copytree(old, disk / "state")
    free, room = shutil.disk_usage(disk).free, (old / "ledger.db").stat().st_size * quarters // 4
    (disk / "ballast").write_bytes(bytes(free - room))
    try:
        Ledger(disk / "state").close()
    except LedgerError as error:
        print(error)
    shutil.move(disk / "state", results / str(quarters))
    (disk / "ballast").unlink()
"""


def test_a_full_disk_at_any_point_loses_nothing(tmp_path, upgraded):
    old, disk, results = unpack("format-1-full", tmp_path / "old"), tmp_path / "disk", tmp_path / "results"
    disk.mkdir()
    results.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$4"; echo mounted; exec "$@"'
    inside = sys.executable, "-c", ON_A_FULL_DISK, disk, old.parent, results
    command = program("unshare"), "--map-root-user", "--mount", "sh", "-ec", script, "sh", *inside
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    if not result.stdout:
        missing("unshare cannot make a mount namespace here")
    assert result.returncode == 0, result.stderr
    refusals = result.stdout.splitlines()[1:]
    assert all("free space" in each for each in refusals)
    assert 0 < len(refusals) < 13  # three times the ledger's size is enough, as the message says
    assert "cannot compact" in result.stderr

    for folder in results.iterdir():
        if (left := contents(folder / "ledger.db"))[0] == 1:
            assert left == contents(old)
            assert not [*folder.glob("ledger.format-1*")]  # nor does it leave the disk fuller than it was
        else:
            assert totals(folder / BACKUP) == totals(old)
        with closing(Ledger(folder)):
            assert files_with(SECRET, folder) == set()
        assert contents(folder / "ledger.db") == upgraded


class TestOtherCommands:
    @pytest.fixture
    def run(self, cli, full_sample, home, state):
        return lambda *arguments: cli.run(*arguments, "--hermes.home", home, "--state.dir", state, "--format", "json")

    @pytest.fixture
    def old_daemon(self, full_sample):
        """Holds the lock as the last release does."""
        with closing(sqlite3.connect(full_sample.with_suffix(".lock"))) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield

    def sessions(self, run):
        result = run("sessions", "--days", "0", "--at", SCRAPED_AT, "--limit", "1000")
        assert SECRET.decode() not in result.stdout
        return len(json.loads(result.stdout)["sessions"])

    def test_beside_an_older_daemon_they_work_and_change_nothing(self, run, full_sample, old_daemon):
        before = full_sample.read_bytes()
        assert [(self.sessions(run),)] == query(full_sample, "SELECT count(*) FROM sessions")
        assert json.loads(run("doctor").stdout)["ledger"]["state"] == "in_use"
        assert (full_sample.read_bytes(), full_sample.with_name(BACKUP).exists()) == (before, False)

    def test_with_no_daemon_a_report_upgrades_and_doctor_does_not(self, run, full_sample):
        assert json.loads(run("doctor").stdout)["ledger"]["state"] == "ok"
        assert contents(full_sample)[0] == 1
        assert [(self.sessions(run),)] == query(full_sample, "SELECT count(*) FROM sessions")
        assert (contents(full_sample)[0], contents(full_sample.with_name(BACKUP))[0]) == (CURRENT_FORMAT, 1)
