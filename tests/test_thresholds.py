"""Thresholds, from the config file to the scrape."""

import json

import pytest

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import load_config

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
    assert caplog.text.count("names the profile later") == 1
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
    assert caplog.messages == [
        "the rule no-loops in the config names the profile Ops, which is not here, so it has no effect. "
        "This home has: default."
    ]


@pytest.mark.parametrize(
    ("key", "spellings", "value"),
    [
        ("waiting_seconds", ["600", "10m", "'10m'", "600s"], 600),
        ("api_error_ratio", ["0.5", ".5", "50%", "50 %"], 0.5),
        ("budget_spent_ratio", ["1.2", "120%"], 1.2),
        ("gateway_down", ["on", "ON", "true", "yes"], 1),
        ("gateway_down", ["off", "no", "False"], None),
    ],
)
def test_durations_shares_and_switches(load, key, spellings, value):
    assert {getattr(load(f"{{{key}: {text}}}").thresholds, key) for text in spellings} == {value}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("quota_used_ratio: 90", "is 9000%; write a share, as in 0.9 or 90%"),
        ("budget_spent_ratio: 80", "is 8000%"),
        ("budget_spent_ratio: [50, 80, 100]", "is 5000%"),
        ("budget_spent_ratio: []", "is not a list of steps"),
        ("budget_spent_ratio: [50%, off]", "is not a list of steps"),
        ("quota_used_ratio: 120%", "can never be reached"),
        ("waiting_seconds: 5M", "write seconds or a duration"),
        ("waiting_seconds: 5 min", "write seconds or a duration"),
        ("gateway_down: 300", "neither on nor off"),
        ("profiles: {ops: {quota_used_ratio: 0.5}}", "unknown key 'thresholds.profiles.ops.quota_used_ratio'"),
        ("cron_jobs: {j: {cron_overdu: off}}", "did you mean 'cron_overdue'"),
    ],
)
def test_an_ambiguous_or_misplaced_value_is_refused(load, text, advice):
    with pytest.raises(ExporterError, match=advice):
        load(f"{{{text}}}")


def test_a_job_outranks_its_profile_and_a_paused_one_has_none(reload, home, caplog):
    jobs = [{"id": job, "name": f"job {job}", "enabled": job != "d"} for job in "abcd"]
    (home / "cron").mkdir()
    (home / "cron" / "jobs.json").write_text(
        json.dumps([{"prompt": "Go.", "schedule": "", "next_run_at": None} | job for job in jobs])
    )
    own = "a: {cron_failure_streak: 2}, job a: {cron_failure_streak: 9}, job b: {cron_failure_streak: 3}, typo: {}"
    scrape = reload(
        f"{{cron_failure_streak: 7, profiles: {{default: {{cron_failure_streak: 4}}}}, cron_jobs: {{{own}}}}}"
    )
    assert scrape.by("cron_job", "lens_alert_threshold", threshold="cron_failure_streak") == {"a": 2, "b": 3, "c": 4}
    assert caplog.messages == [
        "thresholds.cron_jobs in the config names the cron job typo, which is not here, so it has no effect."
    ]


def test_those_of_the_host_have_no_other_label(reload):
    (series,) = reload("{budget_spent_ratio: 80%}").series("lens_alert_threshold", threshold="budget_spent_ratio")
    assert (series.labels, series.value) == ({"threshold": "budget_spent_ratio"}, 0.8)


def test_a_profiles_and_a_turns_threshold_follow_the_sessions_unless_they_are_set(reload):
    def by_profile(key):
        return scrape.by("profile", "lens_alert_threshold", threshold=key)

    ops = "{session_hourly_cost_usd: 4, session_hourly_tokens: off, session_hourly_fresh_tokens: 1M}"
    scrape = reload(f"{{profile_hourly_fresh_tokens: 7M, turn_total_list_price_usd: off, profiles: {{ops: {ops}}}}}")
    assert by_profile("profile_hourly_cost_usd") == {"default": 5, "ops": 20}
    assert by_profile("turn_total_cost_usd") == {"default": 3, "ops": 12}
    assert by_profile("profile_hourly_tokens") == {"default": 500e6}
    assert by_profile("profile_hourly_fresh_tokens") == {"default": 7e6, "ops": 7e6}
    assert by_profile("turn_total_list_price_usd") == {}


@pytest.mark.parametrize(
    ("setting", "exceeded_at", "steps"),
    [
        ("[100%, 0.5, 80%, 50%, 150%]", 1, [0.5, 0.8, 1.5]),
        ("[50%, 80%]", None, [0.5, 0.8]),
        ("80%", 0.8, []),
        ("off", None, []),
    ],
)
def test_a_budgets_steps(load, setting, exceeded_at, steps):
    thresholds = load(f"{{budget_spent_ratio: {setting}, spend_climbing: off}}").thresholds
    assert (thresholds.of_host().get("budget_spent_ratio"), thresholds.budget_steps()) == (exceeded_at, steps)


def test_a_price_for_an_unknown_profile_is_warned_of(hermes, exporter, caplog):
    exporter.configure(subscriptions=[{"profile": "reserch"}, {"profile": "DEF*"}])
    exporter.poll()
    assert caplog.messages == [
        "subscriptions in the config names the profile reserch, which is not here, so it has no effect. "
        "This home has: default."
    ]


def test_waking_is_told_from_a_poll_and_from_a_restart(hermes, exporter, clock):
    def woke(after):
        return exporter.poll(after).sum("lens_exporter_last_wake_timestamp_seconds")

    assert (woke(0), woke(60)) == (None, None)
    exporter.stop()
    assert woke(3_600) is None
    assert woke(3_600) == woke(5) == pytest.approx(clock.now - 5, abs=0.001)
