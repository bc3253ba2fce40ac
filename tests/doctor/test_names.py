"""Names in the config that match nothing."""

import json

import pytest

from tests.support.vendors import write_credentials


@pytest.fixture(autouse=True)
def household(hermes, home):
    hermes.profile("research").session(provider="gemini").turn()
    write_credentials(home, {"OPENROUTER_API_KEY": "sk-or-v1-0123456789abcdef"})
    (home / "cron").mkdir()
    job = {"id": "a1b2c3", "name": "nightly", "prompt": "Sum up.", "schedule": "0 3 * * *", "next_run_at": None}
    (home / "cron" / "jobs.json").write_text(json.dumps([job]))


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("thresholds: {profiles: {NAME: }}", "research"),
        ("thresholds: {cron_jobs: {NAME: }}", "nightly"),
        ("thresholds: {cron_jobs: {NAME: }}", "a1b2c3"),
        ("thresholds: {accounts: {NAME: }}", "openrouter"),
        ("budgets: {NAME: 5}", "openrouter"),
        ("budgets: {NAME: 5}", "gemini"),
        ("daily_budgets: {profiles: {NAME: 5}}", "research"),
        ("subscriptions: [{profile: NAME}]", "research"),
        ("prices: [{profile: NAME*, input: 1, output: 1}]", "research"),
        ("vendors: {anthropic_cash_profiles: [NAME]}", "research"),
        ("vendors: {keys: [{name: DEEPSEEK_API_KEY, variable: HOME, profile: NAME}]}", "research"),
        ("rules: {no-loops: {preset: no_loops, profile: NAME}}", "research"),
    ],
)
def test_a_misspelt_name_is_a_warning_with_the_right_one(doctor, text, right):
    doctor.config.write_text(text.replace("NAME", right))
    assert doctor().found() == []
    doctor.config.write_text(text.replace("NAME", right + "z"))
    assert doctor().found("warning") == [("names",)]
    assert f"Did you mean {right}?" in doctor.finding("names")["message"]


def test_an_account_s_id_is_doubted_only_once_no_reply_can_change_it(doctor, exporter):
    (account,) = [each["account"] for each in doctor().report["accounts"]]
    config = "{vendors: {aliases: {'ID': team}}, thresholds: {accounts: {team: }}}"
    doctor.config.write_text(config.replace("ID", "0123456789ab"))
    assert doctor().found() == []
    exporter.poll()
    exporter.poller.settle_vendors(wait=True)
    assert doctor().found().count(("names",)) == 2
    doctor.config.write_text(config.replace("ID", account))
    assert ("names",) not in doctor().found()


def test_jobs_that_cannot_be_read_are_not_called_missing(home, doctor):
    doctor.config.write_text("thresholds: {cron_jobs: {nightly: }}")
    assert doctor("--no-collector.cron").found() == []
    (home / "cron" / "jobs.json").write_text("{")
    assert doctor().found() == [("cron", "default")]


def test_a_price_for_no_recent_use_is_only_noted(doctor):
    doctor.config.write_text("prices: [{model: large, input: 1, output: 1}, {model: lrage, input: 1, output: 1}]")
    assert doctor().found() == []
    assert "prices[2] in the config matches no recent use" in doctor.text
    assert "prices[1]" not in doctor.text
