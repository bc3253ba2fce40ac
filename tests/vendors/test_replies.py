"""Each reply gives its figures. The expected ones were worked out from the reply, not by the code under test."""

import base64
import json
import sys

import jwt
import msgspec
import pytest

from lens_exporter import __version__
from lens_exporter.sources.vendors.adapter import Options
from lens_exporter.sources.vendors.readings import Balance, Count, ExtraUsage, Quota, Spend
from tests.support import DAY, HOUR
from tests.support.vendors import (
    CLAUDE_KEY,
    CLAUDE_TOKEN,
    CODEX_TOKEN,
    KEY,
    KIMI_KEY,
    MARK,
    NOW,
    REPLIES,
    REQUESTS,
    TWILIO_SID,
    as_json,
    token,
    voximplant_key,
)

H5, WEEK, JANUARY = 5 * HOUR, 7 * DAY, 31 * DAY
JAN_1, JAN_11, JAN_12, FEB_1 = 1_798_761_600, 1_799_625_600, 1_799_712_000, 1_801_440_000
AT_14, JAN_16 = 1_799_762_400, 1_800_090_000
PROBE = "POST https://api.anthropic.com/v1/messages"


def shown(*figures):
    """Comparable in any order, to the precision that a time or a share needs."""
    return sorted(
        (
            type(each).__name__,
            *(f"{v:.4f}" if type(v) in (int, float) else str(v) for v in msgspec.structs.astuple(each)),
        )
        for each in figures
    )


def figures(state, index=None):
    readings = state.readings if index is None else [state.readings[index]]
    lists = [(*r.quotas, *r.balances, *r.spend, *r.counts, *filter(None, [r.extra_usage])) for r in readings]
    return shown(*(figure for each in lists for figure in each))


def key_spend():
    return [
        Spend("today", 1.5, "USD", JAN_12, JAN_12 + DAY, of_key=True),
        Spend("week", 4.25, "USD", JAN_11, JAN_11 + WEEK, of_key=True),
        Spend("month", 18.75, "USD", JAN_1, FEB_1, of_key=True),
        Spend("lifetime", 213.4, of_key=True),
        Count("byok_month", 0, "USD", FEB_1, of_key=True),
    ]


