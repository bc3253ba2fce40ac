"""A store that cannot be read, and cells and rows that make no sense."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from lens_exporter.runtime.reader import COLLECTORS
from tests.support import DAY, HOUR, NOON, fingerprint
from tests.support.hermes import Hermes

WORK_DOWN = [("work", "store")]
PAGE = 4_096
MESSAGE_LIMIT = 16 * 2**20
NOBODY = 65_534


def cash(scrape):
    return scrape.by("profile", "lens_cost_usd_total")


def skipped(scrape):
    return scrape.nonzero("reason", "lens_exporter_skipped_rows_total")


def last_success(scrape):
    return scrape.sum("lens_exporter_collector_last_success_timestamp_seconds", profile="work", collector="store")


DAMAGE = {
    "not_a_database": lambda content: b"not a database" * 1_000,
    "empty": lambda content: b"",
    "cut_in_the_header": lambda content: content[:50],
    "cut_in_half": lambda content: content[: len(content) // 2],
    "pages_overwritten": lambda content: content[:PAGE] + b"\xff" * (len(content) - PAGE),
    "schema_overwritten": lambda content: content.replace(b"CREATE TABLE messages", b"CREATE \xff\xfeBLE messages"),
    "table_gone": lambda content: content.replace(b"messages", b"massages"),
}


class TestDamage:
    @pytest.mark.parametrize("journal", ["wal", "delete"])
    @pytest.mark.parametrize("damage", DAMAGE)
    def test_only_that_store_is_down_keeps_its_values_and_catches_up(self, hermes, exporter, caplog, damage, journal):
        work = hermes.profile("work", journal=journal)
        session = work.session()
        session.turn(2)
        before = exporter.poll()
        session.turn(4)
        sound = work.store.read_bytes()
        work.store.write_bytes(DAMAGE[damage](sound))
        work.log_call()
        hermes.session().turn(1)
        untouched = fingerprint(work.home)

        exporter.poll(down=WORK_DOWN)
        scrape = exporter.poll(down=WORK_DOWN)
        assert (cash(scrape), scrape.cash_in("1h")) == ({"default": 1, "work": 2}, 3)
        assert scrape.sum("lens_api_latency_seconds_count", profile="work") == 1
        assert last_success(scrape) == last_success(before) > NOON
        assert [str(work.store) in message for message in caplog.messages] == [True]
        assert fingerprint(work.home) == untouched

        work.store.write_bytes(sound)
        scrape = exporter.poll()
        assert (cash(scrape), scrape.turns) == ({"default": 1, "work": 6}, 3)
        assert last_success(scrape) > last_success(before)

    def test_the_last_values_outlive_a_restart_and_the_windows_slide_on(self, hermes, exporter):
        work = hermes.profile("work")
        work.session().turn(2)
        exporter.poll()
        exporter.stop()
        work.store.unlink()
        scrape = exporter.poll(after=HOUR, down=WORK_DOWN)
        assert (scrape.cash, scrape.cash_in("today"), scrape.cash_in("1h")) == (2, 2, 0)

    def test_a_store_that_was_never_read_has_no_series_rather_than_zeros(self, hermes, exporter):
        work = hermes.profile("work")
        work.store.unlink()
        work.store.mkdir()
        scrape = exporter.poll(down=WORK_DOWN)
        assert scrape.series("lens_compressions_total", profile="work") == []
        assert scrape.sum("lens_compressions_total", profile="default") == 0

    def test_a_new_store_in_the_place_of_a_quarantined_one(self, hermes, exporter):
        work = hermes.profile("work")
        work.session().turn(2)
        exporter.poll()
        work.store.rename(work.home / "state.db.corrupt")
        exporter.poll(down=WORK_DOWN)
        hermes.profile("work").session().turn(1)
        assert cash(exporter.poll()) == {"work": 3}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
class TestPermissions:
    @pytest.fixture
    def home(self):
        """Outside pytest's own folder, which only its owner may enter."""
        folder = Path(tempfile.mkdtemp())
        folder.chmod(0o755)
        yield folder
        shutil.rmtree(folder)

    @contextmanager
    def restricted(self, path, mode):
        """Permissions do not bind root, so root becomes another user meanwhile."""
        user, usual_mode = os.geteuid(), path.stat().st_mode
        path.chmod(mode)
        os.seteuid(user or NOBODY)
        try:
            yield
        finally:
            os.seteuid(user)
            path.chmod(usual_mode)

    @pytest.mark.parametrize(
        ("path", "down"),
        [
            ("profiles/work/state.db", WORK_DOWN),
            (
                "profiles/work",
                [("work", collector) for collector in {*COLLECTORS, "credentials"} - {"vendors", "kanban"}],
            ),
            (
                "profiles",
                [
                    ("", "home"),
                    *[("work", collector) for collector in {*COLLECTORS, "credentials"} - {"vendors", "kanban"}],
                ],
            ),
        ],
    )
    def test_what_is_unreadable_is_down_with_the_remedy_and_catches_up(self, hermes, exporter, caplog, path, down):
        session = hermes.profile("work").session()
        session.turn(2)
        exporter.poll()
        session.turn(4)
        hermes.session().turn(1)
        with self.restricted(hermes.home / path, 0):
            assert cash(exporter.poll(down=down)) == {"default": 1, "work": 2}
        assert ["as the user that runs Hermes" in message for message in caplog.messages] == [True] * len(down)
        assert cash(exporter.poll()) == {"default": 1, "work": 6}

    def test_a_home_that_cannot_be_written_to_is_read(self, hermes, exporter):
        session = hermes.session()
        session.turn(2)
        exporter.poll()
        session.turn(4)
        with self.restricted(hermes.home, 0o555):
            assert exporter.poll().cash == 6


