"""Hermes rewrites, moves and restores its running totals. Each dollar must still count once."""

import pytest

from lens_exporter.sources.hermes.store import read_store
from tests.support import DAY, HOUR
from tests.support.exporter import small_batches
from tests.support.hermes import Hermes

both_restores = pytest.mark.parametrize("in_place", [False, True], ids=["file swapped", "pages overwritten"])


@pytest.fixture(params=[False, True], ids=["running", "restarting"])
def poll(request, exporter):
    def poll(after=5):
        if request.param:
            exporter.stop()
        return exporter.poll(after)

    return poll


@both_restores
def test_spend_after_a_restore_adds_to_what_was_rolled_back(hermes, poll, in_place):
    session = hermes.session()
    session.turn(5)
    poll()
    backup = hermes.backup()
    session.turn(5)
    poll()
    hermes.restore(backup, in_place)
    assert poll().cash == 10
    session.turn(3)
    scrape = poll()
    assert (scrape.cash, scrape.turns) == (13, 3)


@both_restores
def test_putting_the_newer_store_back_adds_nothing(hermes, poll, in_place):
    session = hermes.session()
    session.turn(5)
    poll()
    older = hermes.backup()
    session.turn(5)
    poll()
    newer = hermes.backup()
    hermes.restore(older, in_place)
    poll()
    hermes.restore(newer, in_place)
    scrape = poll()
    assert (scrape.cash, scrape.turns) == (10, 2)


def test_a_restore_is_noticed_after_its_message_ids_were_reused(hermes, poll):
    session = hermes.session()
    session.turn(5)
    backup = hermes.backup()
    session.turn(5)
    poll()
    hermes.restore(backup, in_place=True)
    for _ in range(2):
        hermes.session().turn(1)
    scrape = poll()
    assert (scrape.cash, scrape.turns) == (12, 4)


def test_a_restore_is_noticed_after_the_row_that_took_the_cursors_id_was_deleted(hermes, exporter):
    chat, retried = hermes.session(), hermes.session()
    for _ in range(6):
        chat.turn()
    backup = hermes.backup()
    for _ in range(8):
        chat.turn()
    exporter.poll()
    exporter.stop()
    hermes.restore(backup, in_place=True)
    for session in [chat] * 6 + [retried] * 4:
        session.turn()
    retried.rewrite()
    assert exporter.poll().turns == 6 + 8 + 6 + 4


@pytest.mark.parametrize("retried", [False, True])
def test_a_newer_backup_after_an_older_one_adds_nothing(hermes, poll, retried):
    session, backups = hermes.session(), []
    for usd in (5, 2, 3):
        session.turn(usd)
        poll()
        if retried and backups:
            session.rewrite(keep_stamps=True)
        backups.append(hermes.backup())
    for backup in backups:
        hermes.restore(backup, in_place=True)
        scrape = poll()
        assert (scrape.cash, scrape.turns) == (10, 3)


def test_deleting_the_newest_messages_is_not_taken_for_a_restore(hermes, poll, caplog):
    caplog.set_level("INFO")
    sessions = [hermes.session() for _ in range(3)]
    for session in sessions * 2:
        session.turn()
        poll()
    sessions[2].rewrite()
    poll()
    for session in sessions[:0:-1]:
        session.delete()
        assert poll().turns == 6
    assert "replaced" not in caplog.text


def test_a_restore_between_two_reads_of_one_batch(hermes, exporter, monkeypatch):
    session = hermes.session()
    exporter.poll()
    empty = hermes.backup()
    for _ in range(3):
        session.turn(0)
    other = hermes.backup()
    hermes.restore(empty, in_place=True)
    for _ in range(2):
        session.turn(0)
    waiting = [other]

    def read_then_restore(*arguments):
        result = read_store(*arguments)
        if waiting:
            hermes.restore(waiting.pop(), in_place=True)
        return result

    monkeypatch.setattr("lens_exporter.ingest.store_reader.read_store", read_then_restore)
    with small_batches(rows=4, reads=3):
        assert exporter.poll().turns == 5


def test_an_upgrade_that_copies_totals_into_usage_rows_is_no_spend(home, clock, poll):
    hermes = Hermes(home, clock, schema=19)
    session = hermes.session()
    session.turn(10)
    poll()
    hermes.upgrade(22)
    assert poll().cash == 10
    session.turn(1)
    assert poll().cash == 11


def test_a_change_of_the_sessions_model_moves_no_earlier_spend(home, clock, poll):
    session = Hermes(home, clock, schema=11).session(model="first")
    session.turn(10)
    poll()
    session.set(model="second")
    poll()
    session.turn(1)
    assert poll().nonzero("model", "lens_cost_usd_total") == {"first": 10, "second": 1}


def test_spend_that_reaches_the_session_row_before_its_usage_row(hermes, poll):
    session = hermes.session()
    for usd in (1, 2, 3):
        session.spend(usd, only="session")
        poll()
        session.spend(usd, only="usage")
        scrape = poll()
    assert (scrape.cash, scrape.sum("lens_model_calls_total")) == (6, 3)


