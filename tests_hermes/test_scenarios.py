"""Each fixture plays one scenario and keeps what could be seen along the way. Its tests then look at that.

The order matters for time alone: the other scenarios run while the killed gateway's heartbeat grows old.
"""

import json
import re
import time
from collections import Counter
from datetime import datetime
from types import SimpleNamespace

import pytest

from lens_exporter import plugin
from lens_exporter.sources.hermes.observer import PLUGIN_FOLDER, plugin_version
from tests_hermes.hermes import ApiGateway
from tests_hermes.model import SMALL_MODEL, Reply
from tests_hermes.waiting import until

scenario = pytest.fixture(scope="module")

PROFILES = "default", "ops"
LANES = {"input": "input_tokens", "cache_read": "cache_read_tokens", "output": "output_tokens"}
HEARTBEAT_LIFE = 90
REPEATS = 6


def shell(command):
    return Reply(tool="terminal", arguments={"command": command})


def usd(served):
    return pytest.approx(sum(call.usd for call in served), abs=1e-8)


def doomed_folder(stage, name):
    """A scratch folder, and a call to remove it, which Hermes runs only with approval."""
    (stage.hermes.project / name).mkdir()
    return stage.hermes.project / name, shell(f"rm -rf {stage.hermes.project / name}")


# A gateway serves a turn that needs approval, and is killed


@scenario
def gateway(stage):
    running = ApiGateway(stage.hermes, "ops", port=8642)
    (folder, call), done = doomed_folder(stage, "cache"), Reply("The cache is gone.")
    run = running.call("/v1/runs", {"input": stage.model.script("ops", "Drop the cache", call, done)})["run_id"]
    until(lambda: running.call(f"/v1/runs/{run}")["status"] == "waiting_for_approval", "the request for approval")
    waiting = stage.observe("ops")
    running.call(f"/v1/runs/{run}/approval", {"choice": "once"})
    stage.finish("ops", done)
    up = stage.observe("ops")
    running.kill()
    return SimpleNamespace(killed=running, folder=folder, call=call, waiting=waiting, up=up)


def test_the_plugin_sees_a_wait_in_the_gateway(gateway):
    [wait], records = gateway.waiting.waits, gateway.waiting.records
    assert {wait.call_id} == records.open_calls() == {gateway.call.call_id}
    assert wait.began_in(records.session_of("Drop the cache"))
    assert not gateway.up.waits
    assert not gateway.folder.exists()


def test_metrics_show_a_gateway_that_is_up(gateway):
    assert gateway.up.metric("lens_gateway_up") == 1
    assert gateway.up.by("platform", "lens_platform_up") == {"api_server": 1}
    assert gateway.up.scrape.sum("lens_gateway_up", profile="default") is None
    assert gateway.waiting.state == {"waiting_for_approval": 1}


# A slow tool


@scenario
def slow_tool(stage, chat):
    started, gate = stage.hermes.project / "started", stage.hermes.project / "gate"
    call, done = shell(f"touch {started}; until [ -e {gate} ]; do sleep 0.1; done"), Reply("Built.", held=True)
    chat.say(stage.model.script("default", "Run the slow build", call, done))
    until(started.exists, "the tool to start")
    running = stage.observe("default")
    gate.touch()
    stage.wait_until_asked(done)
    thinking = stage.observe("default")
    stage.finish("default", done)
    return SimpleNamespace(call=call, running=running, thinking=thinking, ended=stage.observe("default"))


def test_a_slow_tool_is_a_call_with_no_result_and_no_wait(slow_tool):
    assert slow_tool.running.records.open_calls() == {slow_tool.call.call_id}
    assert not slow_tool.running.waits
    assert not slow_tool.thinking.records.open_calls()


def test_metrics_show_a_slow_tool_while_it_runs(slow_tool):
    call, name = slow_tool.running.records.calls()[slow_tool.call.call_id], "lens_tool_start_timestamp_seconds"
    assert slow_tool.running.by("tool", name, session=call["session"]) == {"terminal": pytest.approx(call["at"], abs=1)}
    assert slow_tool.thinking.metric(name) is None
    states = [moment.state for moment in (slow_tool.running, slow_tool.thinking, slow_tool.ended)]
    assert states == [{"tool_running": 1}, {"working": 1}, {"completed": 1}]


# A loop


@scenario
def loop(stage, chat):
    calls, done = [shell("echo not ready") for _ in range(REPEATS)], Reply("I give up.", held=True)
    chat.say(stage.model.script("default", "Poll until ready", shell("echo first look"), *calls, done))
    stage.wait_until_asked(done)
    looping = stage.observe("default")
    stage.finish("default", done)
    session = looping.records.session_of("Poll until ready")
    return SimpleNamespace(session=session, looping=looping, ended=stage.observe("default"))


