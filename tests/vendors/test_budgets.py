"""Budgets, through the poller. The replies' day is Tuesday 12 January, at noon; `hermes` alone works in June."""

import shutil

import pytest

from lens_exporter.runtime import reader
from tests.support import DAY, HOUR, MINUTE, NOON
from tests.support.vendors import (
    CLAUDE_KEY,
    CLAUDE_TOKEN,
    KEY,
    NOW,
    Answer,
    as_json,
    credentials_of,
    deepseek_has,
    document,
    openrouter_spent,
    row,
    serve,
    token,
    write_credentials,
)

JUNE_1 = NOON - 14.5 * DAY


def spent(scrape, period="month"):
    return scrape.by("name", "lens_budget_spent_usd", period=period)


def source(scrape, name="all", period="month"):
    (only,) = scrape.by("source", "lens_budget_source_info", name=name, period=period)
    return only


def uncovered(scrape):
    return scrape.nonzero("vendor", "lens_budget_uncovered_spend_usd", period="month")


def spend_on(hermes, day_of_june, usd, **route):
    hermes.clock.now = JUNE_1 + (day_of_june - 1) * DAY + HOUR
    hermes.session(**route).spend(usd)


def test_at_risk_with_twenty_days_left(exporter, hermes, clock):
    exporter.configure(budgets={"all": 150})
    spend_on(hermes, -1, 500), spend_on(hermes, 2, 25), spend_on(hermes, 8, 35)
    clock.now = JUNE_1 + 10 * DAY
    scrape = exporter.poll(after=0)
    assert (spent(scrape), scrape.sum("lens_budget_projected_usd", period="month")) == ({"all": 60}, 160)
    assert scrape.by("state", "lens_budget_state") == {"ok": 0, "at_risk": 1, "over": 0}
    assert scrape.sum("lens_budget_crossing_timestamp_seconds") == clock.now + 18 * DAY
    assert (source(scrape), uncovered(scrape)) == ("local", {"openrouter": 60})


def test_with_no_pace_the_month_so_far_stands_in(exporter, hermes, clock):
    spend_on(hermes, 2, 30)
    clock.now = JUNE_1 + 15 * DAY
    scrape = exporter.poll(after=0)
    assert scrape.sum("lens_budget_projected_usd", period="month") == 60
    assert (scrape.sum("lens_budget_limit_usd"), scrape.sum("lens_budget_state")) == (None, None)


def test_by_provider_profile_and_day_in_the_configured_zone(exporter, hermes, clock):
    exporter.configure(
        timezone="America/New_York",
        subscriptions=[{"model": "on-a-plan"}],
        budgets={"all": 300, "OpenRouter": 150, "kimi-coding": 9, "profiles": {"work": 50}},
        daily_budgets={"all": 5, "profiles": {"work": 5}},
    )
    work = hermes.profile("work")
    spend_on(hermes, 1, 100)  # still May in New York
    spend_on(hermes, 15, 1)  # still the 14th
    clock.now = NOON
    work.session().spend(2), work.session(provider="kimi-coding").spend(4), hermes.session(provider="custom").spend(8)
    work.session(model="on-a-plan").spend(16)
    scrape = exporter.poll()
    assert spent(scrape) == {"all": 15, "openrouter": 3, "kimi-coding": 4, "work": 6}
    assert spent(scrape, "day") == {"all": 14, "work": 6}
    assert scrape.by("name", "lens_budget_state", period="day", state="over") == {"all": 1, "work": 1}
    assert spent(exporter.poll(after=16 * HOUR), "day") == {"all": 0, "work": 0}


def test_an_unknown_name_gets_one_warning_and_no_spend(exporter, hermes, home, caplog):
    write_credentials(home, env={"ACME_API_KEY": KEY})
    hermes.session().spend(1)
    exporter.configure(budgets={"openruter": 5, "acme": 5, "profiles": {"wrok": 5}})
    exporter.poll()
    scrape = exporter.poll(after=MINUTE)
    assert caplog.messages == [
        "budgets in the config names the profile wrok, which is not here, so it has no effect. This home has: default.",
        "budgets in the config names the provider openruter, which is not here, so it has no effect. "
        "Did you mean openrouter?",
    ]
    assert (spent(scrape), scrape.sum("lens_budget_limit_usd")) == ({"all": 1, "acme": 0}, 15)