# By reply: the request that it answers, the plan, whether the account is usable, and the figures.
FIGURES = {
    "codex/usage": (0, "pro", True, [
        Quota("5h", 0.37, H5, AT_14), Quota("7d", 0.58, WEEK, JAN_16),
        Quota("example_model_5h", 0.04, H5, AT_14, model="example-model"),
        Quota("example_model_7d", 0.09, WEEK, JAN_16, model="example-model"),
        Balance(140.25, "credits"), Count("banked_resets", 2)]),
    "codex/usage_weekly_only_exhausted": (0, "plus", False, [Quota("7d", 1, WEEK, JAN_16), Balance(0, "credits")]),
    "anthropic/usage": (0, "", None, [
        Quota("5h", 0.01, H5, AT_14 + 0.3182), Quota("7d", 0.46, WEEK, JAN_16 + 0.3182),
        Quota("7d_example", 0.71, WEEK, JAN_16 + 0.3182, model="example"), ExtraUsage(True, 12.5, 40)]),
    "anthropic/usage_idle": (0, "", None, [
        Quota("5h", 0, H5), Quota("7d", 0.18, WEEK, JAN_16 + 0.3182),
        Quota("7d_sonnet", 0.07, WEEK, JAN_16 + 0.3182, model="sonnet"), ExtraUsage(False)]),
    "nous/account": (0, "Example", True, [Quota("month", 12 / 32, JANUARY, FEB_1, 32, "USD"),
        Balance(26.5, "USD", of_plan=20)]),
    "nous/account_rollover": (0, "Example", True, [Balance(39, "USD", of_plan=39)]),
    "nous/account_depleted": (0, "", False, [Balance(0, "USD")]),
    "openrouter/key": (0, "", None, [
        Quota("key_limit", 18.75 / 80, JANUARY, FEB_1, 80, "USD", of_key=True),
        Quota("free_requests_1d", 0.012, DAY, JAN_12 + DAY, 1000, "requests", ":free"), *key_spend()]),
    "openrouter/key_uncapped": (0, "", None, key_spend()),
    "openrouter/credits": (1, "", None, [Balance(42.4, "USD")]),
    "deepseek/balance": (0, "", True, [Balance(64.2, "CNY"), Balance(7.35, "USD")]),
    "deepseek/balance_empty": (0, "", False, [Balance(0, "USD")]),
    "grok/billing_credits": (0, "", None, [
        Quota("7d", 0.275, WEEK, JAN_16), Balance(18.75, "USD"), ExtraUsage(True, 3.1, 25, "USD", JAN_16),
        Count("grokbuild_used", 0.215, "ratio", JAN_16), Count("grokchat_used", 0.06, "ratio", JAN_16),
        Count("grokimagine_used", 0, "ratio", JAN_16)]),
    "grok/billing_credits_zeros_omitted": (0, "", None, [
        Quota("7d", 0, WEEK, JAN_16, inferred=True), Balance(0, "USD"), ExtraUsage(False, 0, 0, "USD", JAN_16)]),
    "grok/billing_older_shape": (0, "", None, [
        Quota("month", 33 / 120, JANUARY, FEB_1, 120, "USD"), ExtraUsage(False, None, 0, "USD", FEB_1)]),
    "grok/auto_topup_rule": (1, "", None, [
        Count("auto_top_up_enabled", 1), Count("auto_top_up_trigger", 5, "USD"),
        Count("auto_top_up_amount", 20, "USD"), Count("auto_top_up_monthly_limit", 60, "USD")]),
    "grok/auto_topup_rule_none": (1, "", None, [Count("auto_top_up_enabled", 0)]),
    "kimi/usages_counters": (0, "intermediate", None, [
        Quota("7d", 0.33, WEEK, JAN_16 + 0.12045), Quota("5h", 0.08, H5, AT_14 + 0.12045),
        Count("parallel_limit", 20)]),
    "kimi/usages_ratios": (0, "", None, [
        Quota("5h", 0.152, H5, AT_14), Quota("month", 0.48, JANUARY, FEB_1), Quota("month_code", 0.35, JANUARY, FEB_1),
        Balance(13.5, "USD"), ExtraUsage(True, 6.5, 50)]),
    "kimi/usages_contradictory": (0, "", None, [
        Quota("7d", 1, WEEK, JAN_16 + 0.12045), Quota("5h", 0, H5, AT_14 + 0.12045)]),
    "zai/quota_tokens": (0, "pro", None, [
        Quota("tools_month", 0.06, JANUARY, FEB_1, 1000, "calls"), Quota("5h", 0, H5),
        Quota("7d", 0.52, WEEK, JAN_16)]),
    "zai/quota_credits": (0, "lite", None, [
        Quota("5h", 1.004, H5, AT_14, 3000, "credits"), Quota("7d", 0.36, WEEK, JAN_16, 15000, "credits")]),
    "zai/error_in_200_no_plan": (0, "none", None, []),
    "codex/usage_spend_cap": (0, "business", True, [
        Quota("5h", 0.12, H5, AT_14), Quota("spend_cap", 0.92525, JANUARY, FEB_1, 2000, "credits")]),
    "nous/account_member_capped": (0, "", False, [
        Quota("member_cap", 1.02, limit=25, unit="USD", of_key=True), Balance(400, "USD")]),
    "kimi-coding-cn/balance": (0, "", True, [Balance(38.25, "CNY", of_plan=8)]),
    "kimi-coding-cn/balance_in_debt": (0, "", False, [Balance(0, "CNY")]),
    "minimax/remains": (0, "", None, [Quota("5h", 0.23, H5, AT_14), Quota("7d", 0.42, WEEK, JAN_16)]),
    "minimax/error_in_200_no_plan": (0, "none", None, []),
    "minimax-cn/remains": (0, "", None, [
        Quota("5h", 1, 4 * HOUR, AT_14), Quota("video_1d", 0.5, DAY, JAN_12 + DAY, model="video"),
        Quota("video_7d", 0.25, WEEK, JAN_16, model="video")]),
    "minimax-oauth/remains": (0, "", None, [Quota("5h", 0.6, H5, AT_14)]),
    "opencode-go/usage": (0, "", None, [
        Quota("5h", 0.14, H5, AT_14), Quota("7d", 1, WEEK, JAN_11 + WEEK), Quota("month", 0.53, JANUARY, FEB_1)]),
    "copilot/user": (0, "individual", None, [
        Quota("premium_month", 0.63, JANUARY, FEB_1, 300, "requests"), Count("premium_overage", 0, "", FEB_1)]),
    "copilot/user_free": (0, "free", None, [
        Quota("chat_month", 0.8, JANUARY, FEB_1, 50, "requests"),
        Quota("completions_month", 0.25, JANUARY, FEB_1, 2000, "calls")]),
    "copilot/user_without_limit": (0, "none", None, []),
    "ai-gateway/credits": (0, "", None, [Balance(61.75, "USD"), Spend("lifetime", 138.25)]),
    "novita/balance": (0, "", None, [
        Balance(43.75, "USD"), Count("credit_limit", 10, "USD"), Count("pending_charges", 0, "USD"),
        Count("owed", 1.25, "USD")]),
    "deepinfra/checklist": (0, "", True, [Balance(27.5, "USD"), Quota("spend_cap", 0.25, limit=50, unit="USD")]),
    "deepinfra/checklist_paid_afterwards": (0, "", True, [Count("owed", 7.25, "USD")]),
    "deepinfra/checklist_suspended": (0, "", False, [Balance(-0.75, "USD")]),
    "deepinfra/usage": (1, "", None, [Spend("month", 12.5, "USD", JAN_1, FEB_1)]),
    "fireworks/accounts": (0, "", None, [Spend("month", 3.75, "USD", JAN_1, FEB_1)]),
    "fireworks/billing_summary": (1, "", None, [Spend("month", 3.75, "USD", JAN_1, FEB_1)]),
    "fireworks/billing_summary_unused": (1, "", None, [Spend("month", 0, "USD", JAN_1, FEB_1)]),
    "firecrawl/credit_usage": (0, "", None, [
        Quota("plan", 0.38, JANUARY, FEB_1, 3000, "credits"), Balance(1860, "credits")]),
    "firecrawl/credit_usage_topped_up": (0, "", None, [Balance(1420, "credits")]),
    "scrapecreators/credit_balance": (0, "", None, [Balance(7420, "credits")]),
    "scrapecreators/credit_balance_charged": (0, "", None, [Balance(7419, "credits")]),
    "scrapecreators/http402_out_of_credits": (0, "", False, [Balance(0, "credits")]),
    "agentmail/usage": (0, "", None, [
        Count("messages", 1284), Count("threads", 311), Count("inboxes", 4), Count("storage", 73400320, "bytes")]),
    "agentmail/usage_sparse": (0, "", None, [Count("inboxes", 1)]),
    "agentmail/organization": (1, "", None, [Quota("inboxes", 0.4, limit=10, unit="inboxes"), Count("domains", 1)]),
    "brightdata/balance": (0, "", None, [Balance(48.7, "USD"), Count("pending_charges", 3.15, "USD")]),
    "brightdata/balance_documented": (0, "", None, [Balance(48.7, "USD"), Count("pending_charges", 3.15, "USD")]),
    "monid/balance": (0, "", None, [Balance(17.4, "USD"), Count("held", 0.3, "USD")]),
    "monid/runs": (1, "", None, [Spend("month", 0.45, "USD", JAN_1, FEB_1)]),
    "twilio/balance": (0, "", None, [Balance(23.415, "USD")]),
    "twilio/usage_this_month": (1, "", None, [Spend("month", 6.585, "USD", JAN_1, FEB_1)]),
    "voximplant/account_info": (0, "", True, [Balance(31.55, "USD"), Count("credit_limit", 0, "USD")]),
    "contextdev/logs": (0, "", None, [Balance(8630, "credits")]),
    "vapi/http201_analytics": (0, "", None, [
        Spend("month", 12.87, "USD", JAN_1, FEB_1), Count("calls_month", 41, "", FEB_1)]),
    "vapi/http201_analytics_no_calls": (0, "", None, [
        Spend("month", 0, "USD", JAN_1, FEB_1), Count("calls_month", 0, "", FEB_1)]),
    "realitydefender/media_page": (0, "", None, [Count("scans_month", 23, "", FEB_1)]),
}  # fmt: skip
FAILURES = {
    "anthropic/http403_usage_setup_token": "unauthorized",
    "anthropic/http429_usage": "rate_limited",
    "nous/error_in_200": "bad_reply",
    "openrouter/http403_credits": "unauthorized",
    "zai/error_in_200_bad_key": "unauthorized",
    "kimi-coding-cn/error_in_200": "bad_reply",
    "minimax/error_in_200": "unauthorized",
    "opencode-go/http403_no_plan": "unauthorized",
    "copilot/http404_no_plan": "unauthorized",
    "firecrawl/http401_credit_usage": "unauthorized",
    "scrapecreators/http402_bad_key": "unauthorized",
    "monid/error_exit_1": "unauthorized",
    "twilio/http401_balance": "unauthorized",
    "voximplant/error_in_200": "unauthorized",
    "contextdev/logs_without_metadata": "bad_reply",
    "realitydefender/http400_plan_refusal": "unauthorized",
}
PROBES = {
    "anthropic/headers_probe_subscription": (CLAUDE_TOKEN, 900, [
        Quota("5h", 0.42, H5, AT_14), Quota("7d", 0.17, WEEK, JAN_16), ExtraUsage(False)]),
    "anthropic/http429_headers_probe_subscription": (CLAUDE_TOKEN, 7200, [
        Quota("5h", 1, H5, AT_14), Quota("7d", 0.66, WEEK, JAN_16), ExtraUsage(False)]),
    "anthropic/headers_probe_api_key": (CLAUDE_KEY, 900, [
        Quota("requests_1m", 0.001, 60, NOW + 1), Count("requests_1m_limit", 1000),
        Quota("input_tokens_1m", 0.005, 60, NOW + 1), Count("input_tokens_1m_limit", 400_000),
        Quota("output_tokens_1m", 0, 60, NOW + 1), Count("output_tokens_1m_limit", 80_000),
        Quota("tokens_1m", 2 / 480, 60, NOW + 1), Count("tokens_1m_limit", 480_000)]),
}  # fmt: skip
BASIC = base64.b64encode(f"{TWILIO_SID}:{KEY}".encode()).decode()
HEADERS = {
    "codex": {"authorization": f"Bearer {CODEX_TOKEN}", "chatgpt-account-id": "workspace-1"},
    "anthropic": {
        "authorization": f"Bearer {CLAUDE_TOKEN}",
        "anthropic-beta": "oauth-2025-04-20",
        "user-agent": "claude-code/2.1.0",
    },
    "nous": {"authorization": f"Bearer {token()}"},
    "grok": {"authorization": f"Bearer {token()}", "x-xai-token-auth": "xai-grok-cli"},
    "kimi": {"authorization": f"Bearer {KIMI_KEY}"},
    "copilot": {
        "authorization": f"token {KEY}",
        "user-agent": "GitHubCopilotChat/0.26.7",
        "editor-version": "vscode/1.96.2",
    },
    "novita": {"authorization": f"Bearer {KEY}", "content-type": "application/json"},
    "scrapecreators": {"x-api-key": KEY, "authorization": None},
    "realitydefender": {"x-api-key": KEY, "authorization": None},
    "twilio": {"authorization": f"Basic {BASIC}"},
    "voximplant": {"content-type": "application/x-www-form-urlencoded"},
    "vapi": {"authorization": f"Bearer {KEY}", "content-type": "application/json"},
}


