"""What the file holds, and where it meets the live counters."""

import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from tests.support import DAY, HOUR, MINUTE, NOON
from tests.support.hermes import FAILED

COST = "lens_cost_usd_total"
FAMILIES = {
    f"lens_{name}_total"
    for name in (
        *("tokens", "reasoning_tokens", "model_calls", "cost_usd", "list_price_usd", "project_tokens"),
        *("project_cost_usd", "sessions_started", "turns", "turns_finished", "tool_calls", "tool_failures"),
        *("tool_denials", "api_errors", "api_recoveries", "model_fallbacks"),
    )
}


def dated(scrape):
    return {key: value for key, value in scrape.counters().items() if key[0] in FAMILIES}


def assert_joins(history, scrape):
    """The same series, and none of them above its live value, by however little."""
    last, live = history.last(), dated(scrape)
    assert last == pytest.approx(live, abs=2e-6)
    assert not {key for key in live if last[key] > live[key]}


@pytest.mark.parametrize("preset", ["full", "lean"])
def test_a_recorded_home_rises_from_zero_to_its_live_series(recording, exporter, backfill, preset, monkeypatch):
    monkeypatch.setattr("lens_exporter.commands.backfill.time", exporter.clock)  # whatever today's date is
    exporter.configure(preset=preset)
    backfill.config.write_text(f"preset: {preset}")
    live = exporter.poll(after=6 * HOUR)
    history = backfill()
    assert_joins(history, live)
    assert {next(iter(samples.values())) for samples in history.series.values()} == {0}
    truth = recording.truth["expected"]["state_db"]["total"]
    assert history.sum(COST) == pytest.approx(truth["cost_usd"], abs=1e-4)
    assert history.sum("lens_tool_calls_total") == sum(
        each["calls"] - each["unfinished"] for each in truth["tools"].values()
    )
    assert ("provider" in dict(next(key for key in history.series if key[0] == COST)[1:])) == (preset == "full")


def test_everything_lands_in_its_quarter_hour(hermes, clock, backfill):
    session = hermes.session(cwd="/src/api")
    session.turn(3)
    clock.advance(2 * HOUR)
    session.prompt()
    session.tool(result=FAILED)
    session.spend(6)
    session.reply()
    clock.advance(4 * HOUR)
    history = backfill()
    moments = NOON, NOON + 15 * MINUTE, NOON + 2 * HOUR, NOON + 2 * HOUR + 15 * MINUTE
    assert [history.sum("lens_turns_total", at) for at in moments] == [0, 1, 1, 2]
    assert [history.sum("lens_turns_finished_total", at, outcome="completed") for at in moments] == [0, 1, 1, 2]
    assert [history.sum("lens_sessions_started_total", at) for at in moments] == [0, 1, 1, 1]
    assert [history.sum("lens_tool_failures_total", at, tool="terminal") for at in moments] == [0, 0, 0, 1]
    # Hermes keeps only the sum, which is shared among the session's three replies.
    assert [history.sum("lens_project_cost_usd_total", at, project="api") for at in moments] == [0, 3, 3, 9]
    assert history.sum(COST, NOON + 5 * MINUTE) == 1


def test_an_idle_series_has_two_samples_in_every_five_minutes(hermes, clock, backfill):
    hermes.session().turn()
    clock.advance(9 * HOUR)
    (samples,) = backfill().of(COST)
    assert {later - earlier for earlier, later in pairwise(samples)} == {150}
    (samples,) = backfill("--step", "1m").of(COST)
    assert len(samples) == 6 * 60 + 1


def test_a_wide_step_is_warned_of(hermes, clock, backfill):
    hermes.session().turn(2)
    clock.advance(9 * HOUR)
    history = backfill("--step", "1h")
    assert (history.sum(COST, NOON), history.sum(COST)) == (0, 2)
    assert "rate(...[5m]) has holes" in history.advice


