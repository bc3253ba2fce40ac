"""The exporter leaves no trace in a home, and never gets in the way of Hermes's writes.

Writers that stay connected run in another process: closing any descriptor of a file drops all of a
process's locks on it.
"""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest

from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.database import read_database
from tests.support import DAY, HOUR, fingerprint
from tests.support.hermes import Hermes

STORE_DOWN = [("default", "store")]
WRITER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=15)
db.execute("PRAGMA synchronous = OFF")
for script in sys.stdin:
    for statement in script.split(";"):
        db.execute(statement)
    print("done", flush=True)
db.close()
"""


class Writer:
    """A connection in another process, which waits for a lock as long as Hermes does."""

    def __init__(self, store):
        command = [sys.executable, "-I", "-S", "-c", WRITER, store]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, script):
        print(script.replace("\n", " "), file=self.process.stdin, flush=True)

    def wait(self):
        assert self.process.stdout.readline() == "done\n"

    def run(self, script):
        self.send(script)
        self.wait()

    def close(self):
        self.process.stdin.close()
        assert self.process.wait() == 0

    def crash(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(params=["wal", "delete"])
def journal(request):
    return request.param


@pytest.fixture
def hermes(home, clock, journal):
    hermes = Hermes(home, clock, journal=journal)
    hermes.session("chat").turn(1)
    hermes.log_call()
    return hermes


@pytest.fixture
def writer(hermes):
    writer = Writer(hermes.store)
    with writer.process:
        yield writer


only_wal = pytest.mark.parametrize("journal", ["wal"])
only_delete = pytest.mark.parametrize("journal", ["delete"])


def one_dollar_turn(clock):
    return f"""
        BEGIN IMMEDIATE;
        INSERT INTO messages (session_id, role, content, timestamp)
        VALUES ('chat', 'user', 'at {clock.advance(0.01)}', {clock.now});
        UPDATE sessions SET api_call_count = api_call_count + 1, estimated_cost_usd = estimated_cost_usd + 1;
        UPDATE session_model_usage
        SET api_call_count = api_call_count + 1, estimated_cost_usd = estimated_cost_usd + 1, last_seen = {clock.now};
        COMMIT;"""


def poll_without_a_trace(exporter, **options):
    before = fingerprint(exporter.home)
    scrape = exporter.poll(**options)
    assert fingerprint(exporter.home) == before
    return scrape


class TestNoTrace:
    def test_a_dormant_store(self, hermes, exporter):
        assert [path.name for path in hermes.home.glob("state.db*")] == ["state.db"]
        assert poll_without_a_trace(exporter).cash == 1

    @only_wal
    def test_a_dormant_store_with_an_empty_wal(self, hermes, exporter):
        (hermes.home / "state.db-wal").touch()
        assert poll_without_a_trace(exporter).cash == 1

    def test_a_live_store(self, writer, exporter, clock):
        for total in (2, 3):
            writer.run(one_dollar_turn(clock))
            assert poll_without_a_trace(exporter).cash == total

    @only_wal
    def test_a_live_store_whose_wal_was_truncated(self, writer, exporter, clock):
        writer.run(one_dollar_turn(clock) + "PRAGMA wal_checkpoint(TRUNCATE);")
        assert poll_without_a_trace(exporter).cash == 2

    @only_wal
    def test_a_live_store_behind_a_link(self, hermes, exporter, clock, tmp_path):
        hermes.store.symlink_to(hermes.store.rename(tmp_path / "elsewhere.db"))
        writer = Writer(hermes.store)
        with writer.process:
            exporter.poll()
            exporter.poll()  # after which only a change brings a read
            writer.run(one_dollar_turn(clock))
            assert poll_without_a_trace(exporter).cash == 2

    def test_an_open_transaction_is_not_seen(self, writer, exporter):
        writer.run("BEGIN IMMEDIATE; UPDATE sessions SET estimated_cost_usd = 99;")
        assert poll_without_a_trace(exporter).cash == 1

    @only_wal
    def test_the_wal_of_a_crashed_writer_is_read_and_left(self, writer, exporter, clock):
        writer.run(one_dollar_turn(clock))
        writer.crash()
        assert poll_without_a_trace(exporter).cash == 2

    @only_wal
    def test_a_wal_without_its_index_waits_for_hermes(self, hermes, writer, exporter, clock):
        writer.run(one_dollar_turn(clock))
        writer.crash()
        (hermes.home / "state.db-shm").unlink()
        assert poll_without_a_trace(exporter, down=STORE_DOWN).cash is None
        hermes.session().turn(1)
        assert exporter.poll().cash == 3

    @only_delete
    def test_the_journal_of_a_crashed_writer_waits_for_hermes(self, hermes, writer, exporter):
        exporter.poll()
        # Too much for the cache, so that uncommitted pages reach the file.
        spill = "UPDATE sessions SET estimated_cost_usd = 99; UPDATE messages SET content = zeroblob(500000);"
        writer.run(f"PRAGMA cache_size = 1; BEGIN IMMEDIATE; {spill}")
        writer.crash()
        assert poll_without_a_trace(exporter, down=STORE_DOWN).cash == 1
        hermes.session().turn(1)
        assert exporter.poll().cash == 2

    @pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
    def test_no_descriptor_is_held_between_polls(self, hermes, writer, exporter, clock):
        def held():
            files = [descriptor.resolve() for descriptor in Path("/proc/self/fd").iterdir()]
            return [file for file in files if file.is_relative_to(hermes.home)]

        with hermes.log_path.open():
            assert held() == [hermes.log_path]
        exporter.poll()
        assert held() == []
        writer.run(one_dollar_turn(clock) + "ALTER TABLE messages RENAME TO gone;")
        exporter.poll(down=STORE_DOWN)
        assert held() == []


class TestBesideAWriter:
    def test_the_writer_is_unharmed_and_the_totals_exact(self, hermes, writer, exporter, clock, journal):
        wal = hermes.home / "state.db-wal"
        writer.run(one_dollar_turn(clock))
        exporter.poll()
        inode = journal == "wal" and wal.stat().st_ino
        for _ in range(20):
            writer.send("".join(one_dollar_turn(clock) for _ in range(25)))
            exporter.poller.poll()  # which may find the store locked
            exporter.scrape()
            writer.wait()
        assert inode == (journal == "wal" and wal.stat().st_ino)
        scrape = exporter.poll()
        assert (scrape.cash, scrape.turns) == (502, 502)
        writer.close()
        assert [path.name for path in hermes.home.glob("state.db*")] == ["state.db"]
        with closing(sqlite3.connect(hermes.store)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    @only_delete
    def test_a_locked_store_is_down_and_catches_up(self, hermes, writer, exporter, clock):
        work = hermes.profile("work")
        exporter.poll()
        writer.run(one_dollar_turn(clock) + "BEGIN EXCLUSIVE;")
        work.session().turn(5)
        assert exporter.poll(down=STORE_DOWN).by("profile", "lens_cost_usd_total") == {"default": 1, "work": 5}
        assert "locked" in str(exporter.poller.health.errors())
        writer.run("ROLLBACK")
        assert exporter.poll().by("profile", "lens_cost_usd_total") == {"default": 2, "work": 5}

    def test_a_commit_that_stat_missed_is_still_read(self, hermes, exporter):
        before = hermes.store.stat()
        exporter.poll(after=0.1)
        exporter.poll(after=0.1)
        hermes.sql("UPDATE sessions SET estimated_cost_usd = 3")
        os.utime(hermes.store, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert hermes.store.stat().st_size == before.st_size
        assert exporter.poll().cash == 3


class TestARestart:
    """The store has $1 in it already."""

    def restart(self, exporter):
        """The scrape after it, and how often a store was read."""
        exporter.stop()
        with patch("lens_exporter.sources.hermes.store.read_database", wraps=read_database) as read:
            return exporter.poll(), read.call_count

    def test_a_store_that_has_not_changed_is_not_opened(self, hermes, exporter):
        session = hermes.session()
        session.turn(1)
        exporter.poll(after=HOUR)
        scrape, reads = self.restart(exporter)
        assert (scrape.cash, reads) == (2, 0)
        session.turn(2)
        assert exporter.poll().cash == 4

    def test_spend_without_a_message_is_found_in_an_old_session(self, hermes, exporter):
        session = hermes.session()
        session.turn(1)
        exporter.poll(after=DAY)
        session.spend(2, task="title_generation")
        assert self.restart(exporter)[0].cash == 4

    def test_a_commit_that_stat_missed_before_the_stop_is_still_read(self, hermes, exporter):
        session = hermes.session()
        session.turn(1)
        exporter.poll(after=0)
        before = hermes.store.stat()
        session.spend(2)
        os.utime(hermes.store, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert hermes.store.stat().st_size == before.st_size
        assert self.restart(exporter)[0].cash == 4


@only_wal
class TestARaceWithAStartingWriter:
    """A dormant store is read without a lock, so what was read beside a write may be torn."""

    @pytest.mark.parametrize("torn", [None, sqlite3.DatabaseError("malformed"), SourceError("no table"), TypeError()])
    def test_the_read_is_discarded_and_made_again(self, hermes, torn):
        counts = []

        def fetch(db, state):
            counts.append(db.execute("SELECT count(*) FROM sessions").fetchone()[0])
            if len(counts) == 1:
                hermes.session()
                if torn:
                    raise torn
            return counts[-1]

        assert (read_database(hermes.store, fetch), counts) == (2, [1, 2])

    def test_a_writer_that_stays_connected_is_noticed_too(self, hermes, writer, clock):
        costs = []

        def fetch(db, state):
            costs.append(db.execute("SELECT estimated_cost_usd FROM sessions").fetchone()[0])
            if len(costs) == 1:
                writer.run(one_dollar_turn(clock))
            return costs[-1]

        assert (read_database(hermes.store, fetch), costs) == (2, [1, 2])

    def test_if_every_read_is_raced_none_is_used(self, hermes):
        with pytest.raises(SourceError, match="changed during every read"):
            read_database(hermes.store, lambda db, state: hermes.session())
