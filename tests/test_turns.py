"""A turn is followed while it runs, and counted once when it is over, whichever source tells of it."""

import logging
from collections import Counter
from datetime import timedelta, timezone

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.hermes import Hermes
from tests.support.live import (
    REVIEW,
    active,
    begin,
    finish,
    land_rows,
    log_end,
    log_error,
    log_start,
    log_tool,
    near,
    observed,
    outcomes,
    state,
)


@pytest.fixture
def session(hermes):
    return hermes.session("chat")


@pytest.fixture(params=["watched", "read afterwards"])
def wait(request, exporter, clock):
    """Lets time pass, with or without a poll at the end."""
    return exporter.poll if request.param == "watched" else clock.advance


@pytest.mark.parametrize("is_logged", [True, False])
def test_a_turn_from_start_to_end(session, exporter, clock, is_logged):
    started_at = clock.now
    (begin if is_logged else type(session).prompt)(session)
    assert active(exporter.poll(10)) == {"chat": near(started_at)}

    session.spend(0.5)
    session.tool()
    session.ask(("terminal", {}))
    scrape = exporter.poll(10)
    assert (active(scrape, "cost_usd"), active(scrape, "tool_calls")) == ({"chat": 0.5}, {"chat": 2})
    assert outcomes(scrape) == {}

    session.spend(0.25)
    session.reply()
    if is_logged:
        log_end(session)
    scrape = exporter.poll()
    assert (active(scrape), outcomes(scrape, origin="human")) == ({}, {"completed": 1})
    assert observed(scrape, "duration_seconds") == (1, near(20))
    assert observed(scrape, "cost_usd") == (1, 0.75)
    assert observed(scrape, "tool_calls") == (1, 2)


def test_a_turn_holds_nothing_of_the_one_before(session, exporter):
    begin(session)
    session.tool()
    finish(session, usd=3)
    begin(session)
    scrape = exporter.poll()
    assert (active(scrape, "cost_usd"), active(scrape, "tool_calls")) == ({"chat": 0}, {"chat": 0})


@pytest.mark.parametrize(
    ("reason", "outcome"),
    [
        ("partial_stream_recovery", "completed"),
        ("interrupted_by_user", "interrupted"),
        ("interrupted_during_api_call", "interrupted"),
        ("interrupted_by_system(turn_liveness_watchdog)", "interrupted"),
        ("interrupted_during_api_call(gateway_shutdown)", "interrupted"),
        ("budget_exhausted", "limited"),
        ("review_input_budget_exhausted", "limited"),
        ("compaction_handoff_not_actionable", "failed"),
        ("session_persistence_failed", "failed"),
        ("max_iterations_reached(90/90)", "limited"),
        ("guardrail_halt", "limited"),
        ("empty_response_exhausted", "failed"),
        ("all_retries_exhausted_no_response", "failed"),
        ("local_processing_error(first line\nsecond line)", "failed"),
        ("unknown", "abandoned"),
        ("a_future_reason", "abandoned"),
    ],
)
def test_the_logged_reason_gives_the_outcome(session, exporter, reason, outcome):
    begin(session)
    exporter.poll()
    log_end(session, reason)
    scrape = exporter.poll()
    assert (active(scrape), outcomes(scrape)) == ({}, {outcome: 1})


@pytest.mark.parametrize(("reason", "outcome"), [("max_iterations_reached(9/9)", "limited"), ("new", "completed")])
def test_a_known_reason_overrules_the_last_reply(session, exporter, reason, outcome):
    begin(session)
    finish(session, reason=reason)
    assert outcomes(exporter.poll()) == {outcome: 1}


@pytest.mark.parametrize("is_start_logged", [True, False])
@pytest.mark.parametrize(
    "error",
    [
        "API call failed after 3 retries. HTTP 429: slow down",
        "[subagent-0] Non-retryable client error: Error code: 401",
        "Invalid API response after 3 retries.",
        "Context length exceeded: 210,000 tokens. Cannot compress further.",
    ],
)
def test_a_final_error_fails_the_turn(session, exporter, error, is_start_logged):
    (begin if is_start_logged else type(session).prompt)(session)
    exporter.poll(8)
    log_error(session, error)
    scrape = exporter.poll()
    assert (active(scrape), outcomes(scrape)) == ({}, {"failed": 1})
    assert observed(scrape, "duration_seconds") == (1, near(8))


