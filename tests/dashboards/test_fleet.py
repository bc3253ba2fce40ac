"""The panels' figures and links, in a real Prometheus, for two hosts that share a vendor account."""

import time

import pytest

from tests.dashboards.grafana import PANELS, Grafana, columns, panel, start_with_history
from tests.support import HOUR
from tests.support.process import Processes

NOW = int(time.time()) - 4 * HOUR
SHARED = 'vendor="codex",account="007"'
# `desk` read the shared account last, just after its quota was reset and its balance was topped up.
DESK = f"""
up{{job="lens-exporter"}} 1
lens_exporter_build_info{{version="1"}} 1
lens_exporter_pages_info{{url="https://desk.example/lens"}} 1
lens_window_cost_usd{{profile="default",model="m",provider="p",basis="actual",window="month"}} 30
lens_window_cost_usd{{profile="default",model="m",provider="p",basis="actual",window="today"}} 3
lens_window_list_price_usd{{profile="default",model="s",provider="q",billing="included",window="month"}} 500
lens_window_list_price_usd{{profile="default",model="u",provider="r",billing="unpriced",window="month"}} 70
lens_window_tokens{{profile="default",model="m",provider="p",lane="input",window="month"}} 100
lens_window_tokens{{profile="default",model="m",provider="p",lane="cache_read",window="month"}} 600
lens_window_tokens{{profile="default",model="m",provider="p",lane="cache_write",window="month"}} 100
lens_window_tokens{{profile="default",model="m",provider="p",lane="output",window="month"}} 50
lens_window_tokens{{profile="default",model="s",provider="q",lane="output",window="month"}} 900
lens_window_tokens{{profile="default",model="u",provider="r",lane="output",window="month"}} 20
lens_vendor_last_success_timestamp_seconds{{{SHARED}}} {NOW - 10}
lens_vendor_profile_info{{{SHARED},profile="default"}} 1
lens_vendor_status{{{SHARED},status="ok"}} 1
lens_quota_used_ratio{{{SHARED},quota="5h"}} 0.02
lens_quota_reset_timestamp_seconds{{{SHARED},quota="5h"}} {NOW + 17_000}
lens_vendor_balance{{{SHARED},unit="USD"}} 80
lens_vendor_balance{{{SHARED},unit="CNY"}} 7
lens_vendor_spend_usd{{{SHARED},window="month"}} 50
lens_vendor_local_spend_usd{{{SHARED},window="month"}} 30
lens_budget_account_spend_usd{{{SHARED},period="month"}} 50
lens_budget_uncovered_spend_usd{{vendor="other",period="month"}} 1
lens_budget_limit_usd{{scope="all",name="all",period="month"}} 100
lens_budget_spent_usd{{scope="all",name="all",period="month"}} 51
lens_alert_threshold{{profile="default",threshold="session_hourly_cost_usd"}} 1
lens_alert_threshold{{profile="default",threshold="session_hourly_fresh_tokens"}} 1000
lens_session_info{{profile="default",session="same",project="shop"}} 1
lens_session_hourly_cost_usd{{profile="default",session="same"}} 0.5
lens_session_hourly_tokens{{profile="default",session="same",lane="input"}} 3000
lens_session_hourly_tokens{{profile="default",session="same",lane="cache_read"}} 9000
lens_cron_job_info{{profile="default",cron_job="a/b",name="Paused",schedule="daily"}} 1
lens_cron_job_enabled{{profile="default",cron_job="a/b"}} 0
lens_cron_job_failure_streak{{profile="default",cron_job="a/b"}} 3
lens_gateway_state{{profile="default",state="stopped"}} 1
lens_gateway_state{{profile="default",state="crashed"}} 0
lens_gateway_up{{profile="default"}} 0
lens_platform_up{{profile="default",platform="slack"}} 0
lens_failure_occurrences{{profile="default",tool="terminal",fault="f1",cause="timeout"}} 2
lens_failure_info{{profile="default",fault="f1",pattern="occasional"}} 1
lens_model_tasks{{profile="default",model="m",task_type="coding",status="clean"}} 60
lens_model_tasks{{profile="default",model="m",task_type="coding",status="excluded"}} 500
lens_model_sessions{{profile="default",model="m"}} 560
lens_home_model_failure_bound_ratio{{model="m"}} 0.06
lens_model_tasks{{profile="default",model="new",task_type="coding",status="clean"}} 2
lens_model_sessions{{profile="default",model="new"}} 2
ALERTS{{alertname="LensRunawayCost",alertstate="firing",severity="warning",profile="default",session="same"}} 1
ALERTS{{alertname="LensRunawayCost",alertstate="firing",severity="critical",profile="default",session="same"}} 1
ALERTS{{alertname="LensLoop",alertstate="pending",severity="warning",profile="default",session="same"}} 1
ALERTS{{alertname="DiskFull",alertstate="firing",severity="critical"}} 1
"""
RACK = f"""
up{{job="lens-exporter"}} 1
lens_exporter_build_info{{version="1"}} 1
lens_exporter_demo_info{{}} 1
lens_exporter_pages_info{{url="http://rack:10642"}} 1
lens_window_cost_usd{{profile="ops",model="m",provider="p",basis="estimated",window="month"}} 10
lens_window_tokens{{profile="ops",model="m",provider="p",lane="input",window="month"}} 200
lens_vendor_last_success_timestamp_seconds{{{SHARED}}} {NOW - 900}
lens_vendor_profile_info{{{SHARED},profile="ops"}} 1
lens_vendor_status{{{SHARED},status="ok"}} 0
lens_vendor_status{{{SHARED},status="unauthorized"}} 1
lens_vendor_status{{vendor="nous",account="1",status="ok"}} 0
lens_vendor_status{{vendor="nous",account="1",status="unauthorized"}} 1
lens_vendor_lacks_permission{{vendor="nous",account="1"}} 1
lens_quota_used_ratio{{{SHARED},quota="5h"}} 0.97
lens_quota_exhaustion_timestamp_seconds{{{SHARED},quota="5h"}} {NOW + 60}
lens_vendor_balance{{{SHARED},unit="USD"}} 5
lens_vendor_spend_usd{{{SHARED},window="month"}} 48
lens_vendor_local_spend_usd{{{SHARED},window="month"}} 10
lens_budget_account_spend_usd{{{SHARED},period="month"}} 48
lens_budget_uncovered_spend_usd{{vendor="other",period="month"}} 2
lens_budget_limit_usd{{scope="all",name="all",period="month"}} 200
lens_budget_spent_usd{{scope="all",name="all",period="month"}} 50
lens_budget_limit_usd{{scope="profile",name="ops",period="month"}} 10
lens_budget_spent_usd{{scope="profile",name="ops",period="month"}} 9
lens_alert_threshold{{profile="ops",threshold="session_hourly_cost_usd"}} 10
lens_session_info{{profile="ops",session="same",project="site"}} 1
lens_session_hourly_cost_usd{{profile="ops",session="same"}} 2
lens_session_hourly_tokens{{profile="ops",session="same",lane="input"}} 10
lens_session_info{{profile="loud bot",session="a/b?c#d&é%",project="site"}} 1
lens_session_hourly_tokens{{profile="loud bot",session="a/b?c#d&é%",lane="input"}} 1
lens_cron_job_info{{profile="ops",cron_job="j",name="Late",schedule="hourly"}} 1
lens_cron_job_enabled{{profile="ops",cron_job="j"}} 1
lens_cron_job_overdue{{profile="ops",cron_job="j"}} 1
lens_cron_job_last_delivery_failed{{profile="ops",cron_job="j"}} 1
lens_cron_job_info{{profile="ops",cron_job="k",name="Broken",schedule="hourly"}} 1
lens_cron_job_enabled{{profile="ops",cron_job="k"}} 1
lens_cron_job_failure_streak{{profile="ops",cron_job="k"}} 3
lens_gateway_up{{profile="ops"}} 1
lens_platform_up{{profile="ops",platform="slack"}} 0
lens_platform_up{{profile="ops",platform="discord"}} 0
lens_platform_info{{profile="ops",platform="discord",state="paused"}} 1
lens_failure_occurrences{{profile="ops",tool="terminal",fault="f1",cause="timeout"}} 9
lens_failure_info{{profile="ops",fault="f1",pattern="recurring"}} 1
lens_model_tasks{{profile="ops",model="m",task_type="coding",status="recovered"}} 30
lens_model_tasks{{profile="ops",model="m",task_type="writing",status="abandoned"}} 10
lens_model_sessions{{profile="ops",model="m"}} 40
lens_home_model_failure_bound_ratio{{model="m"}} 0.4
"""
HOSTS = {
    "desk": DESK,
    "rack": RACK,
    "dead": 'up{job="lens-exporter"} 0',
    "laptop": 'up{job="lens-exporter",sleeps="true"} 0',
    "": f'ALERTS{{alertname="LensQuotaNearlyUsed",alertstate="firing",severity="warning",{SHARED},quota="7d"}} 1\n'
    'ALERTS{alertname="LensWatchdog",alertstate="firing",severity="none"} 1',
}


