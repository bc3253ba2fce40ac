"""Thresholds, from the config file to the scrape."""

import pytest

from lens_exporter.config import load_config
from lens_exporter.errors import ExporterError

DEFAULTS = {
    "session_hourly_cost_usd": 1,
    "session_hourly_list_price_usd": 5,
    "session_hourly_fresh_tokens": 5_000_000,
    "session_hourly_tokens": 100_000_000,
    "turn_cost_usd": 0.5,
    "turn_tool_calls": 40,
    "repeated_calls": 5,
    "profile_daily_cost_usd": 10,
}


@pytest.fixture
def load(tmp_path):
    def load(thresholds):
        (tmp_path / "config.yaml").write_text(f"thresholds: {thresholds}\n")
        return load_config(tmp_path / "config.yaml", required=True)

    return load


@pytest.fixture
def reload(hermes, exporter, load):
    hermes.profile("ops")
    exporter.poll()

    def reload(thresholds):
        exporter.poller.reload(load(thresholds))
        return exporter.poll()

    return reload


def published(scrape, profile="default"):
    values = scrape.by("threshold", "lens_alert_threshold", profile=profile)
    return {name: value for name, value in values.items() if name in DEFAULTS}


@pytest.mark.parametrize("empty", ["", "{}", "{profiles: }", "{turn_cost_usd: , profiles: {ops: }}"])
def test_defaults(reload, empty):
    scrape = reload(empty)
    assert published(scrape) == published(scrape, "ops") == DEFAULTS


def test_profile_overrides_only_what_it_names(reload):
    scrape = reload("{turn_cost_usd: 2, repeated_calls: 9, profiles: {ops: {repeated_calls: 5, turn_tool_calls: 80}}}")
    assert published(scrape) == DEFAULTS | {"turn_cost_usd": 2, "repeated_calls": 9}
    assert published(scrape, "ops") == DEFAULTS | {"turn_cost_usd": 2, "turn_tool_calls": 80}


@pytest.mark.parametrize("off", ["off", "OFF", "'off'", "false"])
def test_off_is_absent_and_a_profile_can_differ_either_way(reload, off):
    scrape = reload(f"{{turn_cost_usd: {off}, profiles: {{ops: {{turn_cost_usd: 3, repeated_calls: {off}}}}}}}")
    assert scrape.by("profile", "lens_alert_threshold", threshold="turn_cost_usd") == {"ops": 3}
    assert scrape.by("profile", "lens_alert_threshold", threshold="repeated_calls") == {"default": 5}
    assert published(reload("")) == DEFAULTS


@pytest.mark.parametrize(("text", "value"), [("2.5M", 2.5e6), ("300k", 3e5), ("1_000", 1e3), ("1e7", 1e7), ("010", 10)])
def test_spellings(reload, text, value):
    assert published(reload(f"{{session_hourly_tokens: {text}}}"))["session_hourly_tokens"] == value


@pytest.mark.parametrize("bad", ["0", "-1", "on", "true", ".inf", "nan", "1e999", "$5", "'1,5'", "5m", "[1]", "''"])
def test_bad_value_is_refused_with_its_place(load, bad):
    with pytest.raises(ExporterError, match=r"thresholds\.profiles\.ops\.turn_cost_usd: .* is not a threshold"):
        load(f"{{profiles: {{ops: {{turn_cost_usd: {bad}}}}}}}")


@pytest.mark.parametrize("text", ["{turn_cost: 1}", "{profiles: {ops: {turn_cost: 1}}}"])
def test_unknown_key_is_refused_with_a_suggestion(load, text):
    with pytest.raises(ExporterError, match=r"unknown key '[\w.]+turn_cost' \(did you mean 'turn_cost_usd'"):
        load(text)


def test_unknown_profile_is_named_once_and_applies_when_it_appears(reload, hermes, exporter, caplog):
    assert published(reload("{profiles: {later: {turn_tool_calls: 7}}}"), "later") == {}
    exporter.poll()
    assert caplog.text.count("thresholds for later") == 1
    hermes.profile("later")
    assert published(exporter.poll(), "later") == DEFAULTS | {"turn_tool_calls": 7}


def test_failed_reload_keeps_the_thresholds(reload, exporter):
    reload("{turn_tool_calls: 7}")
    exporter.poller.reload(None)
    assert published(exporter.poll())["turn_tool_calls"] == 7


def test_vanished_profile_loses_its_thresholds(reload, home, tmp_path, exporter):
    (home / "profiles" / "ops").rename(tmp_path / "gone")
    assert exporter.poll().by("profile", "lens_alert_threshold", threshold="repeated_calls").keys() == {"default"}


def test_a_rule_for_an_unknown_profile_is_warned_of_once(hermes, exporter, caplog):
    exporter.configure(rules={"no-loops": {"preset": "no_loops", "profile": "Ops"}})
    exporter.poll()
    exporter.poll()
    assert caplog.messages.count("the config has the rule no-loops for Ops, but the profiles are: default") == 1