def test_nothing_is_published_from_half_an_import(exporter, hermes, monkeypatch):
    monkeypatch.setattr(reader, "_ROUND_SECONDS", -1)
    hermes.session().spend(1)
    large = hermes.profile("large")
    large.session().spend(2)
    large.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3000)
           INSERT INTO sessions (id, source, started_at) SELECT i, 'cli', ? FROM n""",
        NOON,
    )
    exporter.start()
    seen = []
    exporter.poller.poll(lambda _: seen.append((exporter.scrape().cash, spent(exporter.scrape()).get("all"))))
    assert {budget for _, budget in seen} == {None, 3}
    assert {cash for cash, _ in seen} == {None, 1, 3}


def test_a_store_that_cannot_be_read_does_not_silence_the_budgets(exporter, hermes):
    hermes.session().spend(1)
    hermes.profile("broken").store.write_text("not a database" * 100)
    exporter.configure(budgets={"profiles": {"broken": 5}})
    assert spent(exporter.poll(down=[("broken", "store")])) == {"all": 1}


@pytest.fixture
def openrouter(asked, hermes, home, stand_in):
    """Says five times what Hermes estimates."""
    write_credentials(home, **credentials_of("openrouter"))
    hermes.session().spend(10)
    serve(stand_in, "openrouter", openrouter_spent(50, today=12, week=21))


def test_the_vendors_figure_wins_and_both_are_shown(openrouter, asked, exporter, hermes):
    exporter.configure(budgets={"all": 300, "openrouter": 150, "profiles": {"default": 99}})
    hermes.session(provider="custom").spend(7)
    scrape = asked()
    assert (scrape.sum("lens_vendor_spend_usd", window="month"), scrape.cash_in("month")) == (50, 17)
    assert (spent(scrape), spent(scrape, "day")) == ({"all": 57, "openrouter": 50, "default": 57}, {"all": 19})
    assert (source(scrape, "openrouter"), source(scrape), uncovered(scrape)) == ("vendor", "mixed", {"custom": 7})
    # 21 in the week's first day and a half is 14 a day, and 19.5 days are left.
    projected = scrape.by("name", "lens_budget_projected_usd", period="month")
    assert (projected["openrouter"], projected["all"]) == pytest.approx((323, 57 + 15 * 19.5), abs=0.01)


def test_it_wins_when_it_is_lower_too(openrouter, asked, stand_in):
    serve(stand_in, "openrouter", openrouter_spent(4))
    assert spent(asked()) == {"all": 4}


def test_it_covers_only_the_profiles_that_hold_the_key(openrouter, asked, exporter, hermes):
    exporter.configure(budgets={"profiles": {"default": 99, "sharing": 99, "keyless": 99}})
    sharing = hermes.profile("sharing")
    write_credentials(sharing.home, **credentials_of("openrouter"))
    sharing.session().spend(2), hermes.profile("keyless").session().spend(3)
    scrape = asked()
    assert (spent(scrape), uncovered(scrape)) == (
        {"all": 53, "default": 10, "sharing": 2, "keyless": 3},
        {"openrouter": 3},
    )


def test_a_second_key_with_no_figure_leaves_the_larger_of_the_two(openrouter, asked, hermes, home):
    write_credentials(home, auth={"credential_pool": {"openrouter": [{"id": "b", "source": "env:ELSEWHERE"}]}})
    assert spent(asked()) == {"all": 50}
    hermes.session().spend(60)
    assert spent(asked(after=5)) == {"all": 110}
    scrape = asked(after=10 * MINUTE)  # the next reading has none of it
    assert (spent(scrape), source(scrape), uncovered(scrape)) == ({"all": 70}, "mixed", {"openrouter": 20})


def test_a_vendor_that_stops_answering_hides_no_spend(openrouter, asked, hermes, stand_in):
    asked(after=2 * MINUTE)
    serve(stand_in, "openrouter", Answer(code=503), Answer(code=503))
    asked(after=2 * HOUR)
    hermes.session().spend(8)
    scrape = asked(after=5)
    assert (spent(scrape), source(scrape), uncovered(scrape)) == ({"all": 58}, "mixed", {"openrouter": 8})
    assert spent(asked(after=20 * DAY)) == {"all": 0}  # February


def test_a_replaced_key_keeps_what_it_spent(openrouter, asked, exporter, home, stand_in):
    asked()
    exporter.stop()
    write_credentials(home, env={"OPENROUTER_API_KEY": f"{KEY}-new"})
    serve(stand_in, "openrouter", openrouter_spent(2))
    assert spent(asked(after=5)) == {"all": 52}


def test_a_removed_key_does_not_hide_what_came_after_it(openrouter, asked, hermes, home, clock):
    asked(after=2 * MINUTE)
    write_credentials(home, env={"UNRELATED": "1"})  # Hermes now gets it from its environment
    clock.advance(HOUR)
    hermes.session().spend(10)
    scrape = asked(after=HOUR)
    assert (spent(scrape), source(scrape)) == ({"all": 60}, "mixed")


def test_a_silent_account_does_not_make_a_working_one_count_twice(asked, hermes, home, stand_in, clock):
    expiring = {"credential_pool": {"openrouter": [row(access_token=token(exp=NOW + MINUTE))]}}
    write_credentials(hermes.profile("ops").home, auth=expiring)
    write_credentials(home, env={"OPENROUTER_API_KEY": KEY})
    clock.now = NOW
    serve(stand_in, "openrouter", openrouter_spent(1))
    assert spent(asked()) == {"all": 2}
    clock.advance(HOUR)
    hermes.session().spend(40)
    serve(stand_in, "openrouter", openrouter_spent(41))
    scrape = asked(after=HOUR)
    assert scrape.nonzero("status", "lens_vendor_status") == {"ok": 1, "expired": 1}
    assert spent(scrape) == {"all": 42}


def test_a_day_that_is_not_the_vendors(asked, exporter, hermes, home, stand_in, clock):
    exporter.configure(timezone="America/Los_Angeles")  # whose day begins at 08:00 UTC
    write_credentials(home, **credentials_of("openrouter"))
    for utc_hour, vendors_today in (7.9, 30), (8.1, 31), (23.9, 35), (24.1, 2):
        clock.now = NOW + (utc_hour - 12) * HOUR
        serve(stand_in, "openrouter", openrouter_spent(99, today=vendors_today))
        scrape = asked()
    assert (spent(scrape, "day"), source(scrape, period="day")) == ({"all": 7}, "vendor")


@pytest.mark.parametrize(
    ("currency", "local", "expected"), [("USD", 1, (6, "drawdown")), ("USD", 9, (9, "local")), ("CNY", 1, (1, "local"))]
)
def test_drawdown_counts_in_dollars_and_where_it_is_the_larger(
    asked, hermes, home, stand_in, currency, local, expected
):
    write_credentials(home, **credentials_of("deepseek"))
    hermes.session(provider="deepseek").spend(local)
    for balance in 50, 44:
        serve(stand_in, "deepseek", deepseek_has(balance, currency))
        scrape = asked(after=HOUR)
    assert (spent(scrape)["all"], source(scrape)) == expected


def test_a_plans_credits_are_not_cash_but_bought_ones_are(asked, hermes, home, stand_in):
    write_credentials(home, **credentials_of("nous"))
    for total, bought, cash in (26.5, 6.5, 0), (10.5, 6.5, 0), (5, 5, 1.5):
        access = {"total_usable_credits": total, "purchased_credits_remaining": bought}
        serve(stand_in, "nous", as_json({"paid_service_access": access}))
        scrape = asked(after=HOUR)
        assert spent(scrape) == {"all": cash}
    assert scrape.sum("lens_vendor_balance_drawdown", window="month") == 21.5


def test_extra_usage_and_the_wallet_that_paid_for_it_count_once(asked, hermes, home, stand_in):
    write_credentials(home, **credentials_of("kimi"))
    for left, cents in (13, 650), (11, 850):
        wallet = {
            "balance": {"type": "BOOSTER", "amountLeft": left * 10**8},
            "monthlyUsed": {"priceInCents": cents, "currency": "USD"},
        }
        serve(stand_in, "kimi", as_json({"boosterWallet": wallet}))
        scrape = asked(after=HOUR)
    assert (spent(scrape), spent(scrape, "day")) == ({"all": 8.5}, {"all": 2})


def test_groks_prepaid_credit_is_cash_where_no_on_demand_use_shows_it(asked, exporter, hermes, home, stand_in):
    write_credentials(home, **credentials_of("grok"))
    exporter.configure(vendors={"opt_ins": ["grok"]})
    reply = document("grok/billing_credits_zeros_omitted")
    for cents in 2_000, 1_700:
        reply["config"]["prepaidBalance"] = {"val": cents}
        serve(stand_in, "grok", as_json(reply))
        scrape = asked(after=HOUR)
    assert spent(scrape) == {"all": 3}


def test_a_subscriptions_cash_is_its_extra_usage_in_that_month_only(asked, exporter, hermes, home, stand_in):
    write_credentials(home, **credentials_of("anthropic"))
    exporter.configure(vendors={"opt_ins": ["anthropic_usage"]})
    serve(stand_in, "anthropic")
    hermes.session(provider="anthropic").spend(400)
    keyed = hermes.profile("keyed")
    write_credentials(keyed.home, env={"ANTHROPIC_API_KEY": CLAUDE_KEY})
    keyed.session(provider="anthropic").spend(5)
    assert spent(asked()) == {"all": 17.5}
    scrape = asked(after=20 * DAY)  # the login has expired, so January's reading is the last
    assert (spent(scrape), scrape.sum("lens_vendor_extra_usage_spent")) == ({"all": 0}, None)


def test_what_a_replaced_api_key_paid_counts_beside_the_extra_usage(asked, exporter, hermes, home, stand_in):
    write_credentials(home, env={"ANTHROPIC_API_KEY": CLAUDE_KEY})
    exporter.configure(vendors={"opt_ins": ["anthropic_usage"]})
    serve(stand_in, "anthropic")
    hermes.session(provider="anthropic").spend(400)
    assert spent(asked()) == {"all": 400}
    write_credentials(home, **{"env": {}, **credentials_of("anthropic")})
    assert spent(asked()) == {"all": 412.5}


@pytest.fixture
def subscriber(hermes):
    profile = hermes.profile("work")
    write_credentials(profile.home, env={"ANTHROPIC_TOKEN": CLAUDE_TOKEN})
    profile.session(provider="anthropic").spend(40), profile.session().spend(1)
    return profile


def test_the_config_can_say_that_it_is_cash(subscriber, exporter, caplog):
    exporter.configure(vendors={"anthropic_cash_profiles": ["W*", "wrok"]})
    assert exporter.poll().cash == 41
    assert caplog.messages == [
        "vendors.anthropic_cash_profiles in the config names the profile wrok, which is not here, so it has no effect. "
        "Did you mean work?"
    ]


def test_its_use_turns_into_cash_neither_at_a_start_nor_when_the_profile_is_deleted(subscriber, exporter):
    exporter.poll()
    exporter.stop()
    shutil.rmtree(subscriber.home)
    exporter.start()
    exporter.poller.publish()  # as `serve` does before its first poll
    assert exporter.scrape().cash_in("month") == 1
    assert spent(exporter.poll()) == {"all": 1}


def test_the_hours_extra_usage_is_the_rise_that_was_seen_also_across_a_restart(asked, exporter, home, stand_in):
    def rise_at(cents, after):
        reply = document("anthropic/usage")
        reply["extra_usage"]["used_credits"] = cents
        serve(stand_in, "anthropic", as_json(reply))
        return asked(after=after).sum("lens_vendor_hourly_extra_usage")

    write_credentials(home, **credentials_of("anthropic"))
    exporter.configure(vendors={"opt_ins": ["anthropic_usage"]})
    assert (rise_at(1_234, 0), rise_at(1_235, 40 * MINUTE)) == (0, 0.01)
    exporter.stop()
    assert (rise_at(1_235, 40 * MINUTE), rise_at(1_235, 40 * MINUTE)) == (0.01, 0)
    assert rise_at(2_000, 5 * HOUR) == 0  # it may have been at any time in that gap


def test_local_cash_since_a_reading_counts_at_once_and_only_once(openrouter, asked, hermes, stand_in):
    assert spent(asked(after=20), "day") == {"all": 12}  # the 10 spent earlier in this minute are in it
    hermes.session().spend(8)
    scrape = asked(after=5)
    assert (spent(scrape, "day"), source(scrape), uncovered(scrape)) == ({"all": 20}, "vendor", {"openrouter": 8})
    serve(stand_in, "openrouter", openrouter_spent(59, today=21))
    assert spent(asked(after=10 * MINUTE), "day") == {"all": 21}