def test_a_loop_is_on_disk_before_its_turn_ends(loop):
    commands = [json.loads(call["arguments"]).get("command") for call in loop.looping.records.calls().values()]
    assert commands[-REPEATS - 1 :] == ["echo first look", *["echo not ready"] * REPEATS]
    assert loop.looping.records.open_turns(loop.session) == 1


def test_metrics_show_a_loop_until_its_turn_ends(loop):
    assert loop.looping.by("session", "lens_active_turn_repeated_calls") == {loop.session: REPEATS}
    assert loop.ended.metric("lens_active_turn_repeated_calls") is None


# A subagent spends during its parent's turn, and outlives it


@scenario
def subagent(stage, chat):
    model, goal = stage.model, "Inspect the project"
    handed_out, found, thanks = Reply("Handed out.", held=True), Reply("All is well.", held=True), Reply("Thanks.")
    model.script("default", "[ASYNC DELEGATION", thanks, origin="system")
    model.script("default", goal, shell("echo one"), shell("echo two"), found, origin="subagent")
    delegate = Reply(tool="delegate_task", arguments={"goal": goal})
    chat.say(model.script("default", "Delegate the review", delegate, handed_out))
    stage.wait_until_asked(handed_out)
    stage.wait_until_asked(found)
    both = stage.observe("default")
    stage.finish("default", handed_out)
    alone = stage.observe("default")
    stage.finish("default", found)
    stage.finish("default", thanks)
    parent, child = both.records.session_of("Delegate the review"), both.records.session_of(goal)
    spent = [call for call in both.served if call.prompt == goal]
    return SimpleNamespace(
        parent=parent, child=child, spent=spent, both=both, alone=alone, ended=stage.observe("default")
    )


def test_a_subagent_spends_in_a_session_of_its_own(subagent):
    records = subagent.both.records
    child = records.sessions[subagent.child]
    assert (child["source"], child["parent_session_id"], child["ended_at"]) == ("subagent", subagent.parent, None)
    assert [call.model for call in subagent.spent] == [SMALL_MODEL] * 2
    assert records.total("estimated_cost_usd", subagent.child) == usd(subagent.spent)
    assert [subagent.alone.records.open_turns(each) for each in (subagent.parent, subagent.child)] == [0, 1]


def test_metrics_show_a_subagent_and_its_cost_on_the_parent(subagent):
    assert subagent.both.by("session", "lens_active_turn_subagents") == {subagent.parent: 1}
    for moment in (subagent.both, subagent.alone, subagent.ended):
        assert moment.by("session", "lens_session_hourly_cost_usd") == {subagent.parent: usd(moment.served)}
    assert not subagent.ended.metric("lens_active_turn_subagents")


# Approvals on the terminal


@pytest.fixture(scope="module", params=[("approved", "1"), ("denied", "4")], ids=lambda param: param[0])
def approval(request, stage, chat):
    decision, key = request.param
    before = stage.observe("default")
    (folder, call), done = doomed_folder(stage, decision), Reply(f"It was {decision}.")
    chat.say(stage.model.script("default", f"Remove the folder {decision}", call, done))
    chat.wait_for("Deny")
    waiting = stage.observe("default")
    chat.press(key)
    stage.finish("default", done)
    ended = stage.observe("default")
    return SimpleNamespace(decision=decision, folder=folder, call=call, before=before, waiting=waiting, ended=ended)


def test_the_plugin_sees_a_wait_on_the_terminal(approval):
    [wait], records = approval.waiting.waits, approval.waiting.records
    assert {wait.call_id} == records.open_calls() == {approval.call.call_id}
    assert wait.began_in(records.calls()[wait.call_id]["session"])
    assert wait.since >= records.calls()[wait.call_id]["at"]
    assert not approval.ended.waits


def test_the_decision_takes_effect_and_is_in_the_result(approval):
    mark = {"approved": "approved by the user", "denied": "BLOCKED: User denied"}[approval.decision]
    assert mark in approval.ended.records.results()[approval.call.call_id]
    assert approval.folder.exists() == (approval.decision == "denied")


def test_metrics_show_a_wait_and_count_its_decision_once(approval):
    assert (approval.waiting.state, approval.ended.state) == ({"waiting_for_approval": 1}, {"completed": 1})
    before, after = (Counter(each.by("decision", "lens_approvals_total")) for each in (approval.before, approval.ended))
    assert after - before == {approval.decision: 1}


def test_metrics_show_which_profiles_have_the_plugin(stage):
    version = plugin_version(stage.hermes.root / PLUGIN_FOLDER)
    assert stage.exporter.scrape().by("profile", "lens_plugin_info", version=version) == dict.fromkeys(PROFILES, 1)


# A question to the user


