"""Loops, running tools, agent state and approvals."""

import json

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.exporter import small_batches
from tests.support.hermes import Hermes
from tests.support.live import active, begin, finish, log_end, log_error, log_start, near, state
from tests.support.observer import PluginHost

SAME = {"command": "make check", "timeout": 5}


@pytest.fixture
def session(hermes):
    session = hermes.session("chat")
    begin(session)
    return session


def repeat(session, times, **call):
    for _ in range(times):
        session.tool(**{"arguments": SAME} | call)


def repeats(scrape):
    return active(scrape, "repeated_calls")["chat"]


def running_tools(scrape):
    return scrape.by("tool", "lens_tool_start_timestamp_seconds", session="chat")


class TestLoops:
    def test_five_different_files_are_no_loop(self, session, exporter):
        for number in range(5):
            session.tool("read_file", arguments={"path": f"{number}.md"})
        assert repeats(exporter.poll()) == 1

    def test_the_order_of_arguments_does_not_matter(self, session, exporter):
        repeat(session, 2)
        repeat(session, 3, arguments=dict(reversed(SAME.items())))
        assert repeats(exporter.poll()) == 5

    def test_a_reused_call_id_does_not_hide_a_loop(self, session, exporter):
        repeat(session, 5, call_id="call_0")
        assert repeats(exporter.poll()) == 5

    @pytest.mark.parametrize("interruption", [lambda session: session.tool("process", arguments=SAME), begin])
    def test_another_tool_or_a_new_turn_ends_the_run(self, session, exporter, interruption):
        repeat(session, 4)
        interruption(session)
        repeat(session, 2)
        assert repeats(exporter.poll()) == 2

    def test_parallel_subagents_count_apart(self, session, exporter):
        helpers = [session.subagent() for _ in range(3)]
        for helper in helpers:
            begin(helper)
        for helper in helpers * 2:
            repeat(helper, 1)
        scrape = exporter.poll()
        assert (repeats(scrape), active(scrape, "subagents")) == (2, {"chat": 3})

    def test_a_subagents_loop_shows_on_its_parent_until_it_ends(self, session, exporter):
        begin(helper := session.subagent().subagent())
        for _ in range(6):
            repeat(helper, 1)
            session.tool()
        assert active(exporter.poll(), "repeated_calls") == {"chat": 6}
        finish(helper)
        assert repeats(exporter.poll()) == 1

    @pytest.mark.parametrize("rotating", [False, True])
    def test_copies_neither_lengthen_nor_end_a_run(self, session, exporter, clock, rotating):
        repeat(session, 3)
        session = session.compress(keep=4) if rotating else session.compact(keep=4) or session
        assert repeats(exporter.poll()) == 3
        repeat(session, 1)
        assert repeats(exporter.poll()) == 4

    def test_a_run_survives_pages_and_restarts(self, session, exporter):
        with small_batches(3):
            repeat(session, 4)
            exporter.poll()
            exporter.stop()
            repeat(session, 3)
            assert repeats(exporter.poll()) == 7


class TestRunningTools:
    def test_parallel_calls_began_together(self, session, exporter, clock):
        first, second = session.ask(("read_file", {}), ("web_search", {}))
        asked_at = clock.now
        assert running_tools(exporter.poll(30)) == {"read_file": near(asked_at), "web_search": near(asked_at)}
        session.answer(first, "read_file")
        session.answer(second, "web_search")
        assert running_tools(exporter.poll()) == {}

    def test_a_sequential_call_began_with_the_result_before_it(self, session, exporter, clock):
        first, *_ = session.ask(("patch", {}), ("terminal", {}), ("write_file", {}))
        exporter.poll(30)
        session.answer(first, "patch")
        assert running_tools(exporter.poll(30)) == {"terminal": near(clock.now - 30)}

    def test_a_call_that_a_killed_turn_left_is_not_running(self, session, exporter):
        session.ask(("terminal", {}))
        begin(session)
        scrape = exporter.poll()
        assert (running_tools(scrape), state(scrape)[0]) == ({}, "working")

    def test_of_subagents_that_run_one_tool_the_oldest_shows(self, session, exporter, clock):
        began_at = clock.now
        for _ in range(2):
            begin(helper := session.subagent())
            helper.ask(("terminal", {}))
            clock.advance(30)
        assert running_tools(exporter.poll()) == {"terminal": near(began_at)}

    def test_invented_tools_are_bounded(self, session, exporter):
        session.ask(*[(f"tool{number}", {}) for number in range(200)])
        assert len(running_tools(exporter.poll())) == 10


class TestAgentState:
    def test_each_state_and_since_when(self, session, exporter, clock):
        def now_in(name):
            assert state(exporter.poll(20)) == (name, near(clock.now - 20))

        now_in("working")
        (call,) = session.ask(("terminal", {}))
        now_in("tool_running")
        session.answer(call, "terminal")
        now_in("working")
        (call,) = session.ask(("clarify", {}))
        now_in("waiting_for_answer")
        session.answer(call, "clarify")
        finish(session)
        now_in("completed")
        begin(session)
        log_end(session, "interrupted_by_user")
        now_in("idle")
        begin(session)
        log_error(session)
        now_in("failed")

    def test_an_outcome_fades_after_15_minutes_and_idle_keeps_its_start(self, session, exporter, clock):
        finish(session)
        ended_at = clock.now
        assert state(exporter.poll(15 * MINUTE - 5)) == ("completed", near(ended_at))
        for wait in (10, 3 * HOUR, DAY):
            assert state(exporter.poll(wait)) == ("idle", near(ended_at + 15 * MINUTE))

    def test_the_most_urgent_session_decides_and_profiles_stay_apart(self, session, hermes, exporter, clock):
        hermes.profile("empty")
        log_error(session)
        hermes.session().turn()
        assert state(exporter.poll())[0] == "failed"
        asked_at = clock.now
        for tool in ("clarify", "terminal", "clarify"):
            begin(other := hermes.session())
            other.ask((tool, {}))
            clock.advance(10)
        scrape = exporter.poll()
        assert (state(scrape), state(scrape, "empty")) == (("waiting_for_answer", near(asked_at)), ("idle", None))


