"""The short digest, and its schedule."""

import signal
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from lens_exporter.commands import main
from lens_exporter.commands.scheduled_digest import send_digest_if_due
from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.config.digest import digest_time
from tests.support.process import PATIENCE
from tests.support.services import Services

BERLIN = ZoneInfo("Europe/Berlin")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


@pytest.fixture
def poll_at(hermes, exporter, clock, inbox):
    """Gives the number of digests that have arrived."""

    def poll_at(at, schedule="daily 09:00"):
        exporter.configure(timezone="Europe/Berlin", notify={"urls": [inbox.url], "digest": schedule})
        clock.advance(at - clock.now)
        exporter.poll(after=0)
        send_digest_if_due(exporter.poller, exporter.ledger)
        exporter.poller.notifier.wait_until_idle(PATIENCE)
        return sum(heading.endswith("digest") for heading in inbox.headings)

    return poll_at


@pytest.fixture
def short(home, state, tmp_path):
    def short(config, at):
        (path := tmp_path / "config.yaml").write_text(config)
        flags = "--hermes.home", home, "--state.dir", state, "--config.file", path, "--at", at
        return CliRunner().invoke(main, ["digest", "--short", *map(str, flags)], catch_exceptions=False).stdout

    return short


def test_it_names_the_cost_the_budget_and_the_top_spenders(hermes, clock, short):
    clock.now = berlin("2026-06-13T12:00")
    hermes.session().turn(0.8)
    clock.now = berlin("2026-06-14T12:00")
    Services(hermes).write("cron/jobs.json", {"jobs": [{"id": "abc", "name": "nightly report", "prompt": "Go"}]})
    job = hermes.session("cron_abc_20260614_120000", source="cron")
    job.turn(0.5)
    job.subagent().turn(0.4)
    hermes.session(model="small").turn(0.2)
    hermes.profile("work").session().turn(0.4)
    config = "{timezone: Europe/Berlin, budgets: {all: 100}, notify: {digest: daily}}"
    cost, budget, *rest = short(config, berlin("2026-06-15T09:00")).splitlines()
    assert cost == "In the last 24 hours: $1.50 in cash. The period before: $0.80 in cash."
    assert budget.startswith("This month's budget: $2.30 of $100.00 (2.3%)")
    assert rest == [
        "Top jobs: nightly report (default) $0.90.",
        "Top profiles: default $1.10, work $0.40.",
        "Top models: large $1.30, small $0.20.",
        "Nothing is broken.",
    ]


def test_many_problems_stay_a_few_lines(hermes, clock, short):
    for _ in range(5):
        hermes.session().turn(1.5)
    lines = short("thresholds: {profile_hourly_cost_usd: off}", clock.now).splitlines()
    assert lines[0] == "In the last 7 days: $7.50 in cash."
    assert [line.partition(" in profile")[0] for line in lines[3:]] == [
        *["Warning: Runaway"] * 3,
        "And 2 more, which `lens-exporter status` lists.",
    ]


def test_it_does_not_call_whole_what_it_could_not_read(hermes, home, clock, short):
    (home / "state.db").write_bytes(b"not a database" * 100)
    said = short("thresholds: {collector_down: off}", clock.now)
    assert "The store cannot be read" in said
    assert "Nothing is broken" not in said


def test_one_is_sent_a_day_and_none_for_the_time_before_the_first_start(hermes, exporter, poll_at, inbox, short):
    assert poll_at(berlin("2026-06-20T10:00")) == 0
    hermes.session().turn(0.5)
    assert poll_at(berlin("2026-06-21T08:59")) == 0
    due = berlin("2026-06-21T09:00")
    assert poll_at(due) == 1
    assert poll_at(due + 5) == 1
    exporter.stop()
    printed = short("{timezone: Europe/Berlin, notify: {digest: daily}}", due)
    assert inbox.got[0].body.splitlines() == printed.splitlines()
    assert poll_at(due + HOUR) == 1
    assert poll_at(due - HOUR) == poll_at(due + HOUR) == 1  # the clock is set back, and catches up
    assert poll_at(due + DAY) == 2


