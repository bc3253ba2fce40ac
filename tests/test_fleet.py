"""Profiles at a glance, and the sessions that have series of their own."""

import shutil

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.hermes import Hermes, insert
from tests.support.live import active, begin, near, outcomes, state


def shown(scrape):
    return {*scrape.by("session", "lens_session_info")}


def flags(scrape):
    return {each.labels["session"]: each.labels["reason"] for each in scrape.series("lens_session_flagged")}


def many_sessions(hermes, count, at, cost=lambda number: 0.01):
    """Each is open, in a turn that has asked for a tool."""
    calls = '[{"id": "call_0", "function": {"name": "terminal", "arguments": "{}"}}]'
    with hermes.writing() as db:
        for number in range(count):
            used = {"api_call_count": 1, "input_tokens": 10, "estimated_cost_usd": cost(number)}
            insert(db, "sessions", id=f"n{number}", source="cli", started_at=at, cost_status="estimated", **used)
            insert(db, "messages", session_id=f"n{number}", role="user", content="go", timestamp=at)
            insert(db, "messages", session_id=f"n{number}", role="assistant", tool_calls=calls, timestamp=at + 1)


def test_a_profile_cools_from_running_to_dormant(hermes, exporter, clock):
    hermes.session().turn()
    active_at = clock.now
    steps = [(14 * MINUTE, "running", 1), (2 * MINUTE, "idle", 1), (DAY, "quiet", 0), (6 * DAY, "dormant", 0)]
    for wait, activity, open_sessions in steps:
        scrape = exporter.poll(wait)
        assert scrape.nonzero("state", "lens_profile_activity") == {activity: 1}
        assert scrape.sum("lens_open_sessions") == open_sessions
        assert scrape.sum("lens_profile_last_activity_timestamp_seconds") == near(active_at)


def test_ended_and_deleted_sessions_are_not_open(hermes, exporter):
    ended, deleted, _ = hermes.session(), hermes.session(), hermes.session()
    assert exporter.poll().sum("lens_open_sessions") == 3
    ended.end()
    deleted.delete()
    assert exporter.poll().sum("lens_open_sessions") == 1


def test_the_main_model_has_most_main_calls_in_24_hours(hermes, exporter, clock):
    for _ in range(3):
        hermes.session(model="yesterdays").turn()
    clock.advance(DAY + HOUR)
    session = hermes.session(model="usual")
    session.turn(0.01)
    session.turn(0.01)
    session.turn(9, model="dear")
    for _ in range(3):
        session.spend(task="compression", model="helper")
    assert exporter.poll().by("model", "lens_profile_main_model_info") == {"usual": 1}
    assert exporter.poll(2 * DAY).series("lens_profile_main_model_info") == []


def test_the_hour_and_the_total_include_subagents_at_any_depth(hermes, exporter):
    session = hermes.session("chat", cwd="/src/shop")
    session.turn(8)
    exporter.poll(2 * HOUR)
    helper = session.subagent()
    helper.turn(2)
    helper.subagent().turn(0.5)
    scrape = exporter.poll()
    assert (shown(scrape), scrape.sum("lens_running_sessions")) == ({"chat"}, 1)
    assert scrape.sum("lens_session_info", source="cli", model="large", project="shop") == 1
    assert (scrape.sum("lens_session_hourly_cost_usd"), scrape.sum("lens_session_cost_usd")) == (2.5, 10.5)
    assert scrape.nonzero("lane", "lens_session_hourly_tokens") == {"input": 2_000, "output": 200}
    assert scrape.nonzero("lane", "lens_session_tokens") == {"input": 3_000, "output": 300}


def test_sessions_that_are_each_others_parents_show_once(hermes, exporter):
    helper = hermes.session("helper", parent_session_id="b")
    helper.turn(4)
    exporter.poll()
    for name, parent in ("ab", "ba"):
        hermes.session(name, parent_session_id=parent).turn(1)
    helper.turn(4)
    assert [*exporter.poll().by("session", "lens_session_cost_usd").values()] == [10]


