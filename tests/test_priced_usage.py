"""The one query that prices usage. The clock starts at noon UTC on 15 June."""

from itertools import combinations
from math import inf
from typing import get_args
from zoneinfo import ZoneInfo

import pytest

from lens_exporter.analysis.spend import PricedUsage, total, totals_by
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.profiles import Profile
from tests.support import DAY, HOUR, NOON

EVERYTHING = Selection(["default", "work"], None, 0, inf)


@pytest.fixture
def usage(hermes, exporter, clock):
    clock.now = NOON - 2 * DAY + 7 * HOUR  # past midnight in Kolkata
    hermes.session(source="cli", model="large", provider="acme", cwd="/srv/shop").spend(1)
    clock.now = NOON
    run = hermes.session("cron_0123456789ab_20260615_120000", source="cron", model="small", provider="acme")
    run.spend(2)
    run.subagent().spend(4, model="small", provider="acme")
    chat = hermes.profile("work").session(source="cli", model="large", provider="zenith")
    chat.spend(8, task="vision")
    chat.spend(16, model="plan", provider="claude-subscription")
    exporter.poll()
    profiles = [Profile("default", hermes.home)]
    return PricedUsage(exporter.ledger, exporter.poller.observed.tariff, profiles, ZoneInfo("Asia/Kolkata"))


def cash_by(dimension, lines):
    totals = totals_by(lines, lambda line: getattr(line, dimension))
    return {name: spend.cash for name, spend in totals.items() if spend.cash}


@pytest.mark.parametrize(
    ("dimension", "expected"),
    [
        ("profile", {"default": 7, "work": 8}),
        ("model", {"large": 9, "small": 6}),
        ("provider", {"acme": 7, "zenith": 8}),
        ("source", {"cli": 9, "cron": 2, "subagent": 4}),
        ("project", {"shop": 1, "cron": 2, "subagent": 4, "cli": 8}),
        ("task", {"main": 7, "vision": 8}),
        ("cron_job", {"": 9, "0123456789ab": 6}),
        ("day", {"2026-06-14": 1, "2026-06-15": 14}),
    ],
)
def test_one_dimension(usage, dimension, expected):
    assert cash_by(dimension, usage.in_period(EVERYTHING, [dimension])) == expected


def test_any_two_dimensions_add_up_to_the_same(usage):
    for pair in combinations(get_args(Dimension), 2):
        whole = total(usage.in_period(EVERYTHING, pair))
        assert (whole.cash, whole.list_price, whole.used.calls) == (15, 16, 5), pair


def test_a_profiles_last_hour_by_job_and_of_one_source(usage):
    hour = Selection(["default"], None, NOON - HOUR, inf)
    assert cash_by("cron_job", usage.in_period(hour, ["cron_job"], by_call=True)) == {"0123456789ab": 6}
    assert total(usage.in_period(hour._replace(source="cron"), by_call=True)).cash == 2


def test_sessions_whole_and_with_their_subagents(usage):
    by_cash = {cash: session for session, cash in cash_by("session", usage.in_period(EVERYTHING, ["session"])).items()}
    assert by_cash.keys() == {1, 2, 4, 8}
    assert total(usage.of_sessions([by_cash[1], by_cash[2]])).cash == 3
    assert (usage.of_family(by_cash[2]).cash, usage.of_family(by_cash[2], since=NOON + HOUR).cash) == (6, None)
