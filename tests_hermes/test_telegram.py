"""Faults staged on a real gateway with a Telegram bot. Each scene but the last mends its fault, and ends in quiet."""

import pytest

from tests_hermes.model import MAIN_MODEL, Reply
from tests_hermes.telegram import BAD_GATEWAY, BLOCKED, GROUP, PEOPLE
from tests_hermes.waiting import until

FIRST, SECOND, THIRD = PEOPLE
ANSWERED, UNANSWERED = "lens_messages_answered_total", "lens_messages_unanswered_total"


@pytest.fixture(autouse=True)
def default_thresholds(bot):
    yield
    bot.exporter.configure()


def test_healthy_chats_are_answered_and_raise_nothing(bot):
    assert bot.chat(FIRST) == [FIRST]
    assert bot.chat(SECOND, Reply(tool="terminal", arguments={"command": "echo hello"})) == [SECOND]
    assert bot.chat(FIRST, in_group=True) == bot.chat(THIRD, in_group=True) == [GROUP]
    bot.wait_for_total(ANSWERED, 4, platform="telegram")
    assert bot.total("lens_messages_received_total") == bot.total("lens_message_wait_seconds_count") == 4
    assert bot.total(UNANSWERED) == bot.total("lens_exporter_unread_log_lines_total") == 0
    assert (bot.exporter.concerns(), bot.ever_fired()) == ({}, set())


def test_a_turn_that_its_person_stops_is_owed_no_answer(bot):
    never = Reply("Too late", held=True)
    bot.ask(SECOND, never)
    until(never.asked.is_set, "the call to the model")
    bot.telegram.say(SECOND, "/stop")
    bot.wait_for_total("lens_messages_skipped_total", 1, reason="interrupted")
    never.released.set()
    assert (bot.total(UNANSWERED), bot.exporter.concerns()) == (0, {})


def test_no_credit(bot):
    before = bot.total(UNANSWERED)
    for number, person in enumerate(PEOPLE, 1):
        bot.ask(person, Reply("Insufficient credits", status=402))
        bot.wait_for_total(UNANSWERED, before + number)
    summary = bot.wait_for_alert("LensMessagesUnanswered")
    assert all(words in summary for words in ("3 messages", "telegram", MAIN_MODEL, "credit")), summary
    for person in PEOPLE:
        bot.chat(person)
    bot.wait_for_quiet()


def test_a_model_that_hangs(bot):
    late = Reply("At last", held=True)
    bot.ask(FIRST, late)
    until(late.asked.is_set, "the call to the model")
    bot.exporter.configure(model_wait_seconds="3s")
    assert MAIN_MODEL in bot.wait_for_alert("LensModelHangs")
    late.released.set()
    bot.wait_for_quiet()


def test_a_loop_of_two_calls(bot):
    add = {"action": "add", "target": "memory", "content": "The build is green"}
    remove = {"action": "remove", "target": "memory", "old_text": "The build is green"}
    calls = [Reply(tool="memory", arguments=arguments) for _ in range(8) for arguments in (add, remove)]
    done = Reply("I give up", held=True)
    bot.ask(SECOND, *calls, done)
    until(done.asked.is_set, "the loop to run")
    assert "memory" in bot.wait_for_alert("LensLoop")
    done.released.set()
    bot.wait_for_quiet()


def test_replies_that_telegram_refuses(bot):
    answered, unanswered = bot.total(ANSWERED), bot.total(UNANSWERED)
    bot.telegram.refuses_replies = BLOCKED
    for number, person in enumerate(PEOPLE, 1):
        bot.ask(person, Reply("Nobody sees this"))
        bot.wait_for_total(UNANSWERED, unanswered + number)
    assert "telegram" in bot.wait_for_alert("LensRepliesUndelivered")
    assert bot.total(ANSWERED) == answered
    bot.telegram.refuses_replies = None
    for person in PEOPLE:
        bot.chat(person)
    bot.wait_for_quiet()


def test_a_telegram_that_answers_502(bot):
    bot.exporter.configure(platform_failing_seconds="4s")
    bot.telegram.refuses_all = BAD_GATEWAY
    assert bot.wait_for_alert("LensPlatformUnreachable").endswith("Its servers answer with errors.")
    assert bot.gateway.state()["platforms"]["telegram"]["state"] == "connected"
    bot.telegram.refuses_all = None
    bot.chat(FIRST)
    bot.wait_for_quiet()


def test_a_restart_by_the_owner_is_told_from_a_restart_loop(bot):
    bot.gateway.process.terminate()  # as `systemctl restart` does
    bot.gateway.process.wait()
    assert bot.exporter.concerns() == {}
    bot.gateway.start()
    assert bot.total("lens_gateway_recent_starts", trigger="requested") == 1

    bot.gateway.kill()
    assert "has crashed" in bot.wait_for_alert("LensGatewayDown")
    for _ in range(2):
        bot.gateway.start()
        assert "LensGatewayRestarting" not in bot.exporter.concerns()
        bot.gateway.kill()
    bot.gateway.start()
    assert "5 times" in bot.wait_for_alert("LensGatewayRestarting")  # the first start, the owner's, and three more