def test_other_errors_leave_the_turn_open(session, exporter):
    begin(session)
    log_error(session, "Outer loop error in API call #4")
    assert [*active(exporter.poll())] == ["chat"]


def test_at_level_warning_an_error_fails_one_turn_and_not_the_retry_too(session, exporter, clock):
    session.prompt()
    clock.advance(8)
    log_error(session)
    session.prompt()
    scrape = exporter.poll()
    assert ([*active(scrape)], outcomes(scrape)) == (["chat"], {"failed": 1})


@pytest.mark.parametrize("is_logged", [True, False])
def test_the_next_turn_closes_one_that_never_ended(session, exporter, is_logged):
    start = begin if is_logged else type(session).prompt
    start(session)
    exporter.poll(60)
    start(session)
    scrape = exporter.poll()
    assert (active(scrape), outcomes(scrape)) == ({"chat": near(exporter.clock.now - 5)}, {"abandoned": 1})
    assert observed(scrape, "duration_seconds") == (None, None)


def test_an_unlogged_turn_does_not_take_the_next_turns_lines(session, exporter, wait):
    session.prompt()
    exporter.clock.advance(60)
    begin(session)
    wait(10)
    finish(session)
    scrape = exporter.poll()
    assert outcomes(scrape) == {"abandoned": 1, "completed": 1}
    assert observed(scrape, "duration_seconds") == (1, near(10))


def test_the_sessions_end_closes_its_turn(session, exporter, clock):
    begin(session)
    session.ask(("terminal", {}))
    exporter.poll(HOUR)
    session.end()
    scrape = exporter.poll()
    assert (active(scrape), outcomes(scrape)) == ({}, {"abandoned": 1})
    assert state(scrape) == ("failed", near(clock.now - 5))


@pytest.mark.parametrize("close", [lambda session: session.end("cron_complete"), lambda session: session.prompt()])
def test_an_error_that_is_read_a_poll_after_the_store_still_counts(session, exporter, clock, close):
    session.prompt()
    exporter.poll(30)
    log_error(session)
    line = session.hermes.log_path.read_bytes()
    session.hermes.log_path.write_bytes(b"")
    close(session)
    exporter.poll(0)
    session.hermes.append_log(line)
    assert outcomes(exporter.poll()) == {"failed": 1}


@pytest.mark.parametrize(("has_tool", "patience"), [(False, 15 * MINUTE), (True, 2 * HOUR)])
def test_silence_closes_a_turn(session, exporter, has_tool, patience):
    started_at = begin(session)
    if has_tool:
        session.ask(("terminal", {}))
    assert [*active(exporter.poll(patience - 5))] == ["chat"]
    scrape = exporter.poll(10)
    assert (active(scrape), outcomes(scrape)) == ({}, {"abandoned": 1})
    assert state(scrape) == ("failed", near(started_at + patience))
    assert state(exporter.poll(15 * MINUTE))[0] == "idle"


def test_logged_calls_are_no_silence(session, hermes, exporter):
    begin(session)
    exporter.poll(14 * MINUTE)
    hermes.log_call(session)
    assert [*active(exporter.poll(14 * MINUTE))] == ["chat"]


def test_a_busy_subagent_keeps_its_parent_alive(session, exporter):
    begin(session)
    session.ask(("delegate_task", {}))
    begin(helper := session.subagent())
    for _ in range(13):
        scrape = exporter.poll(10 * MINUTE)
        helper.tool()
    assert (outcomes(scrape), active(scrape, "subagents")) == ({}, {"chat": 1})


def test_a_turn_stays_active_until_its_subagents_have_finished(session, exporter):
    started_at = begin(session)
    session.tool("delegate_task")
    begin(helper := session.subagent())
    finish(session, usd=0.25)
    exporter.poll()
    helper.spend(2)
    helper.tool()
    scrape = exporter.poll()
    assert active(scrape) == {"chat": near(started_at)}
    assert (active(scrape, "cost_usd"), active(scrape, "tool_calls")) == ({"chat": 2.25}, {"chat": 2})

    log_error(helper)
    scrape = exporter.poll()
    assert active(scrape) == {}
    assert (outcomes(scrape, origin="human"), outcomes(scrape, origin="subagent")) == ({"completed": 1}, {"failed": 1})
    assert state(scrape)[0] == "completed"


