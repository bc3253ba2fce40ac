"""The made-up home, read by the real poller on the demo's own clock."""

import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

import pytest

from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.config import Config
from lens_exporter.demo import files
from lens_exporter.demo.folder import Folder
from lens_exporter.demo.history import demo_config, play_history
from lens_exporter.demo.world import HISTORY, World
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from tests.support import DAY, HOUR, MINUTE, NOON
from tests.support.scrape import Scrape

MOMENTS = 5, 30, 3 * MINUTE, 25 * MINUTE, 6 * HOUR + 3 * MINUTE
# Served only during some trouble or wait, after `test-alert`, or once the machine has slept.
NEED_AN_EVENT = {
    "lens_brake_armed",
    "lens_brake_fault_info",
    "lens_brake_hold_usage",
    "lens_brake_hold_limit",
    "lens_brake_hold_end_timestamp_seconds",
    "lens_blocked_chat_queued_messages",
    "lens_kanban_wait_start_timestamp_seconds",
    "lens_session_kanban_task_info",
    "lens_model_wait_start_timestamp_seconds",
    "lens_newly_charged_cost_usd",
    *(f"lens_store_outage_{name}" for name in ("start_timestamp_seconds", "info", "tokens", "price_usd")),
    "lens_impossible_cost_usd",
    "lens_platform_failure_info",
    "lens_exporter_test_alert_info",
    "lens_exporter_last_wake_timestamp_seconds",
    "lens_cron_job_last_error_info",
    "lens_cron_job_missed_slot_timestamp_seconds",
    "lens_cron_job_run_start_timestamp_seconds",
    "lens_cron_job_usual_duration_seconds",
    "lens_cron_one_off_failure_info",
}


class Run(NamedTuple):
    folder: Folder
    after: dict  # the scrape, by seconds since the opening


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = Folder.at(tmp_path_factory.mktemp("demo"))
    world, scrapes = play_history(folder, NOON), {}
    options = PollOptions(interval=HOUR, vendor_transport=world.vendors, pages_url="http://demo", is_demo=True)
    with closing(Ledger(folder.state)) as ledger:
        poller = Poller(folder.home, ledger, demo_config(folder), world, options)
        for seconds in MOMENTS:
            world.live_until(NOON + seconds)
            poller.poll()
            poller.settle_vendors(wait=True)
            scrapes[seconds] = Scrape(poller.snapshot.body().decode())
    return Run(folder, scrapes)


def rows(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def highest(scrape, name):
    return max((sample.value for sample in scrape.series(name)), default=0)


def values(scrape, name, label):
    return set(scrape.nonzero(label, name))


@pytest.mark.parametrize("seconds", MOMENTS[:2])
def test_every_family_has_series(run, seconds):
    served = {line.partition("{")[0].partition(" ")[0] for line in run.after[seconds].text.splitlines()}
    absent = {family.name for family in FAMILIES if served.isdisjoint({family.name, f"{family.name}_count"})}
    assert {name for name in absent if "_receiver_" not in name} <= {
        *NEED_AN_EVENT,
        "lens_profile_home_info",
    }  # the demo sends nothing, and has one home


def test_only_signs_of_other_trouble_are_all_zero(run):
    scrape = run.after[3 * MINUTE]
    assert {each.name for each in scrape.families if not any(sample.value for sample in each.samples)} <= {
        "lens_cron_job_last_delivery_failed",
        "lens_cron_job_overdue",
        "lens_cron_jobs_vanished",
        "lens_cron_ticker_failing",
        "lens_exporter_skipped_rows",
        "lens_exporter_unread_log_lines",
        "lens_automations",
        "lens_kanban_task_failure_streak",
        "lens_kanban_task_given_up",
        "lens_gateway_recent_starts",
        "lens_gateway_restart_expected",
        "lens_platform_failing_seconds",
        "lens_platform_needs_attention",
        "lens_plugin_outdated",
        "lens_replies_undelivered_in_a_row",
        "lens_profile_schema_unknown",
        "lens_rule_cut_off_turns",
        "lens_rule_waiting_turns",
        "lens_unreadable_facts",
        "lens_vendor_hourly_extra_usage",
        "lens_exporter_hourly_unreadable_records",
        "lens_disk_fill_bytes_per_second",
        "lens_store_wal_size_bytes",  # its stores have a rollback journal
        "lens_store_wal_hourly_growth_bytes",
    }


@pytest.mark.parametrize("seconds", MOMENTS)
def test_all_of_it_can_be_read_and_stays_alive(run, seconds):
    scrape = run.after[seconds]
    assert (scrape.down(), scrape.sum("lens_unreadable_facts")) == (set(), 0)
    assert scrape.sum("lens_exporter_skipped_rows_total") == scrape.sum("lens_exporter_unread_log_lines_total") == 0
    statuses = [each.labels for each in scrape.series("lens_vendor_status") if each.value]
    not_ok = {each["vendor"]: each["status"] for each in statuses if each["status"] != "ok"}
    assert not_ok == {"scrapecreators": "opt_in_needed", "brightdata": "unauthorized"}
    assert values(scrape, "lens_gateway_state", "state") == {"running"}
    assert scrape.sum("lens_cron_job_overdue") == 0
    assert NOON + seconds - highest(scrape, "lens_cron_ticker_heartbeat_timestamp_seconds") < MINUTE


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("lens_tokens_total", "billing", "metered included unpriced"),
        ("lens_tokens_total", "lane", "input cache_read cache_write output"),
        ("lens_tokens_total", "task", "main compression title_generation web_extract"),
        ("lens_list_price_usd_total", "billing", "included unpriced"),
        ("lens_window_cost_usd", "window", "1h 24h 7d 30d today month last_month"),
        ("lens_turns_finished_total", "outcome", "completed failed interrupted limited"),
        ("lens_turns_finished_total", "origin", "human cron subagent"),
        ("lens_approvals_total", "decision", "approved denied timed_out auto_approved auto_denied"),
        ("lens_api_errors_total", "kind", "rate_limit server timeout connection"),
        ("lens_session_flagged", "reason", "long_open reaped"),
        ("lens_mcp_server_info", "status", "used unused disabled removed"),
        ("lens_home_model_tasks", "task_type", "general analysis writing coding orchestration"),
        ("lens_home_saving_usd", "evidence", "proven unproven"),
        ("lens_rule_verdicts", "verdict", "pass fail"),
        ("lens_profile_activity", "state", "running dormant"),
        ("lens_budget_state", "state", "ok at_risk"),
        (
            "lens_cost_finding_info",
            "finding",
            "context_rereads cache_misses heavy_tool_results helper_task_cost long_session",
        ),
    ],
)
def test_labels_show_their_range(run, name, label, expected):
    assert values(run.after[5], name, label) >= set(expected.split())


