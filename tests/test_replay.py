"""Limits on spending, tried on the past."""

from zoneinfo import ZoneInfo

import pytest

from lens_exporter.analysis.fitting import alert_days, fitting_limit
from lens_exporter.analysis.replay import Replay, Window
from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.reports.context import Context

SESSION_COST = "session_hourly_cost_usd"


@pytest.fixture
def replay(exporter, clock):
    def replay():
        exporter.poll(after=2 * DAY)  # so it is a first import, of use whose calls are not kept
        context = Context(exporter.ledger, exporter.poller.observed, clock.now, with_content=False)
        return Replay(exporter.ledger, context.priced, context.profiles, clock.now)

    return replay


def test_a_session_counts_with_its_subagents_and_by_the_hour(hermes, clock, replay):
    start, parent, slow = clock.now // HOUR * HOUR, hermes.session(), hermes.session()
    parent.turn(0.6)
    slow.turn(0.6)
    clock.now = start + 30 * MINUTE
    parent.subagent().turn(0.6)
    clock.now = start + 3 * HOUR
    slow.turn(0.6)
    limits = {SESSION_COST: 1, "profile_hourly_cost_usd": 1.5, "profile_daily_cost_usd": 2}
    found = {each.window: each for each in replay().episodes(lambda _: limits)}
    assert {window: (each.start - start, each.end - start, *each.peaks.values()) for window, each in found.items()} == {
        Window.SESSION_HOUR: pytest.approx((30 * MINUTE, HOUR, 1.2)),
        Window.PROFILE_HOUR: pytest.approx((30 * MINUTE, HOUR, 1.8)),
        Window.PROFILE_DAY: pytest.approx((3 * HOUR, DAY, 2.4)),
    }


def test_cash_list_price_and_tokens_are_kept_apart_and_limits_are_by_profile(hermes, exporter, replay):
    exporter.configure(subscriptions=[{"model": "plan"}])
    hermes.session(model="plan").turn(6, input_tokens=2_000_000, cache_read_tokens=7_000_000, output_tokens=0)
    hermes.profile("free").session().turn(9)
    limits = {SESSION_COST: 1, "session_hourly_list_price_usd": 5}
    limits |= {"session_hourly_fresh_tokens": 3e6, "session_hourly_tokens": 8e6}
    (episode,) = replay().episodes(lambda profile: limits if profile == "default" else {})
    assert episode.peaks == {"session_hourly_list_price_usd": 6, "session_hourly_tokens": 9e6}


def test_a_fitting_limit_is_above_the_habit_and_below_the_runaway(hermes, clock, replay):
    for usd in [100, *[0.1] * 9, *[2.8] * 10, 20, *[2.8] * 12]:  # the first is too old to count
        hermes.session().turn(usd)
        clock.advance(DAY)
    history = replay()
    assert len(history.episodes(lambda _: {SESSION_COST: 1})) == 23
    assert fitting_limit(history, SESSION_COST, 1, ["default"], most_days=2) == 4  # 2.8 and a quarter more is 3.5
    assert fitting_limit(history, SESSION_COST, 5, ["default"], most_days=2) is None
    (unbroken,) = history.episodes(lambda _: {"profile_daily_cost_usd": 2})
    assert alert_days([unbroken]) == 23


def test_the_brakes_day_is_the_calendars(hermes, clock, replay):
    midnight = clock.now // DAY * DAY + DAY + 15 * HOUR  # in Tokyo
    for hours, usd in ((-2, 3), (0, 3), (22, 3), (23, 1), (24, 5)):
        clock.now = midnight + hours * HOUR
        hermes.session().turn(usd)
    stops = replay().stops(lambda _: {"profile_daily_cost_usd": 5}, ZoneInfo("Asia/Tokyo"))
    assert [((each.start - midnight) / HOUR, (each.end - midnight) / HOUR, *each.peaks.values()) for each in stops] == [
        (22, 24, 7),
        (24, 48, 5),
    ]
