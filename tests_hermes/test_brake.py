"""The brake, judged by the scripted model's own ledger. The exporter polls at its default interval.

Four loops run at once, at $0.60 every 2 s against a limit of $3. Run it with `-s` to see the overshoot.
"""

import json
import re
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests_hermes.conftest import new_hermes
from tests_hermes.exporter import Serve, install, lens_exporter
from tests_hermes.hermes import Chat, TelegramGateway
from tests_hermes.model import MAIN_MODEL, Reply
from tests_hermes.records import Records
from tests_hermes.telegram import PEOPLE, Telegram
from tests_hermes.waiting import until

scenario = pytest.fixture(scope="module")

LIMIT, PRICE, SECONDS, POLL_SECONDS = 3, 0.6, 2, 5
TOKENS = {"input": 1_000, "cache_read": 0, "output": 39_800}  # $0.003 + $0.597
NOTICE = "Stopped by the lens-exporter brake."
LOOPER, DELEGATOR, BYSTANDER = PEOPLE
PROMPTS = {
    "terminal": "Loop in the terminal",
    "gateway": "Loop in the chat",
    "cron": "Loop in the job",
    "subagent": "Loop for your parent",
}
_numbers = count(1)


def endless_loop(stage):
    """Nine calls cost $5.40. Only on a machine too slow to poll in 8 s does the ninth wait for the exporter."""
    answered = []

    def pace():
        answered.append(time.time())
        if len(answered) == 9:
            limit_stored_by = answered[5] - SECONDS  # when the sixth call was asked for
            until(lambda: stage.exporter.last_poll() > limit_stored_by + 0.5, "a poll")

    def call():
        arguments = {"todos": [{"id": "1", "content": f"Step {next(_numbers)}", "status": "pending"}]}
        return Reply(tool="todo", arguments=arguments, seconds=SECONDS, tokens=TOKENS, pace=pace)

    return [*(call() for _ in range(20)), Reply("Nothing stopped me.")]


def last_words(stage, prompt):
    """The final reply of the session that has this prompt, if it has one."""
    records = Records(stage.hermes.root)
    sessions = [row["session_id"] for row in records.messages if row["role"] == "user" and prompt in row["content"]]
    rows = [row for row in records.messages if row["session_id"] in sessions[:1] and row["role"] == "assistant"]
    return rows and not rows[-1]["tool_calls"] and rows[-1]["content"]


def ask(stage, person):
    """Returns the model's reply, once it has reached the person."""
    reply = Reply(f"Answer number {next(_numbers)}.")
    stage.telegram.say(person, stage.model.script("default", f"Question number {next(_numbers)}.", reply))
    assert until(lambda: stage.telegram.chats_told(reply.text), "the answer") == [person]
    return reply


@scenario
def stage(tmp_path_factory):
    hermes, model = new_hermes(tmp_path_factory)
    telegram = Telegram()

    def prepare():
        install(hermes, "brake")

    gateway = TelegramGateway(hermes, "default", telegram, prepare, delegation={"model": MAIN_MODEL})
    exporter = Serve(hermes, port=10644, interval=f"{POLL_SECONDS}s", brake={"session_hourly_cost_usd": LIMIT})
    chat = Chat(hermes, "default")
    yield SimpleNamespace(hermes=hermes, model=model, telegram=telegram, exporter=exporter, chat=chat)
    chat.quit()
    gateway.kill()
    exporter.kill()
    telegram.shutdown()
    model.shutdown()


