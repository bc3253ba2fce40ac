"""A kanban task that respawns, hangs or is given up."""

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.kanban import Board
from tests.support.services import Services


@pytest.fixture
def board(hermes, vigil):
    vigil.step = 2 * MINUTE
    return Board(hermes, "shop").add("t_1")


def test_a_task_that_respawns_is_heard_of_until_it_is_blocked(board, vigil):
    vigil.watch(10 * MINUTE, lambda: board.run("t_1", "crashed"))
    (heard,) = vigil.heard
    assert (heard.name, heard.after) == ("LensKanbanRespawning", 4 * MINUTE)
    assert heard.summary == (
        "Profile default: kanban task t_1 has failed 3 times in a row, and is started again each time. "
        "Its last worker ended without closing the task."
    )
    assert "`hermes kanban --board shop block t_1`" in heard.action
    board.set_status("t_1", "blocked", event="blocked")
    assert vigil.watch(10 * MINUTE).firing_now() == set()


def test_it_also_ends_when_a_run_outlasts_those_that_failed(board, vigil):
    board.run("t_1", "timed_out", "rate_limited", "spawn_failed", "crashed")
    board.start("t_1")
    assert vigil.watch(4 * MINUTE, lambda: board.beat("t_1")).firing_now() == {"LensKanbanRespawning"}
    assert vigil.watch(24 * MINUTE, lambda: board.beat("t_1")).firing_now() == set()


def test_workers_that_are_taken_back_for_their_silence_count_as_failures(board, vigil):
    def lose_a_worker():
        board.end("t_1", "reclaimed")
        board.start("t_1")

    vigil.step = 20 * MINUTE
    assert vigil.watch(100 * MINUTE, lose_a_worker).names() == {"LensKanbanRespawning"}


def test_a_silent_worker_is_heard_of_until_it_is_taken_back(board, vigil):
    vigil.step = MINUTE  # after a longer gap the exporter takes the machine to have slept
    board.start("t_1")
    heard = vigil.watch(40 * MINUTE).first("LensKanbanStuck")
    assert heard.after <= 34 * MINUTE
    assert heard.action == "Run `hermes kanban --board shop reclaim t_1` to end the worker and start a new one."
    board.end("t_1", "reclaimed")
    board.start("t_1")
    assert vigil.watch(10 * MINUTE).firing_now() == set()


def test_a_task_that_hermes_gives_up_is_heard_of_until_it_is_unblocked(board, vigil):
    board.run("t_1", "crashed", "crashed")
    board.set_status("t_1", "blocked", event="gave_up")
    assert vigil.watch(4 * MINUTE).names() == {"LensKanbanGivenUp"}
    board.set_status("t_1", "ready", event="unblocked")
    board.set_status("t_1", "blocked", event="blocked")
    assert vigil.watch(10 * MINUTE).firing_now() == set()


def test_healthy_and_intended_states_are_quiet(hermes, board, vigil):
    board.run("t_1", "crashed", "completed")
    board.add("t_asks").run("t_asks", "crashed", "blocked")
    board.add("t_review").run("t_review", "crashed", "crashed", "crashed")
    board.set_status("t_review", "review")
    board.add("t_taken_back").run("t_taken_back", "reclaimed", "reclaimed", "reclaimed")
    board.add("t_limited").run("t_limited", *["rate_limited"] * 5)
    board.add("t_now_and_then").run("t_now_and_then", "crashed", "crashed", "blocked", "crashed")
    board.add("t_long").start("t_long")
    hermes.clock.advance(3 * HOUR)
    board.add("t_again").run("t_again", "crashed", "crashed")
    board.start("t_again")
    vigil.step = MINUTE
    assert vigil.watch(10 * MINUTE, lambda: board.beat("t_long")).heard == []


def test_a_paused_home_is_quiet(hermes, board, vigil):
    board.run("t_1", "crashed", "crashed", "crashed")
    board.add("t_2").start("t_2")
    (hermes.home / "ESTOP").touch()
    hermes.touch(hermes.home / "ESTOP")
    hermes.clock.advance(40 * MINUTE)
    vigil.step = MINUTE
    assert vigil.watch(10 * MINUTE).heard == []


