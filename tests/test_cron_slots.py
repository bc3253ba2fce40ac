"""Schedules that the exporter follows by itself, while it is stopped or the machine sleeps."""

from datetime import datetime

import pytest

from lens_exporter.sources.hermes.cron_expression import parse_expression
from tests.support import DAY, HOUR, MINUTE, NOON
from tests.support.scheduler import ONCE, Scheduler, every, expression, iso

MISSED = "lens_cron_job_missed_slot_timestamp_seconds"


@pytest.fixture
def cron(hermes):
    cron = Scheduler(hermes)
    cron.past_run(NOON - 30 * DAY)
    return cron


def poll_after_a_stop(exporter, until):
    exporter.stop()
    return exporter.poll(after=until - exporter.clock.now)


@pytest.mark.parametrize(
    ("text", "hours", "expected"),
    [
        ("0 9 * * 1", 0, "2026-06-22T09:00Z"),
        ("0 9 * * 0", 0, "2026-06-21T09:00Z"),
        ("0 9 * * 7", 0, "2026-06-21T09:00Z"),
        ("0 9 * * 6-7", 0, "2026-06-20T09:00Z"),
        ("0 9 17 * FRI", 0, "2026-06-17T09:00Z"),
        ("0 9 30 * FRI", 0, "2026-06-19T09:00Z"),
        ("0 9 * * *", -5, "2026-06-15T14:00Z"),
        ("10/20 12 * * *", 0, "2026-06-15T12:10Z"),
        ("0 0 29 feb *", 0, "2028-02-29T00:00Z"),
        ("@monthly", 0, "2026-07-01T00:00Z"),
    ],
)
def test_the_slot_after_noon_on_monday_the_15th_of_june(text, hours, expected):
    assert parse_expression(text).next_after(NOON, hours * HOUR) == datetime.fromisoformat(expected).timestamp()


@pytest.mark.parametrize(
    "text", ["0 9 L * *", "0 9 * * 1#2", "* * * * * 5", "0 22-2 * * *", "*/0 * * * *", "61 * * * *"]
)
def test_other_forms_are_not_guessed_at(text):
    assert parse_expression(text) is None


@pytest.mark.parametrize("schedule", [expression("0 13 * * *"), every(24 * 60)], ids=str)
@pytest.mark.parametrize(("days_that_ran", "missed"), [([], 0), ([0], 1), ([0, 1], None), ([1], None)])
def test_slots_while_the_exporter_is_stopped(cron, exporter, schedule, days_that_ran, missed):
    first = NOON + HOUR
    cron.add(schedule=schedule, next_run_at=iso(first))
    exporter.poll()
    for day in days_that_ran:
        cron.past_run(first + day * DAY)
    cron.edit(next_run_at=iso(first + 2 * DAY + (30 if schedule["kind"] == "interval" else 0)))
    expected = None if missed is None else pytest.approx(first + missed * DAY, abs=11)
    assert poll_after_a_stop(exporter, first + DAY + HOUR).sum(MISSED) == expected
    assert poll_after_a_stop(exporter, first + DAY + 7 * HOUR).sum(MISSED) is None


@pytest.mark.parametrize("is_daemon", [True, False])
def test_a_slot_that_passes_while_the_machine_sleeps(cron, exporter, clock, is_daemon):
    cron.add(schedule=expression("0 13 * * *"))
    cron.write("ticker_heartbeat", NOON)
    exporter.poll()
    clock.advance(8 * HOUR)
    if not is_daemon:
        poll_after_a_stop(exporter, clock.now)
        exporter.stop()
    cron.write("ticker_heartbeat", clock.now)
    cron.edit(next_run_at=iso(NOON + HOUR + DAY))
    assert exporter.poll().sum(MISSED) is None


def test_a_slot_that_passes_while_the_gateway_is_stopped(cron, exporter, home):
    cron.add(schedule=expression("0 13 * * *"))
    (home / "gateway_state.json").write_text('{"gateway_state": "stopped", "pid": 4194305}')
    exporter.poll()
    poll_after_a_stop(exporter, NOON + 2 * HOUR)
    (home / "gateway_state.json").unlink()
    cron.edit(next_run_at=iso(NOON + HOUR + DAY))
    assert exporter.poll().sum(MISSED) is None


def test_an_interval_starts_again_when_the_job_is_resumed(cron, exporter):
    cron.add()
    exporter.poll()
    cron.edit(next_run_at=iso(NOON + 110 * MINUTE))
    assert poll_after_a_stop(exporter, NOON + 90 * MINUTE).sum(MISSED) is None


def test_the_hour_that_the_clocks_go_back_has_no_slot(cron, exporter):
    cron.add(schedule=expression("0 15 * * *"), next_run_at="2026-06-15T15:00:00+02:00")
    exporter.poll()
    cron.past_run(NOON + HOUR)
    cron.edit(next_run_at="2026-06-16T15:00:00+01:00")
    assert poll_after_a_stop(exporter, NOON + 3 * HOUR).sum(MISSED) is None
    cron.edit(next_run_at="2026-06-17T15:00:00+01:00")
    assert poll_after_a_stop(exporter, NOON + DAY + 3 * HOUR).sum(MISSED) == NOON + DAY + 2 * HOUR


def test_a_one_off_job_that_loses_its_time(cron, exporter):
    cron.add(schedule=ONCE, next_run_at=iso(NOON + HOUR))
    exporter.poll()
    cron.edit(next_run_at=None)
    assert poll_after_a_stop(exporter, NOON + 2 * HOUR).sum(MISSED) == NOON + HOUR


def test_before_executions_an_open_session_fills_the_slot(hermes, exporter, clock):
    cron = Scheduler(hermes, keeps_runs=False)
    cron.add(schedule=expression("0 13 * * *"))
    exporter.poll()
    clock.now = NOON + HOUR + 30
    cron.edit(next_run_at=iso(NOON + HOUR + DAY))
    cron.session().prompt()
    assert poll_after_a_stop(exporter, NOON + 2 * HOUR).sum(MISSED) is None


@pytest.mark.parametrize("is_replaced", [False, True])
def test_vanished_jobs_are_reported_until_they_are_replaced_or_old(cron, exporter, is_replaced):
    cron.add("a"), cron.add("b")
    exporter.poll()
    cron.remove("a"), cron.remove("b")
    assert exporter.poll().sum("lens_cron_jobs_vanished") == 2
    if is_replaced:
        cron.add("c"), cron.add("d")
    assert exporter.poll(after=5 if is_replaced else 6 * HOUR).sum("lens_cron_jobs_vanished") == 0