def test_a_branch_is_a_session_of_its_own_and_a_continuation_is_not(hermes, exporter, clock):
    session = hermes.session("chat")
    session.turn(1)
    continued = session.compress()
    clock.advance(1)
    continued.turn(2)
    branch = continued.branch()
    clock.advance(1)
    branch.turn(4)
    assert exporter.poll().by("session", "lens_session_cost_usd") == {"chat": 3, branch.id: 4}


def test_cash_list_price_and_unpriced_use_stay_apart(hermes, exporter):
    exporter.configure(prices=[{"model": "plan", "input": 2, "output": 10}], subscriptions=[{"model": "plan"}])
    hermes.session("cash").turn(1)
    hermes.session("plan", model="plan").turn(0, status="included")
    runaway = hermes.session("runaway", model="home-made", provider="custom")
    runaway.turn(0, status="unknown", input_tokens=18_000_000)
    scrape = exporter.poll()
    assert scrape.by("session", "lens_session_hourly_cost_usd") == {"cash": 1}
    assert scrape.by("session", "lens_session_hourly_list_price_usd") == {"plan": 0.003}
    assert scrape.sum("lens_session_hourly_tokens", session="runaway", lane="input") == 18_000_000


def test_a_first_start_beside_an_old_busy_session_shows_only_its_last_hour(hermes, exporter, clock):
    session = hermes.session("bot")
    for _ in range(20):
        clock.advance(DAY)
        session.turn(5)
    scrape = exporter.poll()
    assert (scrape.sum("lens_session_hourly_cost_usd"), scrape.sum("lens_session_cost_usd")) == (5, 100)


def test_only_the_five_dearest_keep_series_once_they_rest_and_only_for_the_hour(hermes, exporter):
    for usd in range(1, 8):
        hermes.session(f"usd{usd}").turn(usd)
    assert exporter.poll().sum("lens_session_running") == 7
    resting = exporter.poll(16 * MINUTE).by("session", "lens_session_running")
    assert resting == {f"usd{usd}": 0 for usd in range(3, 8)}
    assert 'session="' not in exporter.poll(45 * MINUTE).text


def test_with_hundreds_running_series_are_bounded_and_keep_the_runaway_and_the_loop(hermes, exporter, clock):
    many_sessions(hermes, 200, clock.now - 10, cost=lambda number: 3 if number == 77 else 0.01)
    begin(looping := hermes.session("looping"))
    for _ in range(5):
        looping.tool(arguments={"command": "ls"})
    scrape = exporter.poll()
    assert (scrape.sum("lens_running_sessions"), len(shown(scrape))) == (201, 50)
    assert {"n77", "looping"} <= shown(scrape)


def test_a_long_turn_is_not_crowded_out_by_dearer_sessions(hermes, exporter, clock):
    many_sessions(hermes, 60, clock.now - 10, cost=lambda number: 0.1)
    begin(busy := hermes.session("busy"))
    busy.ask(*[("read_file", {"path": number}) for number in range(45)])
    assert active(exporter.poll(), "tool_calls")["busy"] == 45


def test_hundreds_of_old_open_sessions_are_not_running(hermes, exporter, clock):
    many_sessions(hermes, 300, clock.now - 3 * DAY)
    scrape = exporter.poll()
    assert (scrape.sum("lens_running_sessions"), scrape.sum("lens_open_sessions"), shown(scrape)) == (0, 0, set())
    assert (state(scrape)[0], outcomes(scrape)) == ("idle", {"abandoned": 300})


def test_large_sessions_are_flagged_when_long_open_or_reaped(hermes, exporter):
    sizes = {"open": 5_000_000, "small": 4_999_999, "reaped": 5_000_000, "closed": 5_000_000}
    sessions = {name: hermes.session(name) for name in sizes}
    for name, session in sessions.items():
        session.turn(input_tokens=sizes[name], output_tokens=0)
    sessions["reaped"].end("startup_orphan_reap")
    sessions["closed"].end()
    assert flags(exporter.poll()) == {"reaped": "reaped"}
    scrape = exporter.poll(DAY)
    assert flags(scrape) == {"reaped": "reaped", "open": "long_open"}
    assert scrape.by("session", "lens_session_running") == {"reaped": 0, "open": 0}
    assert flags(exporter.poll(7 * DAY)) == {"open": "long_open"}


