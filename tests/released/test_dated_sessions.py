"""An upgrade shares each quarter-hour of format 1 out among its sessions, and starts the teams' counters."""

import sqlite3
from contextlib import closing

from pytest import approx

from lens_exporter.ledger import Ledger
from lens_exporter.ledger.migrations.format_2.dated_sessions import date_sessions
from tests.released.conftest import query

AMOUNTS = "calls, input, cache_read, cache_write, output, reasoning, cost, charged"


def shared_out(sessions, quarters, recent=(), turns=()):
    """Sessions are (id, profile, start, end, usd), quarters (profile, at, usd), and calls (at, session, usd).

    Each dollar is one call. A turn is (session, at, replies).
    """

    def amounts(usd):
        return f"1, {usd}, {100 * usd}, 0, 0, 0, 0, {usd}, {usd}"

    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            f"""CREATE TABLE sessions (id, profile, started_at, active_at, thread AS (id));
                CREATE TABLE turns (thread, at, replies, last_at AS (at));
                CREATE TABLE session_usage (session, kind, {AMOUNTS});
                CREATE TABLE usage_quarters (profile, at, kind, {AMOUNTS});
                CREATE TABLE usage_recent (profile, at, session, kind, {AMOUNTS});"""
        )
        for session, *times, usd in sessions:
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", [session, *times])
            db.execute(f"INSERT INTO session_usage VALUES ({session}, {amounts(usd)})")
        for profile, at, usd in quarters:
            db.execute(f"INSERT INTO usage_quarters VALUES ({profile}, {at}, {amounts(usd)})")
        for at, session, usd in recent:
            db.execute(f"INSERT INTO usage_recent VALUES (1, {at}, {session}, {amounts(usd)})")
        db.executemany("INSERT INTO turns VALUES (?, ?, ?)", turns)
        date_sessions(db)
        assert not db.execute("SELECT 1 FROM usage_quarters WHERE abs(input - 100 * cost) > 1").fetchall()
        return db.execute("SELECT profile, at, session, cost FROM usage_quarters").fetchall()


def test_a_long_session_gets_what_the_short_ones_within_it_leave():
    sessions = [(1, 1, 10, 2_000, 7), (2, 1, 950, 990, 2), (3, 2, 950, 990, 5)]
    quarters = [(1, 0, 1), (1, 900, 4), (1, 1_800, 4), (2, 900, 5)]
    assert shared_out(sessions, quarters) == [
        (1, 0, 1, 1), (1, 900, 1, 2), (1, 900, 2, 2), (1, 1_800, 1, 4), (2, 900, 3, 5),
    ]  # fmt: skip


def test_calls_that_are_still_kept_go_to_their_own_sessions():
    sessions, quarters = [(1, 1, 10, 1_000, 3), (2, 1, 10, 1_100, 3)], [(1, 0, 3), (1, 900, 3)]
    assert shared_out(sessions, quarters, [(1_000, 1, 2), (1_100, 2, 1)]) == [
        (1, 0, 1, 1), (1, 0, 2, 2), (1, 900, 1, 2), (1, 900, 2, 1),
    ]  # fmt: skip


def test_sessions_that_overlap_get_their_use_when_they_had_their_turns():
    sessions = [(1, 1, 10, 1_900, 5), (2, 1, 20, 1_950, 10), (3, 1, 30, 1_990, 3)]
    quarters = [(1, 0, 6), (1, 900, 6), (1, 1_800, 6)]
    turns = [(1, 10, 1), (1, 1_900, 4), (2, 20, 4), (2, 1_000, 5), (2, 1_950, 1)]
    turns += [(3, 30, 1), (3, 1_000, 1), (3, 1_990, 1)]
    found = {(session, at): usd for _, at, session, usd in shared_out(sessions, quarters, turns=turns)}
    assert found == approx({(session, at // 900 * 900): replies for session, at, replies in turns})


def test_the_use_of_turns_that_have_expired_stays_in_the_past():
    sessions, quarters = [(1, 1, 10, 1_000, 9), (2, 1, 910, 1_900, 4)], [(1, 0, 8), (1, 900, 3), (1, 1_800, 2)]
    assert shared_out(sessions, quarters, turns=[(1, 1_000, 1), (2, 910, 2), (2, 1_900, 2)]) == [
        (1, 0, 1, 8), (1, 900, 1, 1), (1, 900, 2, 2), (1, 1_800, 2, 2),
    ]  # fmt: skip


def test_a_session_that_moved_keeps_its_use_in_the_old_profile():
    assert shared_out([(1, 2, 10, 1_000, 3)], [(1, 0, 1), (2, 900, 2)]) == [(1, 0, 1, 1), (2, 900, 1, 2)]


def test_use_that_no_session_claims_is_kept():
    assert shared_out([(1, 1, 10, 20, 1)], [(1, 0, 3)]) == [(1, 0, 0, 2), (1, 0, 1, 1)]


def test_each_quarter_and_each_session_of_a_released_ledger_keeps_its_total(full_sample):
    by_quarter = "SELECT at, total(calls), total(output), round(total(cost), 9) FROM usage_quarters GROUP BY at"
    by_session = "SELECT session, round(total(cost), 9) FROM {} GROUP BY session"
    before = query(full_sample, by_quarter), query(full_sample, by_session.format("session_usage"))
    Ledger(full_sample.parent).close()
    assert (query(full_sample, by_quarter), query(full_sample, by_session.format("usage_quarters"))) == before


def test_the_teams_counters_begin_with_all_earlier_use(full_sample, exporter):
    exporter.configure(teams={"payments": {}})
    scrape = exporter.poll()
    for name in ("cost_usd_total", "tokens_total"):
        assert scrape.by("team", f"lens_team_{name}") == {"other": approx(scrape.sum(f"lens_{name}"))}