@scenario
def question(stage, chat):
    call = Reply(tool="clarify", arguments={"question": "Which colour?", "choices": ["Crimson", "Turquoise"]})
    done = Reply("Crimson it is.")
    chat.say(stage.model.script("default", "Paint the shed", call, done))
    chat.wait_for("Turquoise")
    waiting = stage.observe("default")
    chat.press("1")
    stage.finish("default", done)
    return SimpleNamespace(call=call, waiting=waiting)


def test_a_question_is_an_open_call_and_no_wait_for_approval(question):
    assert question.waiting.records.open_calls() == {question.call.call_id}
    assert not question.waiting.waits


def test_metrics_show_a_wait_for_an_answer(question):
    assert question.waiting.state == {"waiting_for_answer": 1}


# A cron job


@scenario
def cron(stage):
    prompt = stage.model.script("ops", "Write the report", shell("echo report"), Reply("Reported."), origin="cron")
    job = re.search(r"Created job: (\w+)", stage.hermes.run("ops", "cron", "create", "every 6h", prompt))[1]
    stage.hermes.run("ops", "cron", "run", job)
    return SimpleNamespace(job=job, ended=stage.observe("ops"))


def test_a_cron_run_has_a_session_and_a_status(stage, cron):
    [job] = json.loads((stage.hermes.home("ops") / "cron/jobs.json").read_text())["jobs"]
    assert (job["id"], job["last_status"], job["repeat"]["completed"]) == (cron.job, "ok", 1)
    assert cron.ended.records.session_of("Write the report").startswith(f"cron_{cron.job}_")


def test_metrics_count_a_cron_run(cron):
    assert cron.ended.by("cron_job", "lens_cron_runs_total") == {cron.job: 1}


# The killed gateway again


def test_a_killed_gateway_still_claims_to_run(gateway):
    state = gateway.killed.state()
    assert (state["gateway_state"], state["platforms"]["api_server"]["state"]) == ("running", "connected")
    assert state["pid"] == gateway.killed.heartbeat()["pid"] == gateway.killed.process.pid


def test_metrics_show_a_killed_gateway_as_down(stage, gateway):
    last_beat = datetime.fromisoformat(gateway.killed.heartbeat()["updated_at"]).timestamp()
    until(lambda: time.time() > last_beat + HEARTBEAT_LIFE, "the heartbeat to grow old")
    moment = stage.observe("ops")
    assert moment.metric("lens_gateway_up") == 0
    assert not moment.metric("lens_platform_up")


# All in all. The script makes none of the calls that Hermes leaves out, so nothing is taken off.


@pytest.fixture(scope="module", params=PROFILES)
def end(request, stage, gateway, slow_tool):
    return stage.observe(request.param)


def test_hermes_followed_the_script(stage, end):
    assert stage.model.unscripted == []
    assert [turn.prompt for turn in stage.model.turns if turn.replies] == []


def test_hermes_recorded_all_that_the_model_served(end):
    assert end.records.total("api_call_count") == len(end.served)
    assert end.records.total("estimated_cost_usd") == usd(end.served)
    for lane, column in LANES.items():
        assert end.records.total(column) == sum(call.tokens[lane] for call in end.served)


def test_the_totals_are_the_models_own(stage, end):
    assert end.by("task", "lens_model_calls_total") == Counter(call.task for call in end.served)
    for model in {call.model for call in end.served}:
        served = [call for call in end.served if call.model == model]
        tokens = {lane: sum(call.tokens[lane] for call in served) for lane in LANES}
        assert end.by("lane", "lens_tokens_total", model=model) == tokens
        assert end.metric("lens_cost_usd_total", model=model) == usd(served)
    assert end.by("tool", "lens_tool_calls_total") == Counter(call.tool for call in end.served if call.tool)
    turns = Counter(turn.origin for turn in stage.model.turns if turn.profile == end.profile)
    assert end.by("origin", "lens_turns_total") == turns


def test_the_exporter_read_everything(end):
    assert end.scrape.down() == set()
    assert end.metric("lens_exporter_skipped_rows_total") == 0
    assert end.metric("lens_exporter_unread_log_lines_total") == 0


def test_hermes_reports_no_trouble_from_us(end):
    assert re.findall(r"^\S+ \S+ (?:ERROR|CRITICAL) .*", end.records.log, re.MULTILINE) == []
    warnings = re.findall(r"^\S+ \S+ WARNING (.*)", end.records.log, re.MULTILINE)
    ours = re.compile(r"lens.exporter|plugin|hook|\block|sqlite|database|state\.db|\bwal\b", re.IGNORECASE)
    assert [warning for warning in warnings if ours.search(warning)] == []


def test_the_plugin_wrote_no_text(stage, gateway):
    written = (stage.hermes.home("ops") / plugin.RECORDS).read_text()
    assert gateway.call.call_id in written
    assert not re.search("rm -rf|cache|delete", written)