def test_every_reply_is_used():
    files = {f"{path.parent.name}/{path.stem}" for path in REPLIES.glob("*/*.json")}
    assert files == {*FIGURES, *FAILURES, *PROBES}


@pytest.mark.parametrize("name", FIGURES)
def test_figures(ask, name):
    vendor, reply = name.split("/")
    index, plan, usable, expected = FIGURES[name]
    state = ask(vendor, *list(REQUESTS[vendor].values())[:index], reply)
    index = min(index, len(state.readings) - 1)  # Fireworks's two requests make one reading
    reading = state.readings[index]
    assert (state.status, reading.at, reading.plan, reading.usable) == ("ok", NOW, plan, usable)
    assert figures(state, index) == shown(*expected)


@pytest.mark.parametrize("name", FAILURES)
def test_failures(ask, name):
    vendor, reply = name.split("/")
    state = ask(vendor, reply, reply)
    assert (state.status, state.readings) == (FAILURES[name], ())
    assert "Example" not in state.detail


@pytest.mark.parametrize("vendor", REQUESTS)
def test_requests(ask, stand_in, vendor):
    usual = {"accept": "application/json", "user-agent": f"lens-exporter/{__version__}"}
    assert ask(vendor, headers=usual | HEADERS.get(vendor, {"authorization": f"Bearer {KEY}"})).status == "ok"
    assert [f"{each.method} {each.url}" for each in stand_in.received] == list(REQUESTS[vendor])


