"""Providers with several regions or kinds of key: where each key goes, and what its figures are then used for."""

import pytest

from lens_exporter.sources.vendors.adapter import Options
from lens_exporter.sources.vendors.inventory import inventory
from lens_exporter.sources.vendors.readings import Balance
from tests.support import MINUTE
from tests.support.vendors import (
    KEY,
    KIMI_KEY,
    NOW,
    Answer,
    as_json,
    credentials_of,
    document,
    login,
    row,
    serve,
    token,
    write_credentials,
)

PROXY = "https://gateway.invalid/v1"
MINIMAX, MINIMAX_CHINA = "https://api.minimax.io/anthropic", "https://api.minimaxi.com/anthropic"


def seeded(provider, variable, address):
    """As Hermes leaves a profile once it has used a key from `.env`."""
    rows = [row(f"env:{variable}", "api_key", base_url=address)]
    return {"env": {variable: KEY}, "auth": {"credential_pool": {provider: rows}}}


def model(provider, address):
    return {"config": {"model": {"provider": provider, "base_url": address}}}


def minimax_login(address, *rows):
    providers = {"minimax-oauth": login(KEY, inference_base_url=address, expires_at="2027-01-12T12:15:00+00:00")}
    return {"auth": {"providers": providers, "credential_pool": {"minimax-oauth": list(rows)}}}


def moonshot_has(available, vouchers=0):
    return as_json({"code": 0, "status": True, "data": {"available_balance": available, "voucher_balance": vouchers}})


@pytest.mark.parametrize(
    ("files", "url"),
    [
        ({"env": {"KIMI_API_KEY": KEY}}, "api.moonshot.ai/v1/users/me/balance"),
        (seeded("kimi-coding", "KIMI_API_KEY", "https://api.moonshot.ai/v1"), "api.moonshot.ai/v1/users/me/balance"),
        ({"env": {"KIMI_API_KEY": KEY, "KIMI_BASE_URL": "https://api.moonshot.cn/v1"}},
         "api.moonshot.cn/v1/users/me/balance"),
        (seeded("kimi-coding", "KIMI_API_KEY", "https://api.moonshot.ai/v1")
         | model("kimi-coding", "https://api.moonshot.cn/v1"), "api.moonshot.cn/v1/users/me/balance"),
        ({"env": {"KIMI_API_KEY": KIMI_KEY}}, "api.kimi.ai/coding/v1/usages"),
        (seeded("minimax", "MINIMAX_API_KEY", MINIMAX) | model("minimax", MINIMAX_CHINA),
         "api.minimaxi.com/v1/token_plan/remains"),
        (seeded("minimax", "MINIMAX_API_KEY", MINIMAX) | model("minimax-cn", MINIMAX_CHINA),
         "api.minimax.io/v1/token_plan/remains"),
        ({"env": {"MINIMAX_API_KEY": KEY, "MINIMAX_BASE_URL": MINIMAX_CHINA}},
         "api.minimaxi.com/v1/token_plan/remains"),
        ({"env": {"MINIMAX_CN_API_KEY": f"sk-api-{KEY}"}}, "api.minimaxi.com/account/query_balance"),
        (minimax_login(MINIMAX_CHINA), "api.minimaxi.com/v1/token_plan/remains"),
        (minimax_login(MINIMAX_CHINA, row("oauth", **login("an-older-token"), base_url=MINIMAX_CHINA)),
         "api.minimaxi.com/v1/token_plan/remains"),
        (seeded("copilot", "GITHUB_TOKEN", "https://api.business.githubcopilot.com"),
         "api.github.com/copilot_internal/user"),
    ],
)  # fmt: skip
def test_a_key_goes_only_to_the_host_of_its_region_and_kind(household, stand_in, files, url):
    household.options = Options(frozenset({"copilot"}), hosts={"kimi": "api.kimi.ai"})
    household.give(**files)
    stand_in.expect("*", Answer(code=401))
    household.poll()
    assert [each.url for each in stand_in.received] == [f"https://{url}"]


def test_a_region_that_one_profile_chose_outranks_the_usual_one_that_hermes_stored_in_another(household):
    household.give(**seeded("minimax", "MINIMAX_API_KEY", MINIMAX))
    household.give("work", env={"MINIMAX_API_KEY": KEY, "MINIMAX_BASE_URL": MINIMAX_CHINA})
    assert household.account().credential.host == "api.minimaxi.com"


@pytest.mark.parametrize(
    "files",
    [
        *(
            {"env": {f"{name}_API_KEY": KEY, f"{name}_BASE_URL": PROXY}}
            for name in ("KIMI", "MINIMAX", "MINIMAX_CN", "OPENCODE_GO", "AI_GATEWAY", "NOVITA", "DEEPINFRA")
        ),
        *(
            credentials_of(vendor) | model(written, PROXY)
            for vendor, written in {
                "kimi-coding-cn": "moonshot-cn",
                "minimax": "MiniMax",
                "minimax-cn": "minimax-china",
                "opencode-go": "go",
                "copilot": "github",
                "ai-gateway": "vercel",
                "novita": "novita-ai",
                "deepinfra": "deep-infra",
                "fireworks": "fw",
            }.items()
        ),
        {"env": {"GH_TOKEN": KEY, "COPILOT_API_BASE_URL": PROXY}},
        seeded("copilot", "GITHUB_TOKEN", "https://copilot-api.example.ghe.com"),
        minimax_login(PROXY),
    ],
)
def test_a_key_that_is_pointed_elsewhere_goes_nowhere(household, files):
    household.give(**files)
    accounts, (withheld,) = household.discover()
    assert (accounts, withheld.points_elsewhere) == ([], True)


