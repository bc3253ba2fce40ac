"""Calls that repeat with no change in their results are a loop. Honest work that repeats a command is not."""

import json

import pytest

from tests.support.live import active, begin, finish

ADD, REMOVE = ({"action": action, "target": "memory", "content": "a private note"} for action in ("add", "remove"))
TEST = {"command": "pytest"}


def output(text, exit_code=0, **fields):
    return json.dumps({"output": text, "exit_code": exit_code, **fields})


@pytest.fixture
def session(hermes):
    begin(session := hermes.session("chat", source="telegram"))
    return session


def add_and_remove(session, _):
    session.tool("memory", '{"success": true, "entry_count": 4}', ADD)
    session.tool("memory", '{"success": true, "entry_count": 3}', REMOVE)


def six_files(session, _):
    for name in "abcdef":
        session.tool("read_file", name, {"path": name})


def parallel_in_any_order(session, number):
    calls = [("read_file", {"path": "a"}), ("web_search", {"query": "b"})][:: 1 if number % 2 else -1]
    for call_id, (tool, _) in zip(session.ask(*calls), calls, strict=True):
        session.answer(call_id, tool, f"from {tool}")


def only_the_time_differs(session, number):
    text = f"2026-03-0{number + 1}T10:0{number}:11.5Z 3 passed in {8 + number}.25s"
    session.tool("execute_code", output(text, duration_seconds=number / 3), {"code": "check()"})
    session.tool("todo", f"[]\n\n[Tool loop warning: idempotent_no_progress; count={number}; stop]", {"read": True})


def one_error_in_other_words(session, number):
    session.tool("terminal", output(f"connection refused (attempt {number})", 7), {"command": "curl service"})


def edit_and_test(session, number):
    session.tool("patch", '{"success": true}', {"path": "a.py", "new_string": f"try {number}"})
    session.tool("terminal", output("1 failed", 1), TEST)


def poll_that_moves(session, number):
    session.tool("process", output(f"{number} of 90 files", uptime_seconds=number), {"action": "poll"})


def sleep_and_poll(session, number):
    session.tool("terminal", output(""), {"command": "sleep 30"})
    poll_that_moves(session, number)


def wait_for_a_silent_build(session, _):
    result = {"status": "timeout", "output": "", "timeout_note": "Waited 180s, process still running"}
    session.tool("process", json.dumps(result), {"action": "wait", "session_id": "proc_1"})


def a_turn_for_each_round(session, number):
    add_and_remove(session, number)
    finish(session, 0.001)
    begin(session)


def watch(vigil, session, one_round, rounds):
    numbers = iter(range(rounds))
    return vigil.watch(rounds * vigil.step, lambda: one_round(session, next(numbers)))


@pytest.mark.parametrize(
    ("one_round", "calls"),
    [
        (add_and_remove, "2 calls to memory"),
        (six_files, "6 calls to read_file"),
        (parallel_in_any_order, "2 calls to read_file, web_search"),
        (only_the_time_differs, "2 calls to execute_code, todo"),
        (one_error_in_other_words, "call to terminal"),
    ],
)
def test_a_loop_is_heard_of_in_its_fifth_round(session, vigil, one_round, calls):
    (heard,) = watch(vigil, session, one_round, 6).heard
    assert (heard.name, heard.after, heard.action) == ("LensLoop", 4 * vigil.step, "Send /stop in its chat.")
    assert heard.summary == (
        "Loop in profile default: session chat (model large, from telegram) "
        f"has made the same {calls} 5 times in a row, with the same results."
    )


@pytest.mark.parametrize(
    "one_round", [edit_and_test, poll_that_moves, sleep_and_poll, wait_for_a_silent_build, a_turn_for_each_round]
)
def test_honest_work_is_quiet(session, vigil, one_round):
    assert watch(vigil, session, one_round, 9).names() == set()


def other_commands_that_fail(session, number):
    session.tool("terminal", output("1 failed", 1), {"command": f"step {number}"})


@pytest.mark.parametrize(
    ("one_round", "alerts"), [(edit_and_test, set()), (other_commands_that_fail, {"LensToolFailing"})]
)
def test_commands_that_keep_failing_are_a_fault_only_with_no_edits_between(session, vigil, one_round, alerts):
    vigil.step = 60
    assert watch(vigil, session, one_round, 16).names() == alerts


def test_the_count_survives_a_restart_and_no_text_is_kept(session, exporter):
    for number in range(25):
        add_and_remove(session, number)
        if number == 11:
            exporter.poll()
            exporter.stop()
    session.tool("memory", '{"success": true, "entry_count": 4}', ADD)
    scrape = exporter.poll()
    assert (active(scrape, "loop_rounds"), active(scrape, "repeated_calls")) == ({"chat": 25}, {"chat": 1})
    assert not any(b"private" in path.read_bytes() for path in exporter.state.iterdir())
    session.tool()
    assert active(exporter.poll(), "loop_rounds") == {"chat": 1}
