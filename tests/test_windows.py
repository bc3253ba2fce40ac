"""Window gauges. The clock starts on Monday 2026-06-15 at 12:00 UTC."""

from datetime import datetime

import pytest

from tests.support import DAY, HOUR, MINUTE, NOON

WINDOWS = ("1h", "24h", "7d", "30d", "today", "month", "last_month")


def at(moment):
    return datetime.fromisoformat(moment).timestamp()


def cash(scrape):
    return scrape.by("window", "lens_window_cost_usd")


def starts(scrape):
    return scrape.by("window", "lens_window_start_timestamp_seconds")


@pytest.fixture
def spend_at(hermes, clock):
    def spend(moment, usd):
        clock.now = at(moment)
        session = hermes.session()
        session.turn(usd, input_tokens=100_000)
        return session

    return spend


@pytest.fixture
def poll_at(exporter, clock):
    return lambda moment: exporter.poll(after=at(moment) - clock.now)


@pytest.mark.parametrize("watched", [False, True], ids=["first_scrape", "watched"])
def test_each_window_holds_its_own_period(spend_at, poll_at, exporter, watched):
    for moment, usd in {
        "2026-04-30T23:50Z": 128,
        "2026-05-01T00:10Z": 64,
        "2026-05-20T09:00Z": 32,
        "2026-06-02T09:00Z": 16,
        "2026-06-10T09:00Z": 8,
        "2026-06-14T20:00Z": 4,
        "2026-06-15T03:00Z": 2,
        "2026-06-15T11:30Z": 1,
    }.items():
        spend_at(moment, usd)
        if watched:
            exporter.poll()
    scrape = poll_at("2026-06-15T12:00Z")
    calls = {"1h": 1, "today": 2, "24h": 3, "7d": 4, "month": 5, "30d": 6, "last_month": 2}
    assert cash(scrape) == {"1h": 1, "today": 3, "24h": 7, "7d": 15, "month": 31, "30d": 63, "last_month": 96}
    assert scrape.by("window", "lens_window_model_calls") == calls
    assert scrape.by("window", "lens_window_tokens") == {window: 100_100 * count for window, count in calls.items()}
    assert scrape.cash == 255


@pytest.mark.parametrize(
    ("window", "length", "precision"),
    [("1h", HOUR, MINUTE), ("24h", DAY, MINUTE), ("7d", 7 * DAY, 15 * MINUTE), ("30d", 30 * DAY, 15 * MINUTE)],
)
def test_a_window_slides_with_no_new_write(hermes, exporter, clock, window, length, precision):
    clock.advance(7 * MINUTE)
    hermes.session().turn(5)
    exporter.poll()
    assert exporter.poll(after=length - MINUTE).cash_in(window) == 5
    scrape = exporter.poll(after=MINUTE + precision)
    assert (scrape.cash_in(window), scrape.cash) == (0, 5)


def test_spend_is_counted_once_as_its_quarter_hour_ends(hermes, exporter, clock):
    clock.now = NOON + 15 * MINUTE - 22
    session = hermes.session()
    for turns in range(1, 9):
        session.turn(1)
        assert cash(exporter.poll()) == dict.fromkeys(WINDOWS, turns) | {"last_month": 0}


def test_spend_from_while_the_exporter_was_stopped_lands_on_its_own_day(hermes, exporter, clock):
    session = hermes.session()
    session.turn(1)
    exporter.poll()
    exporter.stop()
    clock.advance(2 * DAY)
    session.turn(4)
    scrape = exporter.poll(after=6 * DAY)
    assert [scrape.cash_in(window) for window in ("24h", "7d", "month")] == [0, 4, 5]


def test_the_month_turns_over(spend_at, poll_at):
    spend_at("2026-11-30T10:00Z", 100)
    spend_at("2026-12-31T23:58Z", 5)
    before = cash(poll_at("2026-12-31T23:59:58Z"))
    assert (before["today"], before["month"], before["last_month"]) == (5, 5, 100)
    after = cash(poll_at("2027-01-01T00:00:03Z"))
    assert (after["1h"], after["today"], after["month"], after["last_month"]) == (5, 0, 0, 5)


def test_window_starts(hermes, poll_at):
    assert starts(poll_at("2026-06-15T12:30Z")) == {
        "1h": at("2026-06-15T11:30Z"),
        "24h": at("2026-06-14T12:30Z"),
        "7d": at("2026-06-08T12:30Z"),
        "30d": at("2026-05-16T12:30Z"),
        "today": at("2026-06-15T00:00Z"),
        "month": at("2026-06-01T00:00Z"),
        "last_month": at("2026-05-01T00:00Z"),
    }


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("America/Los_Angeles", "-07:00"), ("Asia/Kathmandu", "+05:45"), ("Pacific/Kiritimati", "+14:00")],
)
def test_days_and_months_are_those_of_the_configured_zone(spend_at, poll_at, exporter, zone, offset):
    exporter.configure(timezone=zone)
    spend_at(f"2026-06-30T23:59{offset}", 1)
    spend_at(f"2026-07-01T00:01{offset}", 2)
    spend_at(f"2026-07-01T23:59{offset}", 4)
    spend_at(f"2026-07-02T00:01{offset}", 8)
    scrape = poll_at(f"2026-07-02T10:00{offset}")
    assert [scrape.cash_in(window) for window in ("today", "month", "last_month")] == [8, 14, 1]
    assert starts(scrape)["today"] == at(f"2026-07-02T00:00{offset}")


