from datetime import UTC, timedelta, timezone

import pytest
from pytest import approx

from lens_exporter.analysis.cheaper_routes import Evidence, RouteUse, cheaper_routes
from lens_exporter.analysis.comparison import Caveat, Contender, compare_models, first_price
from lens_exporter.analysis.fault_patterns import fault_history, top_faults
from lens_exporter.analysis.findings import Finding, LoggedCall, Reason, SessionSpend, split_cost, why_it_cost
from lens_exporter.analysis.reliability import Sample
from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.judge.context_weight import ContextWeight, price_weight
from lens_exporter.model.usage import Amounts, Rates

DEAR, CHEAP = Rates(3, 0.3, 3, 15), Rates(1, 0.1, 1, 5)
CURRENT = RouteUse("dear", "p", Amounts(calls=100, input=2e6, cache_read=20e6, output=0.5e6, cost=19.5), DEAR)
OTHER = RouteUse("cheap", "p", Amounts(calls=100, input=1e6), CHEAP)


@pytest.mark.parametrize(
    ("own", "other", "evidence", "totals"),
    [
        (Sample(1, 40), Sample(0, 25), Evidence.AS_RELIABLE, (13, 0)),
        (Sample(1, 40), Sample(0, 20), Evidence.LESS_RELIABLE, (0, 0)),
        (Sample(0, 20), Sample(5, 100), Evidence.LESS_RELIABLE, (0, 0)),  # a lower bound, but 5% against none
        (Sample(0, 3), Sample(0, 25), Evidence.CURRENT_UNPROVEN, (0, 13)),
    ],
)
def test_a_cheaper_route(own, other, evidence, totals):
    savings = cheaper_routes([CURRENT, OTHER], {"dear": own, "cheap": other})
    assert savings.advice == [(CURRENT, [(OTHER, evidence, 6.5, 13)])]
    assert (savings.proven, savings.unproven) == totals


@pytest.mark.parametrize(
    ("others", "sample", "savings"),
    [
        ([OTHER], Sample(0, 19), []),
        ([OTHER._replace(rates=None)], Sample(0, 25), []),
        ([OTHER._replace(rates=Rates(3, 0.3, 3, 10))], Sample(0, 25), []),  # $2.50 is under 15%
        ([OTHER, RouteUse("cheap", "busier", Amounts(calls=101), DEAR)], Sample(0, 25), []),
        ([OTHER._replace(is_plan=True)], Sample(0, 20), []),
        ([OTHER._replace(is_plan=True)], Sample(0, 25), [19.5]),
    ],
)
def test_which_candidates_count(others, sample, savings):
    advice = cheaper_routes([CURRENT, *others], {"dear": Sample(1, 40), "cheap": sample}).advice
    assert [each.alternatives[0].saving for each in advice] == savings


def test_comparison():
    dear = Contender(CURRENT, Sample(1, 40), 4, 20, {"cli": 6, "cron": 4}, {"coding": 1})
    cheap = Contender(OTHER, Sample(0, 25), 2, 20, {"cron": 1}, {"coding": 1})
    result = compare_models([dear, cheap])
    assert result.combined_cost == {"dear": 22.5, "cheap": 7.5}
    assert result.cost_of_own_mix == {"dear": {"dear": 19.5, "cheap": 6.5}, "cheap": {"dear": 3, "cheap": 1}}
    assert result[2:] == ("cheap", "dear", "cheap", "dear", {"dear": "cheap"}, [Caveat.PROMPT_SIZES, Caveat.SOURCES])
    plan = Contender(OTHER._replace(is_plan=True, used=Amounts(calls=19, input=1)), Sample(0, 19), 2, 19)
    assert compare_models([dear, plan])[2:7] == (None, None, None, None, {})
    with pytest.raises(ValueError, match="at most 5"):
        compare_models([dear] * 6)
    assert first_price([None, Rates(0, 0, 0, 0), CHEAP, DEAR]) == CHEAP


def test_the_price_of_context_weight():
    weight = ContextWeight(10_000, 120_000)
    assert price_weight(weight, DEAR) == approx((0.03, 0.036))
    assert price_weight(weight, DEAR, is_plan=True) is None


def test_cache_misses():
    call = LoggedCall(100_000, 80_000, 1_000, DEAR)
    assert split_cost([call]) == approx((0.06, 0.024, 0.015))
    expected = Finding(Reason.CACHE_MISSES, usd=approx(1.2), share=approx(60 / 99), tokens=400_000, calls=20)
    assert why_it_cost(SessionSpend(2, [call] * 20)) == [expected]
    assert why_it_cost(SessionSpend(2, [call] * 19)) == []
    assert why_it_cost(SessionSpend(2, [LoggedCall(100_000, 0, 0, Rates(3, 3, 3, 15))] * 20)) == []


def test_context_rereads():
    calls = [LoggedCall(100_000, 100_000, 1_000, DEAR)] * 19 + [LoggedCall(10_000, 0, 1_000, DEAR)]
    setting = "compression.threshold_tokens"
    expected = Finding(Reason.CONTEXT_REREADS, setting, None, approx(0.57), approx(0.57 / 0.9), 1_900_000, 20, 1)
    assert why_it_cost(SessionSpend(0.9, calls)) == [expected]


def test_the_other_findings():
    session = SessionSpend(1, [], {"a": 80_000, "b": 20_000}, {"vision": 0.5, "title": 0.49}, 200, DAY)
    assert why_it_cost(session) == [
        Finding(Reason.HEAVY_TOOL_RESULTS, "compression.proactive_prune_min_result_chars", "a", None, 0.8, 20_000),
        Finding(Reason.HELPER_TASK_COST, "auxiliary.vision.model", "vision", 0.5),
        Finding(Reason.LONG_SESSION, calls=200, seconds=DAY),
    ]
    assert why_it_cost(session._replace(usd=0.49)) == []
    assert len(why_it_cost(session._replace(usd=None))) == 3
    assert why_it_cost(SessionSpend(1, [], {"a": 79_999}, {}, 199, DAY)) == []
    assert why_it_cost(SessionSpend(1, [], dict.fromkeys("abcd", 80_000), {}, 200, DAY - 1)) == []


def history(hours, zone=UTC):
    return fault_history("id", [(100 * DAY + hour * HOUR, hour // 24) for hour in hours], zone)


def test_fault_patterns():
    spreads = [23, 24, 48], [1, 2, 3, 4, 5], [1], [1, 2, 3, 30]
    assert [history(hours).pattern for hours in spreads] == ["recurring", "burst", "once", "occasional"]
    assert history([23, 24, 48], timezone(timedelta(hours=2))).pattern == "occasional"
    assert history([1, 2, 30]).sessions == 2
    assert [history([0]).is_still_happening(101 * DAY + late) for late in (0, 1)] == [True, False]
    assert top_faults([history([1]), history([2]), history([0, 0])], 2) == [history([0, 0]), history([2])]
