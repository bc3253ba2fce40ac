"""A ledger of any released format opens whole.

Each sample in `tests/ledgers` is what that format's release wrote for the recorded 0.19 home, with
`lens-exporter once --at 1798220838`. A sample is never made again.
"""

import gzip
import hashlib
import sqlite3
from contextlib import closing

import pytest

from lens_exporter.ledger import Ledger
from lens_exporter.ledger.migrations import format_1, migrate
from tests.support import MINUTE, ROOT

recorded = pytest.mark.parametrize("recording", ["0.19"], indirect=True)


@pytest.fixture(params=[1], ids="format {}".format)
def sample(request, exporter):
    exporter.state.mkdir()
    packed = ROOT / "tests" / "ledgers" / f"format-{request.param}.db.gz"
    (exporter.state / "ledger.db").write_bytes(gzip.decompress(packed.read_bytes()))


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


def test_it_gets_the_tables_of_a_new_ledger(sample, exporter, tmp_path):
    """Fails where a released migration was edited."""

    def tables(folder):
        Ledger(folder).close()
        with closing(sqlite3.connect(folder / "ledger.db")) as db:
            return set(db.execute("SELECT name, sql FROM sqlite_master"))

    assert tables(exporter.state) == tables(tmp_path / "new")


def test_format_1_is_frozen():
    digest = hashlib.sha256(format_1.SCHEMA.encode()).hexdigest()
    assert digest == "60ec502aa8e4d944034d343bf21db7ba73e8bd141201d577b01f18b958a4b6cd"


def test_format_1_gives_the_schema_that_its_release_made(sample, exporter):
    query = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(exporter.state / "ledger.db")) as released, closing(sqlite3.connect("")) as new:
        migrate(new, 0, 1)
        assert new.execute(query).fetchall() == released.execute(query).fetchall()
