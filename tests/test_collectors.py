"""Each collector runs apart from the others."""

import sqlite3
from dataclasses import replace

import pytest

from lens_exporter.collectors.catalogue import COLLECTORS
from lens_exporter.ledger.counters import Counters
from lens_exporter.ledger.tool_history import ToolHistory
from lens_exporter.runtime.reader import COLLECTORS as FLAGS
from tests.support import MINUTE
from tests.support.exporter import Exporter
from tests.support.hermes import FAILED


def fail(*_):
    raise ZeroDivisionError


def plant_failure(collector, monkeypatch):
    """In each of its functions, and where the ledger's totals are fetched for it."""
    parts = [replace(part, collect=fail) for part in collector.parts]
    monkeypatch.setattr(collector, "parts", parts)
    tallies, series = {family.tally for family in collector.families}, Counters.series
    monkeypatch.setattr(Counters, "series", lambda *call: fail() if call[2] in tallies else series(*call))


def series_of(scrape, collectors):
    names = {family.name.removesuffix("_total") for collector in collectors for family in collector.families}
    return {
        (sample.name, *sorted(sample.labels.items())): sample.value
        for family in scrape.families
        for sample in family.samples
        if family.name in names and not family.name.startswith("lens_exporter_collector_")
    }


@pytest.mark.parametrize("name", COLLECTORS)
def test_a_failure_takes_down_that_one_alone_and_is_gone_one_poll_later(name, hermes, exporter, tmp_path, monkeypatch):
    """It is compared with a second exporter on the same home, in which nothing fails."""
    healthy = Exporter(hermes.home, tmp_path / "healthy", hermes.clock)
    session = hermes.session()
    session.turn(1)
    exporter.poll()
    healthy.poll(after=0)

    session.tool(result=FAILED)
    session.turn(20)
    hermes.log_call(session)
    hermes.log("Turn ended: reason=text_response(finish_reason=stop)", session)
    session.end()
    hermes.sql("INSERT INTO messages (session_id, role, timestamp) VALUES (?, 'user', 'no time')", session.id)
    expected = healthy.poll(after=2 * MINUTE)
    healthy.stop()
    with monkeypatch.context() as planted:
        plant_failure(COLLECTORS[name], planted)
        broken = exporter.poll(after=0, down=[("", name)])
    others = [each for other, each in COLLECTORS.items() if other != name]
    assert broken.sum("lens_budget_spent_usd", name="all", period="month") == (1 if name == "budgets" else 21)
    assert series_of(broken, others) == series_of(expected, others)
    assert series_of(exporter.poll(after=0), COLLECTORS.values()) == series_of(expected, COLLECTORS.values())


def test_what_one_sqlite_error_kept_back_is_served_at_the_next_poll(hermes, exporter, monkeypatch):
    def locked(*_):
        raise sqlite3.OperationalError("disk I/O error")

    hermes.session().tool(result=FAILED)
    with monkeypatch.context() as planted:
        planted.setattr(ToolHistory, "failures", locked)
        assert exporter.poll(down=[("", "faults")]).sum("lens_failure_occurrences") is None
    assert exporter.poll().sum("lens_failure_occurrences") == 1


def test_no_collector_has_the_name_of_a_reader():
    assert not COLLECTORS.keys() & {*FLAGS, "home", "ledger", "credentials", "turns", "tasks", "rules"}
