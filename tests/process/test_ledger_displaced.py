"""The ledger's files are deleted or replaced under a running exporter."""

import re
import shutil
import signal
from contextlib import closing
from pathlib import Path

import pytest

from lens_exporter.ledger import Ledger
from tests.reports.pages import Pages


def replace_with_a_new_ledger(state):
    Ledger(state.with_name("new")).close()
    (state.with_name("new") / "ledger.db").replace(state / "ledger.db")


def delete_and_run_another(state):
    shutil.rmtree(state)
    Ledger(state).close()


MISHAPS = {
    "folder deleted": shutil.rmtree,
    "folder moved": lambda state: state.rename(state.with_name("moved")),
    "file deleted": lambda state: (state / "ledger.db").unlink(),
    "WAL deleted": lambda state: (state / "ledger.db-wal").unlink(),
    "lock deleted": lambda state: (state / "ledger.lock").unlink(),
    "file replaced": replace_with_a_new_ledger,
    "folder replaced": delete_and_run_another,
}


@pytest.fixture
def pruned(hermes, exporter):
    """$10 that only the ledger knows of."""
    session = hermes.session()
    session.turn(10)
    exporter.poll()
    session.delete()


@pytest.mark.parametrize("mishap", MISHAPS)
def test_it_says_so_saves_the_ledger_and_goes_on(pruned, hermes, exporter, caplog, mishap):
    MISHAPS[mishap](exporter.state)
    hermes.session().turn(1)
    assert exporter.poll().cash == 11
    hermes.session().turn(2)
    scrape = exporter.poll()
    assert (scrape.cash, scrape.cash_in("today")) == (13, 13)
    assert len(Pages(lambda: exporter.poller, exporter.clock).ids()) == 3
    assert caplog.text.count("deleted or replaced") == 1
    assert len([*exporter.state.glob("replaced-*/ledger.db")]) == ("replaced" in mishap)
    exporter.stop()
    assert exporter.poll().cash == 13


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_stop_before_the_next_poll_saves_it(pruned, exporter, mishap):
    MISHAPS[mishap](exporter.state)
    exporter.stop()
    assert exporter.poll().cash == 10


def test_while_another_exporter_has_the_folder_it_is_down_and_keeps_counting(pruned, hermes, exporter):
    shutil.rmtree(exporter.state)
    with closing(Ledger(exporter.state)):
        hermes.session().turn(1)
        assert exporter.poll(down=[("", "ledger")]).cash == 11
    exporter.poll()
    exporter.stop()
    assert exporter.poll().cash == 11


def test_a_stop_while_it_cannot_be_saved_leaves_it_elsewhere(pruned, exporter, caplog, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shutil.rmtree(exporter.state)
    exporter.state.touch()
    exporter.poll(down=[("", "ledger")])
    exporter.stop()
    exporter.state = Path(re.search(r"is now in (\S+)\. ", caplog.text)[1])
    assert exporter.poll().cash == 10


def test_serve_does_not_wait_for_its_next_poll(processes, live_hermes, home, state):
    session = live_hermes.session()
    session.turn(10)
    server = processes.serve(home, state, "--poll.interval", "1h").ready()
    session.delete()
    shutil.rmtree(state)
    server.logged("was deleted or replaced while in use. It was saved")
    server.stop(signal.SIGKILL)
    assert processes.serve(home, state).ready().scrape().cash == 10
