"""Each refusal is one line with a cause and a remedy, and overwrites nothing."""

import os
import shutil
import socket
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support import fingerprint

both_commands = pytest.mark.parametrize("command", ["serve", "once"])


@pytest.fixture
def ledger(cli, live_hermes, state):
    live_hermes.session().turn(2)
    cli.once()
    return state / "ledger.db"


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@both_commands
@pytest.mark.parametrize("make", [lambda path: None, Path.mkdir, Path.touch], ids=["absent", "empty", "a file"])
def test_no_home(cli, command, home, state, make):
    make(home)
    message = cli.refusal(command)
    assert f"no Hermes home: {home} " in message
    assert "--hermes.home" in message
    assert not state.exists()


def test_serve_never_falls_back_to_a_sample(cli, private_user):
    result = cli.run("serve", "--web.listen-address", "127.0.0.1:0")
    assert result.exit_code == 1
    assert f"no Hermes home: {private_user / '.hermes'} " in result.stderr


@pytest.mark.parametrize("flag", ["--hermes.home", "--state.dir", "--config.file"])
@pytest.mark.parametrize("path", ["loop", "~no-such-user/x", "file/x"])
def test_a_path_that_leads_nowhere(cli, live_hermes, tmp_path, monkeypatch, flag, path):
    monkeypatch.chdir(tmp_path)
    Path("loop").symlink_to("loop")
    Path("file").touch()
    assert flag in cli.refusal("once", flag, path)


@both_commands
def test_a_bad_config(cli, command, live_hermes, state, tmp_path):
    config = tmp_path / "config.yaml"
    assert f"cannot read the config {config}: No such file" in cli.refusal(command, "--config.file", config)
    config.write_text("time_zone: UTC")
    message = cli.refusal(command, "--config.file", config)
    assert f"bad config {config}: unknown key 'time_zone' (did you mean 'timezone'?)" in message
    assert not state.exists()


def test_a_port_in_use(cli, live_hermes, state):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        message = cli.refusal("serve", "--web.listen-address", address)
    assert f"cannot listen on {address}: Address already in use" in message
    assert "--web.listen-address" in message
    assert not state.exists()


def overwrite_a_page(path):
    with path.open("r+b") as file:
        file.seek(3 * 4096)
        file.write(b"\xff" * 4096)


def replace_with_another_database(path):
    path.unlink()
    run_sql(path, "CREATE TABLE recipes (name); INSERT INTO recipes VALUES ('soup')")


def drop_a_table(path):
    with closing(sqlite3.connect(path)) as db:
        (name,) = db.execute("SELECT max(name) FROM sqlite_master WHERE type = 'table'").fetchone()
        db.execute(f"DROP TABLE {name}")


SPOILED = {
    "text": (lambda path: path.write_text("my notes\n" * 100), "is damaged", "Restore it from a backup"),
    "truncated": (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged", "Restore it from a backup"),
    "bad page": (overwrite_a_page, "is damaged", "Restore it from a backup"),
    "newer": (lambda path: run_sql(path, "PRAGMA user_version = 999"), "format 999, which is newer", "Upgrade"),
    "not ours": (replace_with_another_database, "is not a lens-exporter ledger", "--state.dir"),
    "lost table": (drop_a_table, "is damaged", "Restore it from a backup"),
}


@both_commands
@pytest.mark.parametrize("how", SPOILED)
def test_a_ledger_that_cannot_be_used_is_left_as_it_is(cli, command, ledger, how):
    spoil, cause, remedy = SPOILED[how]
    spoil(ledger)
    before = ledger.read_bytes()
    message = cli.refusal(command)
    assert [part for part in (str(ledger), cause, remedy) if part not in message] == []
    assert ledger.read_bytes() == before


def test_a_ledger_that_another_program_has_locked(cli, ledger):
    with closing(sqlite3.connect(ledger)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert f"{ledger} is locked by another program. Close that program." in cli.refusal("serve")
    assert cli.once().cash == 2


def test_a_spoiled_lock_file_is_not_taken_for_a_damaged_ledger(cli, ledger):
    lock = ledger.with_suffix(".lock")
    lock.write_text("my notes\n" * 100)
    message = cli.refusal("serve")
    assert f"the lock file {lock}" in message
    assert "delete it" in message
    lock.unlink()
    assert cli.once().cash == 2


@both_commands
@pytest.mark.parametrize("folder", ["hermes", "hermes/new/folder", "link/new"])
def test_a_state_folder_inside_the_home(cli, command, live_hermes, home, tmp_path, folder):
    (tmp_path / "link").symlink_to(home / "logs")
    before = fingerprint(home)
    message = cli.refusal(command, "--state.dir", tmp_path / folder)
    assert "is inside the Hermes home" in message
    assert "--state.dir" in message
    assert fingerprint(home) == before


@contextmanager
def without_root():
    """Root may write anywhere."""
    user = os.geteuid()
    os.seteuid(user or 65_534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("name", ["", "new"])
def test_an_unwritable_state_folder(cli, ledger, home, tmp_path, name):
    with TemporaryDirectory() as public:  # unlike tmp_path, any user can reach it
        folder = Path(public)
        shutil.copytree(home, folder / "home")
        (folder / "config.yaml").touch()
        folder.chmod(0o555)
        flags = "--hermes.home", folder / "home", "--config.file", folder / "config.yaml", "--state.dir", folder / name
        with without_root():
            message = cli.refusal("once", *flags)
        assert sorted(path.name for path in folder.iterdir()) == ["config.yaml", "home"]
    assert f"cannot use the state folder {folder / name}: Permission denied. Choose another with --state.dir" in message


@pytest.mark.parametrize(
    ("command", "flag", "value", "remedy"),
    [
        ("serve", "--web.listen-address", "10642", "as in 127.0.0.1:10642"),
        ("serve", "--web.listen-address", "127.0.0.1:65536", "as in 127.0.0.1:10642"),
        ("serve", "--web.listen-address", "http://127.0.0.1:10642", "as in 127.0.0.1:10642"),
        ("serve", "--poll.interval", "5", "as in 90s"),
        ("serve", "--poll.interval", "0s", "above 0"),
        ("serve", "--poll.interval", "2d", "at most 1d"),
        ("serve", "--metrics.new-series-hold", "-1s", "as in 90s"),
        ("serve", "--state.dir", "", "name a path"),
        ("once", "--at", "yesterday", "as in 2026-12-25T18:00:00Z"),
        ("once", "--at", "1781524800000", "seconds since 1970"),
        ("once", "--at", "nan", "seconds since 1970"),
        ("once", "--log.level", "loud", "'debug'"),
    ],
)
def test_a_bad_flag(cli, command, flag, value, remedy):
    result = cli.run(command, flag, value)
    assert result.exit_code == 2
    assert f"Invalid value for '{flag}'" in result.stderr
    assert remedy in result.stderr
