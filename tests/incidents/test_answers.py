"""The bot answers nobody, though its gateway is up; and the like that must wake nobody."""

from datetime import timedelta, timezone
from functools import partial

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.chats import Chat
from tests.support.services import Services

UNANSWERED, HANGS, UNDELIVERED = "LensMessagesUnanswered", "LensModelHangs", "LensRepliesUndelivered"


@pytest.fixture
def chat(hermes):
    return Chat(hermes)


@pytest.fixture
def wait(hermes, vigil):
    vigil.step = MINUTE
    services = Services(hermes)
    return lambda seconds: vigil.watch(seconds, services.beat)


def repeat(times, step, wait, seconds=3 * MINUTE):
    for _ in range(times):
        step()
        wait(seconds)


@pytest.mark.parametrize(
    ("status", "words", "cause"),
    [
        (401, "no", "the key or login is refused"),
        (402, "no", "the account is out of credit"),
        (400, "Your credit balance is too low", "the account is out of credit"),
        (429, "no", "a rate limit or quota is reached"),
    ],
)
def test_the_third_failed_message_names_the_cause_and_an_answer_ends_it(chat, vigil, wait, status, words, cause):
    repeat(3, lambda: chat.refused(status, words), wait)
    (heard,) = vigil.heard
    assert (heard.name, heard.after) == (UNANSWERED, 6 * MINUTE)
    assert heard.summary == (
        "Profile default: 3 messages in a row got no answer on telegram: calls to the model large at openrouter fail, "
        f"as {cause}."
    )
    chat.answered()
    assert wait(2 * MINUTE).firing_now() == set()


@pytest.mark.parametrize(
    "message",
    [
        lambda chat: chat.receive().begin().fail(),
        lambda chat: chat.begin().fail(),
        lambda chat: chat.receive().fail().ready(),
        lambda chat: (chat.session.prompt(), chat.fail()),
    ],
    ids=["no reply line", "no gateway lines", "no start line", "level WARNING"],
)
def test_it_needs_no_more_than_the_failures(chat, vigil, wait, message):
    repeat(3, lambda: message(chat), wait)
    assert vigil.first(UNANSWERED).after == 6 * MINUTE
    assert "3 messages in a row" in vigil.first(UNANSWERED).summary
    assert "key" in vigil.first(UNANSWERED).summary


def test_a_key_that_cannot_be_had_begins_no_turn(chat, vigil, wait, exporter):
    repeat(6, lambda: chat.without_credentials().ready(api_calls=0).send(), wait, MINUTE)
    assert vigil.first(UNANSWERED).after == 2 * MINUTE
    assert vigil.first(UNANSWERED).summary.endswith("calls to the model large fail, as the key or login is refused.")
    assert exporter.scrape().nonzero("kind", "lens_api_errors_total") == {"auth": 6}


def test_one_message_a_day_is_enough_and_the_alert_ages(chat, vigil, wait):
    vigil.step = 3 * HOUR
    repeat(3, chat.refused, wait, DAY)
    assert (vigil.first(UNANSWERED).after, vigil.firing_now()) == (2 * DAY, set())


def test_one_chat_fails_while_another_is_answered(hermes, chat, vigil, wait):
    other = Chat(hermes, "55")
    repeat(3, lambda: (chat.refused(400), other.answered()), wait, MINUTE)
    assert vigil.names() == {UNANSWERED}


def test_an_outage_with_many_errors_is_told_once(chat, vigil, wait):
    repeat(6, lambda: chat.receive().begin().error().error().fail(500).ready(), wait, MINUTE)
    chat.answered()
    assert [each.name for each in wait(10 * MINUTE).heard] == [UNANSWERED]


def test_errors_that_retries_cure_are_told_with_their_counts(chat, vigil, wait):
    for _ in range(7):
        chat.receive().begin().error().error().complete().ready().send()
    (heard,) = wait(18 * MINUTE).heard
    assert heard.summary == (
        "Profile default: 14 of 21 calls to openrouter failed in 15 minutes. Most were to the model large, and failed "
        "as the provider has server errors."
    )
    assert vigil.firing_now() == set()


def test_a_short_outage_that_is_over_is_quiet_however_many_calls_it_failed(chat, wait):
    chat.receive().begin()
    for _ in range(12):
        chat.error()
    chat.complete().ready().send()
    assert wait(4 * MINUTE).heard == []