IMPOSSIBLE = ["many", b"\x01", -5, 5e246, float("inf"), 2**63 - 1]


class TestCells:
    @pytest.mark.parametrize("value", IMPOSSIBLE, ids=repr)
    @pytest.mark.parametrize(
        ("column", "expected"),
        [
            ("input_tokens", (2, 100, 1)),
            ("api_call_count", (2, 1_100, 0)),
            ("estimated_cost_usd", (0, 1_100, 1)),
            ("actual_cost_usd", (2, 1_100, 1)),
        ],
    )
    def test_an_impossible_amount_is_skipped_and_the_rest_counts(self, hermes, exporter, column, expected, value):
        hermes.session().turn(2)
        for table in ("sessions", "session_model_usage"):
            hermes.sql(f"UPDATE {table} SET {column} = ?", value)
        scrape = exporter.poll()
        assert (scrape.cash or 0, scrape.sum("lens_tokens_total"), scrape.sum("lens_model_calls_total")) == expected
        assert (skipped(scrape), scrape.turns) == ({"bad_cell": 2}, 1)

    def test_a_cost_that_cannot_be_read_is_not_zero_dollars(self, hermes, exporter):
        hermes.session().turn(2)
        for table in ("sessions", "session_model_usage"):
            hermes.sql(f"UPDATE {table} SET estimated_cost_usd = 'many'")
        scrape = exporter.poll()
        assert (scrape.cash, scrape.by("billing", "lens_tokens_total")) == (None, {"unpriced": 1_100})

    def test_a_cell_that_goes_bad_is_counted_once_and_books_nothing_when_mended(self, home, clock, exporter):
        session = Hermes(home, clock, schema=11).session()
        session.turn(2)
        exporter.poll()
        session.set(estimated_cost_usd=5e246)
        exporter.poll()
        session.set(output_tokens=200)
        exporter.stop()
        scrape = exporter.poll()
        assert (scrape.cash, skipped(scrape)) == (2, {"bad_cell": 1})
        session.set(estimated_cost_usd=3)
        assert exporter.poll().cash == 3

    def test_null_is_not_a_bad_cell(self, home, clock, exporter):
        session = Hermes(home, clock, schema=11).session(model=None, provider=None)
        session.turn(2)
        session.set(input_tokens=None, cost_status=None)
        scrape = exporter.poll()
        assert (scrape.sum("lens_cost_usd_total", model="unknown", provider="unknown"), skipped(scrape)) == (2, {})

    @pytest.mark.parametrize("value", ["noon", -1, 0, 5e246, NOON * 1_000, NOON + 3_000 * DAY], ids=repr)
    @pytest.mark.parametrize(
        "cell", ["messages timestamp", "sessions started_at", "sessions ended_at", "session_model_usage last_seen"]
    )
    def test_an_impossible_time_moves_no_money_and_keeps_nothing_running(self, hermes, exporter, cell, value):
        hermes.session().turn(2)
        hermes.sql("UPDATE {} SET {} = ?".format(*cell.split()), value)
        scrape = exporter.poll(after=2 * HOUR)
        assert (scrape.cash, scrape.cash_in("today"), scrape.cash_in("1h"), scrape.turns) == (2, 2, 0, 1)
        assert (skipped(scrape).keys(), scrape.sum("lens_sessions", outcome="running")) == ({"bad_cell"}, 0)

    @pytest.mark.parametrize("value", ["x'ff00'", "CAST(x'ff00' AS TEXT)", "7"])
    def test_garbage_in_every_cell_of_text(self, home, clock, exporter, value):
        hermes = Hermes(home, clock, schema=33)
        session = hermes.session()
        session.turn(2)
        session.tool()
        for table, columns in {
            "sessions": "source model model_config parent_session_id end_reason billing_provider billing_base_url "
            "billing_mode cost_status cwd git_repo_root session_key created_source",
            "session_model_usage": "model billing_provider billing_base_url billing_mode cost_status",
            "messages": "content tool_calls tool_call_id tool_name finish_reason effect_disposition display_kind",
        }.items():
            hermes.sql(f"UPDATE {table} SET " + ", ".join(f"{column} = {value}" for column in columns.split()))
        scrape = exporter.poll()
        assert (scrape.cash, scrape.sessions, scrape.turns, scrape.tool_calls) == (2, 1, 1, 1)


