"""A store that stops taking writes, a price that cannot be true, and a disk that fills."""

import os

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.calls import NO_ROW, begin_review, logged, logged_and_stored, write_fails

ALERT = "LensStoreNotWriting"
GB = 10**9


@pytest.fixture
def session(hermes, vigil):
    vigil.step = MINUTE
    session = hermes.session()
    logged_and_stored(session)
    hermes.clock.advance(MINUTE)
    return session


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("database is locked", "Another process holds its lock."),
        ("database or disk is full", "The disk is full."),
        ("database disk image is malformed", "The file is corrupt."),
        ("'NoneType' object has no attribute 'execute'", "Its log names no known cause."),
    ],
)
def test_failing_writes_are_heard_of_with_the_loss_and_end_when_mended(hermes, session, vigil, error, cause):
    def call():
        logged(hermes, session, 149_000, 1_000)
        write_fails(hermes, session, error)

    vigil.exporter.configure(prices=[{"model": "large", "input": 2, "output": 2}])
    heard = vigil.watch(9 * MINUTE, call).first(ALERT)
    assert "900k tokens (about $1.80) went unrecorded" in heard.summary
    assert heard.summary.endswith(cause)
    assert vigil.watch(8 * MINUTE, lambda: logged_and_stored(session)).firing_now() == set()
    assert len(vigil.heard) == 1


@pytest.mark.parametrize("tag", [NO_ROW, None])
def test_failing_writes_of_a_session_without_a_row(hermes, session, vigil, tag):
    def call():
        logged(hermes, tag)
        write_fails(hermes, tag)

    assert "tokens went unrecorded" in vigil.watch(10 * MINUTE, call).first(ALERT).summary


def test_calls_that_are_not_stored_and_no_word_of_it(hermes, session, vigil):
    assert vigil.watch(15 * MINUTE, lambda: logged(hermes, session)).names() == {ALERT}


def test_one_turn_that_never_got_a_row_and_its_alert_ages(hermes, session, vigil):
    vigil.step = 5 * MINUTE
    vigil.watch(vigil.step)
    logged(hermes, NO_ROW)
    assert vigil.watch(20 * MINUTE).names() == {ALERT}
    assert vigil.watch(HOUR).firing_now() == set()


def test_messages_that_keep_failing_while_use_is_stored(hermes, session, vigil):
    def call():
        logged_and_stored(session)
        write_fails(hermes, session, "database disk image is malformed")

    assert "Its conversations are not being saved." in vigil.watch(15 * MINUTE, call).first(ALERT).summary


def test_a_lock_that_the_next_call_cures_is_quiet(hermes, session, vigil):
    logged(hermes, session)
    for _ in range(4):
        write_fails(hermes, session)
    vigil.watch(2 * MINUTE)
    logged_and_stored(hermes.session())
    assert vigil.watch(20 * MINUTE).heard == []


def test_one_failed_write_and_then_silence_is_quiet(hermes, session, vigil):
    write_fails(hermes, session)
    assert vigil.watch(20 * MINUTE).heard == []


def test_a_long_review_is_quiet(hermes, session, vigil):
    begin_review(session)
    assert vigil.watch(16 * MINUTE, lambda: logged(hermes, session)).heard == []


def test_a_review_shows_apart_from_the_stored_totals_and_raises_nothing(hermes, session, vigil):
    begin_review(session)
    for _ in range(8):
        logged(hermes, session, model="small")
    assert vigil.watch(12 * MINUTE).heard == []
    scrape = vigil.exporter.scrape()
    assert scrape.by("model", "lens_unstored_tokens") == {"small": 81_600}
    assert scrape.by("model", "lens_tokens_total") == {"large": 10_200}


def test_an_old_outage_and_old_unreadable_lines_are_quiet_at_the_first_import(hermes, session, vigil):
    for _ in range(30):
        logged(hermes, session)
        write_fails(hermes, session)
        hermes.log("API call #1: in a new format")
        hermes.clock.advance(MINUTE)
    hermes.clock.advance(2 * HOUR)
    assert vigil.watch(10 * MINUTE).heard == []


def test_unreadable_lines_are_heard_of_across_restarts_and_age(hermes, session, vigil):
    vigil.step = 5 * MINUTE
    vigil.watch(vigil.step)
    for _ in range(25):
        hermes.log("API call #1: in a new format")
    assert "25 records" in vigil.watch(15 * MINUTE, vigil.exporter.stop).first("LensUnreadableRecords").summary
    assert vigil.watch(HOUR).firing_now() == set()


def test_an_impossible_price_is_an_advisory_for_a_day_and_no_runaway(hermes, vigil):
    vigil.step = 30 * MINUTE
    hermes.session().turn(331_825.5, input_tokens=440_000, output_tokens=2_434)
    vigil.watch(HOUR)
    assert (vigil.names(), vigil.names(advisory=True)) == (set(), {"LensImpossiblePrice"})
    assert not vigil.exporter.scrape().sum("lens_cost_usd_total")
    assert vigil.exporter.poll(after=DAY).by("model", "lens_impossible_cost_usd") == {}


def test_a_disk_that_fills_is_heard_of_hours_ahead_even_across_restarts(hermes, disk, vigil):
    def fill():
        disk.free -= GB / 4
        vigil.exporter.stop()

    vigil.step, disk.free = 5 * MINUTE, 10 * GB
    assert vigil.watch(HOUR, fill).first("LensDiskFilling").after <= 45 * MINUTE
    assert vigil.watch(40 * MINUTE).firing_now() == set()


def test_a_disk_with_little_room(hermes, disk, vigil):
    disk.free = 80 * 10**6
    assert "Hermes's disk has only 80MB left" in vigil.watch(3 * MINUTE).first("LensDiskLow").summary


def test_a_large_disk_that_is_95_percent_full_and_gets_one_large_file_is_quiet(hermes, disk, vigil):
    vigil.step, disk.total, disk.free = 5 * MINUTE, 2_000 * GB, 100 * GB
    vigil.watch(HOUR)
    disk.free -= 70 * GB
    assert vigil.watch(HOUR).heard == []


@pytest.mark.parametrize(("growth", "alerts"), [(10**7, {"LensStoreWalGrowing"}), (0, set())])
def test_a_large_wal_is_heard_of_only_if_it_keeps_growing(hermes, vigil, growth, alerts):
    vigil.step, wal = 5 * MINUTE, hermes.home / "state.db-wal"
    vigil.watch(vigil.step)
    wal.touch()
    os.truncate(wal, 300 * 10**6)
    assert vigil.watch(HOUR, lambda: os.truncate(wal, wal.stat().st_size + growth)).names() == alerts