def test_a_turn_that_resumes_after_its_time_out_shows_again_and_counts_once(session, exporter):
    started_at = begin(session)
    assert outcomes(exporter.poll(HOUR)) == {"abandoned": 1}
    session.tool()
    assert active(exporter.poll()) == {"chat": near(started_at)}
    finish(session)
    scrape = exporter.poll()
    assert (outcomes(scrape), state(scrape)[0]) == ({"abandoned": 1}, "completed")
    assert observed(scrape, "tool_calls")[0] == scrape.turns == 1


def test_a_turn_that_is_nudged_on_after_its_answer_shows_again_and_counts_once(session, exporter):
    session.turn()
    exporter.poll()
    session.prompt("[System: Continue now.]")
    session.ask(("terminal", {}))
    assert state(exporter.poll())[0] == "tool_running"
    session.reply()
    scrape = exporter.poll()
    assert (active(scrape), outcomes(scrape)) == ({}, {"completed": 1})


def test_a_message_delivered_into_the_session_later_does_not_lengthen_its_last_turn(session, exporter, wait):
    begin(session)
    wait(10)
    finish(session)
    wait(HOUR)
    session.message("assistant", "the nightly report")
    assert observed(exporter.poll(), "duration_seconds") == (1, near(10))


def test_rotating_compression_in_mid_turn(session, exporter, wait):
    started_at = begin(session)
    session.spend(1)
    session.tool()
    wait(10)
    continued = session.compress()
    wait(10)
    continued.spend(0.5)
    continued.ask(("terminal", {}))
    scrape = exporter.poll(10)
    assert active(scrape) == {"chat": near(started_at)}
    assert (active(scrape, "cost_usd"), active(scrape, "tool_calls")) == ({"chat": 1.5}, {"chat": 2})
    assert (active(scrape, "subagents"), state(scrape)[0]) == ({"chat": 0}, "tool_running")

    finish(continued, usd=0.25)
    scrape = exporter.poll()
    assert (outcomes(scrape), observed(scrape, "cost_usd")) == ({"completed": 1}, (1, 1.75))


class TestBefore018:
    @pytest.fixture
    def hermes(self, home, clock):
        return Hermes(home, clock, schema=11)

    def test_the_log_shows_the_turn_until_its_rows_land(self, session, exporter):
        started_at = log_start(session)
        exporter.poll(10)
        session.spend(0.5)
        log_tool(session)
        log_tool(session)
        scrape = exporter.poll(10)
        assert (active(scrape), state(scrape)[0]) == ({"chat": near(started_at)}, "working")
        assert (active(scrape, "cost_usd"), active(scrape, "tool_calls")) == ({"chat": 0.5}, {"chat": 2})

        session.spend(0.25)
        land_rows(session, "a", tool_calls=2)
        log_end(session)
        scrape = exporter.poll()
        assert (active(scrape), outcomes(scrape)) == ({}, {"completed": 1})
        assert observed(scrape, "duration_seconds") == (1, near(20))
        assert (observed(scrape, "cost_usd"), observed(scrape, "tool_calls")) == ((1, 0.75), (1, 2))

    def test_an_unlogged_turn_has_a_cost_but_no_duration(self, session, exporter):
        exporter.poll()
        for name in "ab":
            session.spend(0.5)
            exporter.poll(10)
            exporter.clock.advance(10)
            session.spend(0.25)
            land_rows(session, name, tool_calls=1)
            scrape = exporter.poll()
        assert (observed(scrape, "cost_usd"), observed(scrape, "duration_seconds")) == ((2, 1.5), (None, None))

    def test_at_level_warning_the_row_follows_its_error(self, session, exporter):
        land_rows(session, "a")
        exporter.clock.advance(60)
        log_error(session)
        session.prompt()
        assert outcomes(exporter.poll()) == {"completed": 1, "failed": 1}

    def test_a_killed_turn_leaves_no_row_and_is_not_counted(self, session, exporter, wait):
        log_start(session)
        wait(HOUR)
        log_start(session)
        wait(10)
        land_rows(session, "a")
        log_end(session)
        scrape = exporter.poll()
        assert (scrape.turns, outcomes(scrape)) == (1, {"completed": 1})
        assert observed(scrape, "duration_seconds") == (1, near(10))

    def test_a_long_silent_tool_does_not_cost_the_turn_its_outcome(self, session, exporter):
        log_start(session)
        assert active(exporter.poll(HOUR)) == {}
        land_rows(session, "a", tool_calls=1)
        log_end(session)
        assert outcomes(exporter.poll()) == {"completed": 1}


