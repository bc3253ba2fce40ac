"""Every alert, through `promtool test rules`."""

import re

import pytest
import yaml

from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.config.thresholds import THRESHOLDS
from scripts.alerts.__main__ import FILES, FOLDER, render
from tests.alerts.cases import AT, CASES, P, gateway, limit
from tests.alerts.promtool import END, HOST, RULES, case, equals, firing, inputs, run, steps

ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
URL = "https://example.org/lens"
PAGES = {f'lens_exporter_pages_info{{url="{URL}"}}': 1}
SLEEP_SENSITIVE = "Lens(Gateway|Platform|Cron|Collector|SlowTool)"
each_case = pytest.mark.parametrize("each", CASES, ids=lambda each: f"{each.alert}-{each.severity}")


def count(each, minute, expected):
    alerts = f'ALERTS{{alertname="{each.alert}", severity="{each.severity}", alertstate="firing"}}'
    return equals(f"count({alerts}) or vector(0)", minute, ({}, expected))


def fires_with_its_words(each, series):
    annotations = {"summary": each.summary, "page_url": URL + each.page}
    annotations |= {"runbook_url": f"{URL}/runbook#{each.alert.lower()}"}
    if description := ALERTS[each.alert]["annotations"].get("description"):
        annotations["description"] = description
    severities = ["warning", "critical"] if "Runaway" in each.alert and each.severity == "critical" else [each.severity]
    alerts = [{"exp_labels": each.labels | {"severity": name}, "exp_annotations": annotations} for name in severities]
    return case("fires", inputs(series | PAGES), {"alertname": each.alert, "eval_time": f"{AT}m", "exp_alerts": alerts})


def with_restart(series):
    """Four minutes without a sample, up to a minute after AT."""

    def samples(values):
        if expanding := re.fullmatch(r"(.+)\+(.+)x\d+", values):
            return [str(float(expanding[1]) + float(expanding[2]) * minute) for minute in range(END + 1)]
        return values.split()

    return [
        each | {"values": " ".join([*(all := samples(each["values"]))[: AT - 2], "stale _ _ _", *all[AT + 2 :]])}
        for each in inputs(series)
    ]


@each_case
def test_it_fires_with_its_figure_and_links_but_not_on_a_near_miss_or_when_off(each, tmp_path):
    series = each.limits | each.series
    cases = [fires_with_its_words(each, series)]
    cases += [case(f"near miss {miss}", inputs(series | miss), count(each, AT, 0)) for miss in each.near_misses]
    cases += [case(f"{off} is off", inputs(series | {off: None}), count(each, AT, 0)) for off in each.limits]
    if each.limits:
        throughout = [count(each, minute, 1) for minute in range(AT - 3, AT + 4)]
        cases.append(case("a restart does not fire it again", with_restart(series), *throughout))
    if re.match(SLEEP_SENSITIVE, each.alert):
        woken = inputs(series | {"lens_exporter_last_wake_timestamp_seconds": 0})
        cases.append(case("grace after waking", woken, count(each, 9, 0), count(each, 25, 1)))
        woken = inputs(series | {"lens_exporter_last_wake_timestamp_seconds": steps(None, 30, 1_800, 71)})
        cases.append(case("waking does not resolve it", woken, *(count(each, minute, 1) for minute in (29, 39, 41))))
    run(tmp_path, *cases)


def test_a_runaway_fires_at_the_first_evaluation(tmp_path):
    runaways = [each for each in CASES if "Runaway" in each.alert]
    run(tmp_path, *(case(each.alert, inputs(each.limits | each.series), count(each, 0, 1)) for each in runaways))


def test_a_gateway_that_fails_at_each_restart_fires_once_and_stays(tmp_path):
    states = {"crashed": "1 0 0 ", "starting": "0 1 0 ", "startup_failed": "0 0 1 "}
    series = limit("gateway_down", 1, P) | {gateway(state): (cycle * 10).strip() for state, cycle in states.items()}
    run(tmp_path, case("loop", inputs(series), *(firing("LensGatewayDown", minute) for minute in (2, 3, 4, 20))))


def test_the_test_alert_tells_of_a_scrape_job_with_another_name(tmp_path):
    host = HOST | {"job": "hermes"}
    summary = (
        "This is the test that was asked for on a at noon. Alerts reach you. "
        "But LensExporterDown cannot: it needs a scrape job called lens-exporter, not hermes."
    )
    alert = {
        "exp_labels": host | {"raised_at": "noon", "severity": "info"},
        "exp_annotations": {"summary": summary, "page_url": "", "runbook_url": ""},
    }
    series = inputs({'lens_exporter_test_alert_info{raised_at="noon"}': 1}, host)
    run(tmp_path, case("misnamed", series, {"alertname": "LensTestAlert", "eval_time": "1m", "exp_alerts": [alert]}))


def test_the_watchdog_always_fires_and_nothing_else_does_without_data(tmp_path):
    run(tmp_path, case("no data", [], firing("LensWatchdog", AT), firing("|".join(ALERTS), AT)))


def test_every_alert_has_a_case_and_every_threshold_an_alert():
    assert {each.alert for each in CASES} == ALERTS.keys() - {"LensWatchdog"}
    assert {name for rule in RULES for name in re.findall(r'threshold="(\w+)"', rule["expr"])} == {*THRESHOLDS}
    untunable = {name for name, rule in ALERTS.items() if "lens_alert_threshold" not in rule["expr"]}
    assert untunable == {"LensExporterDown", "LensTestAlert", "LensWatchdog"}


def test_every_metric_exists_also_under_lean_and_no_rule_matches_on_a_bucket():
    text = yaml.dump(RULES, width=10_000)
    named = {*re.findall(r"(?<![:\w])lens_\w+", text)}
    assert len(named) > 50
    assert named <= {family.name for family in FAMILIES if family.lean}
    assert not re.search(r"\ble\s*[=!]", text)


@pytest.mark.parametrize("file", FILES)
def test_the_rule_files_are_up_to_date(file):
    assert (FOLDER / file).read_text(encoding="utf-8") == render(file), "run `make docs`"
