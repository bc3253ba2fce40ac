"""A first import reads the work in progress, then usage, then the rest. A figure appears only once it is right."""

import pytest

from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.common.errors import SourceError
from lens_exporter.ingest.message_pages import MessagePages
from lens_exporter.runtime import reader
from tests.support.exporter import small_batches
from tests.support.hermes import Hermes


@pytest.fixture(autouse=True)
def many_rounds(monkeypatch):
    monkeypatch.setattr(reader, "_ROUND_SECONDS", -1)
    monkeypatch.setattr("lens_exporter.ingest.sweep.SESSION_PAGE", 4)
    with small_batches(20):
        yield


class Stopped(Exception):
    pass


def scrapes_of_each_round(exporter, between=lambda scrape: None):
    scrapes = []

    def note(remaining):
        scrapes.append(exporter.scrape())
        between(scrapes[-1])

    exporter.clock.advance(5)
    exporter.start()
    exporter.poller.poll(note)
    assert not scrapes[-1].down()
    return scrapes


@pytest.fixture
def runaway(hermes, clock):
    """A chat that cost $2 ten days ago and $6 just now. 30 sessions of $0.10 came between, two days ago."""
    chat = hermes.session("chat")
    chat.turn(2)
    clock.advance(8 * DAY)
    for _ in range(30):
        hermes.session().turn(0.1)
    clock.advance(2 * DAY)
    for _ in range(3):
        chat.turn(2)
    return chat


def figures(scrape):
    return scrape.sum("lens_session_hourly_cost_usd", session="chat"), scrape.cash_in("7d"), scrape.cash


def test_a_runaway_shows_first_then_the_windows_and_then_the_counters(exporter, runaway):
    seen = [figures(scrape) for scrape in scrapes_of_each_round(exporter)]
    assert [*dict.fromkeys(seen)] == [(None, None, None), (6, None, None), (6, 9, None), (6, 9, 11)]


def test_no_profile_waits_for_the_history_of_another(exporter, hermes, runaway):
    hermes.profile("later").session("other").turn(3)
    first = next(each for each in scrapes_of_each_round(exporter) if each.series("lens_session_info"))
    assert first.sum("lens_window_cost_usd", profile="default") is None
    assert first.by("session", "lens_session_hourly_cost_usd") == {"chat": 6, "other": 3}


def test_it_is_not_ready_until_all_is_read(exporter, runaway):
    was_ready = []
    scrapes_of_each_round(exporter, lambda scrape: was_ready.append(exporter.poller.ready))
    assert (any(was_ready), exporter.poller.ready) == (False, True)


def test_an_old_session_that_wakes_meanwhile_is_followed_and_only_its_new_use_is_recent(exporter, hermes, clock):
    old = hermes.session("chat")
    for _ in range(40):
        old.turn(0.1)
    clock.advance(10 * DAY)
    turns = iter([5])

    def work(scrape):
        if scrape.cash_in("30d") and (usd := next(turns, None)):
            old.turn(usd)

    scrapes = scrapes_of_each_round(exporter, work)
    assert [*dict.fromkeys(map(figures, scrapes))][1:] == [(None, 0, None), (5, 5, None), (5, 5, 9)]
    assert exporter.poll().turns == 41


def test_a_long_session_is_shared_among_the_windows_by_its_replies(exporter, hermes, clock):
    chat = hermes.session()
    chat.turn(1)
    clock.advance(9 * DAY)
    for _ in range(3):
        chat.turn(1)
    clock.advance(3 * DAY)
    for _ in range(30):
        hermes.session().turn(0)
    assert {scrape.cash_in("7d") for scrape in scrapes_of_each_round(exporter)} == {None, 3}


def test_copies_in_a_recent_child_are_known_from_its_old_parent(exporter, hermes, clock):
    parent = hermes.session()
    for _ in range(15):
        parent.turn(1)
    clock.advance(3 * DAY)
    parent.compress(keep=10).turn(1)
    last = scrapes_of_each_round(exporter)[-1]
    assert (last.turns, last.cash, last.cash_in("1h")) == (16, 16, 1)


@pytest.mark.parametrize("rounds", range(1, 10))
def test_a_stop_after_any_round_counts_nothing_twice(exporter, hermes, runaway, rounds):
    runaway.message("tool", "x", tool_name="terminal", tool_call_id="c")
    hermes.sql("INSERT INTO messages (session_id, role, timestamp) VALUES ('chat', x'ff00', 1)")
    left = iter(range(rounds - 1))

    def stop(scrape):
        if next(left, None) is None:
            raise Stopped

    with pytest.raises(Stopped):
        scrapes_of_each_round(exporter, stop)
    exporter.stop()
    scrape = exporter.poll()
    assert (*figures(scrape), scrape.turns, scrape.tool_calls) == (6, 9, 11, 34, 1)
    assert scrape.sum("lens_exporter_skipped_rows_total", reason="bad_row") == 1


def test_a_backup_restored_meanwhile_hides_no_later_turn(exporter, hermes, clock):
    for _ in range(30):
        hermes.session().turn(0)
    clock.advance(2 * DAY)
    chat = hermes.session()
    backup = hermes.backup()
    chat.turn(1)
    backups = iter([backup])

    def restore(scrape):
        for each in backups if scrape.series("lens_session_info") else ():
            hermes.restore(each, in_place=True)
            clock.advance(HOUR)
            chat.turn(1)

    assert scrapes_of_each_round(exporter, restore)[-1].turns == 32


def test_old_sessions_that_arrive_meanwhile_make_no_counter_jump_afterwards(exporter, hermes, clock, tmp_path):
    for _ in range(30):
        hermes.session().turn(1)
    elsewhere = Hermes(tmp_path / "other", clock)
    arriving = [elsewhere.session() for _ in range(30)]
    for session in arriving:
        session.turn(1)
    clock.advance(10 * DAY)

    def move(scrape):
        while arriving and scrape.cash_in("30d"):
            arriving.pop().move_to(hermes)

    assert {scrape.cash for scrape in scrapes_of_each_round(exporter, move)} == {None, 60}


def test_a_session_whose_id_is_not_text_is_counted_in_a_store_that_has_long_been_quiet(exporter, hermes, clock):
    hermes.session(b"\xff").turn(1)
    clock.advance(HOUR)
    assert exporter.poll().cash == 1


def test_an_import_that_keeps_failing_after_its_head_start_says_so_once(exporter, runaway, monkeypatch, caplog):
    def fail(*_):
        raise SourceError("the disk is broken")

    monkeypatch.setattr(MessagePages, "book_next", fail)
    for _ in range(3):
        assert exporter.poll(down=[("default", "store")]).cash_in("7d") == 9
    assert caplog.messages == ["the disk is broken"]


def test_each_early_figure_of_a_recorded_home_is_final(exporter, recording):
    *early, last = scrapes_of_each_round(exporter)
    names = "lens_window_cost_usd", "lens_window_tokens", "lens_budget_spent_usd", "lens_session_hourly_cost_usd"
    for name in names:
        final = {str(sample.labels): sample.value for sample in last.series(name)}
        shown = [sample for scrape in early for sample in scrape.series(name) if str(sample.labels) in final]
        assert shown
        assert [sample.value for sample in shown] == pytest.approx([final[str(sample.labels)] for sample in shown])