class TestBackgroundReview:
    @pytest.fixture(autouse=True)
    def reviewed(self, session):
        begin(session)
        finish(session)
        log_start(session, REVIEW)

    def test_it_is_no_turn_and_its_failure_is_not_the_sessions(self, session, exporter):
        assert active(exporter.poll()) == {}
        log_error(session)
        scrape = exporter.poll()
        assert (outcomes(scrape), state(scrape)[0]) == ({"completed": 1}, "completed")

    @pytest.mark.parametrize("end", [log_end, log_error])
    def test_its_end_does_not_close_the_next_turn(self, session, exporter, wait, end):
        wait(5)
        begin(session)
        wait(5)
        end(session)
        assert [*active(exporter.poll())] == ["chat"]

    def test_a_turn_can_end_before_it_does(self, session, exporter, wait):
        wait(5)
        begin(session)
        wait(10)
        finish(session)
        wait(30)
        log_error(session)
        scrape = exporter.poll()
        assert (outcomes(scrape), observed(scrape, "duration_seconds")) == ({"completed": 2}, (2, near(10)))

    def test_it_can_outlast_a_whole_turn_and_end_within_the_next(self, session, exporter, wait):
        wait(5)
        begin(session)
        finish(session)
        wait(5)
        begin(session)
        wait(5)
        log_end(session)
        assert [*active(exporter.poll())] == ["chat"]

    def test_a_turn_can_fail_before_it_ends(self, session, exporter, wait):
        wait(5)
        begin(session)
        wait(5)
        log_error(session)
        wait(5)
        log_end(session)
        assert outcomes(exporter.poll()) == {"completed": 1, "failed": 1}

    def test_an_end_that_names_its_origin_is_the_reviews(self, session, exporter, wait):
        log_end(session, tail=" origin=background_review")
        wait(5)
        begin(session)
        wait(5)
        log_error(session)
        assert outcomes(exporter.poll()) == {"completed": 1, "failed": 1}


class TestGateway:
    @pytest.fixture
    def session(self, hermes, clock):
        session = hermes.session("chat", source="telegram")
        clock.advance(DAY)
        return session

    @pytest.mark.parametrize("delay", [3, HOUR])
    def test_a_row_stamped_when_the_message_was_sent(self, session, exporter, clock, delay):
        started_at = begin(session, timestamp=clock.now - delay)
        scrape = exporter.poll(10)
        assert (active(scrape), outcomes(scrape)) == ({"chat": near(started_at)}, {})
        finish(session)
        scrape = exporter.poll()
        assert (outcomes(scrape), observed(scrape, "duration_seconds")) == ({"completed": 1}, (1, near(10)))

    @pytest.mark.parametrize("sent", [-5, 5])
    def test_a_prompt_that_queued_behind_a_turn(self, session, exporter, wait, sent):
        first = begin(session)
        wait(20)
        finish(session, usd=1)
        second = begin(session, timestamp=first + sent)
        wait(5)
        session.spend(0.5)
        session.tool()
        scrape = exporter.poll()
        assert (active(scrape), active(scrape, "tool_calls")) == ({"chat": near(second)}, {"chat": 1})
        finish(session, usd=0.5)
        scrape = exporter.poll()
        assert (outcomes(scrape), observed(scrape, "duration_seconds")) == ({"completed": 2}, (2, near(30)))
        assert (observed(scrape, "cost_usd"), observed(scrape, "tool_calls")) == ((2, 2), (2, 1))

    def test_a_second_message_interrupts_the_first(self, session, exporter, clock):
        begin(session, timestamp=clock.now - 1)
        clock.advance(1)
        log_end(session, "interrupted_during_api_call")
        begin(session, timestamp=clock.now - 0.5)
        clock.advance(10)
        finish(session)
        assert outcomes(exporter.poll()) == {"interrupted": 1, "completed": 1}

    def test_a_queued_prompt_that_is_stored_at_once_does_not_abandon_the_running_turn(self, session, exporter, wait):
        begin(session)
        wait(5)
        session.prompt("next", timestamp=(sent_at := exporter.clock.now))
        wait(10)
        finish(session)
        log_start(session)
        session.prompt("next", timestamp=sent_at)
        wait(10)
        finish(session)
        scrape = exporter.poll()
        assert (scrape.turns, outcomes(scrape), active(scrape)) == (2, {"completed": 2}, {})


