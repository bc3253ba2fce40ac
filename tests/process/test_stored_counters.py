"""Counters are stored by the names of their labels, and what another release stored does no harm."""

import json
import sqlite3
from contextlib import closing

import pytest

from lens_exporter.ledger import Ledger
from lens_exporter.model.tallies import Source, Tally
from tests.support.scrape import Scrape


def sql(exporter, statement, *values):
    with closing(sqlite3.connect(exporter.state / "ledger.db")) as db, db:
        return db.execute(statement, values).fetchall()


def test_a_release_may_order_the_labels_anew(tmp_path, monkeypatch):
    with closing(Ledger(tmp_path)) as ledger, ledger.batch():
        ledger.counters.add("default", Tally.TURNS, ("cli", "human"), 2)
    monkeypatch.setattr(Tally.TURNS, "labels", ("origin", "source"))
    with closing(Ledger(tmp_path)) as ledger, ledger.batch():
        ledger.counters.add("default", Tally.TURNS, ("human", "cli"), 3)
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as db:
        assert db.execute("SELECT labels, value FROM counters").fetchall() == [
            ('{"origin":"human","source":"cli"}', "[5]")
        ]


@pytest.mark.parametrize(
    ("tally", "labels"),
    [
        ("store.carbon", {"model": "m"}),
        ("meter.carbon", {}),
        ("store.turns", {"source": "cli", "origin": "human", "mood": "good"}),
        ("store.turns", {"source": "cli"}),
        ("store.turns", ["cli", "human", "good"]),
    ],
)
def test_what_another_release_counted_is_kept_and_skipped(hermes, exporter, tally, labels):
    session = hermes.session()
    session.turn(1)
    exporter.poll()
    exporter.stop()
    sql(exporter, "INSERT INTO counters SELECT profile, ?, ?, '[7]', 1 FROM store_cursors", tally, json.dumps(labels))
    sql(exporter, "INSERT INTO imports SELECT profile, 'meter' FROM store_cursors")
    first_totals = json.dumps([1, [[tally, labels, 7], ["store.sessions", {"source": "cli"}, 1]]])
    sql(exporter, "UPDATE meta SET value = ? WHERE key = 'first_totals store default'", first_totals)

    session.turn(2)
    scrape = exporter.poll()
    assert (scrape.cash, scrape.sum("lens_turns_total")) == (3, 2)
    assert exporter.ledger.history.first_totals("default", Source.STORE).values == [(Tally.SESSIONS, ("cli",), 1)]
    stored = sql(exporter, "SELECT value, held FROM counters WHERE (tally, labels) = (?, ?)", tally, json.dumps(labels))
    assert stored == [("[7]", 1)]
    assert sql(exporter, "SELECT count(*) FROM imports WHERE source = 'meter'") == [(1,)]


def test_once_fails_if_it_could_not_publish_a_counter(cli, live_hermes, home, state):
    live_hermes.session().turn(1)
    cli.once()
    with closing(sqlite3.connect(state / "ledger.db")) as db, db:
        db.execute("UPDATE counters SET value = '[]' WHERE tally = 'store.cost'")
    result = cli.run("once", "--hermes.home", home, "--state.dir", state)
    assert result.exit_code == 1
    assert Scrape(result.stdout).turns == 1
