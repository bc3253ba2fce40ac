"""Names in the config that match nothing."""

import json

import pytest
import yaml

from tests.support import MINUTE
from tests.support.vendors import write_credentials


@pytest.fixture(autouse=True)
def household(hermes, home):
    hermes.profile("research").session(provider="gemini").turn()
    write_credentials(home, {"OPENROUTER_API_KEY": "sk-or-v1-0123456789abcdef"})
    (home / "cron").mkdir()
    job = {"id": "a1b2c3", "name": "nightly", "prompt": "Sum up.", "schedule": "0 3 * * *", "next_run_at": None}
    (home / "cron" / "jobs.json").write_text(json.dumps([job]))


each_place = pytest.mark.parametrize(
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
        ("subscriptions: [{provider: NAME}]", "gemini"),
        ("subscriptions: [{provider: NAME}]", "openrouter"),
        ("prices: [{provider: gemini, model: NAME, input: 1, output: 1}]", "large"),
        ("route_labels: [{model: NAME*, label: Desk}]", "large"),
        ("vendors: {anthropic_cash_profiles: [NAME]}", "research"),
        ("vendors: {keys: [{name: DEEPSEEK_API_KEY, variable: HOME, profile: NAME}]}", "research"),
        ("teams: {a: {profiles: [NAME]}}", "research"),
        ("{teams: {payments: }, budgets: {teams: {NAME: 5}}}", "payments"),
        ("rules: {no-loops: {preset: no_loops, profile: NAME}}", "research"),
    ],
)


@each_place
def test_a_misspelt_name_is_a_warning_with_the_right_one(doctor, text, right):
    doctor.config.write_text(text.replace("NAME", right))
    assert doctor().found() == []
    doctor.config.write_text(text.replace("NAME", right + "z"))
    assert doctor().found("warning") == [("names",)]
    assert f"Did you mean {right}?" in doctor.finding("names")["message"]


@each_place
def test_the_log_has_that_warning_once(exporter, caplog, text, right):
    for name, warnings in (right, 0), (right + "z", 1):
        exporter.configure(**yaml.safe_load(text.replace("NAME", name)))
        exporter.poll(), exporter.poll(after=MINUTE)
        assert caplog.text.count("in the config names") == caplog.text.count(f"Did you mean {right}?") == warnings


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


def test_a_team_s_entries_are_checked_against_the_store_and_then_the_ledger(hermes, doctor, exporter):
    session = hermes.chat("502", group="-100", cwd="/src/API")
    session.turn()
    config = "teams: {a: {users: [telegram:502, ID], chats: [telegram:-100], projects: [api], cron_jobs: [nightly]}}"
    doctor.config.write_text(config.replace("ID", "telegram:0502"))
    assert doctor().found("warning") == [("names",)]
    assert doctor.finding("names")["message"].endswith("a user that nothing here matches so far: telegram:0502.")
    exporter.poll()
    session.delete()
    doctor.config.write_text(config.replace(", ID", ""))
    assert ("names",) not in doctor().found()


def test_jobs_that_cannot_be_read_are_not_called_missing(home, doctor):
    doctor.config.write_text("thresholds: {cron_jobs: {nightly: }}")
    assert doctor("--no-collector.cron").found() == []
    (home / "cron" / "jobs.json").write_text("{")
    assert doctor().found() == [("cron", "default")]


def test_nor_does_the_log_call_them_missing(home, exporter, caplog):
    (home / "cron" / "jobs.json").write_text("{")
    exporter.configure(thresholds={"cron_jobs": {"nightly": None}})
    exporter.poll(down=[("default", "cron")])
    assert "in the config" not in caplog.text


@pytest.mark.parametrize(
    ("entry", "wrong"),
    [
        ("{provider: openrouter, model: yet-to-be-used}", None),
        ("{provider: gemini, model: small}", "model small"),  # it is another provider's
        ("{provider: codex}", "provider codex"),  # the vendor's name, which only budgets take
    ],
)
def test_a_route_must_match_as_a_whole(hermes, doctor, entry, wrong):
    hermes.session(provider="openai-codex", model="small").turn(0, status="included")
    doctor.config.write_text(f"subscriptions: [{entry}]")
    assert doctor().found() == ([("names",)] if wrong else [])
    assert not wrong or f"names the {wrong}," in doctor.finding("names")["message"]
