"""Windows lets an open file stand in a writer's way. The exporter must do so as little as can be."""

import _winapi
import json
import os
import sqlite3
import stat
import time
from contextlib import closing, contextmanager

import pytest

from lens_exporter.sources.hermes import files
from lens_exporter.sources.hermes.small_files import SmallFile
from tests.support import NOON

REPLACEMENTS = 10_000
CALLS = "lens_api_latency_seconds_count"


def complaints(service):
    return [line for line in service.log.splitlines() if "level=INFO" not in line]


@contextmanager
def locked(path, monkeypatch):
    """Holds a file and shares it with nobody, as a virus scanner or a backup may. Yields a way to let go early."""
    monkeypatch.chdir(path.parent)  # this CreateFile takes only ASCII
    handles = [_winapi.CreateFile(path.name, _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)]

    def release(*_):
        while handles:
            _winapi.CloseHandle(handles.pop())

    try:
        yield release
    finally:
        release()


def test_a_log_can_be_rotated_and_deleted_while_it_is_read(hermes):
    line = hermes.log_call()
    with files.open_shared(hermes.log_path) as file:
        hermes.log_path.replace(hermes.log_path.with_name("agent.log.1")).unlink()
        assert file.read() == line.encode()


def test_a_small_file_is_closed_before_it_is_parsed(tmp_path):
    (tmp_path / "jobs.json").write_text("old")
    (tmp_path / "draft").write_text("new")

    def parse(content):
        (tmp_path / "draft").replace(tmp_path / "jobs.json")
        return content

    assert SmallFile(tmp_path / "jobs.json", parse, b"").read() == b"old"


def test_a_files_state_is_read_without_opening_it(tmp_path, monkeypatch):
    path = tmp_path / "jobs.json"
    path.write_bytes(b"a\r\n\x1ab")
    os.utime(path, (0, 1_781_524_800.25))
    with locked(path, monkeypatch):
        assert files.file_state(path) == files.FileState(inode=0, size=5, modified=1_781_524_800.25, mode=stat.S_IFREG)
    assert files.read_bytes(path) == b"a\r\n\x1ab"
    assert files.file_state(tmp_path / "no folder" / "jobs.json") is None


def test_a_file_that_was_just_saved_is_read_after_the_next_save(tmp_path, monkeypatch):
    path = tmp_path / "jobs.json"

    def save(text, at):
        path.write_text(text)
        os.utime(path, (at, at))

    save("first", NOON)
    monkeypatch.setattr(time, "time", lambda: NOON)
    monkeypatch.setattr(time, "sleep", lambda _: save("second", NOON - 1))
    assert files.read_between_writes(path) == b"second"


def test_no_file_is_held_between_polls(recording, exporter, home, tmp_path):
    exporter.poll()
    for path in [path for path in home.rglob("*") if path.is_file()]:
        (tmp_path / "draft").touch()
        (tmp_path / "draft").replace(path)
        assert path.stat().st_size == 0


@pytest.mark.parametrize("name", ["state.db", "logs/agent.log", "config.yaml"])
def test_a_momentary_lock_is_no_error(name, hermes, exporter, home, monkeypatch, caplog):
    hermes.session().turn(usd=2)
    hermes.log_call()
    with locked(home / name, monkeypatch) as release:
        monkeypatch.setattr(time, "sleep", release)
        scrape = exporter.poll()
    assert (scrape.cash, scrape.sum(CALLS), caplog.text) == (2, 1, "")


def test_a_lasting_lock_is_not_blamed_on_the_account(hermes, exporter, monkeypatch, caplog):
    hermes.log_call()
    with locked(hermes.log_path, monkeypatch):
        exporter.poll(down=[("default", "log")])
    assert "another program keeps it locked" in caplog.text
    assert exporter.poll().sum(CALLS) == 1


def test_a_file_that_is_replaced_without_pause_takes_nothing_down(live_hermes, home, state, processes):
    jobs, draft = home / "cron" / "jobs.json", home / "cron" / "draft"
    jobs.parent.mkdir()

    def save(name):
        timing = {"schedule": {"kind": "interval", "minutes": 60}, "next_run_at": "2099-01-01T00:00:00+00:00"}
        job = {"id": "a", "name": name, "enabled": True, "prompt": "Write the report.", **timing}
        draft.write_text(json.dumps({"jobs": [job]}))
        try:
            draft.replace(jobs)
        except PermissionError:
            return False
        return True

    save("first")
    service = processes.serve(home, state).ready()
    began = time.monotonic()
    refused = sum(not save(f"job {number}") for number in range(REPLACEMENTS))
    print(f"\n{refused} of {REPLACEMENTS} replacements were refused in {time.monotonic() - began:.0f} s")
    service.until(lambda: save("the last name"))
    assert service.scrape_when(lambda scrape: "the last name" in scrape.text).down() == set()
    assert complaints(service) == []


def test_no_rotation_is_refused_and_no_line_is_lost(live_hermes, home, state, processes):
    service = processes.serve(home, state).ready()
    rotations, lines_in_a_file, refused = 40, 25, 0
    for _ in range(rotations):
        for _ in range(lines_in_a_file):
            live_hermes.log_call()
        try:
            live_hermes.rotate_log(backups=rotations)
        except PermissionError:
            refused += 1
    print(f"\n{refused} of {rotations} rotations were refused")
    assert refused == 0
    service.scrape_when(lambda scrape: scrape.sum(CALLS) == rotations * lines_in_a_file)
    assert complaints(service) == []


@pytest.mark.parametrize("stays_open", [True, False], ids=["a gateway", "short commands"])
def test_a_live_store_is_followed_exactly(stays_open, live_hermes, home, state, processes):
    service = processes.serve(home, state).ready()
    with closing(sqlite3.connect(live_hermes.store)) as gateway:
        if stays_open:
            gateway.execute("SELECT * FROM sessions").fetchall()
        session = live_hermes.session()
        for _ in range(100):
            session.turn(usd=0.25)
        service.scrape_when(lambda scrape: (scrape.cash, scrape.turns) == (25, 100))
    # On any system, a store that is opened, written and closed without pause can be read only in a gap.
    assert [line for line in complaints(service) if stays_open or "changed during every read" not in line] == []