@pytest.mark.parametrize("tools", [0, 1])
def test_a_model_that_never_answers(hermes, chat, vigil, wait, tools):
    chat.receive().begin()
    for _ in range(tools):
        hermes.log_call(chat.session)
        chat.session.tool()
    wait(20 * MINUTE)
    assert 10 * MINUTE <= vigil.first(HANGS).after <= 11 * MINUTE
    assert vigil.firing_now() == {HANGS}
    chat.complete().ready().send()
    assert wait(2 * MINUTE).firing_now() == set()


def test_asking_again_and_timeouts_do_not_hide_a_hang(chat, vigil, wait):
    chat.receive().begin()
    wait(3 * MINUTE)
    repeat(3, lambda: chat.error(504).end("interrupted_during_api_call").begin("hello?"), wait)
    assert vigil.names() == {HANGS}


@pytest.mark.parametrize("tool", ["terminal", "delegate_task", "clarify"])
def test_a_turn_that_waits_for_something_else_does_not_hang(hermes, chat, wait, tool):
    chat.receive().begin()
    hermes.log_call(chat.session)
    chat.session.ask((tool, {}))
    assert HANGS not in wait(14 * MINUTE).names()


def test_a_log_in_another_time_zone_does_not_look_like_a_hang(hermes, chat, vigil, wait):
    hermes.log = partial(hermes.log, zone=timezone(timedelta(hours=-1)))
    chat.receive().begin()
    assert wait(5 * MINUTE).names() == set()
    assert wait(7 * MINUTE).names() == {HANGS}


def test_a_review_that_died_does_not_make_the_next_turn_hang(chat, wait):
    chat.answered().begin("Review the conversation above")
    wait(3 * MINUTE)
    chat.begin().end("text_response(finish_reason=stop)")  # with no line from the gateway
    assert wait(14 * MINUTE).heard == []


def test_a_killed_terminal_does_not_hang(hermes, wait):
    Chat(hermes, platform="cli").begin()
    assert wait(14 * MINUTE).heard == []


@pytest.mark.parametrize(
    "message",
    [
        lambda chat: chat.receive().begin().complete().ready().send("failed"),
        lambda chat: chat.receive().begin().complete().ready().send("attempting"),
        lambda chat: (chat.session.turn(usd=0), chat.send("failed")),
        lambda chat: (
            chat.receive().begin().complete().ready(),
            chat.hermes.log("[Telegram] Failed to deliver response after 2 retries: Bad Gateway", level="ERROR"),
        ),
    ],
    ids=["refused", "stuck", "store alone", "log alone"],
)
def test_replies_that_do_not_arrive(chat, vigil, wait, exporter, message):
    repeat(3, lambda: message(chat), wait, MINUTE)
    assert [each.name for each in wait(3 * MINUTE).heard] == [UNDELIVERED]
    assert not exporter.scrape().sum("lens_messages_answered_total")
    chat.answered()
    assert [each.name for each in wait(3 * MINUTE).heard] == [UNDELIVERED]
    assert vigil.firing_now() == set()


def test_replies_that_are_sent_again_end_the_alert(hermes, chat, vigil, wait):
    repeat(3, lambda: chat.receive().begin().complete().ready().send("failed"), wait, MINUTE)
    hermes.sql("UPDATE delivery_obligations SET state = 'delivered', updated_at = ?", hermes.clock.now)
    assert (wait(2 * MINUTE).firing_now(), vigil.names()) == (set(), {UNDELIVERED})


@pytest.mark.parametrize(
    "messages",
    [
        lambda chat: chat.refused().refused().answered(),
        lambda chat: chat.receive().begin().complete().ready().send("failed").answered(),
        lambda chat: chat.receive().begin().end("interrupted_by_user").ready(chars=0),
        lambda chat: chat.without_credentials().begin().complete().ready().send(),
        lambda chat: (chat.session.prompt(), chat.fail(), chat.session.turn(usd=0)),
        lambda chat: chat.answered().begin("Review the conversation above").fail(),
    ],
    ids=["cured", "one refused reply", "stopped", "fallback", "cured at level WARNING", "failed review"],
)
def test_what_needs_no_mending_is_quiet(chat, wait, messages):
    repeat(4, lambda: messages(chat), wait, MINUTE)
    assert wait(12 * MINUTE).heard == []


def test_old_history_is_quiet(hermes, chat, wait):
    chat.refused().refused().refused()
    for _ in range(3):
        chat.receive().begin().complete().ready().send("failed")
    chat.receive().begin()
    hermes.clock.advance(DAY)
    assert wait(2 * MINUTE).heard == []