@pytest.mark.parametrize("name", PROBES)
def test_anthropic_probes(household, stand_in, name):
    secret, wait, expected = PROBES[name]
    household.give(env={"ANTHROPIC_API_KEY": secret})
    household.options = Options(household.options.opt_ins, probe_model="claude-next")
    body = {"model": "claude-next", "max_tokens": 1, "messages": [{"role": "user", "content": "."}]}
    if secret == CLAUDE_KEY:
        headers = {"x-api-key": secret, "authorization": None, "x-app": None, "anthropic-beta": None}
    else:
        body["system"] = [{"type": "text", "text": "You are Claude Code, Anthropic's official CLI for Claude."}]
        headers = {
            "authorization": f"Bearer {secret}",
            "anthropic-beta": "claude-code-20250219,oauth-2025-04-20",
            "user-agent": "claude-code/2.1.74 (external, cli)",
            "x-app": "cli",
        }
    stand_in.expect(PROBE, name, headers | {"anthropic-version": "2023-06-01"})
    state = household.poll()
    assert (state.status, state.due_at - NOW, figures(state)) == ("ok", wait, shown(*expected))
    assert [json.loads(each.body) for each in stand_in.received] == [body]


@pytest.mark.parametrize("secret", [CLAUDE_TOKEN, CLAUDE_KEY])
@pytest.mark.parametrize(("code", "status"), [(200, "bad_reply"), (400, "bad_reply"), (401, "unauthorized")])
def test_a_probe_without_figures_fails_and_waits_in_full(household, stand_in, secret, code, status):
    household.give(env={"ANTHROPIC_TOKEN": secret})
    stand_in.expect(PROBE, as_json({}, code))
    state = household.poll()
    assert (state.status, state.due_at - NOW) == (status, 900)


