"""Every alert, through `promtool test rules` and through the exporter's own conditions."""

import re

import pytest
import yaml

from lens_exporter.alerts import catalogue
from lens_exporter.alerts.catalogue import THRESHOLDS
from lens_exporter.alerts.evaluation import Raised
from lens_exporter.alerts.metrics import Series
from lens_exporter.collectors.catalogue import FAMILIES
from scripts.alerts.__main__ import render
from tests.alerts.case import AT, P, gateway, limit
from tests.alerts.cases import CASES
from tests.alerts.own_conditions import firing_by_minute, metrics_by_minute, samples
from tests.alerts.promtool import HOST, RULES, case, equals, firing, inputs, run, steps

ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
URL = "https://example.org/lens"
PAGES = {f'lens_exporter_pages_info{{url="{URL}"}}': 1}
SLEEP_SENSITIVE = "Lens(ModelHangs|Gateway(?!Restarting)|Platform|Cron|Collector|Receiver|SlowTool)"
each_case = pytest.mark.parametrize("each", CASES, ids=lambda each: f"{each.alert}-{each.severity or ''}")


def declared(each):
    (alert,) = (it for it in catalogue.ALERTS if it.name == each.alert and each.severity in (None, it.severity))
    return alert


def count(each, minute, expected):
    alerts = f'ALERTS{{alertname="{each.alert}", severity="{declared(each).severity}", alertstate="firing"}}'
    return equals(f"count({alerts}) or vector(0)", minute, ({}, expected))


def scenes(each):
    """Each has a name, its series, and how many alerts must fire at some minutes."""
    series = each.limits | each.series
    yield "fires", inputs(series), {AT: 1}
    for miss in each.near_misses:
        yield f"near miss {miss}", inputs(series | miss), {AT: 0}
    for off in each.limits:
        yield f"{off} is off", inputs(series | {off: None}), {AT: 0}
    if re.match(SLEEP_SENSITIVE, each.alert):
        wake = "lens_exporter_last_wake_timestamp_seconds"
        yield "grace after waking", inputs(series | {wake: 0}), {9: 0, 29: 1}
        yield "waking does not resolve it", inputs(series | {wake: steps(None, 30, 1_800, 71)}), {29: 1, 39: 1, 41: 1}


def fires_with_its_words(each):
    """Prometheus must give the case's summary and page, and the very words that the exporter gives for the rest."""
    alert, series = declared(each), inputs(each.limits | each.series | PAGES)
    own = Raised(alert, Series(each.labels, 1), metrics_by_minute(series)[AT])
    annotations = {
        "summary": each.summary,
        "description": each.action or own.words(alert.action),
        "resolved": own.words(alert.over),
        "page_url": URL + each.link,
        "runbook_url": f"{URL}/runbook#{each.alert.lower()}",
    }
    has_both_levels = each.alert in catalogue.WITH_TWO_LEVELS and alert.severity == "critical"
    levels = ["warning", "critical"] if has_both_levels else [alert.severity.value]
    alerts = [{"exp_labels": each.labels | {"severity": name}, "exp_annotations": annotations} for name in levels]
    return case("words", series, {"alertname": each.alert, "eval_time": f"{AT}m", "exp_alerts": alerts})


def with_restart(series):
    """Four minutes without a sample, up to a minute after AT."""

    def with_gap(values):
        written = ["stale" if value is None else f"{value:f}" for value in samples(values)]
        return " ".join([*written[: AT - 2], "stale _ _ _", *written[AT + 2 :]])

    return [each | {"values": with_gap(each["values"])} for each in inputs(series)]


@each_case
def test_it_fires_with_its_figure_and_links_but_not_on_a_near_miss_or_when_off(each, tmp_path):
    cases = [fires_with_its_words(each)]
    for name, series, expected in scenes(each):
        cases.append(case(name, series, *(count(each, *at) for at in expected.items())))
    if each.limits:
        throughout = [count(each, minute, 1) for minute in range(AT - 3, AT + 4)]
        cases.append(case("a restart does not fire it again", with_restart(each.limits | each.series), *throughout))
    run(tmp_path, *cases)


@pytest.mark.parametrize("each", [each for each in CASES if declared(each).condition], ids=lambda each: each.alert)
def test_the_exporters_own_condition_gives_the_same_verdicts_and_words(each):
    alert = declared(each)
    for name, series, expected in scenes(each):
        by_minute = firing_by_minute(alert, series)
        assert {minute: len(by_minute[minute]) for minute in expected} == expected, name

    (raised,) = firing_by_minute(alert, inputs(each.limits | each.series))[AT]
    assert raised.series.labels == {key: value for key, value in each.labels.items() if key not in HOST}
    assert (raised.words(alert.summary), raised.words(alert.link)) == (each.summary, each.link)
    assert each.action in (None, raised.words(alert.action))