def test_it_ends_three_hours_ago_and_says_how_to_close_the_gap(hermes, clock, exporter, backfill):
    hermes.session().turn(2)
    clock.advance(5 * HOUR + 20 * MINUTE)
    hermes.session(model="new").turn(5)
    clock.now = NOON + 6 * HOUR + 10 * MINUTE
    hermes.session(model="new").turn(7)
    first_scrape = exporter.poll()
    first = backfill()
    assert (first.end, first.sum(COST)) == (NOON + 3 * HOUR, 2)
    assert first.of(COST, model="new") == [{first.end: 0}]  # or its first $12 would be no rise
    assert "again after 2026-06-15T21:15:00Z, adding:\n\n     --from 2026-06-15T15:00:00Z" in first.advice

    hermes.session(model="new").turn(100)  # in the quarter-hour of the first scrape, but after it
    exporter.poll()
    clock.now = NOON + 9 * HOUR + 15 * MINUTE
    second = backfill("--from", "2026-06-15T15:00:00Z")
    assert (second.start, second.end) == (first.end, NOON + 6 * HOUR + 10 * MINUTE + 5)
    assert (second.sum(COST, second.start), second.sum(COST)) == (2, 14)
    assert "gap" not in second.advice
    assert second.last() == pytest.approx(dated(first_scrape), abs=2e-6)


def test_it_ends_before_the_first_scrape_however_long_ago(hermes, clock, exporter, backfill):
    hermes.session().turn(2)
    exporter.poll(after=HOUR)
    clock.advance(HOUR)
    hermes.session().turn(3)
    exporter.poll()
    exporter.stop()
    exporter.poll(after=6 * HOUR)
    history = backfill()
    assert (history.end, history.sum(COST)) == (NOON + HOUR, 2)

    # Prometheus came later than the ledger, or so long before that it has scraped an earlier one.
    history = backfill("--first-scrape", "2026-06-15T15:20:00Z")
    assert (history.end, history.sum(COST)) == (NOON + 3 * HOUR + 15 * MINUTE, 5)
    assert backfill("--first-scrape", "2026-06-15T12:30:00Z").end == NOON + 15 * MINUTE
    assert backfill("--first-scrape", clock.now, "--to", clock.now).end == NOON + 5 * HOUR


def test_pieces_meet(hermes, clock, backfill):
    for usd in (0.1, 0.2, 0.3, 0.4):
        hermes.session().turn(usd)
        clock.advance(HOUR)
    clock.advance(3 * HOUR)
    whole, early, late = backfill(), backfill("--to", NOON + 5_000), backfill("--from", NOON + 5_000)
    assert early.end == late.start == NOON + 75 * MINUTE
    assert [early.of(COST)[0] | late.of(COST)[0]] == whole.of(COST)


def test_what_was_booked_after_the_first_scrape_stays_out_however_it_is_dated(hermes, clock, exporter, backfill):
    hermes.session().turn(2)
    backup = hermes.backup()
    hermes.session().turn(30)
    hermes.session(model="new").turn(40)
    fuller = hermes.backup()
    hermes.restore(backup)
    first_scrape = exporter.poll(after=HOUR)
    hermes.restore(fuller)
    assert exporter.poll(after=4 * HOUR).cash == 72
    history = backfill()
    assert (history.sum(COST, model="large"), history.sum(COST, model="new")) == (2, 0)
    assert history.sum("lens_sessions_started_total") == first_scrape.sessions == 1


def test_rounding_leaves_no_dollar_above_the_live_value(hermes, clock, exporter, backfill):
    for usd in (0.7, 0.1):  # which add up to 0.7999999999999999
        hermes.session().turn(usd)
        exporter.poll(after=HOUR)
    live = exporter.poll(after=3 * HOUR)
    assert live.series(COST)[0].value < 0.8
    assert_joins(backfill("--first-scrape", clock.now), live)