def test_a_subagent_that_was_left_open_does_not_flag_a_parent_that_ended(hermes, exporter):
    session = hermes.session("chat")
    session.subagent().turn(input_tokens=6_000_000)
    assert flags(exporter.poll(2 * DAY)) == {"chat": "long_open"}
    session.end()
    assert flags(exporter.poll()) == {}


def test_a_compression_does_not_make_a_session_young(hermes, exporter, clock):
    session = hermes.session("chat")
    session.turn()
    clock.advance(2 * DAY)
    session.compress().spend(input_tokens=6_000_000)
    assert flags(exporter.poll()) == {"chat": "long_open"}


def test_a_room_is_shown_by_its_name_and_no_other_title_is(hermes, exporter):
    rooms = "ui_meta: {hermes-bots-groups: {rooms: {a: {roomId: r1, name: Launch}, r2: {}}}}"
    (hermes.home / "profile.yaml").write_text(rooms)
    member = hermes.profile("member")
    titles = {"named": "Group: r1 · t1", "older": "Group: Launch", "bare": "Group: r2", "private": "Group: s3cret plan"}
    for name, title in titles.items():
        member.session(name, title=title).turn()
    scrape = exporter.poll()
    found = {each.labels["session"]: each.labels.get("room", "") for each in scrape.series("lens_session_info")}
    assert found == {"named": "Launch", "older": "Launch", "bare": "r2", "private": ""}
    assert "s3cret" not in scrape.text


def test_any_text_as_an_id_or_a_room_is_a_valid_label_and_hides_no_other_session(hermes, exporter):
    texts = ['a"b\\', "a\nb", "a\rb", "a b", " ", "会话 🙂", "x" * 5_000 + "1", "x" * 5_000 + "2", b"\xff\xfe"]
    for text in texts:
        hermes.session(text, title=b"Group: " + (text if isinstance(text, bytes) else text.encode())).turn(1)
    scrape = exporter.poll()
    assert [*scrape.by("session", "lens_session_cost_usd").values()] == [1] * len(texts)
    assert {'a"b\\', "a b", "会话 🙂"} <= shown(scrape)
    assert all(0 < len(label) <= 128 for label in shown(scrape))


def test_compression_distress_is_of_recent_sessions_and_clears(home, clock, exporter):
    def distress(after=5):
        return exporter.poll(after).nonzero("reason", "lens_compression_distress_sessions")

    hermes = Hermes(home, clock, schema=26)
    hermes.session(compression_fallback_streak=2).compress().set(compression_fallback_streak=3)
    recovering = hermes.session(compression_ineffective_count=1)
    hermes.session(compression_failure_error="no", compression_failure_cooldown_until=clock.now + 10 * MINUTE)
    assert distress() == {"fallback": 1, "ineffective": 1, "error": 1, "cooldown": 1}
    recovering.set(compression_ineffective_count=0)
    assert distress(11 * MINUTE) == {"fallback": 1, "error": 1}
    assert distress(DAY) == {}


def test_a_vanished_profile_has_no_live_series(hermes, exporter):
    other = hermes.profile("other")
    session = other.session("chat")
    session.turn()
    begin(session)
    assert shown(exporter.poll()) == {"chat"}
    shutil.rmtree(other.home)
    scrape = exporter.poll()
    assert (shown(scrape), active(scrape), scrape.series("lens_agent_state", profile="other")) == (set(), {}, [])
    assert outcomes(scrape, profile="other") == {"completed": 1}


@pytest.mark.parametrize("restart", [False, True])
def test_a_store_that_is_down_keeps_its_last_values(hermes, exporter, restart):
    started_at = begin(session := hermes.session("chat"))
    exporter.poll()
    backup = hermes.backup()
    hermes.store.write_bytes(b"not a database" * 1_000)
    if restart:
        exporter.stop()
    scrape = exporter.poll(HOUR, down=[("default", "store")])
    assert (active(scrape), state(scrape)[0], outcomes(scrape)) == ({"chat": near(started_at)}, "working", {})
    hermes.restore(backup, in_place=True)
    session.reply()
    assert outcomes(exporter.poll()) == {"completed": 1}
