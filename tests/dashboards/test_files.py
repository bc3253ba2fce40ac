"""What can be told from the dashboards' files alone."""

import re
from collections import Counter

import promql_parser as ast
import pytest
import yaml

from lens_exporter.collectors.catalogue import FAMILIES
from scripts.dashboards.files import render
from tests.dashboards.grafana import DASHBOARDS, FOLDER, PANELS
from tests.dashboards.promql import labels_of, nodes, recorded, selectors, served
from tests.support import ROOT

FULL = served({family: family.labels for family in FAMILIES})
LEAN = served({family: family.lean_labels for family in FAMILIES if family.lean_labels is not None})
# An alert has the labels of what it is about.
ALERTS = {"ALERTS": {"alertname", "alertstate", "severity"}.union(*FULL.values())}
QUERIES = [(panel, ast.parse(panel.expression(target))) for panel in PANELS for target in panel.targets]


def check_names(panel, names):
    fields = set()
    for target in panel.targets:
        labels = labels_of(ast.parse(panel.expression(target)), names)
        assert set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))) <= labels, panel
        fields |= {*labels, panel.value_field(target)}
    if panel.model["type"] == "table":
        assert panel.overrides.keys() <= fields, panel


def test_the_files_are_what_the_generator_writes():
    files = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.json")}
    assert [name for name in files | render() if files.get(name) != render().get(name)] == [], "run `make docs`"


def test_every_metric_and_label_exists():
    for panel in PANELS:
        check_names(panel, FULL | ALERTS | recorded())


def test_the_overview_needs_only_what_lean_serves():
    for panel in PANELS:
        if panel.dashboard == "overview":
            check_names(panel, LEAN | ALERTS)


@pytest.mark.parametrize(
    "query",
    [
        "lens_cost_total",
        'rate(lens_tokens_total{lanes="input"}[5m])',
        "sum by (model) (sum by (lane) (lens_tokens_total))",
        "lens_gateway_up * on (session) lens_session_info",
        "lens_gateway_up * on (profile) group_left (url) lens_profile_info",
    ],
)
def test_a_wrong_name_would_be_noticed(query):
    with pytest.raises(AssertionError):
        labels_of(ast.parse(query), FULL)


def test_the_variables_can_be_filled_under_lean():
    for board in DASHBOARDS.values():
        source, instance, profile, *_ = board["templating"]["list"]
        assert (source["name"], source["type"], source["query"]) == ("datasource", "datasource", "prometheus")
        for label, variable in {"instance": instance, "profile": profile}.items():
            selector = re.fullmatch(rf"label_values\((.*), {label}\)", variable["query"])[1]
            assert variable["name"] == label
            assert label in labels_of(ast.parse(selector), LEAN)


def test_only_the_fleets_budgets_need_the_recording_rules():
    using = {str(panel) for panel, query in QUERIES for each in selectors(query) if ":" in each.name}
    assert using == {"quotas: Budgets for all instances together"}


def test_every_selector_follows_the_instance_picks_one_window_and_names_no_bucket():
    for panel, query in QUERIES:
        for selector in selectors(query):
            if selector.name in FULL:
                matchers = {matcher.name: matcher.op for matcher in selector.matchers.matchers}
                assert "instance" in matchers, panel
                assert "le" not in matchers, panel
                for label in FULL[selector.name] & {"window", "threshold"}:
                    assert matchers.get(label) == ast.MatchOp.Equal, panel


def test_no_sum_is_over_what_does_not_add_up():
    adds_up = {"lens_vendor_local_spend_usd", "lens_budget_uncovered_spend_usd", "lens_budget_account_spend_usd"}
    for panel, query in QUERIES:
        for total in (each for each in nodes(query, ast.AggregateExpr) if str(each.op) == "sum"):
            for name in {each.name for each in selectors(total)} - adds_up:
                assert not re.match(r"lens_(vendor|quota|budget|fleet)_|.*_ratio$|.*route_saving", name), panel


def test_every_panel_has_a_description_units_and_words_for_when_it_is_empty():
    for panel in PANELS:
        defaults = panel.model["fieldConfig"]["defaults"]
        fields = panel.overrides.values() if panel.model["type"] == "table" else [defaults]
        assert panel.model["description"] and defaults["noValue"], panel
        assert all(field["unit"] for field in fields), panel
        assert {each["datasource"]["uid"] for each in [panel.model, *panel.targets]} == {"${datasource}"}, panel


def test_a_table_keeps_the_fields_that_its_links_read():
    for panel in (each for each in PANELS if each.model["type"] == "table"):
        steps = {each["id"]: each["options"] for each in panel.model["transformations"]}
        links = [link["url"] for options in panel.overrides.values() for link in options.get("links", ())]
        read = {name for link in links for name in re.findall(r"__data\.fields\.(\w+)", link)}
        assert read <= set(steps["filterFieldsByName"]["include"]["names"]), panel
        # With any other unit, Grafana would round an id that is all digits.
        assert {panel.overrides[name]["unit"] for name in read} <= {"string"}, panel


@pytest.mark.parametrize("name", DASHBOARDS)
def test_the_panels_fill_the_grid_and_none_overlaps(name):
    panels = DASHBOARDS[name]["panels"]
    boxes = [each["gridPos"] for each in panels]
    cells = Counter((box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"]))
    assert cells == {(x, y): 1 for x in range(24) for y in range(boxes[-1]["y"] + boxes[-1]["h"])}
    assert len({each["id"] for each in panels}) == len(panels)


def test_each_links_to_the_six_others():
    addresses = {f"/d/{board['uid']}" for board in DASHBOARDS.values()}
    assert len(addresses) == 7
    for board in DASHBOARDS.values():
        assert {link["url"] for link in board["links"]} == addresses - {f"/d/{board['uid']}"}


@pytest.mark.parametrize("name", DASHBOARDS)
def test_nothing_is_hidden_in_the_controls_menu(name):
    assert "inControlsMenu" not in str(DASHBOARDS[name])


def test_the_data_source_is_provisioned_with_the_shipped_scrape_interval():
    (source,) = yaml.safe_load((FOLDER / "provisioning/datasources/lens-exporter.yml").read_text())["datasources"]
    for path in (ROOT / "deploy/prometheus" / name for name in ("prometheus.yml", "compose.yml", "agent.yml")):
        config = yaml.safe_load(path.read_text(encoding="utf-8"))
        job = next(each for each in config["scrape_configs"] if each["job_name"] == "lens-exporter")
        assert (config.get("global", {}) | job)["scrape_interval"] == source["jsonData"]["timeInterval"], path
