"""A model that hangs where nobody is looking: in a cron run, a kanban worker or a subagent."""

import pytest

from tests.incidents.test_cron import Gateway
from tests.support import DAY, MINUTE, NOON
from tests.support.chats import Chat
from tests.support.kanban import Board
from tests.support.live import begin, finish
from tests.support.scheduler import Scheduler

HANGS = "LensModelHangs"


@pytest.fixture
def wait(hermes, vigil):
    vigil.step = MINUTE
    return lambda seconds: vigil.watch(seconds, Gateway(hermes).beat)


@pytest.fixture
def cron(hermes):
    cron = Scheduler(hermes)
    cron.add()
    return cron


@pytest.mark.parametrize("tools", [0, 1])
def test_a_cron_run_is_told_of_once_for_as_long_as_it_hangs(cron, wait, tools):
    cron.past_run(NOON - DAY, seconds=30)
    row = cron.begin()
    begin(session := cron.session())
    for _ in range(tools):
        session.tool()
    vigil = wait(20 * MINUTE)
    (heard,) = vigil.heard
    assert (heard.summary, vigil.firing_now()) == (
        "Profile default: cron job job a has waited 10m for the model large at openrouter to answer. "
        "The call seems to hang.",
        {HANGS},
    )
    finish(session)
    cron.finish(row)
    assert (wait(3 * MINUTE).firing_now(), len(vigil.heard)) == (set(), 1)


@pytest.mark.parametrize("reason", ["always slow", "a long tool", "its run is over", "an earlier run's session"])
def test_a_cron_run_that_does_not_hang(cron, wait, reason):
    if reason == "always slow":
        cron.past_run(NOON - DAY, seconds=25 * MINUTE)
    row = cron.begin()
    begin(session := cron.session())
    if reason == "a long tool":
        session.ask(("terminal", {}))
    elif reason != "always slow":
        cron.finish(row)
    if reason == "an earlier run's session":
        cron.begin()
    assert wait(12 * MINUTE).heard == []


@pytest.mark.parametrize("is_taken_back", [False, True])
def test_a_kanban_worker(hermes, wait, is_taken_back):
    board = Board(hermes).add("t_1")
    board.start("t_1")
    hermes.session().prompt("work kanban task t_1")
    if is_taken_back:
        board.end("t_1", "reclaimed")
    told = [each.action for each in wait(12 * MINUTE).heard]
    advice = "Run `hermes kanban --board default reclaim t_1` to end the worker and start a new one."
    assert told == ([] if is_taken_back else [advice])


@pytest.mark.parametrize("state", ["hangs", "runs a tool", "was given up"])
def test_a_chats_subagent(hermes, wait, state):
    chat = Chat(hermes).receive().begin()
    hermes.log_call(chat.session)
    (call,) = chat.session.ask(("delegate_task", {}))
    begin(subagent := chat.session.subagent(model="small"))
    if state == "runs a tool":
        subagent.ask(("terminal", {}))
    elif state == "was given up":
        chat.session.answer(call, "delegate_task")
        chat.session.ask(("terminal", {}))
    told = [each.summary for each in wait(12 * MINUTE).heard]
    assert len(told) == (state == "hangs")
    assert all("a chat on telegram has waited 10m for the model small" in each for each in told)