def test_a_last_unpriced_call_does_not_hide_the_cash_before_it(hermes, poll):
    session = hermes.session()
    session.turn(5)
    session.turn(0, status="unknown")
    assert poll().cash == 5


def test_an_actual_cost_replaces_the_estimate_and_later_estimates_add(hermes, poll):
    session = hermes.session()
    session.turn(10)
    poll()
    session.set_actual(12)
    poll()
    session.turn(5)
    assert poll().by("basis", "lens_cost_usd_total") == {"estimated": 15, "actual": 2}


def test_a_lower_actual_cost_is_absorbed_by_later_spend(hermes, poll):
    session = hermes.session()
    session.turn(10)
    poll()
    session.set_actual(8)
    assert poll().cash == 10
    session.set_actual(13)
    assert poll().cash == 13


def test_a_session_that_moves_to_another_profile_counts_once(hermes, poll):
    other = hermes.profile("other")
    session = hermes.session()
    session.turn(10)
    poll()
    session.move_to(other)
    poll()
    session.turn(1)
    scrape = poll()
    assert scrape.by("profile", "lens_cost_usd_total") == {"default": 10, "other": 1}
    assert (scrape.sessions, scrape.turns) == (1, 2)


def test_a_cloned_profile_adds_only_its_own_new_spend(hermes, poll):
    session = hermes.session()
    session.turn(10)
    poll()
    clone = hermes.profile("clone")
    clone.restore(hermes.backup())
    assert poll().cash == 10
    session.turn(2)
    session.hermes = clone
    session.turn(1)
    assert poll().by("profile", "lens_cost_usd_total") == {"default": 12, "clone": 1}


def test_a_reused_session_id_is_a_new_session(hermes, poll):
    first = hermes.session("api-1")
    first.turn(10, "hello")
    poll()
    first.delete()
    poll()
    hermes.session("api-1").turn(3, "hello")
    scrape = poll()
    assert (scrape.cash, scrape.sessions, scrape.turns) == (13, 2, 2)


@both_restores
def test_a_session_that_was_pruned_long_ago_does_not_count_again_from_a_backup(hermes, poll, in_place):
    session = hermes.session()
    session.turn(10)
    session.tool()
    poll()
    backup = hermes.backup()
    session.delete()
    poll()
    poll(after=100 * DAY)
    hermes.restore(backup, in_place)
    scrape = poll()
    assert (scrape.cash, scrape.sessions, scrape.turns, scrape.tool_calls) == (10, 1, 1, 1)
    session.turn(1)
    scrape = poll()
    assert (scrape.cash, scrape.turns) == (11, 2)


def test_a_first_start_beside_an_old_bot_puts_one_hours_spend_in_the_hour(hermes, clock, poll):
    session = hermes.session()
    for _ in range(504):
        clock.advance(HOUR)
        session.spend(0.21)
        session.reply()
    hermes.log_call(session)
    scrape = poll()
    assert (scrape.cash, scrape.cash_in("1h"), scrape.cash_in("24h")) == (105.84, 0.21, 5.04)


def test_an_imported_old_session_is_no_recent_spend(hermes, clock, poll):
    poll()
    then = clock.now - 20 * DAY
    session = hermes.session(source="import", started_at=then)
    session.prompt(timestamp=then + 1)
    session.reply(timestamp=then + 2)
    session.spend(50, only="session")
    scrape = poll()
    assert [scrape.cash, *map(scrape.cash_in, ["1h", "7d", "30d"])] == [50, 0, 0, 50]


def test_spend_while_the_exporter_was_stopped_lands_when_it_happened(hermes, exporter, clock):
    session = hermes.session()
    session.turn(10)
    exporter.poll()
    exporter.stop()
    clock.advance(3 * DAY)
    session.turn(2)
    scrape = exporter.poll()
    assert (scrape.cash, scrape.cash_in("1h")) == (12, 2)


def test_spend_in_the_middle_of_a_long_stop_is_not_dated_to_the_restart(hermes, exporter, clock):
    session = hermes.session()
    session.turn(10)
    exporter.poll()
    exporter.stop()
    clock.advance(DAY)
    session.turn(2)
    scrape = exporter.poll(after=2 * DAY)
    assert (scrape.cash, scrape.cash_in("24h")) == (12, 0)


def test_tokens_that_rise_with_no_message_are_dated_between_the_two_polls(home, clock, poll):
    session = Hermes(home, clock, schema=11).session()
    session.turn(10)
    poll(after=3 * DAY)
    session.spend(4)
    scrape = poll()
    assert (scrape.cash, scrape.cash_in("1h")) == (14, 4)


def test_a_change_to_an_old_session_far_down_a_large_store_is_found(hermes, clock, exporter):
    old = hermes.session()
    old.turn(10)
    with hermes.writing() as db:
        rows = [(f"filler{n}", clock.now + n) for n in range(700)]
        db.executemany("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cron', ?)", rows)
    exporter.poll(after=3 * DAY)
    old.spend(4, task="title_generation")
    scrape = [exporter.poll() for _ in range(3)][-1]
    assert (scrape.cash, scrape.cash_in("1h")) == (14, 4)
