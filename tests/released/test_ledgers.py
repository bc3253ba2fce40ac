"""A ledger of any released format opens whole.

The samples in `tests/ledgers` were written by their release, and are never made again. `format-N` is of the recorded
0.19 home, by `lens-exporter once --at 1798220838`. `format-N-full` and its scrape are by `sample_ledger.py`.
"""

import hashlib
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from lens_exporter.ledger import Ledger
from lens_exporter.ledger.migrations import format_1, migrate
from tests.released.conftest import LEDGERS, query, unpack
from tests.released.sample_ledger import KEYS
from tests.support import MINUTE
from tests.support.scrape import Scrape

recorded = pytest.mark.parametrize("recording", ["0.19"], indirect=True)
of_format_1 = pytest.mark.parametrize("sample", [1], indirect=True)


@pytest.fixture(params=[1, 2], ids="format {}".format)
def sample(request, exporter):
    unpack(f"format-{request.param}", exporter.state)


def assert_totals(scrape, recording):
    truth = recording.truth["expected"]["state_db"]["total"]
    assert scrape.cash == scrape.cash_in("today") == pytest.approx(truth["cost_usd"], abs=1e-8)
    assert scrape.sessions == truth["session_rows"]
    assert scrape.sum("lens_turns_total", origin="human") == truth["user_turns"]
    assert scrape.tool_calls == sum(each["calls"] - each["unfinished"] for each in truth["tools"].values())
    logged = recording.truth["expected"]["agent_log"]["total"]
    assert scrape.sum("lens_api_latency_seconds_count") == sum(logged["calls"].values())
    assert scrape.sum("lens_cron_runs_total") == sum(len(job["runs"]) for job in recording.truth["cron_jobs"])


@recorded
def test_its_totals_are_there_with_hermes_gone(sample, recording, exporter, tmp_path):
    exporter.home = tmp_path / "empty"
    exporter.home.mkdir()
    assert_totals(exporter.poll(after=11 * MINUTE, down=[("default", "store")]), recording)


@recorded
def test_it_counts_nothing_again(sample, recording, exporter):
    assert_totals(exporter.poll(after=11 * MINUTE), recording)


@recorded
def test_it_keeps_the_cron_runs_that_it_had_only_counted(sample, recording, exporter):
    scrape = exporter.poll(after=11 * MINUTE)
    jobs = recording.truth["cron_jobs"]
    assert scrape.sum("lens_cron_run_failures_total") == sum(job["runs"].count("error") for job in jobs)
    for job in jobs:
        runs = exporter.ledger.cron.runs(job["profile"], job["id"], 0, exporter.clock.now)
        assert ["error" if run.failed else "ok" for run in runs] == job["runs"]


def test_it_gets_the_tables_of_a_new_ledger(sample, exporter, tmp_path):
    """Fails where a released migration was edited."""

    def tables(folder):
        Ledger(folder).close()
        with closing(sqlite3.connect(folder / "ledger.db")) as db:
            return set(db.execute("SELECT name, sql FROM sqlite_master"))

    assert tables(exporter.state) == tables(tmp_path / "new")


@pytest.mark.parametrize(("full_sample", "count"), [(1, 34), (2, 49)], indirect=["full_sample"])
def test_the_full_sample_has_a_row_in_every_table(full_sample, count):
    tables = query(full_sample, "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert len(tables) == count
    assert all(query(full_sample, f"SELECT 1 FROM {table}") for (table,) in tables)


def sums(scrape, names):
    """By series, with the sample's keys redacted."""
    found = Counter()
    for family in scrape.families:
        for name, labels, value, *_ in family.samples if family.name in names else ():
            text = str(sorted(labels.items()))
            for key in KEYS:
                text = text.replace(f"{key}__search", key).replace(key, "[redacted]")
            found[name, text] += value
    return found


@pytest.mark.parametrize(("full_sample", "number"), [(1, 1), (2, 2)], indirect=["full_sample"])
def test_every_total_and_window_of_the_full_sample_is_served_as_its_release_served_it(full_sample, number, exporter):
    released = Scrape((LEDGERS / f"format-{number}-full.prom").read_text(encoding="utf-8"))
    gauges = "lens_window_", "lens_vendor_balance", "lens_rule_verdicts", "lens_budget_spent", "lens_model_api_attempts"
    names = {
        family.name
        for family in released.families
        if family.name.startswith("lens_") and (family.type != "gauge" or family.name.startswith(gauges))
    }
    assert all(any(name.startswith(prefix) for name in names) for prefix in gauges)
    expected = sums(released, names)
    for _ in ("upgraded", "restarted"):
        served = sums(exporter.poll(0), names)
        assert {key: served.get(key) for key in expected} == pytest.approx(expected, abs=1e-9)
        assert not any(served[key] for key in served.keys() - expected.keys())
        exporter.stop()


def test_format_1_is_frozen():
    digest = hashlib.sha256(format_1.SCHEMA.encode()).hexdigest()
    assert digest == "60ec502aa8e4d944034d343bf21db7ba73e8bd141201d577b01f18b958a4b6cd"


@of_format_1
def test_format_1_gives_the_schema_that_its_release_made(sample, exporter):
    query = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(exporter.state / "ledger.db")) as released, closing(sqlite3.connect("")) as new:
        migrate(new, 0, 1)
        assert new.execute(query).fetchall() == released.execute(query).fetchall()


@recorded
def test_use_that_it_had_only_from_the_log_is_shown(sample, recording, exporter):
    (review,) = (each for each in recording.truth["ledger"] if each["task"] == "background_review")
    tokens = review["input"] + review["cache_read"] + review["output"]
    assert exporter.poll(after=11 * MINUTE).sum("lens_unstored_tokens") == tokens


@recorded
@of_format_1
def test_an_impossible_price_that_it_booked_leaves_the_windows(sample, recording, exporter):
    with closing(sqlite3.connect(exporter.state / "ledger.db")) as db, db:
        kinds = "SELECT k.id FROM usage_kinds k JOIN names n ON n.id = model WHERE text = 'demo-large'"
        for table in ("usage_quarters", "usage_recent", "session_usage"):
            db.execute(f"UPDATE {table} SET cost = cost * 1e6, charged = charged * 1e6 WHERE kind IN ({kinds})")
    scrape = exporter.poll(after=11 * MINUTE)
    booked = scrape.by("model", "lens_cost_usd_total")
    for window in ("1h", "month"):
        assert scrape.cash_in(window) == pytest.approx(scrape.cash - booked["demo-large"])
    assert scrape.by("model", "lens_impossible_cost_usd") == {"demo-large": pytest.approx(booked["demo-large"] * 1e6)}


@recorded
def test_the_sessions_that_hermes_still_has_get_their_owner(sample, recording, exporter, home):
    for store in home.rglob("state.db"):
        with closing(sqlite3.connect(store)) as db, db:
            db.execute("UPDATE sessions SET source = 'telegram', user_id = '502' WHERE parent_session_id IS NULL")
    exporter.configure(teams={"payments": {"users": ["telegram:502"]}})
    scrape = exporter.poll(after=11 * MINUTE)
    assert scrape.by("team", "lens_team_window_cost_usd", window="today") == {"payments": pytest.approx(scrape.cash)}
