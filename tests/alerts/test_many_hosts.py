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


def host(instance, host_id, usd, begins=0, ends=END, pushes=False):
    """A host that pushes leaves no stale marker. One of an earlier release has no id."""

    def values(value):
        return " ".join(["_"] * begins + [str(value)] * (ends - begins) + ["_" if pushes else "stale"])

    series = {"up": values(1), MONTH_END: values(1e6), local("other"): values(usd)}
    if host_id:
        series[of("exporter_host_info", f'host_id="{host_id}"')] = values(1)
    return inputs(series, HOST | {"instance": instance})


def test_a_host_that_changes_its_address_counts_once_and_is_not_missed(tmp_path):
    def moved(old_usd, **how):
        return host("127.0.0.1:10642", "x", old_usd, ends=10, **how) + host("localhost:10642", "x", 5.75, 10, **how)

    minutes = 10, 11, 14, 20, 60
    quiet = [firing("LensExporterDown", minute, 0) for minute in minutes]
    once = [fleet_spent(minute, 5.75) for minute in minutes]
    old_target = inputs({"up": steps(None, 11, 0, 60)}, HOST | {"instance": "a", "left": "in the config"})
    run(
        tmp_path,
        case("scraped", moved(5.25), *once, *quiet),
        case("pushing", moved(5.25, pushes=True), *once, *quiet),
        case("a price was corrected", moved(9), fleet_spent(20, 5.75)),
        case("both at once", host("a", "x", 5.75) + host("b", "x", 5.75), *once, *quiet),
        case("old target", host("a", "x", 5.25, ends=10) + host("b", "x", 5.75, 10) + old_target, *once, *quiet),
    )


def test_a_host_that_moves_and_then_dies_is_missed_once_and_still_counts(tmp_path):
    series = host("a", "x", 5, ends=10) + host("b", "x", 6, 10, 30) + host("c", "y", 1)
    missed = equals('count by (instance) (ALERTS{alertname="LensExporterDown"})', 50, ({"instance": "b"}, 1))
    run(tmp_path, case("dies", series, missed, fleet_spent(50, 7)))


def test_new_ids_and_exporters_without_one(tmp_path):
    def new_id(instance, minute):
        return inputs(
            {of("exporter_host_info", 'host_id="new"'): steps(None, minute, 1, 60)}, HOST | {"instance": instance}
        )

    def old_id(instance, begins, ends):
        values = steps(None, begins, 1, ends - begins, None, 1)
        return inputs({of("exporter_host_info", 'host_id="x"'): values}, HOST | {"instance": instance})

    lost = host("a", "x", 5, ends=10) + host("b", None, 6, 10) + old_id("b", 10, 20) + new_id("b", 20)
    mixed = host("a", None, 1) + host("b", None, 2, ends=10) + host("c", "x", 4)
    run(
        tmp_path,
        case("moved, and then lost its ledger", lost, fleet_spent(40, 6), firing("LensExporterDown", 40, 0)),
        case("upgraded", host("a", None, 5) + new_id("a", 10), fleet_spent(10, 5), fleet_spent(40, 5)),
        case("mixed", mixed, fleet_spent(5, 7), fleet_spent(40, 7), firing("LensExporterDown", 40)),
        case(
            "its address is reused",
            host("a", "x", 5, ends=10)
            + host("b", "x", 6, 10)
            + new_id("a", 20)
            + inputs(
                {MONTH_END: steps(None, 20, 1e6, 60), local("openai"): steps(None, 20, 1, 60)}, HOST | {"team": "blue"}
            ),
            fleet_spent(40, 7),
        ),
    )
