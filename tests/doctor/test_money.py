"""The lines that it prints load, cure the finding, and have their effect on the metrics."""

import pytest
import yaml

from tests.support import DAY
from tests.support.vendors import write_credentials


def scrape_with_its_config(doctor, exporter):
    exporter.configure(**yaml.safe_load(doctor.config.read_text()))
    return exporter.poll()


@pytest.mark.parametrize("model", ["qwen3:32b", "opus[1m]", '*a "b": #c\\', "3.10", "模型🙂"])
def test_the_lines_for_an_unpriced_model(hermes, doctor, exporter, model):
    hermes.session(model=model, provider="custom").turn(0, status="unknown")
    hermes.session(provider="custom").turn(2)
    assert doctor().found() == [("unpriced", "default")]
    doctor.paste("unpriced")
    assert doctor().found() == []
    doctor.config.write_text(doctor.config.read_text().replace("input: 0", "input: 3000"))
    assert scrape_with_its_config(doctor, exporter).by("model", "lens_cost_usd_total") == {model: 3, "large": 2}


def test_a_known_list_price_is_filled_in(hermes, home, doctor, exporter):
    (home / "cache").mkdir()
    (home / "cache" / "openrouter_model_metadata.json").write_text(
        '{"large": {"pricing": {"prompt": "0.002", "completion": "0.01"}}}'
    )
    hermes.session().turn(0, status="unknown")
    doctor().paste("unpriced")
    assert scrape_with_its_config(doctor, exporter).cash == 1_000 * 0.002 + 100 * 0.01


@pytest.mark.parametrize(
    ("provider", "variable", "plan_key", "cash_key"),
    [
        ("kimi-coding", "KIMI_API_KEY", "sk-kimi-0001", "sk-0002"),
        ("minimax", "MINIMAX_API_KEY", "sk-cp-1", "sk-api-2"),
    ],
)
def test_only_a_plans_key_is_taken_for_a_subscription(hermes, doctor, provider, variable, plan_key, cash_key):
    for profile, key in ((hermes, cash_key), (hermes.profile("ops"), plan_key)):
        write_credentials(profile.home, env={variable: key})
        profile.session(provider=provider).turn(4)
    assert doctor().found() == [("subscription", "ops")]
    doctor.paste("subscription")
    assert yaml.safe_load(doctor.config.read_text())["subscriptions"] == [{"provider": provider, "profile": "ops"}]


def test_all_the_lines_can_be_pasted_at_once_and_more_added_later(hermes, doctor, exporter):
    for profile in (hermes, hermes.profile("ops")):
        profile.session(model="a", provider="custom").turn(0, status="unknown")
        profile.session(model="b", provider="custom").turn(0, status="unknown")
        profile.session(provider="copilot").turn(0, status="unknown")
        profile.session(provider="minimax-oauth").turn(4)
    assert doctor().found() == [("subscription", "default", "ops"), ("unpriced", "default", "ops")]
    doctor.paste("subscription")
    doctor.paste("unpriced")
    assert doctor().found() == []

    hermes.session(model="c", provider="custom").turn(0, status="unknown")
    assert "under `prices:`" in doctor().finding("unpriced")["message"]
    doctor.paste("unpriced")
    assert doctor().found() == []
    scrape = scrape_with_its_config(doctor, exporter)
    assert scrape.cash == 0
    assert scrape.by("billing", "lens_tokens_total", lane="output") == {"metered": 500, "included": 400}


def test_anthropic_is_in_doubt_only_with_both_kinds_of_credential(hermes, home, doctor, exporter):
    login, key = {"ANTHROPIC_TOKEN": "sk-ant-oat01-abcdefgh"}, {"ANTHROPIC_API_KEY": "sk-ant-api03-abcdefgh"}
    for name, env in {"login": login, "key": key, "both": login | key}.items():
        profile = hermes.profile(name)
        write_credentials(profile.home, env)
        profile.session(provider="anthropic").turn(2)
    assert doctor().found() == [("subscription", "both")]
    doctor.paste("subscription")
    assert doctor().found() == []
    assert scrape_with_its_config(doctor, exporter).by("profile", "lens_cost_usd_total") == {"key": 2}

    doctor.config.write_text("vendors: {anthropic_cash_profiles: [both]}")
    assert doctor().found() == []


def test_what_needs_no_price(hermes, clock, doctor):
    hermes.session(model="long ago", provider="custom").turn(0, status="unknown")
    clock.advance(31 * DAY)
    hermes.session(provider="openai-codex").turn(0, status="included")
    hermes.session(provider="claude-subscription-directsdk").turn(3)
    hermes.session(model="never answered", provider="custom").prompt()
    assert doctor().found() == []


def test_the_ledger_knows_use_that_the_store_has_lost(live_hermes, doctor, exporter):
    exporter.clock = live_hermes.clock
    session = live_hermes.session(provider="custom")
    session.turn(0, status="unknown")
    exporter.poll()
    session.delete()
    assert doctor().found() == [("unpriced", "default")]


def test_an_impossible_price_is_named_and_its_lines_cure_it(hermes, doctor):
    hermes.session(provider="custom").turn(331_825.5, input_tokens=442_334)
    assert doctor().found() == [("impossible_price", "default")]
    doctor.paste("impossible_price")
    assert doctor().found() == []


def test_an_estimate_of_zero_is_named_only_where_a_list_price_is_known(hermes, doctor):
    hermes.session(model="qwen3:32b", provider="custom").turn(0)
    hermes.session(model="deepseek/deepseek-r1:free").turn(0)
    assert doctor().found() == []
    hermes.session(model="gpt-4o", provider="openai").turn(0)
    assert doctor().found() == [("zero_price", "default")]
    assert "input: 2.5" in doctor.finding("zero_price")["config"]
