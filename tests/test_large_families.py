"""A chat with very many continuations or subagents must cost in proportion to them. Work is counted, not timed."""

import sqlite3
from contextlib import closing, contextmanager
from functools import partial
from unittest.mock import patch

import pytest

from tests.reports.pages import Pages
from tests.support import HOUR
from tests.support.exporter import Exporter
from tests.support.hermes import STEP, Hermes

FEW, MANY = 25, 250
PAGES = ("/", "/activity", "/sessions", "/sessions/default/chat", "/digest", "/models", "/conversations", "/tools")


def compressions(chat, count):
    for _ in range(count):
        chat.hermes.clock.advance(0.8 * HOUR / count)
        chat.turn()
        chat = chat.compress(keep=1)
    chat.prompt()


def compressions_in_one_turn(chat, count):
    chat.prompt()
    for _ in range(count):
        chat.hermes.clock.advance(0.8 * HOUR / count)
        chat.spend()
        chat.tool()
        chat = chat.compress(keep=2)


def subagents(chat, count):
    for _ in range(count):
        chat.hermes.clock.advance(0.8 * HOUR / count)
        chat.prompt()
        chat.subagent().turn()
        chat.reply()


def subagents_at_work(chat, count):
    chat.prompt()
    for _ in range(count):
        subagent = chat.subagent()
        subagent.prompt()
        subagent.spend()
        subagent.ask(("terminal", {}))


@contextmanager
def in_one_transaction(hermes):
    """Only to be quick."""

    @contextmanager
    def writing():
        hermes.clock.advance(STEP)
        yield db

    with closing(sqlite3.connect(hermes.store)) as db, db, patch.object(hermes, "writing", writing):
        db.row_factory = sqlite3.Row
        yield
    hermes.touch(hermes.store)


@pytest.fixture
def steps_of(monkeypatch):
    """Counts the instructions that SQLite runs for an action, in hundreds."""
    ticks = []

    class Counting(sqlite3.Connection):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            super().set_progress_handler(lambda: ticks.append(1), 100)

        def set_progress_handler(self, *_):
            """A page would set its own."""

    def steps_of(action, *arguments):
        ticks.clear()
        action(*arguments)
        return len(ticks)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Counting))
    return steps_of


def costs(steps_of, folder, clock, family, count):
    hermes = Hermes(folder / "hermes", clock)
    with in_one_transaction(hermes):
        family(hermes.session("chat"), count)
    exporter = Exporter(hermes.home, folder / "state", clock)
    exporter.start()
    found = {"first poll": steps_of(exporter.poll), "later poll": steps_of(exporter.poll, 60)}
    pages = Pages(lambda: exporter.poller, clock)
    for page in (*PAGES, f"/sessions/default/{hermes.sql('SELECT id FROM sessions')[-1]['id']}"):
        found[page.rstrip("0123456789")] = steps_of(pages.text, page)
    assert exporter.scrape().sum("lens_session_cost_usd", session="chat") == count
    exporter.stop()
    return found


@pytest.mark.parametrize("family", [compressions, compressions_in_one_turn, subagents, subagents_at_work])
def test_work_grows_in_step_with_the_family(steps_of, tmp_path, clock, family):
    few, many = (costs(steps_of, tmp_path / str(count), clock, family, count) for count in (FEW, MANY))
    growth = {what: many[what] / few[what] for what in few}
    assert max(growth.values()) < 1.3 * MANY / FEW, growth