def test_a_changed_zone_applies_to_what_is_booked(spend_at, poll_at, exporter):
    spend_at("2026-06-15T02:00Z", 5)
    assert poll_at("2026-06-15T12:00Z").cash_in("today") == 5
    exporter.configure(timezone="America/New_York")
    assert exporter.poll().cash_in("today") == 0


def test_a_day_of_25_hours(spend_at, poll_at, exporter):
    exporter.configure(timezone="Europe/Berlin")
    spend_at("2026-10-24T23:50+02:00", 1)
    spend_at("2026-10-25T00:10+02:00", 2)
    spend_at("2026-10-25T02:30+02:00", 4)
    spend_at("2026-10-25T02:30+01:00", 8)
    assert poll_at("2026-10-25T02:45+01:00").cash_in("1h") == 8
    scrape = poll_at("2026-10-25T23:50+01:00")
    assert (scrape.cash_in("today"), scrape.cash_in("24h")) == (14, 12)


def test_a_day_of_23_hours(spend_at, poll_at, exporter):
    exporter.configure(timezone="Europe/Berlin")
    spend_at("2027-03-27T23:30+01:00", 1)
    spend_at("2027-03-28T00:10+01:00", 2)
    scrape = poll_at("2027-03-28T23:50+02:00")
    assert (scrape.cash_in("today"), scrape.cash_in("24h")) == (2, 3)
    assert starts(scrape)["month"] == at("2027-03-01T00:00+01:00")


@pytest.mark.parametrize(
    ("zone", "now", "day_began"),
    [
        pytest.param("America/Santiago", "2026-09-06T12:00-03:00", "2026-09-06T01:00-03:00", id="no_midnight"),
        pytest.param("America/Havana", "2026-11-01T00:30-05:00", "2026-11-01T00:00-04:00", id="two_midnights"),
    ],
)
def test_a_day_whose_clocks_change_at_midnight(hermes, poll_at, exporter, zone, now, day_began):
    exporter.configure(timezone=zone)
    assert starts(poll_at(now))["today"] == at(day_began)


def test_windows_follow_a_clock_that_is_set_back(spend_at, poll_at, exporter, clock):
    spend_at("2026-06-15T12:00Z", 5)
    assert poll_at("2026-06-16T06:00Z").cash_in("today") == 0
    clock.now = at("2026-06-15T12:20Z")
    assert cash(exporter.poll()) == dict.fromkeys(WINDOWS, 5) | {"last_month": 0}


def test_windows_outlive_the_retention_of_detail(spend_at, poll_at, exporter):
    exporter.configure(retention="2d")
    session = spend_at("2026-06-15T12:00Z", 5)
    exporter.poll()
    session.delete()
    poll_at("2026-06-30T12:00Z")
    exporter.stop()
    scrape = poll_at("2026-07-10T12:00Z")
    assert (scrape.cash_in("30d"), scrape.cash_in("last_month")) == (5, 5)


def test_each_profile_has_its_own_windows(hermes, exporter):
    hermes.session().turn(1)
    hermes.profile("work").session().turn(2)
    assert exporter.poll().by("profile", "lens_window_cost_usd", window="today") == {"default": 1, "work": 2}


def test_use_that_is_booked_late_into_a_finished_day_reaches_the_long_windows(spend_at, poll_at):
    spend_at("2026-06-15T12:00Z", 1)
    assert cash(poll_at("2026-06-15T12:01Z"))["30d"] == 1
    spend_at("2026-06-18T12:00Z", 2)
    assert cash(poll_at("2026-06-18T12:01Z"))["30d"] == 3
    spend_at("2026-06-13T09:00Z", 4)
    spend_at("2026-06-11T09:00Z", 8)
    found = cash(poll_at("2026-06-18T12:02Z"))
    assert (found["30d"], found["7d"], found["24h"]) == (15, 7, 2)


def test_the_leader_of_the_day_changes_when_its_use_leaves_the_day(hermes, exporter, clock):
    def leader(after):
        return exporter.poll(after).by("source", "lens_leading_spender_share_ratio", window="24h")

    exporter.configure(thresholds={"profile_daily_cost_usd": 10})
    clock.advance(2 * MINUTE)
    hermes.session(source="telegram").turn(24)
    clock.advance(20 * HOUR)
    hermes.session(source="cli").turn(16)
    assert leader(NOON + DAY + MINUTE - clock.now) == {"telegram": 0.6}
    assert leader(2 * MINUTE) == {"cli": 1}
