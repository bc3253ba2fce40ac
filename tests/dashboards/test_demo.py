"""Every panel on the demo: its history backfilled into a real Prometheus, which then scrapes it."""

import time
from typing import NamedTuple
from urllib.parse import urlsplit

import promql_parser as ast
import pytest
import yaml

from tests.dashboards.grafana import PANELS, Grafana, start_with_history
from tests.dashboards.promql import selectors
from tests.support import DAY, MINUTE, ROOT
from tests.support.process import ANY_PORT, EXPORTER, Process, avoid_midnight, eventually
from tests.support.prometheus import Prometheus

NOT_STAGED = (
    *('state=~"paused', "lens_vendor_lacks_permission", 'basis="actual"', 'severity="critical"', "sleeps="),
    "lens_budget_crossing",  # as a month ends, the budget at risk is soon over
)
# Served only during trouble that the demo does not stage. `test_trouble.py` has series of each.
OTHER_TROUBLE = {
    "lens_blocked_chat_queued_messages",
    "lens_cron_job_missed_slot_timestamp_seconds",
    "lens_cron_job_run_start_timestamp_seconds",
    "lens_cron_job_usual_duration_seconds",
    "lens_cron_one_off_failure_info",
    "lens_exporter_receiver_up",
    "lens_exporter_receiver_waiting_messages",
    "lens_impossible_cost_usd",
    "lens_kanban_wait_start_timestamp_seconds",
    "lens_model_wait_start_timestamp_seconds",
    "lens_platform_failure_info",
    "lens_store_outage_info",
    "lens_store_outage_start_timestamp_seconds",
}
TABLES = [panel for panel in PANELS if panel.model["type"] == "table"]


class Stack(NamedTuple):
    demo: Process
    prometheus: Prometheus

    @property
    def grafana(self):
        return Grafana(self.prometheus, time.time())

    def unanswered(self, panels):
        grafana = self.grafana
        return [
            f"{panel}, query {target['refId']}"
            for panel in panels
            for target in panel.targets
            if not any(is_number(each) for each in grafana.series(panel, target))
        ]

    def fills(self, panels):
        """The demo's chats can be quiet for two minutes, and a message counts a minute after its answer."""
        for panel in panels:
            eventually(lambda: not self.unanswered([panel]), lambda: self.unanswered(panels), 4 * MINUTE)  # noqa: B023


def is_number(series):
    return any(value not in ("NaN", "+Inf", "-Inf") for _, value in series.get("values") or [series["value"]])


def start(processes, changes):
    avoid_midnight()
    folder = processes.new_folder()
    (folder / "changes.yaml").write_text(changes)
    flags = "--dir", folder / "demo", "--config.file", folder / "changes.yaml", "--poll.interval", "1s"
    demo = processes.start(*EXPORTER, "demo", *flags, *ANY_PORT).ready(patience=4 * MINUTE)
    target, history = f"127.0.0.1:{demo.port}", folder / "history.om"

    places = "--hermes.home", folder / "demo/hermes", "--state.dir", folder / "demo/state"
    span = "--from", str(int(time.time()) - 7 * DAY), "--step", "1h"
    output = "--label", f"instance={target}", "--output", history
    config = folder / ("changes.yaml" if changes else "demo/config.yaml")
    backfill = processes.start(*EXPORTER, "backfill", *places, "--config.file", config, *span, *output)
    assert backfill.wait() == 0, backfill.log

    recording = yaml.safe_load((ROOT / "alerts/recording.rules.yml").read_text(encoding="utf-8"))
    quick = {"groups": [group | {"interval": "1s"} for group in recording["groups"]]}
    (folder / "recording.yml").write_text(yaml.safe_dump(quick))
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "2s"},
        "rule_files": [str(ROOT / "alerts/lens-exporter.rules.yml"), str(folder / "recording.yml")],
        "scrape_configs": [{"job_name": "lens-exporter", "static_configs": [{"targets": [target]}]}],
    }
    return Stack(demo, start_with_history(processes, history, settings))


def test_the_demo_fills_every_panel(processes):
    stack = start(processes, "")
    stack.fills(PANELS)

    grafana = stack.grafana
    for panel in TABLES:
        rows = grafana.rows(panel)
        titles = {options["displayName"] for options in panel.overrides.values() if "displayName" in options}
        assert titles <= {title for row in rows for title in row}, panel
        if link := rows[0].get("link"):
            assert stack.demo.get(urlsplit(link).path).status == 200, link

    # A misspelt value in one branch of an `or` would leave its query answered.
    unmatched = {
        str(selector)
        for panel in PANELS
        for target in panel.targets
        for selector in selectors(ast.parse(panel.expression(target)))
        if selector.name not in OTHER_TROUBLE and not grafana.ask("query", query=f"{selector.name}{selector.matchers}")
    }
    assert [each for each in unmatched if not any(part in each for part in NOT_STAGED)] == []

    (served,) = grafana.ask("query", query="topk(1, lens_home_model_failure_bound_ratio)")
    bounds = {row["Model"]: row.get("Abandons at most") for row in grafana.table("models", "Which model finishes")}
    assert bounds[served["metric"]["model"]] == pytest.approx(float(served["value"][1]), rel=0.05)


def test_the_lean_preset_fills_the_overview(processes):
    stack = start(processes, "preset: lean")
    stack.fills([panel for panel in PANELS if panel.dashboard == "overview"])
    assert stack.grafana.ask("query", query="lens_window_model_calls") == []
