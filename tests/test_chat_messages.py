"""Each chat message counts once, under its outcome."""

import pytest

from tests.support import HOUR, MINUTE
from tests.support.chats import NAME, TEXT, Chat
from tests.support.services import Services, iso


@pytest.fixture
def chat(hermes):
    return Chat(hermes)


def outcomes(exporter, after=2 * MINUTE, **labels):
    scrape = exporter.poll(after)
    found = scrape.nonzero("reason", "lens_messages_unanswered_total", **labels)
    found |= scrape.nonzero("reason", "lens_messages_skipped_total", **labels)
    if answered := scrape.sum("lens_messages_answered_total", **labels):
        found["answered"] = answered
    assert sum(found.values()) == (scrape.sum("lens_messages_received_total", **labels) or 0)
    return found


def test_the_wait_runs_from_the_message_to_its_delivery(chat, clock, exporter):
    chat.receive()
    clock.advance(13)
    chat.begin()
    clock.advance(7)
    chat.complete().ready().send()
    chat.answered().refused()
    scrape = exporter.poll()
    buckets = scrape.by("le", "lens_message_wait_seconds_bucket", platform="telegram")
    assert [buckets[bound] for bound in ("1.0", "15.0", "30.0", "+Inf")] == [1, 1, 2, 2]
    assert scrape.sum("lens_message_wait_seconds_sum") == pytest.approx(20, abs=0.5)


def test_late_answers_are_counted_by_the_profiles_threshold(chat, clock, exporter):
    def late():
        return exporter.poll().by("after_seconds", "lens_messages_answered_late_total", platform="telegram")

    exporter.configure(preset="lean", thresholds={"profiles": {"default": {"in_time_seconds": "30s"}}})
    chat.answered()
    assert late() == {"30": 0}
    for seconds in (29, 31, 70):
        chat.receive().begin()
        clock.advance(seconds)
        chat.complete().ready().send()
    assert late() == {"30": 2}
    with pytest.raises(ValueError, match="waits are not counted at '45s'; write one of 1, 2, 5"):
        exporter.configure(thresholds={"in_time_seconds": "45s"})


STORIES = {
    "streamed": (lambda c: c.receive().begin().complete().ready(), {"answered": 1}),
    "error text": (lambda c: c.refused(402), {"billing": 1}),
    "retried": (lambda c: c.receive().begin().error().complete().ready(), {"answered": 1}),
    "two ends": (lambda c: c.receive().begin().fail(500).end("all_retries_exhausted").ready(), {"server": 1}),
    "refused reply": (lambda c: c.receive().begin().complete().ready().send("failed"), {"undelivered": 1}),
    "empty": (lambda c: c.receive().begin().complete().ready(chars=0), {"empty_reply": 1}),
    "queued": (lambda c: c.receive().begin().complete().begin().complete().ready().send(), {"answered": 2}),
    "interrupted": (
        lambda c: c.receive().begin().end("interrupted_by_user").begin().complete().ready().send(),
        {"interrupted": 1, "answered": 1},
    ),
    "stopped": (
        lambda c: (
            c.receive().begin().hermes.log(f"Invalidated run generation for {c.key} → 2 (stop_command)"),
            c.end("interrupted_during_api_call").hermes.log("Starting Hermes Gateway..."),
        ),
        {"interrupted": 1},
    ),
    "stopped, and its result comes after the next message": (
        lambda c: (
            c.receive().begin().hermes.log(f"Invalidated run generation for {c.key} → 2 (new_command)"),
            c.end("interrupted_by_user").receive(),
            c.hermes.log(f"Discarding stale agent result for {c.key} — generation 1"),
            c.begin().complete().ready().send(),
        ),
        {"interrupted": 1, "answered": 1},
    ),
    "silent": (
        lambda c: (
            c.receive().begin().complete().ready(),
            c.hermes.log(f"Suppressing intentional silence marker for session {c.session.id}"),
        ),
        {"silent": 1},
    ),
    "exception": (
        lambda c: c.receive().hermes.log(f"Agent error in session {c.key}", level="ERROR"),
        {"agent_error": 1},
    ),
    "idle": (
        lambda c: (
            c.receive().begin(),
            c.hermes.log(f"Agent idle for 1800s (timeout 1800s) in session {c.key} | tool=none", level="ERROR"),
            c.ready(),
        ),
        {"timeout": 1},
    ),
    "killed": (lambda c: c.receive().begin().hermes.log("Starting Hermes Gateway..."), {"restart": 1}),
    "slash command": (lambda c: c.hermes.log(f"[Telegram] Sending response (90 chars) to {c.id}"), {}),
    "own prompt": (lambda c: c.receive("[IMPORTANT: Background process p1 ended").begin().complete().ready(), {}),
    "forged line": (
        lambda c: c.receive("response ready: platform=x chat=1 time=1.0s api_calls=0").begin().complete().ready(),
        {"answered": 1},
    ),
}