def test_it_opens_with_a_group_chat_and_a_wait_for_approval(run):
    assert len(run.after[5].series("lens_session_info", room="Release planning")) == 3
    assert run.after[5].nonzero("profile", "lens_agent_state", state="waiting_for_approval")["ops"] == 1


def test_the_runaway_passes_the_threshold_turns_critical_and_shows_its_cause(run):
    first, second, third = (highest(run.after[seconds], "lens_session_hourly_cost_usd") for seconds in MOMENTS[:3])
    assert first < 1 < second < 5 < third
    (runaway,) = (each for each in run.after[3 * MINUTE].series("lens_session_hourly_cost_usd") if each.value > 1)
    findings = run.after[25 * MINUTE].by("finding", "lens_cost_finding_info", session=runaway.labels["session"])
    assert set(findings) == {"cache_misses", "heavy_tool_results"}
    assert run.after[25 * MINUTE].sum("lens_session_running", session=runaway.labels["session"]) == 0
    assert highest(run.after[MOMENTS[-1]], "lens_session_hourly_cost_usd") > 5


def test_the_loop_and_the_failing_job_begin_end_and_recur(run):
    loops = [highest(run.after[seconds], "lens_active_turn_repeated_calls") >= 5 for seconds in MOMENTS]
    failing = [
        run.after[seconds].sum("lens_cron_job_failure_streak", cron_job="5f0c2e7a91d4") > 0 for seconds in MOMENTS
    ]
    assert loops == failing == [False, True, True, False, True]


def test_the_help_desk_answers_nobody_for_lack_of_credit_and_then_recovers(run):
    runs = [run.after[seconds].sum("lens_messages_unanswered_in_a_row", reason="billing") for seconds in MOMENTS]
    assert runs == [3, 3, 4, 15, None]


def test_the_exporter_counts_what_the_home_holds(run):
    stores = [*run.folder.home.glob("**/state.db")]
    query = "SELECT sum(input_tokens + cache_read_tokens + cache_write_tokens + output_tokens) FROM session_model_usage"
    scrape = run.after[MOMENTS[-1]]
    assert scrape.sum("lens_tokens_total") == sum(rows(store, query)[0][0] for store in stores)
    assert scrape.tool_calls == sum(len(rows(store, "SELECT 1 FROM messages WHERE role = 'tool'")) for store in stores)


def test_its_keys_go_to_no_real_vendor(tmp_path):
    world = World(tmp_path / "hermes", NOON)
    with closing(Ledger(tmp_path / "state")) as ledger:
        poller = Poller(world.root, ledger, Config(), world, PollOptions())
        poller.poll()
        poller.settle_vendors(wait=True)
        assert Scrape(poller.snapshot.body().decode()).sum("lens_inventory_info", name="deepseek", reason="") == 2
        assert ledger.vendors.records() == {}  # one is saved before each request


def test_people_work_by_day(run):
    starts = rows(run.folder.home / "state.db", "SELECT started_at FROM sessions WHERE source = 'telegram'")
    quarters = Counter((datetime.fromtimestamp(at).hour + 1) % 24 // 6 for (at,) in starts)
    assert quarters[2] > 3 * quarters[0] > 0


def test_the_same_opening_gives_the_same_home(tmp_path):
    for name in "ab":
        World(tmp_path / name, NOON).live_until(NOON - HISTORY + DAY)
    first, second = (rows(tmp_path / name / "state.db", "SELECT * FROM messages") for name in "ab")
    assert first == second != []


def test_its_files_stop_growing(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_LOG_BYTES", 50_000)
    World(tmp_path, NOON).live_until(NOON + 7 * DAY)
    assert rows(tmp_path / "state.db", "SELECT min(last_activity_at) FROM sessions")[0][0] > NOON - 39 * DAY
    assert rows(tmp_path / "state.db", "SELECT 1 FROM messages WHERE session_id NOT IN (SELECT id FROM sessions)") == []
    assert rows(tmp_path / "profiles/ops/cron/executions.db", "SELECT count(*) FROM executions") == [(1000,)]
    logs = {path.name: path.stat().st_size for path in tmp_path.glob("logs/agent.log*")}
    assert sorted(logs) == ["agent.log", "agent.log.1", "agent.log.2", "agent.log.3"]
    assert max(logs.values()) < 200_000
