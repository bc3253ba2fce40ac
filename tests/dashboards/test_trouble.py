"""The panels' verdicts on trouble that the demo does not stage, and service levels and teams against a hand count."""

import time

import pytest

from tests.dashboards.grafana import PANELS, Grafana, columns, start_with_history
from tests.support import HOUR
from tests.support.process import Processes

NOW = int(time.time()) - 4 * HOUR
(BUDGETS,) = (panel for panel in PANELS if str(panel) == "quotas: Budgets")
PROFILES = "well", "broke", "missed", "mute", "hung", "blocked", "cut", "crashed", "paused"
THRESHOLDS = {
    "unanswered_messages": 3,
    "undelivered_replies": 3,
    "model_wait_seconds": 600,
    "platform_failing_seconds": 300,
    "store_outage_seconds": 120,
    "kanban_failure_streak": 3,
    "kanban_wait_seconds": 1800,
    "kanban_silence_seconds": 3600,
    "answered_target_ratio": 0.99,
    "in_time_target_ratio": 0.95,
}
GAUGES = f"""
up{{job="lens-exporter"}} 1
lens_exporter_build_info{{version="1"}} 1
lens_exporter_pages_info{{url="http://a"}} 1
lens_exporter_receiver_up{{receiver="phone"}} 0
lens_exporter_receiver_up{{receiver="mail"}} 1
lens_exporter_receiver_waiting_messages{{receiver="phone"}} 4
lens_messages_unanswered_in_a_row{{profile="broke",platform="slack",reason="billing",model="m"}} 3
lens_messages_unanswered_in_a_row{{profile="missed",platform="slack",reason="server",model="m"}} 2
lens_replies_undelivered_in_a_row{{profile="mute",platform="slack"}} 3
lens_model_wait_start_timestamp_seconds{{profile="hung",platform="slack"}} {NOW - 700}
lens_model_wait_start_timestamp_seconds{{profile="well",platform="slack"}} {NOW - 20}
lens_blocked_chat_queued_messages{{profile="blocked",session="s"}} 2
lens_platform_failing_seconds{{profile="cut",platform="slack"}} 400
lens_platform_failure_info{{profile="cut",platform="slack",cause="conflict"}} 1
lens_gateway_state{{profile="crashed",state="crashed"}} 1
lens_profile_paused{{profile="paused",reason="estop"}} 1
lens_store_size_bytes{{profile="well"}} 1000
lens_store_wal_size_bytes{{profile="well"}} 10
lens_store_size_bytes{{profile="hung"}} 1000
lens_store_outage_start_timestamp_seconds{{profile="hung"}} {NOW - 500}
lens_store_outage_info{{profile="hung",cause="locked"}} 1
lens_alert_threshold{{threshold="disk_full_within_seconds"}} 7200
lens_disk_free_bytes{{disk="hermes"}} 3600
lens_disk_fill_bytes_per_second{{disk="hermes"}} 1
lens_disk_free_bytes{{disk="ledger"}} 36000
lens_disk_fill_bytes_per_second{{disk="ledger"}} 1
lens_cron_job_info{{profile="well",cron_job="skipped",name="skipped"}} 1
lens_cron_job_enabled{{profile="well",cron_job="skipped"}} 1
lens_cron_job_missed_slot_timestamp_seconds{{profile="well",cron_job="skipped"}} {NOW - 900}
lens_cron_job_info{{profile="well",cron_job="slow",name="slow"}} 1
lens_cron_job_enabled{{profile="well",cron_job="slow"}} 1
lens_cron_job_run_start_timestamp_seconds{{profile="well",cron_job="slow"}} {NOW - 1000}
lens_cron_job_usual_duration_seconds{{profile="well",cron_job="slow"}} 300
lens_alert_threshold{{profile="well",cron_job="slow",threshold="cron_overrun_seconds"}} 900
lens_cron_job_info{{profile="well",cron_job="long",name="long"}} 1
lens_cron_job_enabled{{profile="well",cron_job="long"}} 1
lens_cron_job_run_start_timestamp_seconds{{profile="well",cron_job="long"}} {NOW - 1000}
lens_cron_job_usual_duration_seconds{{profile="well",cron_job="long"}} 400
lens_alert_threshold{{profile="well",cron_job="long",threshold="cron_overrun_seconds"}} 900
lens_cron_one_off_failure_info{{profile="well",cron_job="once",name="Once",error="auth"}} 1
lens_kanban_task_failure_streak{{profile="well",board="b",kanban_task="respawns"}} 3
lens_kanban_task_failure_streak{{profile="well",board="b",kanban_task="silent"}} 0
lens_kanban_task_heartbeat_timestamp_seconds{{profile="well",board="b",kanban_task="silent"}} {NOW - 4000}
lens_kanban_task_failure_streak{{profile="well",board="b",kanban_task="busy"}} 1
lens_kanban_wait_start_timestamp_seconds{{profile="well",board="b",kanban_task="ready"}} {NOW - 2000}
lens_model_wait_start_timestamp_seconds{{profile="paused",platform="cron"}} {NOW - 700}
lens_impossible_cost_usd{{profile="well",model="dear"}} 9000
lens_unstored_model_calls{{profile="well",model="m"}} 7
lens_team_window_cost_usd{{profile="well",team="payments",window="month"}} 20
lens_team_window_cost_usd{{profile="broke",team="payments",window="month"}} 10
lens_team_window_cost_usd{{profile="well",team="other",window="month"}} 10
lens_team_window_cost_usd{{profile="well",team="other",window="today"}} 1
lens_team_window_tokens{{profile="well",team="research",window="month"}} 500
lens_budget_limit_usd{{scope="team",name="payments",period="month"}} 50
lens_budget_spent_usd{{scope="team",name="payments",period="month"}} 30
lens_budget_step_ratio{{scope="team",name="payments",period="month",step="50%"}} 0.5
lens_budget_step_ratio{{scope="team",name="payments",period="month",step="80%"}} 0.8
lens_budget_step_ratio{{scope="all",name="all",period="month",step="200%"}} 2
lens_budget_step_ratio{{scope="all",name="all",period="day",step="200%"}} 2
lens_alert_threshold{{threshold="budget_spent_ratio"}} 1
lens_budget_limit_usd{{scope="all",name="all",period="day"}} 10
lens_budget_spent_usd{{scope="all",name="all",period="day"}} 11
lens_budget_limit_usd{{scope="all",name="all",period="month"}} 100
lens_budget_spent_usd{{scope="all",name="all",period="month"}} 40
"""
# Each rose from 0 in the last minute.
COUNTERS = """
lens_messages_answered_total{profile="well",platform="slack"} 100
lens_messages_answered_late_total{profile="well",platform="slack",after_seconds="60"} 2
lens_messages_answered_total{profile="broke",platform="slack"} 96
lens_messages_answered_late_total{profile="broke",platform="slack",after_seconds="60"} 6
lens_messages_unanswered_total{profile="broke",platform="slack",reason="billing"} 3
lens_messages_unanswered_total{profile="broke",platform="slack",reason="server"} 1
"""