@pytest.mark.parametrize("is_stopped", [False, True])
def test_those_that_fell_due_during_a_sleep_or_a_stop_are_one(exporter, poll_at, is_stopped):
    poll_at(berlin("2026-06-20T10:00"))
    if is_stopped:
        exporter.stop()
    assert poll_at(berlin("2026-06-24T15:00")) == poll_at(berlin("2026-06-25T08:00")) == 1
    assert poll_at(berlin("2026-06-25T09:00")) == 2


def test_a_changed_schedule_sends_nothing_for_the_past(poll_at):
    poll_at(berlin("2026-06-20T10:00"), "daily 18:00")
    assert poll_at(berlin("2026-06-20T11:00"), "daily 09:00") == 0
    assert poll_at(berlin("2026-06-20T12:00"), "off") == 0
    assert poll_at(berlin("2026-06-28T12:00"), "daily 09:00") == 0


def test_a_clock_that_was_a_year_ahead_does_not_end_them(poll_at):
    poll_at(berlin("2027-06-20T10:00"))
    poll_at(berlin("2026-06-20T10:00"))
    assert poll_at(berlin("2026-06-21T09:00")) == 1


@pytest.mark.parametrize(
    ("schedule", "now", "due"),
    [
        ("daily 09:00", "2026-10-25T08:59Z", "2026-10-25T08:00Z"),
        ("daily 09:00", "2026-10-25T07:59Z", "2026-10-24T07:00Z"),
        ("daily 02:30", "2026-10-25T01:45Z", "2026-10-25T00:30Z"),  # it is 02:30 twice
        ("daily 02:30", "2026-03-29T01:15Z", "2026-03-28T01:30Z"),  # and on this day never
        ("daily 02:30", "2026-03-29T01:30Z", "2026-03-29T01:30Z"),
        ("weekly", "2026-03-30T06:59Z", "2026-03-23T08:00Z"),
        ("Weekly on Fridays at 5:30 PM", "2026-03-30T07:00Z", "2026-03-27T16:30Z"),
        ("sun 12am", "2026-03-30T07:00Z", "2026-03-28T23:00Z"),
        ("daily at 7", "2026-06-01T12:00Z", "2026-06-01T05:00Z"),
        ("21:15", "2026-06-01T12:00Z", "2026-05-31T19:15Z"),
    ],
)
def test_it_is_due_by_the_local_clock(schedule, now, due):
    now, due = (datetime.fromisoformat(each).timestamp() for each in (now, due))
    assert digest_time(schedule).last_due(now, BERLIN) == due


@pytest.mark.parametrize("text", ["monthly", "daily 25:00", "daily monday", "13pm", "9.30", {"at": "9"}])
def test_a_bad_schedule_is_refused(text):
    with pytest.raises(ValueError, match="daily 09:00"):
        digest_time(text)


def test_serve_sends_it_and_a_kill_neither_loses_nor_repeats_it(
    home, state, exporter, poll_at, processes, inbox, tmp_path
):
    schedule = f"daily {datetime.fromtimestamp(time.time() - 6 * HOUR, BERLIN):%H:%M}"
    poll_at(time.time() - 3 * DAY, schedule)
    exporter.stop()
    config = tmp_path / "config.yaml"
    config.write_text(f"{{timezone: Europe/Berlin, notify: {{urls: ['{inbox.url}'], digest: '{schedule}'}}}}")

    def serve_until(condition):
        server = processes.serve(home, state, "--config.file", config).ready()
        server.scrape_when(condition)
        server.stop(signal.SIGKILL)

    def has_sent_all(scrape):
        has_looked = scrape.sum("lens_exporter_collector_up", collector="digest")
        return has_looked and inbox.got and not scrape.sum("lens_exporter_receiver_waiting_messages")

    inbox.status = 503
    serve_until(lambda _: inbox.attempts)
    inbox.status = 200
    serve_until(has_sent_all)
    serve_until(has_sent_all)
    assert inbox.headings == ["Daily digest"]
