"""Each hazard of following a log: every line counts, and only once."""

import shutil
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from lens_exporter.sources.hermes.log_tail import LINE_LIMIT
from tests.support import DAY

CALLS = "lens_api_latency_seconds_count"
UNREAD = "lens_exporter_unread_log_lines_total"


def log_calls(hermes, count):
    for _ in range(count):
        hermes.log_call()


def test_backups_are_read_at_the_first_start(hermes, exporter):
    for _ in range(3):
        log_calls(hermes, 2)
        hermes.rotate_log()
    shutil.copy(hermes.log_path.with_name("agent.log.1"), hermes.log_path.with_name("errors.log"))
    assert exporter.poll().sum(CALLS) == 6


@pytest.mark.parametrize("stopped", [False, True])
def test_two_rotations_between_polls(hermes, exporter, stopped):
    log_calls(hermes, 1)
    exporter.poll()
    if stopped:
        exporter.stop()
    for count in (2, 4):
        log_calls(hermes, count)
        hermes.rotate_log()
    log_calls(hermes, 8)
    assert exporter.poll().sum(CALLS) == 15


def test_rotations_that_reuse_inodes(hermes, exporter):
    for _ in range(20):
        log_calls(hermes, 1)
        hermes.rotate_log(backups=1)
        log_calls(hermes, 1)
        scrape = exporter.poll()
    assert scrape.sum(CALLS) == 40


def test_copytruncate(hermes, exporter):
    log_calls(hermes, 2)
    exporter.poll()
    log_calls(hermes, 1)
    shutil.copy(hermes.log_path, hermes.log_path.with_name("agent.log.1"))
    hermes.log_path.write_bytes(b"")
    log_calls(hermes, 4)
    assert exporter.poll().sum(CALLS) == 7


def test_an_old_writer_that_appends_to_the_renamed_file(hermes, exporter):
    log_calls(hermes, 1)
    hermes.rotate_log()
    log_calls(hermes, 2)
    exporter.poll()
    hermes.log_path = hermes.log_path.with_name("agent.log.1")
    log_calls(hermes, 4)
    assert exporter.poll().sum(CALLS) == 7


def test_a_deleted_log(hermes, exporter):
    log_calls(hermes, 2)
    exporter.poll()
    hermes.log_path.unlink()
    exporter.poll()
    log_calls(hermes, 1)
    assert exporter.poll().sum(CALLS) == 3


def test_the_home_moves_to_another_disk(hermes, exporter, tmp_path):
    hermes.session().turn(5)
    log_calls(hermes, 2)
    exporter.poll()
    exporter.stop()
    log_calls(hermes, 1)
    exporter.home = shutil.copytree(hermes.home, tmp_path / "elsewhere")
    scrape = exporter.poll()
    assert (scrape.sum(CALLS), scrape.cash, scrape.turns) == (3, 5, 1)


def test_an_old_log_that_comes_back_after_its_detail_expired(hermes, exporter):
    line = hermes.log_call()
    exporter.poll()
    hermes.log_path.unlink()
    for _ in range(12):
        log_calls(hermes, 1)
        exporter.poll(after=10 * DAY)
        hermes.log_path.unlink()
    hermes.append_log(line)
    assert exporter.poll().sum(CALLS) == 13


def test_half_a_line_waits_for_its_end(hermes, exporter):
    line = hermes.log_call(latency=12.5)
    hermes.append_log(line[:-4])
    assert exporter.poll().sum(CALLS) == 1
    hermes.append_log(line[-4:])
    scrape = exporter.poll()
    assert (scrape.sum(CALLS), scrape.sum("lens_api_latency_seconds_sum"), scrape.sum(UNREAD)) == (2, 25, 0)


def test_a_line_in_two_profiles_logs_counts_once_for_the_profile_that_has_its_session(hermes, exporter):
    other = hermes.profile("other")
    other.append_log(hermes.log_call(other.session()))
    assert exporter.poll().nonzero("profile", CALLS) == {"other": 1}


def test_a_real_repeat_within_a_millisecond_counts_twice_even_when_both_are_copied(hermes, exporter):
    other = hermes.profile("other")
    line = hermes.log_call()
    exporter.poll()
    exporter.stop()
    hermes.append_log(line)
    other.append_log(line * 2)
    assert exporter.poll().sum(CALLS) == 2


def test_copies_among_many_new_lines_are_left_out_and_no_others(hermes, exporter):
    other = hermes.profile("other")
    copied = [hermes.log_call(model="copied") for _ in range(3)]
    exporter.poll()
    for line in copied:
        log_calls(other, 30)
        other.append_log(line)
    assert exporter.poll().by("model", CALLS) == {"copied": 3, "large": 90}


def test_a_log_written_on_windows(hermes, exporter):
    log_calls(hermes, 2)
    hermes.log("Fallback activated: large → small (openrouter)")
    hermes.log_path.write_bytes(b"\xef\xbb\xbf" + hermes.log_path.read_bytes().replace(b"\n", b"\r\n"))
    scrape = exporter.poll()
    assert (scrape.sum(CALLS), scrape.sum("lens_model_fallbacks_total"), scrape.sum(UNREAD)) == (2, 1, 0)


def test_a_line_past_the_limit_still_gives_its_facts(hermes, exporter):
    hermes.log(f"Tool terminal returned error (1.50s): {'x' * 3 * LINE_LIMIT}", level="WARNING")
    log_calls(hermes, 1)
    scrape = exporter.poll()
    assert (scrape.sum("lens_tool_duration_seconds_sum"), scrape.sum(CALLS)) == (1.5, 1)
    assert scrape.nonzero("reason", UNREAD) == {"oversized": 1}


def test_a_log_that_cannot_be_read_keeps_its_values_and_catches_up(hermes, exporter):
    log_calls(hermes, 1)
    exporter.poll()
    log_calls(hermes, 2)
    blocker = hermes.log_path.with_name("agent.log.1")
    blocker.mkdir()
    assert exporter.poll(down=[("default", "log")]).sum(CALLS) == 1
    blocker.rmdir()
    assert exporter.poll().sum(CALLS) == 3


def running(scrape):
    return scrape.sum("lens_sessions", outcome="running")


@pytest.mark.parametrize(("setting", "expected"), [("Asia/Tokyo", 1), ("Pacific/Auckland", 0)])
def test_stamps_are_read_in_the_configured_zone(hermes, exporter, clock, setting, expected):
    exporter.configure(log_timezone=setting)
    session = hermes.session()
    clock.advance(DAY)
    hermes.log_call(session, zone=ZoneInfo("Asia/Tokyo"))
    assert running(exporter.poll()) == expected


def test_the_hour_that_autumn_repeats(hermes, exporter, clock):
    exporter.configure(log_timezone="Europe/Berlin")
    session = hermes.session()
    for hour in (0, 1):  # 02:30 in Berlin, both times
        clock.now = datetime(2026, 10, 25, hour, 30, tzinfo=UTC).timestamp()
        hermes.log_call(session, zone=ZoneInfo("Europe/Berlin"), latency=hour + 1)
        assert running(exporter.poll()) == 1
        clock.advance(600)
        hermes.log("housekeeping", zone=ZoneInfo("Europe/Berlin"))
        assert running(exporter.poll()) == 0