def test_voximplant_signs_each_poll(ask, stand_in):
    ask("voximplant")
    ask("voximplant", now=NOW + 900)
    for request, at in zip(stand_in.received, (NOW, NOW + 900), strict=True):
        signed = request.headers["authorization"].removeprefix("Bearer ")
        claims = jwt.decode(
            signed, voximplant_key().public_key(), ["RS256"], {"verify_exp": False, "verify_iat": False}
        )
        assert claims == {"iss": "4711", "iat": at - 5, "exp": at + 60}
        assert (jwt.get_unverified_header(signed)["kid"], request.body) == (MARK, b"return_live_balance=true")


def test_vapi_asks_for_the_month(ask, stand_in):
    ask("vapi")
    (query,) = json.loads(stand_in.received[0].body)["queries"]
    assert query == {
        "name": "month",
        "table": "call",
        "timeRange": {"start": "2027-01-01T00:00:00Z", "end": "2027-01-12T12:00:00Z", "timezone": "UTC"},
        "operations": [{"operation": "sum", "column": "cost"}, {"operation": "count", "column": "id"}],
    }


@pytest.mark.parametrize(
    ("vendor", "reply", "expected"),
    [
        ("codex", {"rate_limit": {"primary_window": {"used_percent": 5, "limit_window_seconds": 7200,
                                                     "reset_after_seconds": 60}}},
         [Quota("2h", 0.05, 7200, NOW + 60)]),
        ("anthropic", {"seven_day_new": 3, "extra_usage": {"used_credits": 4100, "monthly_limit": 4000,
                                                           "currency": "eur"}},
         [ExtraUsage(None, 41, 40, "EUR")]),
        ("nous", {"subscription": {"monthly_credits": "20", "credits_remaining": "-1"}},
         [Quota("month", 1.05, 30 * DAY, None, 20, "USD")]),
        ("grok", {"config": {"prepaidBalance": {"val": "250"}}}, [Balance(2.5, "USD")]),
        ("kimi", {"boosterWallet": {"balance": {"type": "BALANCE_BOOSTER"}, "monthlyUsed": {"currency": "cny"}}},
         [Balance(0, "CNY"), ExtraUsage(False, 0, None, "CNY")]),
        ("zai", {"code": 200, "data": [{"type": "TOKENS_LIMIT", "unit": 9, "number": 2, "percentage": 3}]},
         [Quota("window_9_2", 0.03)]),
        ("zai", {"code": 200, "data": [{"type": "TOKENS_LIMIT", "percentage": 3},
                                       {"type": "TIME_LIMIT", "percentage": 4},
                                       {"type": "CREDIT_LIMIT", "unit": 1, "number": 1, "percentage": 5},
                                       {"type": "CREDIT_LIMIT", "unit": 6, "number": 2, "percentage": 6}]},
         [Quota("5h", 0.03, H5), Quota("tools_month", 0.04, 30 * DAY), Quota("1d", 0.05, DAY),
          Quota("14d", 0.06, 2 * WEEK)]),
        ("grok", {"config": {"prepaidBalance": {"val": -1250}}}, [Balance(12.5, "USD")]),
        ("kimi", {"limits": [{"duration": 1, "timeUnit": "TIME_UNIT_WEEK", "limit": 50, "used": 5, "reset_in": 90}]},
         [Quota("7d", 0.1, WEEK, NOW + 90)]),
        ("kimi", {"boosterWallet": {"balance": {"type": "BOOSTER", "amountLeft": "200000000"},
                                    "monthlyChargeLimitEnabled": False,
                                    "monthlyChargeLimit": {"currency": "USD", "priceInCents": "900"}}},
         [Balance(2, "USD"), ExtraUsage(True, 0, None)]),
        ("codex", {"spend_control": {"reached": True}}, [Quota("spend_cap", 1)]),
        ("codex", {"spend_control": {"reached": False, "individual_limit": None}, "credits": {"balance": 3}},
         [Balance(3, "credits")]),
        ("codex", {"spend_control": {"individual_limit": {"used_percent": 40, "reset_at": FEB_1}}},
         [Quota("spend_cap", 0.4, JANUARY, FEB_1)]),
        ("nous", {"paid_service_access": {"member_spend_cap_usd": 20, "member_spend_cap_remaining_usd": 5}},
         [Quota("member_cap", 0.75, limit=20, unit="USD", of_key=True)]),
        ("nous", {"paid_service_access": {"member_spend_cap_usd": 0, "member_spend_cap_exceeded": True}},
         [Quota("member_cap", 1, limit=0, unit="USD", of_key=True)]),
        ("nous", {"paid_service_access": {"member_spend_cap_usd": None, "member_spend_usd": "9",
                                          "total_usable_credits": 2}},
         [Balance(2, "USD")]),
        ("copilot", {"token_based_billing": True,
                     "quota_snapshots": {"premium_interactions": {"entitlement": "1000", "remaining": -50}}},
         [Quota("premium_month", 1.05, 30 * DAY, None, 1000, "credits")]),
        ("firecrawl", {"data": {"remaining_credits": -5, "plan_credits": 100}},
         [Quota("plan", 1.05, None, None, 100, "credits"), Balance(-5, "credits")]),
        ("scrapecreators", {"credits_remaining": 9}, [Balance(9, "credits")]),
        ("scrapecreators", {"creditCount": 0, "credits_remaining": 9}, [Balance(0, "credits")]),
        ("twilio", {"balance": "-2.5", "currency": "gbp"}, [Balance(-2.5, "GBP")]),
        ("voximplant", {"result": {"balance": 8, "currency": "RUR"}}, [Balance(8, "RUR")]),
        ("vapi", [{"name": "other", "result": [{"sumCost": 99}]},
                  {"name": "month", "result": [{"sumCost": "1.5", "countId": 2}, {"sumCost": None, "countId": "1"}]}],
         [Spend("month", 1.5, "USD", JAN_1, FEB_1), Count("calls_month", 3, "", FEB_1)]),
    ],
)  # fmt: skip
def test_other_shapes(ask, vendor, reply, expected):
    assert figures(ask(vendor, as_json(reply)), 0) == shown(*expected)


