"""The clock jumps, the machine sleeps, and daylight saving and the month turn over."""

import random
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.faults import sized
from tests.faults.work import USD, RunningHermes, Work
from tests.support import DAY, HOUR, MINUTE, Clock
from tests.support.exporter import Exporter

ZONE = ZoneInfo("Europe/Berlin")


@pytest.fixture
def work(home, clock):
    with closing(RunningHermes(home, clock)) as hermes:
        yield Work(hermes, ZONE)


@pytest.fixture
def exporter(exporter):
    exporter.configure(timezone=ZONE.key, log_timezone=ZONE.key)
    return exporter


@pytest.mark.parametrize("jump", [DAY, -DAY])
def test_the_exporters_clock_is_a_day_off_and_is_put_right(work, home, state, clock, jump):
    own_clock = Clock(clock.now)
    exporter = Exporter(home, state, own_clock, timezone=ZONE.key, log_timezone=ZONE.key)

    def poll(error, after=5):
        own_clock.now = clock.advance(after) + error - 5
        scrape = exporter.poll()
        assert not work.errors(scrape)
        return scrape

    work.turns(3)
    poll(0, after=3 * HOUR)
    work.turns(4)
    poll(0)
    poll(jump)
    assert [poll(0).cash_in(window) / USD for window in ("1h", "24h", "today", "month")] == [4, 7, 7, 7]

    for error in (jump, jump, 0):  # what is booked meanwhile is dated by the wrong clock, but counts once
        work.turns(5)
        poll(error)
    assert poll(0, after=2 * DAY).cash_in("month") == 22 * USD
    exporter.stop()


@pytest.mark.parametrize("seed", range(sized(2, 25)))
def test_the_whole_machines_clock_jumps_and_it_sleeps(work, exporter, clock, seed):
    """In a sleep, as in a jump, only the wall clock moves."""
    rng = random.Random(seed)
    for jump in rng.sample(jumps := [DAY, -DAY, DAY, -DAY, 8 * HOUR, 3 * DAY, -MINUTE, -HOUR], len(jumps)):
        work.turns(rng.randint(1, 6))
        if rng.random() < 0.7:
            assert not work.errors(exporter.poll())
        clock.now += jump
        if rng.random() < 0.3:
            exporter.stop()
        if rng.random() < 0.5:
            assert not work.errors(exporter.poll())
    work.turn()
    exporter.poll()
    scrape = exporter.poll(after=3 * DAY)  # past all the jumps back, so that no work lies in the future
    assert not work.errors(scrape)
    assert scrape.cash_in("30d") == work.truth["cash"]


@pytest.mark.parametrize("first_day", ["2026-03-28", "2026-10-24", "2026-10-30", "2026-12-30", "2028-02-28"])
def test_work_goes_on_as_daylight_saving_and_the_month_turn_over(work, exporter, clock, first_day):
    clock.now = datetime.fromisoformat(f"{first_day} 22:05").replace(tzinfo=ZONE).timestamp()
    step, dates = sized(200, 20) * MINUTE, []
    for _ in range(52 * HOUR // step):
        work.turn()
        dates.append(today := datetime.fromtimestamp(clock.now, ZONE).date())
        scrape = exporter.poll()
        assert not work.errors(scrape)
        assert scrape.cash_in("today") == USD * dates.count(today)
        assert scrape.cash_in("month") == USD * sum(date.month == today.month for date in dates)
        clock.advance(step - 5)