def test_turns_older_than_a_day_share_their_sessions_cost_by_calls(session, exporter):
    session.turn(usd=1)
    session.prompt()
    session.spend(1)
    session.tool()
    session.spend(1)
    session.reply()
    scrape = exporter.poll(3 * DAY)
    assert observed(scrape, "cost_usd") == (2, 3)
    assert scrape.sum("lens_turn_cost_usd_bucket", le="1.0") == 1


def test_a_subscription_turn_has_no_cash_cost(session, exporter):
    session.turn(usd=0, status="included")
    scrape = exporter.poll()
    assert (outcomes(scrape), observed(scrape, "cost_usd")) == ({"completed": 1}, (None, None))


def test_finished_turns_of_the_recorded_homes(recording, exporter):
    scrape = exporter.poll(DAY)
    for profile, truth in recording.truth["happened"]["profiles"].items():
        sessions = [each for each in recording.truth["sessions"] if each["profile"] == profile]
        killed, failed = sum("killed" in each["traits"] for each in sessions), truth["turns_given_up"]
        origins = Counter(
            human=truth["user_turns"],
            cron=truth["cron_prompts"],
            subagent=truth["subagent_goals"],
            system=truth["subagent_reports"] + truth.get("loop_ticks", 0) + truth.get("kanban_prompts", 0),
        )
        assert scrape.nonzero("origin", "lens_turns_total", profile=profile) == +origins
        begun = origins.total()
        expected = {"completed": begun - failed - killed, "failed": failed, "abandoned": killed}
        assert outcomes(scrape, profile=profile) == {outcome: count for outcome, count in expected.items() if count}
    total = recording.truth["happened"]["total"]
    assert outcomes(scrape, origin="subagent") == {"completed": total["subagent_goals"]}
    asked = sum(tool["calls"] for tool in total["tools"].values())
    assert observed(scrape, "tool_calls") == (scrape.turns, asked)


def test_a_day_after_a_recording_nothing_is_running(recording, exporter):
    assert exporter.poll().sum("lens_running_sessions") > 0
    scrape = exporter.poll(DAY)
    assert scrape.sum("lens_running_sessions") == 0
    assert scrape.series("lens_session_info") == scrape.series("lens_tool_start_timestamp_seconds") == []
    assert [*scrape.nonzero("state", "lens_agent_state")] == ["idle"]


class TestLogZone:
    @pytest.fixture
    def warnings(self, caplog):
        caplog.set_level(logging.WARNING)
        return lambda: [message for message in caplog.messages if "log_timezone" in message]

    @pytest.mark.parametrize(("hours", "words"), [(-7, "7 h behind"), (5.5, "5.5 h ahead")])
    def test_a_wrong_zone_is_named_once_and_the_store_still_tells(self, session, exporter, warnings, hours, words):
        for _ in range(2):
            log_start(session, zone=timezone(timedelta(hours=hours)))
            session.prompt()
            exporter.poll(10)
            session.reply()
            scrape = exporter.poll()
        assert [words in message for message in warnings()] == [True]
        assert (outcomes(scrape), observed(scrape, "duration_seconds")) == ({"completed": 2}, (2, near(20)))

    def test_the_setting_cures_it(self, session, exporter, warnings):
        exporter.configure(log_timezone="Asia/Tokyo")
        started_at = log_start(session, zone=timezone(timedelta(hours=9)))
        assert (active(exporter.poll()), warnings()) == ({"chat": near(started_at)}, [])

    @pytest.mark.parametrize("age", [40, HOUR + 40, 3 * DAY])
    def test_a_copied_home_raises_no_alarm(self, session, hermes, exporter, clock, warnings, age):
        begin(session)
        clock.advance(age)
        hermes.touch(hermes.log_path)
        exporter.poll()
        assert warnings() == []