@pytest.mark.parametrize(
    ("written", "amount"),
    [("'$1,234.50'", 1234.5), ("-$3", -3), ("0", 0), ("12,50", None), ("nan", None), ("€40", None), ("", None)],
)
def test_hive_sends_nothing(household, stand_in, written, amount):
    household.give(env={"HIVE_API_KEY": KEY, "HIVE_CREDIT_REMAINING": written})
    if amount is None:
        assert household.accounts() == []
    else:
        assert figures(household.poll()) == shown(Balance(amount, "USD", hand_kept=True))
    assert stand_in.tunnels == []


def page(cursor, *runs):
    items = [{"runId": day, "createdAt": f"{day}T00:00:00Z", "cost": {"value": v, "currency": c}} for day, v, c in runs]
    return as_json({"items": items, "cursor": cursor})


def test_monid_pages_back_to_the_start_of_the_month(ask, stand_in):
    older = page("c2", ("2027-01-03", 2, "usd"), ("2027-01-02", 5, "EUR"), ("2026-12-31", 64, "USD"))
    stand_in.expect("GET https://api.monid.ai/v1/runs?limit=100&cursor=c1", older)
    state = ask("monid", "balance", page("c1", ("2027-01-09", 1, "USD")))
    assert figures(state, 1) == shown(Spend("month", 3, "USD", JAN_1, FEB_1), Spend("month", 5, "EUR", JAN_1, FEB_1))


