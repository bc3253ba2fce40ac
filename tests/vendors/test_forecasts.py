import pytest

from lens_exporter.analysis.budget_projection import Source, Spending, combined, project
from lens_exporter.analysis.drawdown import follow
from lens_exporter.analysis.meter import Total, follow_total
from lens_exporter.analysis.quota_forecast import exhaustion_time, pace
from lens_exporter.sources.vendors.periods import Period, month_before, utc_month
from lens_exporter.sources.vendors.readings import Balance, Quota
from tests.support import DAY, HOUR
from tests.support.vendors import NOW

MONTH, NEXT_MONTH = Period(0, 30 * DAY), Period(30 * DAY, 61 * DAY)


def ten_hours(used):
    return Quota("10h", used, 10 * HOUR, 10 * HOUR)


@pytest.mark.parametrize(
    ("hour", "used", "expected_pace", "empty_at_hour"),
    [
        (0.9, 0.8, "early", None),
        (1, 0.5, "over_pace", 2),
        (5, 0, "on_pace", None),
        (5, 0.5, "on_pace", None),
        (4.5, 0.49, "watch", None),  # it would last until 9.18, within a tenth of the reset
        (4.5, 0.5, "watch", 9),
        (5, 0.6, "watch", 25 / 3),
        (5, 0.625, "over_pace", 8),
        (5, 1.25, "over_pace", 4),
        (10, 1, None, None),
    ],
)
def test_pace_and_exhaustion(hour, used, expected_pace, empty_at_hour):
    assert pace(ten_hours(used), hour * HOUR) == expected_pace
    assert exhaustion_time(ten_hours(used), hour * HOUR) == (empty_at_hour and pytest.approx(empty_at_hour * HOUR))


@pytest.mark.parametrize("quota", [Quota("a", 0.8, None, HOUR), Quota("a", 0.8, HOUR, None)])
def test_no_forecast_without_a_span_and_a_reset(quota):
    assert (pace(quota, 1800), exhaustion_time(quota, 1800)) == (None, None)


def followed(*readings, unit="USD", before=None):
    for day, amount in readings:
        before = follow(before, Balance(amount, unit), day * DAY, MONTH if day < 30 else NEXT_MONTH)
    return before


def test_falls_are_spend_and_rises_are_top_ups():
    drawdown = followed((1, 50), (2, 44), (3, 64), (5, 54))
    assert (drawdown.spent, drawdown.topped_up, drawdown.daily_pace()) == (16, 20, 4)
    assert drawdown.runs_out_at() == (5 + 13.5) * DAY


def test_a_reading_within_a_minute_is_ignored_and_its_fall_is_not_lost():
    first = followed((1, 50))
    assert followed((1 + 59 / DAY, 40), before=first) == first
    assert followed((1 + 59 / DAY, 40), (1.25, 40), before=first).daily_pace() == 10  # over a whole day


def test_the_baseline_carries_into_the_next_month_but_no_further():
    drawdown = followed((1, 50), (29, 30), (31, 27))
    assert (drawdown.spent, drawdown.daily_pace(), drawdown.measures(NEXT_MONTH)) == (3, 1.5, True)
    after_a_gap = followed((1, 50), (31, 5))  # most of that fall was last month's
    assert (after_a_gap.spent, after_a_gap.readings) == (0, 1)


def test_a_new_unit_starts_again():
    drawdown = followed((3, 7), unit="CNY", before=followed((1, 50), (2, 40)))
    assert (drawdown.spent, drawdown.balance, drawdown.runs_out_at()) == (0, 7, None)


def test_a_steady_balance_never_runs_out_and_an_overdrawn_one_has():
    assert followed((1, 5), (2, 5)).runs_out_at() is None
    assert followed((1, 5), (2, -1)).runs_out_at() == 2 * DAY


@pytest.mark.parametrize(
    ("readings", "spent", "is_whole"),
    [
        ([(10, 7, 0)], 7, True),
        ([(10, 7, 8)], 7, False),  # a week that began within our month
        ([(2, 7, -2), (3, 9, -2)], 2, False),  # one that began before it
        ([(10, 7, 8), (14, 9, 8), (16, 4, 15)], 13, False),
        ([(29.9, 80, 0.25), (30.1, 82, 0.25), (30.3, 1, 30.25)], 3, True),  # the vendor's month ends six hours late
        ([(5, 80, 0.25), (40, 6, 30.25)], 6, True),
        ([(10, 40, None), (29.9, 50, None), (30.1, 51, None), (30.4, 2, None)], 3, True),  # it names no reset
        ([(10, 40, None), (11, 39, None)], 39, True),  # a correction
    ],
)
def test_a_running_total_is_cut_to_our_month(readings, spent, is_whole):
    meter = None
    for day, amount, start in readings:
        total = Total(amount, None if start is None else start * DAY)
        meter = follow_total(meter, total, day * DAY, MONTH if day < 30 else NEXT_MONTH)
    assert (meter.spent, meter.is_whole) == (spent, is_whole)


@pytest.mark.parametrize(
    ("spent", "daily", "limit", "day", "expected"),
    [
        (60, 4, 150, 10.5, (138, "ok", None)),
        (60, 4, 100, 10.5, (138, "at_risk", 20.5 * DAY)),
        (60, 4, 138, 10.5, (138, "at_risk", 30 * DAY)),
        (60, 4, 60, 10.5, (138, "over", None)),
        (60, 4, None, 10.5, (138, "no_cap", None)),
        (20, 0, 50, 10, (60, "at_risk", 25 * DAY)),  # no pace: a third of the month cost 20
        (20, 0, 50, 1, (20, "ok", None)),
        (0, 0, 50, 10, (0, "ok", None)),
    ],
)
def test_projection(spent, daily, limit, day, expected):
    assert project(Spending(spent, daily, Source.LOCAL), limit, MONTH, day * DAY) == expected


def test_a_days_budget():
    assert project(Spending(6, 8, Source.LOCAL), 8, Period(0, DAY), 12 * HOUR) == (10, "at_risk", 18 * HOUR)


def test_everything_sums_spend_and_pace():
    vendor = Spending(50, 2, Source.VENDOR)
    assert combined([vendor, Spending(10, 1, Source.LOCAL)]) == (60, 3, "mixed")
    assert combined([vendor, Spending(0, 0, Source.LOCAL)]) == vendor


def test_months_have_their_own_length():
    february = utc_month(NOW + 31 * DAY)
    assert (february, month_before(february.end)) == ((1_801_440_000, 1_801_440_000 + 28 * DAY), 28 * DAY)