@pytest.fixture(scope="module")
def grafana(tmp_path_factory):
    lines = [
        line.replace("{", f'{{instance="{host}",' if host else "{", 1).replace(",}", "}") + f" {NOW}\n"
        for host, samples in HOSTS.items()
        for line in samples.strip().splitlines()
    ]
    cash = 'lens_cost_usd_total{instance="desk",profile="default",model="m"}'
    spent = [f"{cash} {100 if ago > 60 else 106} {NOW - ago}\n" for ago in range(HOUR, -1, -15)]
    gone = f'up{{instance="pusher",job="lens-exporter"}} 1 {NOW - HOUR}\n'
    with Processes(tmp_path_factory) as processes:
        history = processes.new_folder() / "history.om"
        history.write_text("".join([*sorted([*lines, gone]), *spent]) + "# EOF\n", encoding="utf-8")
        yield Grafana(start_with_history(processes, history, {}), NOW)


def test_local_spend_adds_up_and_follows_the_variables(grafana):
    assert grafana.tile("overview", "Cash this month") == 40
    assert grafana.tile("overview", "Cash this month", instance="rack") == 10
    assert grafana.tile("overview", "Cash this month", profile="default") == 30
    assert grafana.tile("cost", "Cash", window="today") == 3
    assert grafana.tile("cost", "Estimated") == 0.25