def in_another_home(each):
    info = 'lens_profile_home_info{profile="p",home="w",hermes_profile="ops",command="docker exec w hermes"}'
    return each._replace(series=each.series | {info: 1}, action=None)


def advice(each):
    alert = declared(each)
    return Raised(alert, Series(each.labels, 1), metrics_by_minute(inputs(each.series))[AT]).words(alert.action)


def test_each_command_that_is_advised_reaches_the_profiles_own_home(tmp_path):
    of_profiles = [each for each in CASES if any(P in series for series in each.series)]
    cases = [in_another_home(each) for each in of_profiles if re.search("`hermes |[.]hermes", advice(each))]
    assert len(cases) > 20
    for each in cases:
        assert not re.search("(?<!docker exec w )hermes |[.]hermes|-p p ", advice(each)), each.alert
    run(tmp_path, *map(fires_with_its_words, cases))


def test_a_gateways_alert_ends_at_once_when_it_is_back(tmp_path):
    series = limit("gateway_down", 1, P) | {gateway("crashed"): steps(1, 10, 0, 91)}
    run(tmp_path, case("back", inputs(series), firing("LensGatewayDown", 9), firing("LensGatewayDown", 11, 0)))


def test_a_runaway_fires_at_the_first_evaluation(tmp_path):
    runaways = [each for each in CASES if "Runaway" in each.alert]
    run(tmp_path, *(case(each.alert, inputs(each.limits | each.series), count(each, 0, 1)) for each in runaways))


def test_a_gateway_that_fails_at_each_restart_fires_once_and_stays(tmp_path):
    states = {"crashed": "1 0 0 ", "starting": "0 1 0 ", "startup_failed": "0 0 1 "}
    series = limit("gateway_down", 1, P) | {gateway(state): (cycle * 10).strip() for state, cycle in states.items()}
    series[f'lens_gateway_recent_starts{{{P},trigger="unexplained"}}'] = 3
    run(tmp_path, case("loop", inputs(series), *(firing("LensGatewayDown", minute) for minute in (2, 3, 4, 20))))


def test_the_test_alert_tells_of_a_scrape_job_with_another_name(tmp_path):
    host = HOST | {"job": "hermes"}
    summary = (
        "This is the test that was asked for on a at noon. If it was sent to you, alerts reach you. "
        "But LensExporterDown cannot: it needs a scrape job called lens-exporter, not hermes."
    )
    alert = {
        "exp_labels": host | {"raised_at": "noon", "severity": "info"},
        "exp_annotations": {
            "summary": summary,
            "description": "Nothing needs doing.",
            "resolved": "The test is over.",
            "page_url": "",
            "runbook_url": "",
        },
    }
    series = inputs({'lens_exporter_test_alert_info{raised_at="noon"}': 1}, host)
    run(tmp_path, case("misnamed", series, {"alertname": "LensTestAlert", "eval_time": "1m", "exp_alerts": [alert]}))


def test_the_watchdog_always_fires_and_nothing_else_does_without_data(tmp_path):
    run(tmp_path, case("no data", [], firing("LensWatchdog", AT), firing("|".join(ALERTS), AT)))


def test_every_alert_has_a_case_and_every_threshold_an_alert():
    assert {each.alert for each in CASES} == ALERTS.keys() - {"LensWatchdog"}
    assert {name for rule in RULES for name in re.findall(r'threshold="(\w+)"', rule["expr"])} == {*THRESHOLDS}
    untunable = {name for name, rule in ALERTS.items() if "lens_alert_threshold" not in rule["expr"]}
    budget_steps = {name for name, rule in ALERTS.items() if "budget_step_ratio" in rule["expr"]}  # from the config too
    of_brake = {name for name in ALERTS if name.startswith("LensBrake")}  # a hold must never be silent
    assert untunable - budget_steps - of_brake == {"LensExporterDown", "LensTestAlert", "LensWatchdog"}


def test_every_metric_exists_also_under_lean_and_no_rule_matches_on_a_bucket():
    text = yaml.dump(RULES, width=10_000)
    named = {*re.findall(r"(?<![:\w])lens_\w+", text)}
    assert len(named) > 50
    assert named <= {family.name for family in FAMILIES if family.lean}
    assert not re.search(r"\ble\s*[=!]", text)


def test_each_alert_names_the_thresholds_that_it_compares_with():
    for alert in catalogue.ALERTS:
        assert all(threshold.series in alert.expr for threshold in alert.thresholds), alert.name


def test_the_generated_files_are_up_to_date():
    for path, text in render().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"