def test_a_first_import_of_old_trouble_is_quiet(hermes, board, vigil):
    board.run("t_1", "crashed", "crashed", "crashed")
    board.add("t_2").start("t_2")
    board.add("t_3").run("t_3", "spawn_failed", "gave_up")
    hermes.clock.advance(5 * DAY)
    vigil.step = MINUTE
    assert vigil.watch(10 * MINUTE).heard == []


@pytest.mark.parametrize("source", ["kanban", "cli"])
def test_a_runaway_workers_alert_names_its_task(hermes, board, vigil, source):
    board.start("t_1")
    hermes.session(source=source).turn(6, prompt="work kanban task t_1")
    action = vigil.watch(2 * MINUTE).first("LensRunawayCost").action
    assert "`hermes kanban --board shop reclaim t_1; hermes kanban --board shop block t_1`" in action


def test_a_worker_that_never_beats_but_works_is_quiet(hermes, board, vigil):
    board.start("t_1")
    (worker := hermes.session()).prompt("work kanban task t_1")
    hermes.clock.advance(HOUR)
    vigil.step = MINUTE
    assert "LensKanbanStuck" not in vigil.watch(5 * MINUTE, worker.tool).names()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda board: board.sql("UPDATE tasks SET last_heartbeat_at = 'a moment ago'"),
        lambda board: board.path.write_bytes(b"not a database" * 100),
    ],
)
def test_heartbeats_that_cannot_be_read_are_not_silence(hermes, board, vigil, spoil):
    board.start("t_1")
    hermes.clock.advance(28 * MINUTE)
    vigil.step = MINUTE
    vigil.watch(MINUTE)
    spoil(board)
    assert "LensKanbanStuck" not in vigil.watch(6 * MINUTE).names()


@pytest.mark.parametrize("guard", [None, "blocker_auth"])
def test_tasks_that_stay_ready_are_one_alert_until_a_worker_starts(hermes, board, vigil, guard):
    def tick():
        Services(hermes).beat()
        if guard:
            board.note("t_1", "respawn_guarded", f'{{"reason": "{guard}"}}')

    board.note("t_1", "created")
    board.add("t_2").note("t_2", "created")
    hermes.clock.advance(28 * MINUTE)
    vigil.step = MINUTE
    (heard,) = vigil.watch(10 * MINUTE, tick).heard
    assert heard.summary.startswith("Profile default: kanban task t_1 has been ready for 35m, and no worker runs.")
    assert heard.action.startswith("Run `hermes kanban --board shop dispatch`")
    board.start("t_2")
    assert vigil.watch(7 * MINUTE, tick).firing_now() == set()


@pytest.mark.parametrize(
    "reason", ["queued", "next in line", "for a person", "open pull request", "just promoted", "no gateway", "old"]
)
def test_a_task_that_is_ready_for_a_reason_is_quiet(hermes, board, vigil, reason):
    def tick():
        if reason != "no gateway":
            Services(hermes).beat()
        if reason == "open pull request":
            board.note("t_1", "respawn_guarded", '{"reason": "active_pr"}')

    board.note("t_1", "created")
    hermes.clock.advance(5 * DAY if reason == "old" else HOUR)
    if reason == "queued":
        board.add("t_2").start("t_2")
    elif reason == "next in line":
        board.add("t_2").run("t_2", "completed")
    elif reason == "for a person":
        board.sql("UPDATE tasks SET assignee = 'alice'")
    elif reason == "just promoted":
        board.note("t_1", "promoted")
    vigil.step = MINUTE
    assert vigil.watch(7 * MINUTE, tick).heard == []


@pytest.mark.parametrize("source", ["kanban", "cli"])
def test_many_cheap_workers_are_a_runaway_that_names_the_dearest_open_task(hermes, board, vigil, source):
    board.add("t_2").add("t_3", status="done")
    for task, runs in (("t_1", 1), ("t_2", 3), ("t_3", 4)):
        for _ in range(runs):
            hermes.session(source=source).turn(0.7, prompt=f"work kanban task {task}")
    heard = vigil.watch(2 * MINUTE).first("LensRunawayProfileCost")
    assert heard.summary.endswith("Sessions from kanban used 100% of it.")
    assert "`hermes kanban --board shop reclaim t_2; hermes kanban --board shop block t_2`" in heard.action
