"""From a home's credentials, through the poller and the stand-in, to the scrape."""

import logging
import sqlite3
import subprocess
from contextlib import closing

import pytest

from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.common.errors import LedgerError
from lens_exporter.sources.vendors.adapters import ADAPTERS, OPT_INS
from tests.support import DAY, HOUR, MINUTE, fingerprint, program
from tests.support.vendors import (
    KEY,
    NOW,
    REQUESTS,
    Answer,
    as_json,
    credentials_of,
    deepseek_has,
    document,
    login,
    openrouter_spent,
    serve,
    token,
    write_credentials,
    write_every_credential,
)


def status(scrape, **labels):
    (only,) = scrape.nonzero("status", "lens_vendor_status", **labels)
    return only


def codex_window(percent, hours_gone, hours=168):
    window = {
        "used_percent": percent,
        "limit_window_seconds": hours * HOUR,
        "reset_at": NOW + (hours - hours_gone) * HOUR,
    }
    return as_json({"rate_limit": {"primary_window": window}})


def test_every_vendor_fills_every_family_and_promtool_has_nothing_to_say(
    asked, exporter, hermes, home, stand_in, clock
):
    write_every_credential(home)
    hermes.session().spend(3.75)
    hermes.session(provider="openai-codex").spend(0, status="included")
    exporter.configure(vendors={"opt_ins": [*OPT_INS]}, budgets={"all": 90})
    for vendor in REQUESTS:
        serve(stand_in, vendor)
    scrape = asked()
    assert scrape.by("vendor", "lens_vendor_status", status="ok") == {each.vendor: 1 for each in ADAPTERS}
    assert scrape.by("quota", "lens_quota_used_ratio", vendor="anthropic") == {
        "5h": 0.01,
        "7d": 0.46,
        "7d_example": 0.71,
    }
    assert scrape.by("unit", "lens_vendor_balance", vendor="deepseek") == {"CNY": 64.2, "USD": 7.35}
    assert scrape.by("vendor", "lens_vendor_extra_usage_spent") == {"anthropic": 12.5, "grok": 3.1}
    assert scrape.by("vendor", "lens_vendor_extra_usage_limit") == {"anthropic": 40, "grok": 25}
    figures = {"openrouter": 18.75, "anthropic": 12.5, "grok": 3.1, "monid": 0.45, "twilio": 6.585, "vapi": 12.87}
    figures |= {"deepinfra": 12.5, "fireworks": 3.75}
    assert scrape.by("vendor", "lens_budget_account_spend_usd", period="month") == figures
    assert scrape.sum("lens_budget_spent_usd", period="month") == 70.505

    in_euros = document("twilio/usage_this_month")
    in_euros["usage_records"][0]["price_unit"] = "eur"
    serve(stand_in, "twilio", "balance", as_json(in_euros))
    serve(stand_in, "deepseek", deepseek_has(6))
    serve(stand_in, "brightdata", as_json({}, 403))
    serve(stand_in, "grok", "billing_credits_zeros_omitted")
    serve(stand_in, "monid", "balance", as_json({"items": document("monid/runs")["items"][:1], "cursor": "!"}))
    scrape = asked(after=40 * MINUTE)
    ours = {each.name for each in FAMILIES if each.name.split("_")[1] in ("vendor", "quota", "budget", "inventory")}
    assert ours - {family.name for family in scrape.families} == set()
    checked = subprocess.run(
        [program("promtool"), "check", "metrics"], input=scrape.text, text=True, capture_output=True
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


@pytest.mark.parametrize(
    ("percent", "hours_gone", "pace", "empty_at_hour"),
    [(60, 72, "over_pace", 120), (54, 84, "watch", None), (30, 12, "early", None)],
)
def test_forecast_of_a_week(asked, exporter, hermes, home, stand_in, percent, hours_gone, pace, empty_at_hour):
    write_credentials(home, **credentials_of("codex"))
    serve(stand_in, "codex", codex_window(percent, hours_gone))
    asked()
    scrape = exporter.poll(after=4 * MINUTE)  # it rests on the reading's time, not on the present
    assert scrape.by("pace", "lens_quota_pace_info") == {pace: 1}
    expected = empty_at_hour and pytest.approx(NOW + (empty_at_hour - hours_gone) * HOUR, abs=1)
    assert scrape.sum("lens_quota_exhaustion_timestamp_seconds") == expected


def test_a_window_leaves_at_its_reset(asked, exporter, hermes, home, stand_in, clock):
    write_credentials(home, **credentials_of("codex"))
    serve(stand_in, "codex", codex_window(95, 5 - 30 / HOUR, hours=5))
    assert asked().sum("lens_quota_used_ratio") == 0.95
    assert "lens_quota_" not in exporter.poll(after=31).text


@pytest.mark.parametrize(("hours", "hours_gone"), [(5, 2), (168, 50)])
def test_what_consumed_a_window(asked, exporter, hermes, home, stand_in, clock, hours, hours_gone):
    def use(session, tokens):
        session.spend(0, status="included", input_tokens=tokens, output_tokens=0)

    work, stranger = hermes.profile("work"), hermes.profile("stranger")
    write_credentials(home, **credentials_of("codex"))
    write_credentials(stranger.home, config={"model": {"provider": "codex", "base_url": "https://gateway.example"}})
    serve(stand_in, "codex", codex_window(50, hours_gone, hours))
    clock.now = NOW - (hours_gone + 1) * HOUR
    old = hermes.session(provider="openai-codex", model="m1", cwd="/code/site")
    use(old, 9_000)  # before the window
    asked()
    clock.now = NOW - HOUR
    use(old, 400)
    for model, tokens in {"m2": 200, "m3": 150, "m4": 100, "m5": 80, "m6": 40, "m7": 30}.items():
        use(work.session(provider="openai-codex", model=model, cwd="/code/api"), tokens)
    use(hermes.session(provider="deepseek"), 5_000)
    use(stranger.session(provider="openai-codex"), 5_000)
    asked()
    clock.now = NOW
    scrape = asked()
    assert scrape.by("over", "lens_quota_local_tokens") == {"window": 1_000}
    assert scrape.by("profile", "lens_quota_profile_share_ratio") == {"default": 0.4, "work": 0.6}
    assert scrape.by("project", "lens_quota_project_share_ratio") == {"site": 0.4, "api": 0.6}
    models = {"m1": 0.4, "m2": 0.2, "m3": 0.15, "m4": 0.1, "m5": 0.08, "other": 0.07}
    assert scrape.by("model", "lens_quota_model_share_ratio") == models
    use(old, 1_000)
    assert exporter.poll().by("profile", "lens_quota_profile_share_ratio") == {"default": 0.7, "work": 0.3}


def test_a_models_window_counts_that_model_and_one_with_no_reset_counts_a_week(asked, exporter, hermes, home, stand_in):
    write_credentials(home, **credentials_of("anthropic"))
    exporter.configure(vendors={"opt_ins": ["anthropic_usage"]})
    serve(stand_in, "anthropic", "usage_idle")
    for model in ("Claude-Sonnet-9", "claude-opus-9"):
        hermes.session(provider="anthropic", model=model).spend()
    scrape = asked()
    assert scrape.by("quota", "lens_quota_local_tokens", over="window") == {"7d": 2_200, "7d_sonnet": 1_100}
    assert scrape.by("quota", "lens_quota_local_tokens", over="7d") == {"5h": 2_200}


def test_drawdown_and_top_ups_outlive_restarts(asked, exporter, hermes, home, stand_in, clock):
    write_credentials(home, **credentials_of("deepseek"))
    start = clock.now
    serve(stand_in, "deepseek", deepseek_has(50))
    assert asked().sum("lens_vendor_balance_drawdown") is None
    for days, balance in (1, 44), (1, 64), (2, 60):
        exporter.stop()
        serve(stand_in, "deepseek", deepseek_has(balance))
        scrape = asked(after=days * DAY)
    assert scrape.by("window", "lens_vendor_balance_drawdown") == {"month": 10}
    assert scrape.by("window", "lens_vendor_balance_top_ups") == {"month": 20}
    # 10 in 4 days is 2.50 a day, so 60 lasts for 24 more, and the month's last 15.5 days cost 38.75.
    assert scrape.sum("lens_vendor_balance_exhaustion_timestamp_seconds") == pytest.approx(start + 28 * DAY, abs=1)
    assert scrape.sum("lens_budget_projected_usd", period="month") == pytest.approx(48.75)
    assert scrape.by("source", "lens_budget_source_info", period="month") == {"drawdown": 1}


@pytest.mark.parametrize("headers", [(), (("retry-after", "0"),)])
def test_a_429_keeps_the_last_values_and_its_back_off_outlives_restarts(
    asked, exporter, hermes, home, stand_in, clock, headers
):
    write_credentials(home, **credentials_of("deepseek"))
    serve(stand_in, "deepseek")
    asked()
    read_at = clock.now
    serve(stand_in, "deepseek", Answer(b"{}", 429, headers))
    # Waits of 5, 5, 10 and 20 minutes, each up to a tenth longer.
    for requests, wait in enumerate([300, 300, 600, 1200], 1):
        exporter.stop()
        asked(after=wait - 1)
        assert len(stand_in.received) == requests
        scrape = asked(after=wait / 10 + 2)
        assert len(stand_in.received) == requests + 1
    assert (status(scrape), scrape.sum("lens_vendor_balance", unit="USD")) == ("rate_limited", 7.35)
    assert scrape.sum("lens_vendor_last_success_timestamp_seconds") == pytest.approx(read_at, abs=0.001)


def test_an_expired_login_sends_nothing_and_resumes_when_hermes_renews_it(asked, hermes, home, stand_in):
    write_credentials(home, auth={"providers": {"openai-codex": {"tokens": login(token(exp=NOW - 1))}}})
    before = fingerprint(home)
    assert (status(asked()), stand_in.tunnels, fingerprint(home)) == ("expired", [], before)
    write_credentials(home, auth={"providers": {"openai-codex": {"tokens": login(token())}}})
    serve(stand_in, "codex")
    assert status(asked()) == "ok"


def test_an_opt_in_takes_effect_at_a_reload(asked, exporter, hermes, home, stand_in):
    write_credentials(home, **credentials_of("grok"))
    scrape = asked()
    assert (status(scrape), stand_in.tunnels) == ("opt_in_needed", [])
    assert scrape.by("reason", "lens_inventory_info", name="grok") == {"opt_in_needed": 1}
    serve(stand_in, "grok")
    exporter.configure(vendors={"opt_ins": ["grok"]})
    assert status(asked()) == "ok"


def test_keys_by_file_and_variable_and_an_alias_for_their_shared_balance(
    asked, exporter, hermes, stand_in, tmp_path, monkeypatch, caplog
):
    hermes.profile("work"), hermes.profile("play")
    (tmp_path / "key").write_text(f"{KEY}\n")
    monkeypatch.setenv("WORK_KEY", f"{KEY}-2")
    keys = [
        {"name": "DEEPSEEK_API_KEY", "file": str(tmp_path / "key")},
        {"name": "DEEPSEEK_API_KEY", "variable": "WORK_KEY", "profile": "work"},
    ]
    exporter.configure(vendors={"keys": keys})
    serve(stand_in, "deepseek", deepseek_has(9.5))
    ids = asked().by("account", "lens_vendor_balance")
    assert sorted(each.headers["authorization"] for each in stand_in.received) == [f"Bearer {KEY}", f"Bearer {KEY}-2"]
    assert caplog.text.count("have the same balance") == 1

    exporter.configure(vendors={"keys": keys, "aliases": dict.fromkeys(ids, "team")})
    serve(stand_in, "deepseek", deepseek_has(7.5))
    scrape = asked(after=HOUR)
    assert scrape.by("account", "lens_vendor_balance") == {"team": 7.5}
    assert scrape.by("profile", "lens_vendor_profile_info") == {"default": 1, "work": 1, "play": 1}
    assert scrape.sum("lens_budget_spent_usd", period="month") == 2


def test_the_vendors_spend_beside_ours(asked, hermes, home, stand_in):
    write_credentials(home, **credentials_of("openrouter"))
    hermes.session().spend(3.75)
    hermes.session(provider="deepseek").spend(100)
    serve(stand_in, "openrouter")
    scrape = asked()
    assert scrape.by("window", "lens_vendor_spend_usd") == {
        "today": 1.5,
        "week": 4.25,
        "month": 18.75,
        "lifetime": 213.4,
    }
    assert scrape.by("window", "lens_vendor_local_spend_usd") == {"today": 3.75, "week": 3.75, "month": 3.75}
    explained = scrape.by("window", "lens_vendor_spend_explained_ratio")
    assert explained == {"today": 1, "week": pytest.approx(15 / 17), "month": 0.2}
    assert scrape.by("quota", "lens_quota_explained_ratio") == {"key_limit": 0.2}


def test_a_removed_key_is_neither_asked_nor_shown(asked, hermes, home, stand_in):
    write_credentials(home, env={"OPENROUTER_API_KEY": KEY, "ACME_API_KEY": KEY})
    serve(stand_in, "openrouter", openrouter_spent(1))
    assert asked().by("name", "lens_inventory_info", profile="default") == {"openrouter": 1, "acme": 1}
    write_credentials(home, env={})
    scrape = asked(after=HOUR)
    assert (len(stand_in.received), "lens_vendor_" in scrape.text, "lens_inventory" in scrape.text) == (2, False, False)


def test_a_damaged_auth_file_takes_down_its_own_collector_only(asked, hermes, home, stand_in):
    write_credentials(home, **credentials_of("firecrawl"))
    (home / "auth.json").write_text("{")
    serve(stand_in, "firecrawl")
    assert status(asked(down=[("default", "credentials")])) == "ok"


def test_a_failure_is_logged_when_it_begins_and_ends(asked, hermes, home, stand_in, caplog):
    caplog.set_level(logging.INFO, "lens_exporter")
    write_credentials(home, **credentials_of("deepseek"))
    for answer in "balance", Answer(code=503), Answer(code=503), "balance":
        serve(stand_in, "deepseek", answer)
        asked(after=HOUR)
    assert [(each.levelname, each.getMessage().split()[4]) for each in caplog.records] == [
        ("WARNING", "unreachable:"),
        ("INFO", "ok"),
    ]


def test_nothing_is_sent_while_the_ledger_cannot_note_it(asked, exporter, hermes, home, stand_in):
    asked(), asked(after=5)
    write_credentials(home, **credentials_of("deepseek"))
    serve(stand_in, "deepseek")
    exporter.ledger._db.execute("PRAGMA query_only = ON")
    asked(down=[("", "vendors")])
    assert stand_in.tunnels == []
    exporter.ledger._db.execute("PRAGMA query_only = OFF")
    assert status(asked()) == "ok"


def test_a_damaged_record_is_named(asked, exporter):
    exporter.start()
    exporter.stop()
    with closing(sqlite3.connect(exporter.state / "ledger.db")) as db, db:
        db.execute("INSERT INTO vendor_accounts VALUES ('a', 'b', 0, '{')")
    with pytest.raises(LedgerError, match="damaged record"):
        exporter.start()


def test_an_idle_poll_queries_no_usage_and_opens_no_file(asked, exporter, hermes, home, stand_in, monkeypatch):
    write_credentials(home, **credentials_of("openrouter"))
    hermes.session().spend()
    exporter.configure(budgets={"openrouter": 5})
    serve(stand_in, "openrouter")
    asked(after=2 * HOUR), asked(after=5), asked(after=5)  # by when the session is at rest
    queries, opened = [], []
    exporter.ledger._db.set_trace_callback(queries.append)
    monkeypatch.setattr("lens_exporter.sources.hermes.files._open", opened.append)
    exporter.poll()
    assert ([each for each in queries if "usage_" in each or "vendor_" in each], opened) == ([], [])


@pytest.mark.parametrize(("code", "lacks_permission"), [(401, None), (403, 1)])
def test_a_missing_permission_is_told_from_a_refused_key(asked, hermes, home, stand_in, code, lacks_permission):
    write_credentials(home, **credentials_of("brightdata"))
    serve(stand_in, "brightdata", as_json({}, code))
    scrape = asked()
    assert (status(scrape), scrape.sum("lens_vendor_lacks_permission")) == ("unauthorized", lacks_permission)


def test_an_accounts_thresholds_outrank_its_vendors(asked, exporter, hermes, home, stand_in, caplog):
    write_credentials(home, **credentials_of("deepseek"))
    serve(stand_in, "deepseek", deepseek_has(6))
    (account,) = asked().by("account", "lens_vendor_status")
    own = {"deepseek": {"balance_amount": 5, "quota_used_ratio": 0.5}, account: {"balance_amount": 2}, "typo": None}
    exporter.configure(thresholds={"credential_refused": "off", "accounts": own})
    values = asked().by("threshold", "lens_alert_threshold", vendor="deepseek", account=account)
    assert [values.get(key) for key in ("balance_amount", "quota_used_ratio", "credential_refused")] == [2, 0.5, None]
    assert caplog.text.count("thresholds.accounts in the config") == caplog.text.count("the account typo") == 1
