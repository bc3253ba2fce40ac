"""Chats that a crash has blocked, and loops, goals and heartbeats."""

import json

import pytest

from lens_exporter.reports.activity import activity_report
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query
from tests.support import DAY, HOUR, MINUTE

LONG_ID = "local-" + "5e" * 32


@pytest.fixture(autouse=True)
def _newest_store(hermes, vigil):
    vigil.step = MINUTE
    hermes.upgrade(32)
    hermes.sql("CREATE TABLE IF NOT EXISTS state_meta (key TEXT PRIMARY KEY, value TEXT)")


def admit(session, status):
    statement = "INSERT INTO session_admissions (target_session_id, status, payload_json) VALUES (?, ?, 'private')"
    session.hermes.sql(statement, session.id, status)


def store(hermes, key, **fields):
    value = {"status": "active", "prompt": "private", **fields}
    hermes.sql("REPLACE INTO state_meta VALUES (?, ?)", key, json.dumps(value))


def activity(exporter, section):
    context = Context(exporter.ledger, exporter.poller.observed, exporter.clock.now, with_content=False)
    return activity_report(context, Query()).section(section).rows


def test_a_blocked_chat_is_heard_of_until_its_turn_is_discarded(hermes, exporter, vigil):
    chat = hermes.session(LONG_ID, source="telegram")
    for status in ("terminal", "unknown", "queued", "queued"):
        admit(chat, status)
    (heard,) = vigil.watch(4 * MINUTE).heard
    assert heard.summary == (
        "Profile default: session local-5e5e5e5e5e5e lost a turn in a crash, and answers nothing until that turn is "
        "discarded. It has 2 messages waiting."
    )
    assert f"`hermes -p default sessions discard {LONG_ID} --yes`" in heard.action
    assert activity(exporter, "blocked_chats") == [(LONG_ID, 2, "default")]
    hermes.sql("UPDATE session_admissions SET status = 'terminal' WHERE status = 'unknown'")
    assert vigil.watch(7 * MINUTE).firing_now() == set()


def test_sessions_that_nobody_writes_to_again_are_quiet(hermes, vigil):
    admit(hermes.session(), "unknown")
    hermes.clock.advance(30 * DAY)
    admit(hermes.session(source="cron"), "unknown")
    admit(replaced := hermes.session(source="telegram"), "unknown")
    replaced.end("session_reset")
    admit(busy := hermes.session(source="telegram"), "started")
    admit(busy, "queued")
    assert vigil.watch(10 * MINUTE).heard == []


def test_a_loop_whose_terminal_closed_turns_dormant(hermes, exporter, vigil):
    now = hermes.clock.now
    hermes.session("s").turn(0.25)
    store(hermes, "loop:s", interval_seconds=300, ticks_fired=4, max_ticks=100, last_fired_at=now)
    store(hermes, "loop:finished", status="done", prompt="active")
    store(hermes, "heartbeat:daily", interval_seconds=DAY, last_fired_at=now - HOUR)
    store(hermes, "goal:new", created_at=now, last_turn_at=0.0, waiting_since=0.0)
    hermes.sql("INSERT INTO state_meta VALUES ('goal:broken', '{\"active\"')")
    vigil.step = 10 * MINUTE
    vigil.watch(10 * MINUTE)
    assert exporter.scrape().nonzero("automation", "lens_automations", state="active") == {
        "loop": 1,
        "goal": 1,
        "heartbeat": 1,
    }
    (loop,) = (row for row in activity(exporter, "automations") if row.kind == "loop")
    assert (loop.session, loop.state, loop.turns, loop.most_turns, loop.cost_usd) == ("s", "active", 4, 100, 0.25)
    vigil.watch(30 * MINUTE)
    scrape = exporter.scrape()
    assert scrape.nonzero("automation", "lens_automations", state="dormant") == {"loop": 1, "goal": 1}
    assert (scrape.sum("lens_unreadable_facts"), "private" in scrape.text) == (1, False)
