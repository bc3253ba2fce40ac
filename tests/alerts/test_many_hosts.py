"""Laptops that sleep, hosts that push, and accounts that hosts share."""

from tests.alerts.case import A, B, P, limit, of
from tests.alerts.cases.accounts import QUOTA, READ_AT
from tests.alerts.cases.runaways import ACTIVE, COST
from tests.alerts.promtool import END, HOST, ago, case, equals, firing, inputs, run, steps

OTHER = HOST | {"instance": "b"}
LAPTOP = HOST | {"sleeps": "true"}
RUNAWAY = {**limit("session_hourly_cost_usd", 1, P), COST: 2, ACTIVE: ago(5)}
MONTH_END = of("budget_period_end_timestamp_seconds", 'period="month"')
ACCOUNT_SPEND = of("budget_account_spend_usd", A, 'period="month"')


def local(vendor):
    return of("budget_uncovered_spend_usd", f'vendor="{vendor}",period="month"')


def fleet_spent(minute, usd):
    return equals("fleet:lens_spend_usd:sum", minute, ({"period": "month"}, usd))


def test_a_stopped_runaway_resolves_though_its_hourly_sum_stays(tmp_path):
    series = inputs(RUNAWAY | {ACTIVE: 0})
    run(tmp_path, case("stopped at 0", series, firing("LensRunawayCost", 4), firing("LensRunawayCost", 11, 0)))


def test_a_host_that_pushes_is_missed_when_its_series_vanish(tmp_path):
    gone = " ".join(["1"] * 10)  # nothing marks them stale
    checks = firing("LensExporterDown", 12, 0), firing("LensExporterDown", 20), firing("LensExporterDown", END)
    relabelled = inputs({"up": steps(1, 10, None, 1)}) + inputs({"up": steps(None, 10, 1, 90)}, HOST | {"team": "b"})
    run(
        tmp_path,
        case("gone", inputs({"up": gone}), *checks),
        case("only its labels changed", relabelled, firing("LensExporterDown", 30, 0)),
    )


def test_a_laptop_sleeps_in_peace_but_its_runaways_fire(tmp_path):
    marked = inputs({"up": "1 1 1"}) + inputs({"up": "_ _ _ 1 1 1"}, LAPTOP)
    run(
        tmp_path,
        case("marked as one only today", marked, firing("LensExporterDown", 30, 0)),
        case("scraped", inputs({"up": 0}, LAPTOP), firing("LensExporterDown", 30, 0)),
        case("pushing", inputs({"up": "1 1 1"}, LAPTOP), firing("LensExporterDown", 30, 0)),
        case("awake", inputs(RUNAWAY, LAPTOP), firing("LensRunawayCost", 1)),
    )


def test_hosts_with_one_instance_keep_their_own_thresholds_by_the_users_labels(tmp_path):
    lenient = RUNAWAY | limit("session_hourly_cost_usd", 3, P)
    series = inputs(RUNAWAY) + inputs(lenient, HOST | {"team": "blue"})
    run(
        tmp_path,
        case("two", series, equals('count by (team) (ALERTS{alertname="LensRunawayCost"})', 1, ({"team": "red"}, 1))),
    )


def test_a_shared_quota_fires_once_though_the_freshest_host_alternates(tmp_path):
    def host(turn, used):
        read_at = " ".join(str(60 * (minute - (minute + turn) % 2)) for minute in range(END))
        return {**limit("quota_used_ratio", 0.9, A), QUOTA: used, READ_AT: read_at}

    staggered = inputs(host(0, 0.95)) + inputs(host(1, 0.95), OTHER)
    after_reset = inputs(host(0, 0.95) | {READ_AT: -3_600}) + inputs(host(1, 0.02), OTHER)
    unpermitted = inputs(host(0, 0.95)) + inputs(host(1, None), OTHER)
    run(
        tmp_path,
        case("the other host's key cannot read it", unpermitted, firing("LensQuotaNearlyUsed", 30)),
        case("staggered", staggered, *(firing("LensQuotaNearlyUsed", minute) for minute in (3, 4, 30))),
        case("an old reading does not count", after_reset, firing("LensQuotaNearlyUsed", 30, 0)),
    )


def test_twenty_hosts_on_one_key_count_it_once_and_fire_one_alert(tmp_path):
    def fleet(budget):
        own = {MONTH_END: 1e6, ACCOUNT_SPEND: 100, local("other"): 2, **limit("budget_spent_ratio", 1)}
        own[of("fleet_budget_limit_usd", B)] = budget
        own[of("fleet_budget_limit_usd", 'scope="provider",name="codex",period="month"')] = 101
        own[of("fleet_budget_limit_usd", 'scope="provider",name="unused",period="month"')] = 1
        return [series for number in range(20) for series in inputs(own, HOST | {"instance": str(number)})]

    by_budget = ({"name": "all"}, 140), ({"name": "codex"}, 100), ({"name": "unused"}, 0)
    spent = equals("sum by (name) (fleet:lens_budget_spent_usd:sum)", 2, *by_budget)
    run(
        tmp_path,
        case("under", fleet(141), fleet_spent(2, 140), spent, firing("LensFleetBudgetExceeded", 2, 0)),
        case("over", fleet(140), firing("LensFleetBudgetExceeded", 2)),
    )


def test_a_sleeping_host_counts_until_its_month_ends(tmp_path):
    asleep = {MONTH_END: steps(3_000, 10, None, 1), local("other"): steps(7, 10, None, 1)}
    asleep[ACCOUNT_SPEND] = steps(30, 10, None, 1)
    awake = {MONTH_END: steps(3_000, 50, 1e6, 50), local("other"): steps(2, 50, 0, 50)}
    series = inputs(asleep, LAPTOP) + inputs(awake, OTHER)
    run(tmp_path, case("asleep", series, fleet_spent(5, 39), fleet_spent(49, 39), fleet_spent(51, 0)))


def test_sleep_does_not_bring_last_months_spend_back(tmp_path):
    series = {
        MONTH_END: steps(1_200, 20, 1e6, 10, None, 1),
        local("openai"): steps(200, 20, None, 1),
        ACCOUNT_SPEND: steps(50, 20, None, 1),
        local("other"): steps(0, 20, 1, 10, None, 1),
    }
    run(tmp_path, case("$1", inputs(series), fleet_spent(19, 250), fleet_spent(25, 1), fleet_spent(60, 1)))
