"""The kanban boards: tasks by status, each run once, and cost by task."""

import shutil

import pytest

from lens_exporter.reports.activity import activity_report
from lens_exporter.reports.context import Context
from lens_exporter.reports.digest import digest_report
from lens_exporter.reports.query import Query
from tests.support.kanban import PRIVATE, Board

RUNS = "lens_kanban_runs_total"


@pytest.fixture
def board(hermes):
    return Board(hermes).add("t_1")


def runs(exporter, **options):
    return exporter.poll(**options).nonzero("outcome", RUNS)


def rows(exporter, report, *, with_content=False):
    context = Context(exporter.ledger, exporter.poller.observed, exporter.clock.now, with_content=with_content)
    return report(context, Query()).section("kanban_tasks").rows


def test_a_home_without_a_board_has_no_series(hermes, exporter):
    assert "\nlens_kanban_" not in exporter.poll().text


def test_tasks_are_counted_by_board_and_status(hermes, board, exporter):
    Board(hermes, "shop").add("t_2", "review").add("t_3", "review").add("t_4", "a status of later days")
    scrape = exporter.poll()
    assert scrape.nonzero("status", "lens_kanban_tasks", board="default") == {"ready": 1}
    assert scrape.nonzero("status", "lens_kanban_tasks", board="shop") == {"review": 2, "other": 1}


def test_runs_count_for_their_profile_once_and_in_any_order(hermes, board, exporter):
    hermes.profile("ops")
    board.add("t_2", assignee="ops").add("t_3", assignee="A Person").start("t_1")
    board.run("t_2", "crashed", "completed")
    board.run("t_3", "completed")
    assert exporter.poll().nonzero("profile", RUNS) == {"ops": 2, "unknown": 1}
    exporter.stop()
    board.end("t_1", "timed_out")
    assert runs(exporter) == runs(exporter) == {"crashed": 1, "completed": 2, "timed_out": 1}


def test_a_run_that_ends_after_very_many_later_ones_counts(board, exporter):
    many = """WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
              INSERT INTO task_runs (task_id, profile, outcome, started_at)
              SELECT i, 'default', 'completed', ? FROM n"""
    board.start("t_1")
    for total in (1200, 2400):
        board.sql(many, board.now)
        assert runs(exporter) == {"completed": total}
    board.end("t_1", "crashed")
    assert runs(exporter) == {"completed": 2400, "crashed": 1}


def test_a_restored_board_counts_only_its_new_runs(board, exporter, tmp_path):
    board.start("t_1")
    shutil.copy(board.path, tmp_path / "backup")
    board.end("t_1", "crashed")
    board.run("t_1", "crashed")
    assert runs(exporter) == {"crashed": 2}
    (tmp_path / "backup").replace(board.path)
    assert runs(exporter) == {"crashed": 2}
    board.end("t_1", "reclaimed")  # the run that the backup has as running
    board.run("t_1", "completed")  # with an id that was used before
    assert runs(exporter) == {"crashed": 2, "completed": 1}


def test_deleted_tasks_and_replaced_or_archived_boards_lose_no_run(hermes, board, exporter):
    shop = Board(hermes, "shop").add("t_2")
    shop.run("t_2", "crashed")
    board.run("t_1", "completed")
    exporter.poll()
    board.path.unlink()
    Board(hermes).add("t_3").run("t_3", "completed")
    shop.run("t_2", "completed")
    (archive := shop.path.parents[1] / "_archived").mkdir()
    shop.path.parent.rename(archive / "shop-1790000000")
    assert runs(exporter) == {"crashed": 1, "completed": 3}
    board.sql("DELETE FROM task_runs")
    shutil.rmtree(archive)
    exporter.stop()
    assert runs(exporter) == {"crashed": 1, "completed": 3}
    assert exporter.scrape().series("lens_kanban_tasks", board="shop") == []


def test_a_broken_board_hides_no_other(hermes, board, exporter):
    Board(hermes, "shop").path.write_bytes(b"not a database" * 100)
    board.run("t_1", "completed")
    assert runs(exporter, down=[("default", "kanban")]) == {"completed": 1}


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE task_events",
        "DROP TABLE tasks",
        "ALTER TABLE tasks DROP COLUMN assignee",
        "ALTER TABLE tasks DROP COLUMN status",
        "ALTER TABLE task_runs DROP COLUMN last_heartbeat_at",
        "ALTER TABLE task_runs DROP COLUMN profile",
        "UPDATE task_runs SET started_at = 'soon', ended_at = x'ff'",
    ],
)
def test_what_is_missing_costs_only_itself(board, exporter, change):
    board.run("t_1", "crashed")
    board.sql(change)
    assert runs(exporter) == {"crashed": 1}


def test_no_private_column_reaches_the_scrape_or_the_ledger(board, exporter):
    board.run("t_1", "crashed", PRIVATE)
    assert runs(exporter) == {"crashed": 1, "other": 1}
    assert PRIVATE not in exporter.scrape().text
    exporter.stop()
    assert not any(PRIVATE.encode() in path.read_bytes() for path in exporter.state.iterdir())


@pytest.mark.parametrize("source", ["kanban", "cli"])
def test_a_tasks_cost_has_all_its_runs_and_subagents(hermes, board, exporter, source):
    first, second = hermes.session(source=source), hermes.session(source=source)
    first.turn(1, prompt="work kanban task t_1")
    second.turn(2, prompt="work kanban task t_1")
    second.subagent().turn(0.5)
    hermes.session(source=source).turn(4, prompt="work kanban task t_2")
    hermes.session().turn(8, prompt="work kanban task t_1 later, please")
    exporter.poll()
    costs = [(row.task, row.cost_usd, row.sessions, row.title) for row in rows(exporter, digest_report)]
    assert costs == [("t_2", 4, 1, None), ("t_1", 3.5, 3, None)]
    (row,) = rows(exporter, activity_report, with_content=True)
    assert (row.task, row.status, row.cost_usd, row.title) == ("t_1", "ready", 3.5, PRIVATE)


def test_sessions_that_an_earlier_release_read_join_their_tasks(hermes, board, exporter):
    hermes.session(source="kanban").turn(2, prompt="work kanban task t_1")
    hermes.session().turn(8)
    exporter.poll()
    with exporter.ledger.batch():  # as the upgrade leaves them
        exporter.ledger._db.execute("REPLACE INTO kanban_sessions SELECT id, NULL FROM sessions")
    exporter.stop()
    exporter.poll()
    assert [(row.task, row.cost_usd) for row in rows(exporter, digest_report)] == [("t_1", 2)]
    assert exporter.ledger.kanban.sessions_to_look_at() == []


def test_the_recorded_homes(recording, exporter):
    truth = recording.truth.get("kanban", {"runs": {}, "tasks": []})
    assert runs(exporter) == truth["runs"]
    assert not any(exporter.scrape().nonzero("state", "lens_automations"))  # its loop has finished
    calls = [call for call in recording.truth.get("ledger", ()) if call.get("in_db") and call.get("input")]
    for task, row in zip(truth["tasks"], rows(exporter, digest_report, with_content=True), strict=True):
        own = [call for call in calls if call["session"].startswith(task["name"])]
        tokens = sum(call["input"] + call["cache_read"] + call["output"] for call in own)
        assert (row.task, row.title, row.profile, row.tokens) == (task["id"], task["name"], task["profile"], tokens)