def of_profile(profile):
    for name, value in THRESHOLDS.items():
        yield f'lens_alert_threshold{{profile="{profile}",threshold="{name}"}} {value}'
    is_up = int(profile != "crashed")
    yield f'lens_gateway_up{{profile="{profile}"}} {is_up}'
    yield f'lens_platform_up{{profile="{profile}",platform="slack"}} {is_up}'


@pytest.fixture(scope="module")
def grafana(tmp_path_factory):
    gauges = [*GAUGES.strip().splitlines(), *(line for profile in PROFILES for line in of_profile(profile))]
    lines = [f"{line} {NOW}" for line in sorted(gauges)]
    for line in sorted(COUNTERS.strip().splitlines()):
        lines += [f"{line.partition(' ')[0]} 0 {NOW - 60}", f"{line} {NOW}"]
    with Processes(tmp_path_factory) as processes:
        history = processes.new_folder() / "history.om"
        history.write_text("".join(line.replace("{", '{instance="a",', 1) + "\n" for line in lines) + "# EOF\n")
        yield Grafana(start_with_history(processes, history, {}), NOW)


def test_each_bot_shows_the_worst_that_is_true_of_it(grafana):
    titles = "State", "Unanswered in a row", "Reason", "Unsent in a row", "Waits for its model", "Queued"
    rows = grafana.table("service", "Bots now")
    assert {row["Profile"]: shown for row, shown in zip(rows, columns(rows, *titles), strict=True)} == {
        "crashed": ("Gateway down", 0, None, 0, 0, 0),
        "broke": ("Not answering", 3, "No credit", 0, 0, 0),
        "mute": ("Not answering", 0, None, 3, 0, 0),
        "cut": ("Cut off", 0, None, 0, 0, 0),
        "hung": ("Model hangs", 0, None, 0, 700, 0),
        "blocked": ("Chat blocked", 0, None, 0, 0, 2),
        "missed": ("Missed a message", 2, "Provider's error", 0, 0, 0),
        "paused": ("Paused or stopped", 0, None, 0, 0, 0),
        "well": ("OK", 0, None, 0, 20, 0),
    }
    assert [grafana.tile("overview", "Chat bots", profile=each) for each in (".*", "well", "nobody")] == [7, 0, None]