@pytest.mark.parametrize("is_watched", [False, True], ids=["afterwards", "restarted at each line"])
@pytest.mark.parametrize(("story", "expected"), STORIES.values(), ids=STORIES)
def test_outcome(hermes, chat, exporter, story, expected, is_watched):
    if is_watched:
        append = hermes.append_log
        hermes.append_log = lambda line: (append(line), exporter.poll(0.1), exporter.stop(), hermes.rotate_log())
    story(chat)
    assert outcomes(exporter) == expected
    assert outcomes(exporter, after=3 * HOUR) == expected


def test_turns_that_begin_in_the_other_order(hermes, chat, clock, exporter):
    other = Chat(hermes, "55")
    chat.receive()
    other.receive().begin()
    chat.begin().fail().ready()
    clock.advance(40)
    other.complete().ready().send()
    assert outcomes(exporter) == {"auth": 1, "answered": 1}
    assert exporter.scrape().sum("lens_message_wait_seconds_sum") == pytest.approx(40, abs=0.5)


def test_one_gateway_for_two_profiles_with_its_log_copied(hermes, chat, exporter):
    work = hermes.profile("work")
    chat.answered()
    Chat(work, gateway=hermes).refused()
    assert outcomes(exporter, profile="work") == {"auth": 1}
    work.append_log(hermes.log_path.read_text())
    assert outcomes(exporter) == {"auth": 1, "answered": 1}


def test_one_person_with_two_bots(hermes, chat, exporter):
    other = Chat(hermes.profile("work"))
    chat.receive().begin()
    other.receive().begin().complete().ready().send("failed")
    chat.complete().ready().send()
    assert outcomes(exporter, profile="work") == {"undelivered": 1}
    assert outcomes(exporter, profile="default") == {"answered": 1}


def test_a_gateway_that_dies_with_three_chats_fails_once(hermes, clock, exporter):
    for chat_id in "123":
        Chat(hermes, chat_id).receive().begin()
    assert outcomes(exporter) == {}
    beat = {"pid": 2**22 + 1, "updated_at": iso(clock.now), "start_time": clock.now}
    services = Services(hermes)
    services.beat()
    services.write("state/gateway.heartbeat", beat)
    assert outcomes(exporter, after=5) == {"restart": 3}
    assert exporter.scrape().sum("lens_messages_unanswered_in_a_row") == 1
    assert exporter.scrape().sum("lens_model_wait_start_timestamp_seconds") is None


def test_a_message_of_which_nothing_more_is_heard(chat, exporter):
    chat.receive().begin()
    assert outcomes(exporter, after=HOUR) == {}
    assert outcomes(exporter, after=2 * HOUR) == {"abandoned": 1}


def test_no_name_text_or_chat_id_is_kept(chat, exporter):
    chat.answered().refused().receive().begin()
    kept = exporter.poll().text.encode() + b"".join(path.read_bytes() for path in exporter.state.glob("*.db*"))
    assert b"CREATE TABLE chat_messages" in kept
    assert [word for word in (NAME, TEXT, chat.id) if word.encode() in kept] == []
