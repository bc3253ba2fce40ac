"""What has gone wrong for people who watch their agents' usage."""

import json
import os

import pytest

from tests.support import DAY, HOUR
from tests.support.hermes import OK, Hermes


def windows(scrape):
    names = ("lens_window_cost_usd", "lens_window_tokens", "lens_window_model_calls")
    return {(name, window): scrape.sum(name, window=window) for name in names for window in ("7d", "30d", "month")}


@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
def test_a_prune_lowers_nothing_and_later_use_adds_as_usual(hermes, exporter, stopped):
    old, kept = hermes.session(model="retired"), hermes.session()
    kept.turn(850)
    old.turn(51)
    old.tool()
    old.end()
    before = exporter.poll(after=DAY)
    if stopped:
        exporter.stop()
    old.delete()
    hermes.sql("VACUUM")
    after = exporter.poll(after=HOUR)
    assert (after.counters(), windows(after)) == (before.counters(), windows(before))
    assert after.by("outcome", "lens_sessions") == before.by("outcome", "lens_sessions")

    kept.turn(2)
    scrape = exporter.poll()
    assert (scrape.cash, scrape.cash_in("7d"), scrape.cash_in("1h"), scrape.turns) == (903, 903, 2, 3)


@pytest.mark.parametrize("schema", [11, 22])
@pytest.mark.parametrize("seen_before", [True, False], ids=["watched", "restarted"])
def test_a_three_day_old_session_spends_two_dollars_more(home, clock, exporter, schema, seen_before):
    session = Hermes(home, clock, schema).session()
    session.turn(40)
    scrape = exporter.poll(after=3 * DAY)
    assert (scrape.cash_in("today"), scrape.cash_in("1h")) == (0, 0)
    if not seen_before:
        exporter.stop()
    session.turn(2)
    scrape = exporter.poll()
    assert (scrape.cash_in("today"), scrape.cash_in("1h"), scrape.cash_in("7d")) == (2, 2, 42)


@pytest.mark.parametrize("poll_between", [True, False])
def test_a_session_switches_from_a_cheap_to_a_dear_model(hermes, exporter, clock, poll_between):
    session = hermes.session(model="cheap")
    session.turn(0.5)
    session.turn(0.5)
    if poll_between:
        exporter.poll()
    clock.advance(2 * HOUR)
    session.set(model="dear")
    session.turn(9, model="dear")
    scrape = exporter.poll()
    assert scrape.by("model", "lens_cost_usd_total") == {"cheap": 1, "dear": 9}
    assert scrape.by("model", "lens_model_calls_total") == {"cheap": 2, "dear": 1}
    assert scrape.by("model", "lens_window_cost_usd", window="1h") == {"cheap": 0, "dear": 9}


def test_a_helper_with_no_log_line_and_no_message_is_counted(hermes, exporter):
    session = hermes.session()
    session.turn(1)
    session.end()
    exporter.poll(after=DAY)
    session.spend(0.25, task="title_generation", model="small")
    scrape = exporter.poll()
    assert scrape.by("task", "lens_model_calls_total") == {"main": 1, "title_generation": 1}
    assert (scrape.cash, scrape.cash_in("1h")) == (1.25, 0.25)


def test_a_session_with_messages_and_no_usage_is_unmetered_not_free(hermes, exporter):
    hermes.session(source="empty")
    session = hermes.session(source="acp")
    session.prompt()
    session.reply()
    scrape = exporter.poll()
    assert (scrape.by("source", "lens_unmetered_sessions"), scrape.cash) == ({"acp": 1, "empty": 0}, None)
    session.spend(0, status="unknown")
    assert exporter.poll().sum("lens_unmetered_sessions") == 0


def test_included_and_unknown_are_two_things_and_neither_is_cash(hermes, exporter):
    hermes.session(model="plan").turn(0, status="included")
    hermes.session(model="new").turn(0, status="unknown")
    scrape = exporter.poll()
    assert scrape.by("model", "lens_tokens_total", billing="included") == {"plan": 1_100}
    assert scrape.by("model", "lens_tokens_total", billing="unpriced") == {"new": 1_100}
    assert (scrape.cash, scrape.cash_in("today"), scrape.sum("lens_project_cost_usd_total")) == (None, None, None)


def test_a_retry_loop_on_an_unpriced_model_shows_in_the_hours_tokens(hermes, exporter):
    session = hermes.session(provider="custom")
    exporter.poll()
    session.spend(0, status="unknown", api_call_count=200, input_tokens=18_000_000, output_tokens=0)
    assert exporter.poll().sum("lens_window_tokens", window="1h") == 18_000_000


def test_of_hundreds_of_old_sessions_that_were_never_closed_none_is_running(hermes, exporter, clock):
    with hermes.writing() as db:
        rows = [(f"old{n}", clock.now - HOUR * (n + 1)) for n in range(600)]
        db.executemany("INSERT INTO sessions (id, source, started_at) VALUES (?, 'desktop', ?)", rows)
        db.executemany("INSERT INTO messages (session_id, role, timestamp) VALUES (?, 'user', ?)", rows)
    assert exporter.poll().nonzero("outcome", "lens_sessions") == {"open": 600}


def test_ten_thousand_invented_tool_names(hermes, exporter, clock):
    session = hermes.session()
    with hermes.writing() as db:
        for n in range(10_000):
            tool, at = f"mcp__server{n}__tool", clock.advance(0.01)
            calls = json.dumps([{"id": f"c{n}", "function": {"name": tool}}])
            db.executemany(
                """INSERT INTO messages (session_id, role, timestamp, tool_calls, tool_call_id, content)
                   VALUES (?, ?, ?, ?, ?, ?)""",
                [
                    (session.id, "assistant", at, calls, None, None),
                    (session.id, "tool", at + 0.005, None, f"c{n}", f"Tool '{tool}' does not exist."),
                ],
            )
    exporter.poll()
    session.tool("mcp__real__tool", OK)
    scrape = exporter.poll()
    assert (scrape.tool_calls, scrape.sum("lens_tool_failures_total")) == (10_001, 10_000)
    assert len(scrape.series("lens_tool_calls_total")) <= 101
    assert scrape.by("group", "lens_tool_calls_total", tool="mcp__real__tool") == {"mcp:real": 1}


def link_folder(store, alias):
    alias.symlink_to(store.parent)


def link_store(store, alias):
    alias.mkdir()
    (alias / "state.db").symlink_to(store)


def hard_link_store(store, alias):
    alias.mkdir()
    os.link(store, alias / "state.db")


@pytest.mark.parametrize("link", [link_folder, link_store, hard_link_store])
@pytest.mark.parametrize("linked_later", [False, True], ids=["from_the_start", "later"])
def test_one_store_by_two_paths_counts_once(hermes, exporter, link, linked_later):
    work = hermes.profile("work")
    session = work.session()
    session.turn(5)
    work.log_call(session)
    if linked_later:
        exporter.poll()
    link(work.store, work.home.with_name("alias"))
    exporter.poll()
    session.turn(2)
    scrape = exporter.poll()
    assert (scrape.cash, scrape.cash_in("1h"), scrape.turns, scrape.sessions) == (7, 7, 2, 1)
    assert scrape.sum("lens_api_latency_seconds_count") == 1
    assert scrape.by("profile", "lens_cost_usd_total") == {"work": 7}