def test_an_unanswered_message_counts_against_both_service_levels(grafana):
    titles = "Messages", "Answered", "Unanswered, of allowed", "In time", "Late, of allowed"
    broke, well = columns(grafana.table("service", "Service levels"), *titles)
    assert broke == pytest.approx((100, 0.96, 4, 0.9, 2))
    assert well == pytest.approx((100, 1, 0, 0.98, 0.4))
    assert grafana.tile("overview", "Messages answered") == pytest.approx(196 / 200)
    assert grafana.tile("service", "Answered in time") == pytest.approx(188 / 200)


def test_teams_add_up_over_profiles_and_have_their_own_budgets(grafana):
    teams = columns(grafana.table("service", "Teams, "), "Team", "Cash", "Share")
    assert teams == [("payments", 30, 0.75), ("other", 10, 0.25), ("research", None, None)]
    budgets = grafana.table("service", "Teams' budgets")
    assert columns(budgets, "Budget", "Used", "Next alert at") == [("payments", 0.6, 0.8)]


def test_a_budgets_next_alert_is_a_step_or_its_limit(grafana):
    budgets = columns(grafana.rows(BUDGETS), "Used", "Next alert at", "Limit reached in")
    assert budgets == [(1.1, 2, 0), (0.6, 0.8, None), (0.4, 1, None)]


def test_a_platform_that_cannot_poll_says_why(grafana):
    links = dict(columns(grafana.table("live", "Platforms"), "Profile", "Connected"))
    assert (links["cut"], links["crashed"], links["well"]) == ("Token in use elsewhere", "No", "Yes")
    assert grafana.tile("overview", "Gateway faults") == 2


def test_a_store_that_takes_no_writes_and_a_disk_that_is_soon_full_are_faults(grafana):
    stores = columns(grafana.table("live", "Stores"), "Profile", "Writes", "Failing for")
    assert stores == [("hung", "Locked", 500), ("well", "OK", 0)]
    assert grafana.tile("overview", "Storage faults") == 2


def test_a_job_is_judged_by_its_slots_and_its_own_usual_time(grafana):
    jobs = columns(grafana.table("live", "Cron jobs"), "Job", "State")
    assert jobs == [("skipped", "Missed a run"), ("slow", "Runs too long"), ("long", "OK")]
    assert grafana.tile("overview", "Cron faults") == 3


def test_kanban_tasks_in_trouble_come_first(grafana):
    tasks = columns(grafana.table("live", "Kanban tasks"), "Task", "State")
    assert tasks == [
        ("respawns", "Keeps failing"),
        ("silent", "Stuck"),
        ("ready", "Not started"),
        ("busy", "Under way"),
    ]


def test_a_receiver_that_takes_no_alerts_is_a_fault(grafana):
    assert columns(grafana.table("live", "Exporters"), "Receivers failing", "Alerts unsent") == [(1, 4)]
    assert grafana.tile("overview", "Exporter faults") == 1


def test_use_that_no_total_has_is_listed(grafana):
    left_out = columns(grafana.table("cost", "Left out"), "Model", "Unstored calls", "Disbelieved")
    assert left_out == [("dear", None, 9000), ("m", 7, 0)]