@pytest.mark.parametrize("cursor", ["again", "--version"])
def test_monid_gives_a_lower_bound_where_paging_cannot_go_on(ask, stand_in, cursor):
    endless = page(cursor, ("2027-01-09", 1, "USD"))
    stand_in.expect("GET https://api.monid.ai/v1/runs?limit=100&cursor=again", endless)
    assert figures(ask("monid", "balance", endless), 1) == shown(Spend("month", 1, "USD", JAN_1, FEB_1, True))


@pytest.fixture
def monid(household, tmp_path):
    def install(code):
        program = tmp_path / "monid"
        program.write_text(f"#!{sys.executable}\nimport sys, time\nreplies = {str(REPLIES / 'monid')!r}\n{code}\n")
        program.chmod(0o700)
        household.give(env={})
        household.programs["monid"] = str(program)

    return install


def test_monids_program_may_crash_after_a_good_answer(household, monid):
    files = {"balance --json": "balance", "runs list -l 100 --json": "runs"}
    monid(f"print(open(f'{{replies}}/' + {files}[' '.join(sys.argv[1:])] + '.json').read()); sys.exit(134)")
    assert figures(household.poll()) == shown(*FIGURES["monid/balance"][3], *FIGURES["monid/runs"][3])


@pytest.mark.parametrize(
    ("code", "deadline", "status"),
    [
        ("print(open(replies + '/error_exit_1.json').read()); sys.exit(1)", 20, "unauthorized"),
        ("while True: print('x' * 9999)", 20, "bad_reply"),
        ("time.sleep(600)", 0.1, "unreachable"),
    ],
)
def test_monids_program_fails(household, monid, code, deadline, status):
    monid(code)
    household.client.deadline = deadline
    assert household.poll().status == status