def test_cash_subscription_use_and_unpriced_use_stay_apart(grafana):
    assert grafana.tile("overview", "Subscription") == 500
    assert columns(grafana.table("cost", "By model"), "Model", "Cash", "Subscription*", "Unpriced*") == [
        ("m", 40, None, None),
        ("s", None, 500, None),
        ("u", None, None, 70),
    ]


def test_cache_hits_are_a_share_of_the_prompt(grafana):
    lanes = "Uncached input", "Cache read", "Cache write", "Output", "Cache hits"
    paid, without_prompts, _ = columns(grafana.table("cost", "By model"), *lanes)
    assert paid == (300, 600, 100, 50, 0.6)
    assert without_prompts[-1] is None


def test_a_shared_account_shows_its_freshest_reading(grafana):
    assert columns(grafana.table("quotas", "Quotas"), "Used", "Resets in", "Runs out in", "link") == [
        (0.02, 17_000, None, "https://desk.example/lens/accounts/codex/007")
    ]
    assert grafana.tile("overview", "Fullest quota") == 0.02
    assert grafana.tile("quotas", "Quotas that will run out") == 0
    assert sorted(columns(grafana.table("quotas", "Balances"), "Unit", "Left")) == [("CNY", 7), ("USD", 80)]


def test_one_instance_shows_its_own_reading(grafana):
    assert columns(grafana.table("overview", "Quotas", instance="rack"), "Used", "Runs out in", "link") == [
        (0.97, 60, "http://rack:10642/accounts/codex/007")
    ]


def test_a_profile_shows_the_accounts_that_it_holds_and_no_other_profiles_budget(grafana):
    assert grafana.tile("overview", "Fullest quota", profile="ops") == 0.02
    assert grafana.tile("overview", "Fullest quota", profile="loud bot") is None
    assert grafana.tile("quotas", "Fullest budget", profile="ops") == 0.9
    assert grafana.tile("quotas", "Fullest budget", profile="default") == 0.51


def test_a_shared_account_counts_once(grafana):
    assert grafana.tile("quotas", "Spent this month") == 50 + 1 + 2
    bills = grafana.table("quotas", "The vendor's figure")
    assert columns(bills, "Vendor says", "Hermes recorded", "Explained") == [(50, 40, 0.8)]