@scenario
def stopped(stage):
    model, hermes = stage.model, stage.hermes
    # A subagent's report quotes its goal, so that turn comes first in the script.
    model.script("default", "[ASYNC DELEGATION", Reply("The parent was not held."))
    for prompt in PROMPTS.values():
        model.script("default", prompt, *endless_loop(stage))
    job = re.search(r"Created job: (\w+)", hermes.run("default", "cron", "create", "every 6h", PROMPTS["cron"]))[1]
    run = hermes.start("default", "cron", "run", job)
    stage.chat.say(PROMPTS["terminal"])
    stage.telegram.say(LOOPER, PROMPTS["gateway"])
    delegate = Reply(tool="delegate_task", arguments={"goal": PROMPTS["subagent"]})
    stage.telegram.say(DELEGATOR, model.script("default", "Hand it out", delegate, Reply("Handed out.")))
    replies = {
        where: until(lambda p=prompt: last_words(stage, p), f"the end in the {where}")
        for where, prompt in PROMPTS.items()
    }
    run.wait()
    until(lambda: len(stage.telegram.chats_told(NOTICE)) >= 2, "both chats to be told")
    spent = {
        where: sum(call.usd for call in model.ledger if call.prompt == prompt) for where, prompt in PROMPTS.items()
    }
    print("\nspent against $3:", ", ".join(f"{where} ${usd:.2f}" for where, usd in spent.items()))
    return SimpleNamespace(replies=replies, spent=spent, job=job)


@pytest.mark.parametrize("where", PROMPTS)
def test_a_loop_is_stopped_before_five_and_a_half_dollars(stopped, where):
    assert NOTICE in stopped.replies[where]
    assert "its limit of $3.00" in stopped.replies[where]
    assert LIMIT - 1e-6 < stopped.spent[where] < 5.5


def test_each_person_is_told(stage, stopped):
    stage.chat.wait_for("lens-exporter brake")
    assert {*stage.telegram.chats_told(NOTICE)} == {LOOPER, DELEGATOR}


def test_another_session_goes_on(stage, stopped):
    ask(stage, BYSTANDER)


def test_the_stops_are_counted_as_such_and_book_no_call(stage, stopped):
    def settled():
        scrape = stage.exporter.scrape()
        limited = scrape.nonzero("origin", "lens_turns_finished_total", outcome="limited")
        return limited == {"human": 2, "cron": 1, "subagent": 1, "system": 1} and scrape

    scrape = until(settled, "five turns to count as limited")
    # A title may still be on its way.
    until(lambda: stage.exporter.scrape().sum("lens_model_calls_total") == len(stage.model.ledger), "the same calls")
    assert scrape.sum("lens_cron_job_failure_streak", cron_job=stopped.job) == 1
    assert scrape.sum("lens_messages_skipped_total", reason="held") == 1
    assert scrape.sum("lens_brake_armed") == 1
    concerns = stage.exporter.concerns()
    assert "LensBrakeHoldsSession" in concerns
    assert not {"LensRunawayCost", "LensCronFailing", "LensMessagesUnanswered"} & concerns.keys()


def test_after_the_release_that_the_reply_names_it_goes_on_with_its_history(stage, stopped):
    command = re.search(r"`lens-exporter (release \w+)`", stopped.replies["gateway"])[1]
    assert "may use another $3.00" in lens_exporter(stage.hermes, *command.split())
    stage.exporter.scrape()
    history = json.dumps(ask(stage, LOOPER).history)
    assert PROMPTS["gateway"] in history
    assert history.count('"role": "tool"') == round(stopped.spent["gateway"] / PRICE)


def test_with_the_exporter_killed_or_rubbish_in_the_file_hermes_works_as_without_the_plugin(stage, stopped):
    (path,) = Path(stage.hermes.user).rglob("holds.json")
    stage.exporter.kill()
    last = path.read_bytes()
    path.write_bytes(b"\xff\x00 rubbish")
    ask(stage, DELEGATOR)

    path.write_bytes(last)
    listed = json.loads(last)
    assert listed["lapses_at"] - listed["written_at"] == pytest.approx(30)
    assert len(listed["profiles"][0]["holds"]) == 3
    until(lambda: time.time() > listed["lapses_at"], "the holds to lapse")
    ask(stage, DELEGATOR)
    assert not re.findall(r"(?im)^\S+ \S+ (?:WARNING|ERROR) .*(?:middleware|brake).*", Records(stage.hermes.root).log)