class TestApprovalWaits:
    @pytest.fixture
    def plugin(self, hermes, clock, monkeypatch):
        host = PluginHost(hermes.home, monkeypatch)
        monkeypatch.setitem(host.hooks["pre_approval_request"].__globals__, "time", clock)
        return host

    def test_a_wait_lasts_from_request_to_response(self, session, exporter, plugin, clock):
        (call,) = session.ask(("terminal", {}))
        requested_at = clock.advance(2)
        plugin.request(call, turn_id="chat:t:1")
        assert state(exporter.poll()) == ("waiting_for_approval", near(requested_at))
        exporter.stop()
        assert state(exporter.poll(HOUR)) == ("waiting_for_approval", near(requested_at))
        plugin.respond(call, turn_id="chat:t:1")
        assert state(exporter.poll())[0] == "tool_running"

    def test_a_wait_after_rotating_compression(self, session, exporter, plugin, clock):
        continued = session.compress()
        clock.advance(2)
        plugin.request(*continued.ask(("terminal", {})), turn_id="chat:t:1")
        assert state(exporter.poll())[0] == "waiting_for_approval"

    @pytest.mark.parametrize(("tool", "expected"), [("execute_code", "waiting_for_approval"), ("web", "tool_running")])
    def test_a_request_with_no_ids_belongs_to_a_script(self, session, exporter, plugin, tool, expected):
        session.ask((tool, {}))
        plugin.request("", turn_id="")
        assert state(exporter.poll())[0] == expected

    def test_the_wait_of_a_killed_hermes_ends_with_its_turn(self, session, exporter, plugin):
        plugin.request(*session.ask(("terminal", {})), turn_id="chat:t:1")
        assert state(exporter.poll(2 * HOUR + 5))[0] == "failed"

    def test_a_killed_wait_does_not_pass_to_a_later_call_with_its_id(self, session, exporter, plugin):
        plugin.request(*session.ask(("terminal", {}, "call_0")), turn_id="chat:t:1")
        assert state(exporter.poll())[0] == "waiting_for_approval"
        begin(session)
        assert state(exporter.poll())[0] == "working"
        session.ask(("terminal", {}, "call_0"))
        assert state(exporter.poll())[0] == "tool_running"

    def test_nor_to_another_session_that_uses_its_id(self, session, hermes, exporter, plugin):
        session.ask(("terminal", {}, "call_0"))
        begin(killed := hermes.session("killed"))
        plugin.request(*killed.ask(("terminal", {}, "call_0")), turn_id="killed:t:1")
        assert state(exporter.poll())[0] == "waiting_for_approval"
        killed.end()
        assert state(exporter.poll())[0] == "tool_running"

    def test_before_018_the_turns_id_must_do(self, hermes, exporter, plugin):
        old = Hermes(hermes.home / "profiles" / "old", hermes.clock, schema=14)
        log_start(old.session("chat"))
        plugin.home = old.home
        plugin.request("call_0", turn_id="chat:t:1")
        scrape = exporter.poll()
        assert (state(scrape, "old")[0], state(scrape)[0]) == ("waiting_for_approval", "idle")


def ran(**fields):
    return {"output": "done", "exit_code": 0, "error": None, **fields}


def blocked(error, status="blocked"):
    return {"output": "", "exit_code": -1, "error": error, "status": status}


APPROVED = "Command required approval (recursive delete) and was approved by the user."


@pytest.mark.parametrize(
    ("result", "decision"),
    [
        (ran(approval=APPROVED), "approved"),
        (ran(approval=APPROVED, exit_code=1), "approved"),
        (ran(approval="Command was flagged (pipe to shell) and auto-approved by smart approval."), "auto_approved"),
        (blocked("BLOCKED: User denied this command. The user has NOT consented"), "denied"),
        (blocked('BLOCKED: Command denied by user. Reason given by the user: "it timed out".'), "denied"),
        (blocked("BLOCKED: Command timed out without user response. The user has NOT consented"), "timed_out"),
        (blocked("BLOCKED by smart approval: wipes a disk. Do NOT retry."), "auto_denied"),
        (blocked("BLOCKED (hardline): fork bomb. This command is on the unconditional blocklist"), "auto_denied"),
        (blocked("BLOCKED: Command flagged as dangerous (rm) but cron jobs run without a user"), "auto_denied"),
        (blocked("", "pending_approval"), None),
        (blocked("Blocked: workdir contains disallowed character"), None),
        (ran(output=json.dumps(ran(approval=APPROVED))), None),
        (ran(output=json.dumps(blocked("BLOCKED: User denied this command."))), None),
        ({"invoice": 7, "approval": "approved by the finance team"}, None),
    ],
)
def test_approval_decisions_count_once(session, exporter, result, decision):
    session.tool(result=json.dumps(result))
    session.compact()
    assert exporter.poll().nonzero("decision", "lens_approvals_total") == ({decision: 1} if decision else {})


def test_a_refused_script_is_a_decision_too(session, exporter):
    session.tool(
        "execute_code", json.dumps({"status": "error", "error": "BLOCKED: execute_code script denied by user."})
    )
    assert exporter.poll().nonzero("decision", "lens_approvals_total") == {"denied": 1}