def test_folded_labels_are_folded_in_the_past_too(hermes, clock, exporter, backfill):
    def work(name, usd):
        session = hermes.session(model=name)
        session.turn(usd)
        session.tool(name)
        return exporter.poll(after=HOUR)

    exporter.configure(label_limits={"model": 1, "tool": 1})
    work("first", 1)
    work("second", 2)
    work("third", 4)
    exporter.configure(label_limits={"model": 2, "tool": 2})
    work("second", 8)
    live = exporter.poll(after=3 * HOUR)
    history = backfill("--first-scrape", clock.now)
    assert_joins(history, live)
    hours = [NOON + n * HOUR for n in range(1, 5)]
    assert [history.sum(COST, at, model="other") for at in hours] == [0, 2, 6, 6]
    assert [history.sum(COST, at, model="second") for at in hours] == [0, 0, 0, 8]
    assert [history.sum("lens_tool_calls_total", at, tool="other") for at in hours] == [0, 1, 2, 2]


def test_a_price_that_changed_leaves_what_the_counter_was_given(hermes, clock, exporter, backfill):
    hermes.session().turn(2)
    exporter.poll(after=HOUR)
    exporter.configure(prices=[{"model": "large", "input": 1_000, "output": 0}])
    backfill.config.write_text("prices: [{model: large, input: 5, output: 5}]")
    hermes.session().turn(2)
    live = exporter.poll(after=4 * HOUR)
    history = backfill("--first-scrape", clock.now)
    assert (history.sum(COST, basis="estimated"), history.sum(COST, basis="configured")) == (2, 1)
    assert_joins(history, live)


def test_tool_calls_past_the_retention_are_its_first_value(hermes, clock, exporter, backfill):
    exporter.configure(retention="2d")
    session = hermes.session()
    session.tool()
    session.tool()
    session.spend(3)
    clock.advance(3 * DAY)
    hermes.session().tool()
    live = exporter.poll(after=4 * HOUR)
    history = backfill("--step", "15m")
    (calls,) = history.of("lens_tool_calls_total")
    assert next(iter(calls.items())) == (NOON + 3 * DAY, 2)
    assert history.sum(COST, NOON + HOUR) == 3
    assert_joins(history, live)


def test_a_tool_keeps_its_group(hermes, home, exporter, backfill):
    (home / "config.yaml").write_text("mcp_servers: {my_db: {command: x}}")
    hermes.session().tool("mcp_my_db_query")
    exporter.poll(after=4 * HOUR)
    history = backfill()
    assert [history.sum("lens_tool_calls_total", at, group="mcp:my_db") for at in (NOON, NOON + HOUR)] == [0, 1]


def test_a_collector_that_is_off_has_no_history(hermes, exporter, backfill):
    hermes.session().turn()
    hermes.log_call()
    exporter.poll(after=4 * HOUR)
    assert backfill().sum("lens_api_errors_total") == 0
    assert backfill("--no-collector.log").sum("lens_api_errors_total") is None


def test_target_labels(hermes, clock, backfill):
    hermes.session(cwd='/src/a "b" é').turn()
    clock.advance(4 * HOUR)
    history = backfill("--label", "instance=laptop", "--label", 'sleeps="true"', "--label", 'project="a\\b, c=d"')
    target = {"job": "lens-exporter", "instance": "laptop", "sleeps": "true", "project": "a\\b, c=d"}
    assert len(history.of(COST, **target)) == 1
    assert history.sum("lens_project_cost_usd_total", **target, exported_project='a "b" é') == 1
    assert "job=lens-exporter, instance=laptop, sleeps=true" in history.advice


def test_a_ledger_that_does_not_say_when_it_was_first_served(hermes, clock, exporter, backfill):
    hermes.session().turn(2)
    exporter.poll(after=4 * HOUR)
    exporter.stop()
    with closing(sqlite3.connect(exporter.state / "ledger.db")) as db, db:
        db.execute("DELETE FROM meta")
    exporter.poll()
    assert "--first-scrape" in backfill.refusal()
    assert backfill("--first-scrape", clock.now).sum(COST) == 2