@pytest.mark.parametrize(
    ("env", "reply", "expected"),
    [
        ({"KIMI_API_KEY": KEY}, moonshot_has(21.5, 5), Balance(21.5, "USD", of_plan=5)),
        (
            {"MINIMAX_API_KEY": f"sk-api-{KEY}"},
            as_json({"available_amount": "9.50", "voucher_balance": "2.00", "base_resp": {"status_code": 0}}),
            Balance(9.5, "USD", of_plan=2),
        ),
        ({"MINIMAX_CN_API_KEY": f"sk-api-{KEY}"}, as_json({"available_amount": "70"}), Balance(70, "CNY")),
    ],
)
def test_a_key_that_pays_by_the_token_has_a_balance_that_outlasts_bad_answers(
    household, stand_in, env, reply, expected
):
    household.give(env=env)
    stand_in.expect("*", reply)
    good = household.poll()
    assert (good.status, good.readings[0].balances) == ("ok", (expected,))
    failure = {"code": 5, "data": {"available_balance": 0}, "available_amount": "0", "base_resp": {"status_code": 1000}}
    for answer, status in [
        (as_json(failure), "bad_reply"),
        (Answer(code=401), "unauthorized"),
        (Answer(code=429), "rate_limited"),
        (Answer(), "bad_reply"),
        (Answer(b"<html>"), "bad_reply"),
    ]:
        stand_in.expect("*", answer)
        state = household.poll(good, NOW + 60)
        assert (state.status, state.readings) == (status, good.readings)


@pytest.mark.parametrize(("vendor", "may_be_good"), [("minimax", False), ("minimax-oauth", True)])
def test_minimax_may_refuse_a_login_that_still_works_for_hermes(ask, vendor, may_be_good):
    state = ask(vendor, as_json(document("minimax/error_in_200")))
    assert (state.status, state.lacks_permission) == ("unauthorized", may_be_good)


@pytest.mark.parametrize("summary", [as_json({}), as_json({"code": 13, "message": "Failed"}), Answer(b"<html>")])
def test_a_fireworks_summary_without_items_is_not_a_spend_of_zero(ask, summary):
    state = ask("fireworks", "accounts", summary)
    assert (state.status, state.readings) == ("bad_reply", ())


@pytest.mark.parametrize(
    ("names", "status"), [(["accounts/a", "accounts/b"], "unauthorized"), (["accounts/../a"], "bad_reply")]
)
def test_fireworks_is_asked_no_further_unless_the_key_has_one_account(ask, stand_in, names, status):
    state = ask("fireworks", as_json({"accounts": [{"name": name} for name in names]}))
    assert (state.status, len(stand_in.received)) == (status, 1)


def test_only_the_github_token_that_hermes_would_use_is_sent(household):
    env = {"COPILOT_GITHUB_TOKEN": "ghp_classic", "GH_TOKEN": "gho_for-copilot", "GITHUB_TOKEN": "github_pat_for-ci"}
    household.give(env=env, auth={"credential_pool": {"copilot": [row("gh_cli", "api_key")]}})
    assert household.account().credential.secret.reveal() == "gho_for-copilot"


def test_a_github_token_is_still_listed_as_githubs(household):
    household.options = Options()
    household.give(env={"GITHUB_TOKEN": KEY})
    listed = [item[:3] for item in inventory(household.profiles(), household.discover())]
    assert listed == [("provider", "copilot", "opt_in_needed"), ("service", "github", "no_adapter")]


def test_the_fall_of_a_moonshot_balance_counts_toward_a_budget_once_and_without_vouchers(
    asked, exporter, hermes, home, stand_in
):
    write_credentials(home, env={"KIMI_API_KEY": KEY})
    exporter.configure(budgets={"all": 100, "kimi-coding": 10})
    stand_in.expect("*", moonshot_has(30, vouchers=2))
    asked()
    hermes.session(provider="kimi-coding").spend(3)
    stand_in.expect("*", moonshot_has(24))
    scrape = asked(after=10 * MINUTE)
    assert scrape.by("scope", "lens_budget_spent_usd", period="month") == {"all": 4, "provider": 4}


def test_two_members_of_a_nous_organisation_share_a_balance_and_keep_their_own_caps(asked, home, stand_in):
    for folder, member in ((home, "user-1"), (home / "profiles" / "work", "user-2")):
        write_credentials(folder, env={}, auth={"providers": {"nous": login(token(member))}})
    serve(stand_in, "nous", "account_member_capped")
    scrape = asked()
    assert list(scrape.by("account", "lens_vendor_balance").values()) == [400]
    assert list(scrape.by("account", "lens_quota_used_ratio", quota="member_cap").values()) == [1.02, 1.02]