class TestRows:
    def test_a_bad_row_is_counted_once_and_its_neighbours_count(self, hermes, exporter, clock):
        session = hermes.session()
        session.prompt()
        session.message("narrator", "an unknown role")
        hermes.sql("INSERT INTO messages (session_id, role, timestamp) VALUES ('gone', 'user', ?)", clock.now)
        session.prompt()
        exporter.poll()
        exporter.stop()
        scrape = exporter.poll()
        assert (scrape.turns, skipped(scrape)) == (2, {"bad_row": 2})

    @pytest.mark.parametrize("session_id", ["NULL", "''", "CAST(x'ff00fe' AS TEXT)", "x'ff'"])
    def test_a_session_with_an_odd_id_stops_no_other(self, hermes, exporter, clock, session_id):
        hermes.sql(
            f"INSERT INTO sessions (id, source, started_at, estimated_cost_usd) VALUES ({session_id}, 'cli', ?, 1)",
            clock.now,
        )
        for total in (3, 5):
            hermes.session().turn(2)
            assert exporter.poll().cash == total

    def test_a_message_past_the_limit_counts_and_so_do_its_neighbours(self, hermes, exporter):
        session = hermes.session()
        session.prompt()
        session.tool(result=json.dumps({"output": "x" * MESSAGE_LIMIT, "exit_code": 2, "error": None}))
        session.prompt("y" * (MESSAGE_LIMIT + 1))
        session.tool("read_file")
        scrape = exporter.poll()
        assert (scrape.turns, scrape.tool_calls, skipped(scrape)) == (2, 2, {"oversized": 2})
        assert scrape.nonzero("tool", "lens_tool_failures_total") == {"terminal": 1}

    @pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a_from":', "}")], ids=["lists", "objects"])
    def test_deeply_nested_json(self, hermes, exporter, opening, closing):
        deep = opening * 100_000 + "1" + closing * 100_000
        session = hermes.session(model_config=deep)
        session.prompt(f"\x00json:{deep}")
        session.message("assistant", tool_calls=deep)
        session.answer("first", "terminal", deep)
        calls = [{"id": "second", "function": {"name": "tool_call", "arguments": deep}}]
        session.message("assistant", tool_calls=json.dumps(calls))
        session.answer("second", None, f"\x00json:{deep}")
        session.turn(2)
        scrape = exporter.poll()
        assert (scrape.cash, scrape.turns, scrape.tool_calls) == (2, 2, 2)

    @pytest.mark.parametrize(
        "result",
        [
            '{"status": [], "exit_code": {}}',
            '{"results": 3, "n": NaN}',
            '{"n": ' + "9" * 5_000 + "}",
            '{"a": "\\ud800"}',
        ],
        ids=["odd_types", "nan", "long_number", "lone_surrogate"],
    )
    def test_a_result_of_an_odd_shape_is_a_call_and_no_failure(self, hermes, exporter, result):
        hermes.session().tool(result=result)
        scrape = exporter.poll()
        assert (scrape.tool_calls, scrape.sum("lens_tool_failures_total")) == (1, 0)
