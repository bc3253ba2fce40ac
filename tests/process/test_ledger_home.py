"""A ledger counts one home, wherever that home is moved or mounted."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.process.conftest import CommandLine
from tests.released.conftest import contents, unpack
from tests.support import DAY, HOMES, Clock
from tests.support.hermes import Hermes


@pytest.fixture
def counted(cli, live_hermes):
    live_hermes.session().turn(10)
    assert cli.once().cash == 10
    return live_hermes


@pytest.fixture
def elsewhere(tmp_path):
    return tmp_path / "elsewhere"


@pytest.fixture
def there(cli, elsewhere, state):
    return CommandLine(elsewhere, state)


def another_home(folder, now):
    Hermes(folder, Clock(now)).session().turn(5)


@pytest.mark.parametrize("command", ["serve", "once", "sessions", "digest", "backfill"])
def test_a_second_home_is_refused_and_changes_nothing(counted, cli, there, elsewhere, state, home, command):
    another_home(elsewhere, counted.clock.now)
    before = contents(state / "ledger.db")
    message = there.refusal(command)
    assert all(words in message for words in ("another Hermes home", str(home), str(elsewhere), "--state.dir"))
    assert contents(state / "ledger.db") == before
    assert cli.once().cash == 10


def test_it_is_refused_beside_a_daemon_and_by_doctor(counted, there, elsewhere, state):
    another_home(elsewhere, counted.clock.now)
    with closing(sqlite3.connect(state / "ledger.lock")) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        assert "another Hermes home" in there.refusal("sessions")
    result = there.run("doctor", "--hermes.home", elsewhere, "--state.dir", state, "--format", "json")
    errors = [each for each in json.loads(result.stdout)["findings"] if each["severity"] == "error"]
    assert [(each["check"], "another Hermes home" in each["message"]) for each in errors] == [("ledger", True)]


def test_a_second_home_is_refused_when_it_is_still_empty_or_the_first_has_gone(counted, there, elsewhere, home):
    second = Hermes(elsewhere, counted.clock)
    assert "another Hermes home" in there.refusal("once")
    second.session().turn(5)
    shutil.rmtree(home)
    assert "none of the sessions" in there.refusal("once")
    assert there.once("--state.adopt-home").cash == 15
    assert there.once().cash == 15


@pytest.mark.parametrize("leaves", ["nothing", "a link", "a new, empty home"])
def test_a_moved_home_carries_on(counted, there, home, elsewhere, leaves):
    counted.session().turn(1)
    shutil.copytree(home, elsewhere)  # as a move to another disk does
    shutil.rmtree(home)
    if leaves == "a link":
        home.symlink_to(elsewhere)
    elif leaves == "a new, empty home":
        Hermes(home, counted.clock)
    assert there.once().cash == 11


def test_a_copy_is_refused_until_the_original_has_gone(counted, there, home, elsewhere):
    shutil.copytree(home, elsewhere)
    assert "is a copy of" in there.refusal("once")
    home.rename(home.with_name("retired"))
    assert there.once().cash == 10


def test_a_backup_of_the_home_is_restored_in_its_place(counted, cli, home, elsewhere):
    shutil.copytree(home, elsewhere)
    counted.session().turn(1)
    assert cli.once().cash == 11
    shutil.rmtree(home)
    elsewhere.rename(home)
    assert cli.once().cash == 11


def test_at_the_same_path_a_fresh_install_carries_on_and_an_older_home_is_refused(counted, cli, home, elsewhere):
    """A container sees whichever home is mounted at one path."""
    another_home(elsewhere, counted.clock.now - DAY)
    home.rename(home.with_name("first"))
    elsewhere.rename(home)
    assert "another Hermes home" in cli.refusal("once")
    home.rename(elsewhere)
    another_home(home, counted.clock.now + 1)
    assert cli.once().cash == 15


class TestFormat1:
    """It has no record of its home."""

    def test_another_home_is_refused_before_the_upgrade(self, cli, live_hermes, state):
        before = contents(path := unpack("format-1", state))
        live_hermes.session().turn(5)
        assert "another Hermes home" in cli.refusal("once")
        assert contents(path) == before

    def test_its_own_home_is_known_by_its_sessions_and_then_recorded(self, cli, there, home, elsewhere, state):
        unpack("format-1", state)
        for folder in (home, elsewhere):
            shutil.copytree(HOMES / "hermes-0.19", folder)
        cli.once("--no-collector.vendors")
        assert "is a copy of" in there.refusal("once")

    def test_its_own_store_is_known_after_every_session_was_pruned(self, cli, live_hermes, state):
        with closing(sqlite3.connect(unpack("format-1", state))) as db, db:
            db.execute("UPDATE store_cursors SET inode = ?", [live_hermes.store.stat().st_ino])
        live_hermes.session().turn(5)
        assert cli.once().cash > 5