def test_budgets_and_credentials_are_each_instances_own(grafana):
    assert columns(grafana.table("overview", "Budgets"), "Instance", "Budget", "Spent", "Used") == [
        ("rack", "ops", 9, 0.9),
        ("desk", "all", 51, 0.51),
        ("rack", "all", 50, 0.25),
    ]
    assert sorted(columns(grafana.table("quotas", "Accounts"), "Instance", "Vendor", "Status")) == [
        ("desk", "codex", "OK"),
        ("rack", "codex", "Key refused"),
        ("rack", "nous", "Key lacks the permission"),
    ]


def test_a_session_is_measured_by_its_own_thresholds_and_links_to_its_own_instance(grafana):
    assert columns(grafana.table("overview", "Sessions"), "Project", "Of alert limit", "link") == [
        ("shop", 3, "https://desk.example/lens/sessions/default/same"),
        ("site", 0.2, "http://rack:10642/sessions/ops/same"),
        ("site", None, "http://rack:10642/sessions/loud%20bot/a%2Fb%3Fc%23d%26%C3%A9%25"),
    ]
    assert grafana.tile("live", "Runaways") == 1


def test_what_was_stopped_paused_or_may_sleep_is_no_fault(grafana):
    assert [grafana.tile("overview", f"{each} faults") for each in ("Gateway", "Cron", "Exporter")] == [1, 2, 2]
    reachable = dict(columns(grafana.table("live", "Exporters"), "Instance", "Reachable"))
    assert reachable == {"desk": "Yes", "rack": "Yes", "dead": "No", "laptop": "No", "pusher": "No"}
    assert columns(grafana.table("live", "Cron jobs"), "Job", "State", "link") == [
        ("Broken", "Failing", "http://rack:10642/cron/ops/k"),
        ("Late", "Overdue", "http://rack:10642/cron/ops/j"),
        ("Paused", "Paused", "https://desk.example/lens/cron/default/a%2Fb"),
    ]


def test_a_fault_adds_up_and_links_to_where_it_is_commonest(grafana):
    assert columns(grafana.table("tools", "What keeps breaking"), "Times", "Pattern", "link") == [
        (11, "Recurring", "http://rack:10642/faults/f1")
    ]


def test_a_models_bound_comes_from_the_fleets_counts_and_needs_enough_of_them(grafana):
    # The 95% Wilson interval for 10 in 100 is 0.0552 to 0.1744.
    assert columns(grafana.table("models", "Which model finishes"), "Model", "Tasks", "Abandons at most") == [
        ("m", 100, pytest.approx(0.1744, abs=1e-4)),
        ("new", 2, None),
    ]


def test_each_firing_alert_is_listed_once_and_an_accounts_shows_for_every_instance(grafana):
    of_account = "Warning", "LensQuotaNearlyUsed", "codex 007 7d"
    titles = "Severity", "Alert", "About"
    assert columns(grafana.table("overview", "Alerts"), *titles) == [
        ("Critical", "LensRunawayCost", "same"),
        of_account,
    ]
    assert columns(grafana.table("overview", "Alerts", instance="rack", profile="ops"), *titles) == [of_account]
    assert grafana.tile("overview", "Alerts") == 2


def test_the_overview_says_whether_the_data_is_the_demos(grafana):
    assert [grafana.tile("overview", "Data", instance=each) for each in (".*", "desk", "dead")] == [1, 0, None]


def test_with_no_exporter_no_tile_shows_a_figure(grafana):
    for tile in PANELS:
        if tile.model["type"] == "stat" and tile.model["title"] != "Alerts firing":
            assert grafana.series(tile, tile.targets[0], instance="laptop") == [], tile


def test_a_graph_shows_the_step_that_is_not_over_yet(grafana):
    graph = panel("overview", "Cash per hour", "timeseries")
    # Grafana ends a graph's query on a whole step. Here, $6 were spent since.
    (series,) = Grafana(grafana.prometheus, NOW - 300).series(graph, graph.targets[0])
    assert float(series["values"][-1][1]) == pytest.approx(6 / graph.step * HOUR, rel=0.1)
