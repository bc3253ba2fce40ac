from hashlib import sha256

import pytest

from lens_exporter.sources.hermes.credentials import NamedKey
from lens_exporter.sources.vendors.adapter import Options
from lens_exporter.sources.vendors.inventory import inventory
from lens_exporter.sources.vendors.polling import AccountState, obstacle
from lens_exporter.sources.vendors.subscriptions import anthropic_payers
from tests.support import HOUR
from tests.support.vendors import (
    CLAUDE_KEY,
    CLAUDE_TOKEN,
    CODEX_TOKEN,
    KEY,
    KIMI_KEY,
    NOW,
    Answer,
    credentials_of,
    login,
    row,
    serve,
    token,
)

GATEWAY = "https://gateway.invalid/v1"
ROUTER = {"OPENROUTER_API_KEY": KEY}
KEY_HASH = sha256(KEY.encode()).hexdigest()[:16]


def pool(provider, *rows, **more):
    return {"credential_pool": {provider: list(rows)}, **more}


def env_row(**more):
    return row("env:OPENROUTER_API_KEY", "api_key", **{"secret_fingerprint": f"sha256:{KEY_HASH}", **more})


def claude_login(access_token=CLAUDE_TOKEN, life=HOUR, source="hermes_pkce", **more):
    return row(source, **login(access_token, expires_at_ms=(NOW + life) * 1000), **more)


def test_one_key_in_many_places_is_one_account_with_an_id_that_never_changes(household):
    household.give(env=ROUTER, auth=pool("openrouter", env_row(), row("manual", "api_key", access_token=KEY)))
    household.give("work", env=ROUTER)
    household.give("elsewhere", auth=pool("openrouter", env_row()))
    account = household.account()
    assert (account.profiles, account.providers) == (("default", "elsewhere", "work"), ("openrouter",))
    assert account.id == sha256(f"lens-exporter\0openrouter\x004 key:{KEY_HASH}".encode()).hexdigest()[:12]
    assert account.obstacle is None


@pytest.mark.parametrize("newer", ["providers", "pool"])
def test_of_a_login_and_its_mirror_the_later_expiry_is_used(household, stand_in, newer):
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": "claimed", "chatgpt_compute_residency": "eu"}}
    fresh, stale = token(exp=NOW + HOUR, **claims), token(exp=NOW - HOUR, **claims)
    own, mirror = (fresh, stale) if newer == "providers" else (stale, fresh)
    providers = {"openai-codex": {"tokens": login(own, account_id="stored")}}
    household.give(auth=pool("openai-codex", row("device_code", **login(mirror)), providers=providers))
    headers = {"authorization": f"Bearer {fresh}", "chatgpt-account-id": "stored"}
    serve(stand_in, "codex", headers=headers | {"x-openai-internal-codex-residency": "eu"})
    assert household.poll().status == "ok"


def test_codex_accounts_differ_by_user_and_workspace_and_keep_their_own_stored_id(household):
    other_workspace = token(**{"https://api.openai.com/auth": {"chatgpt_account_id": "workspace-2"}})
    rows = [row("manual:device_code", **login(each)) for each in (other_workspace, token("user-2"))]
    providers = {"openai-codex": {"tokens": login(CODEX_TOKEN, account_id="stored")}}
    household.give(auth=pool("openai-codex", *rows, providers=providers))
    accounts = household.accounts()
    assert [each.credential.account_id.reveal() for each in accounts] == ["stored", "", ""]
    assert len({each.id for each in accounts}) == 3


def test_an_anthropic_login_keeps_its_id_through_a_refresh(household):
    household.give(auth=pool("anthropic", claude_login(life=-HOUR)), env={"ANTHROPIC_TOKEN": CLAUDE_TOKEN})
    before = household.account()
    assert obstacle(before, AccountState(), NOW).status == "expired"
    renewed = {"accessToken": CLAUDE_TOKEN + "2", "refreshToken": "r", "expiresAt": (NOW + HOUR) * 1000}
    household.give(anthropic_login=renewed, env={})
    after = household.account()
    assert (after.id, after.credential.secret.reveal()) == (before.id, CLAUDE_TOKEN + "2")
    assert obstacle(after, AccountState(), NOW) is None


def test_nous_expires_by_its_stored_time_too(household):
    household.give(auth={"providers": {"nous": login(token(), expires_at="2027-01-12T11:59:00+00:00")}})
    assert obstacle(household.account(), AccountState(), NOW).status == "expired"


def test_a_profile_falls_back_on_the_roots_logins_but_not_its_env(household):
    household.give(env=ROUTER, **credentials_of("codex"))
    household.give("bare", env={})
    household.give("diverted", env={"HERMES_CODEX_BASE_URL": GATEWAY})
    household.give("own", auth={"providers": {"openai-codex": {"tokens": login(token("user-2"))}}})
    found = [(each.vendor, each.profiles) for each in household.accounts()]
    assert found == [("codex", ("bare", "default")), ("codex", ("own",)), ("openrouter", ("default",))]


@pytest.mark.parametrize(
    "files",
    [
        *(
            {
                "env": ROUTER | {"OPENROUTER_BASE_URL": address},
                "auth": pool("openrouter", env_row(base_url="https://openrouter.ai")),
            }
            for address in (
                GATEWAY,
                "http://openrouter.ai/api/v1",
                "https://openrouter.ai:8443",
                "https://openrouter.ai.gateway.invalid",
                "https://openrouter.ai@gateway.invalid",
                "https://[",
                "${ONLY_HERMES_HAS_THIS}",
            )
        ),
        {"env": ROUTER, "auth": pool("openrouter", env_row(base_url=GATEWAY))},
        {"env": ROUTER, "config": {"model": {"provider": "OpenRouter", "base_url": GATEWAY}}},
        {"env": {"GLM_API_KEY": KEY, "URL": GATEWAY}, "config": {"model": {"provider": "glm", "base_url": "${URL}"}}},
        {"env": {"FIRECRAWL_API_KEY": KEY, "FIRECRAWL_API_URL": "http://localhost:3002"}},
        {"env": {"MONID_API_KEY": KEY, "MONID_API_BASE_URL": GATEWAY}},
        {"env": {"CONTEXT_DEV_API_KEY": KEY, "CONTEXT_DEV_BASE_URL": GATEWAY}},
        {"env": {"DEEPSEEK_API_KEY": KEY, "DEEPSEEK_BASE_URL": GATEWAY}},
        {"env": {"ANTHROPIC_API_KEY": CLAUDE_KEY, "ANTHROPIC_BASE_URL": GATEWAY}},
        {"env": {"KIMI_API_KEY": KIMI_KEY, "KIMI_BASE_URL": "https://api.moonshot.ai/v1"}},
        {"env": {"HERMES_CODEX_BASE_URL": GATEWAY}, **credentials_of("codex")},
        {"env": {"NOUS_PORTAL_BASE_URL": GATEWAY}, **credentials_of("nous")},
        {"auth": {"providers": {"nous": login(token(), portal_base_url=GATEWAY)}}},
    ],
)
def test_a_key_that_hermes_points_elsewhere_goes_nowhere(household, files):
    household.give(**files)
    accounts, (withheld,) = household.discover()
    assert (accounts, withheld.points_elsewhere) == ([], True)


def test_one_profiles_gateway_holds_the_key_back_in_all(household):
    household.give(env=ROUTER)
    household.give("work", env=ROUTER | {"OPENROUTER_BASE_URL": GATEWAY})
    assert household.accounts() == []


def test_our_own_environment_can_hold_a_key_back_but_supplies_none(household):
    household.give(env=ROUTER)
    household.environ = {"OPENROUTER_BASE_URL": GATEWAY, "DEEPSEEK_API_KEY": KEY}
    assert household.accounts() == []


def detected(key_hash):
    endpoint = {"base_url": "https://open.bigmodel.cn/api/paas/v4", "key_hash": key_hash}
    return {"providers": {"zai": {"detected_endpoint": endpoint}}}


@pytest.mark.parametrize(
    ("files", "host"),
    [
        ({"env": ROUTER | {"OPENROUTER_BASE_URL": "https://OpenRouter.ai:443/api/v1"}}, "openrouter.ai"),
        ({"env": ROUTER, "config": {"model": {"provider": "custom", "base_url": GATEWAY}}}, "openrouter.ai"),
        ({"env": {"ZAI_API_KEY": KEY}, "auth": detected(KEY_HASH)}, "open.bigmodel.cn"),
        ({"env": {"ZAI_API_KEY": KEY}, "auth": detected("of another key")}, "api.z.ai"),
        ({"env": {"ZAI_API_KEY": KEY, "GLM_BASE_URL": "https://api.z.ai"}, "auth": detected(KEY_HASH)}, "api.z.ai"),
        ({"env": {"KIMI_CODING_API_KEY": KEY, "KIMI_BASE_URL": "https://api.kimi.ai/coding"}}, "api.kimi.ai"),
        ({"env": {"AGENTMAIL_API_KEY": KEY}}, "api.agentmail.eu"),
        ({"env": {"XAI_BASE_URL": GATEWAY},
          "auth": pool("xai-oauth", row(**login(token()), base_url="https://api.x.ai/v1"))}, "cli-chat-proxy.grok.com"),
        ({"auth": pool("nous", row(**login(token()), base_url=GATEWAY, portal_base_url="https://api.nousresearch.com")),
          "config": {"model": {"provider": "nous", "base_url": GATEWAY}}}, "portal.nousresearch.com"),
    ],
)  # fmt: skip
def test_which_official_host_is_asked(household, stand_in, files, host):
    household.options = Options(frozenset({"grok"}), hosts={"agentmail": "api.agentmail.eu"})
    household.give(**files)
    stand_in.expect("*", Answer(code=429))
    household.poll()
    assert stand_in.tunnels == [f"{host}:443"]


@pytest.mark.parametrize(
    "files",
    [
        {"env": {"OPENROUTER_API_KEY": "ChangeMe", "DEEPSEEK_API_KEY": "abc", "VAPI_API_KEY": ""}},
        {"env": {"OPENAI_API_KEY": KEY, "XAI_API_KEY": KEY, "NOUS_API_KEY": KEY, "KIMI_CN_API_KEY": KIMI_KEY}},
        {"env": {"GITHUB_TOKEN": "ghp_classic", "ANTHROPIC_API_KEY": "sk-ant-admin01-x", "ANTHROPIC_TOKEN": KEY}},
        {"env": ROUTER, "auth": {"suppressed_sources": {"openrouter": ["env:OPENROUTER_API_KEY"]}}},
        {"env": ROUTER, "auth": pool("openrouter", env_row(last_status="dead"))},
        {"auth": {"providers": {"nous": login(token())}, "suppressed_sources": {"nous": ["device_code"]}}},
        {"auth": pool("nous", row("manual", "api_key", access_token=KEY), row(**login(token()), last_status="dead"))},
        {"auth": {"providers": [], "credential_pool": {"zai": [None, 5], "nous": {}}, "suppressed_sources": 1}},
    ],
)
def test_what_is_no_account(household, files):
    household.give(**files)
    assert household.accounts() == []


@pytest.mark.parametrize("state", [{"last_status": "exhausted"}, {"last_status": "dead", "secret_fingerprint": "old"}])
def test_a_resting_key_and_a_dead_keys_replacement_are_polled(household, state):
    household.give(env=ROUTER, auth=pool("openrouter", env_row(**state)))
    assert household.account().obstacle is None


@pytest.mark.parametrize(
    "files",
    [
        {"env": {"OPENROUTER_API_KEY": "op://vault/item/field"}},
        {"env": {"VAPI_API_KEY": "${FROM_THE_SERVICE}"}},
        {"env": {"TWILIO_AUTH_TOKEN": KEY}},
        {"auth": pool("openrouter", env_row())},
        {"auth": pool("anthropic", row("claude_code"))},
    ],
)
def test_configured_but_unreadable(household, stand_in, files):
    household.give(**files)
    assert household.account().obstacle.status == "unreadable"
    assert (household.poll(), stand_in.tunnels) == (AccountState(), [])


@pytest.mark.parametrize("name", ["config.yaml", "auth.json"])
def test_a_providers_key_waits_while_a_file_that_could_divert_it_is_damaged(household, name):
    household.give(env=ROUTER | {"VAPI_API_KEY": KEY})
    (household.home / name).write_text("{")
    assert [bool(each.obstacle) for each in household.accounts()] == [True, False]


def test_a_named_key_is_the_same_account_that_hermes_knows_by_fingerprint(household):
    household.give(auth=pool("openrouter", env_row()))
    unreadable = household.account()
    household.environ, household.named_keys = {"MINE": KEY}, [NamedKey("OPENROUTER_API_KEY", variable="MINE")]
    assert (household.account().id, household.account().obstacle) == (unreadable.id, None)


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (credentials_of("grok"), "grok"),
        (credentials_of("copilot"), "copilot"),
        ({"auth": pool("copilot", row("gh_cli", "api_key"))}, "copilot"),
        (credentials_of("scrapecreators"), "scrapecreators"),
        (credentials_of("anthropic"), "anthropic_usage or anthropic_subscription_probe"),
        ({"env": {"ANTHROPIC_API_KEY": CLAUDE_TOKEN}}, "anthropic_subscription_probe"),
        ({"env": {"ANTHROPIC_TOKEN": CLAUDE_KEY}}, "anthropic_key_probe"),
        ({"env": {}}, "monid_cli"),
    ],
)
def test_opt_ins_are_off_by_default(household, stand_in, files, wanted):
    household.options = Options()
    household.programs = {"monid": "/no/such/monid"} if wanted == "monid_cli" else {}
    household.give(**files)
    assert household.account().obstacle == ("opt_in_needed", f"it needs the opt-in {wanted}")
    assert (household.poll(), stand_in.tunnels) == (AccountState(), [])


def test_of_a_services_aliases_the_first_counts_and_a_key_makes_the_program_needless(household):
    household.programs = {"monid": "/no/such/monid"}
    household.give(env={"MCP_BRIGHTDATA_API_KEY": "second", "BRIGHT_DATA_API_KEY": "first", "MONID_API_KEY": KEY})
    assert [each.credential.secret.reveal() for each in household.accounts()] == ["first", KEY]


def test_profiles_whose_only_anthropic_credential_is_a_subscription(household):
    household.give(auth=pool("anthropic", claude_login(life=-HOUR)))
    household.give("borrower", env={})
    household.give("misnamed", env={"ANTHROPIC_API_KEY": CLAUDE_TOKEN, "ANTHROPIC_TOKEN": "sk-ant-admin01-x"})
    household.give("claude-code", auth=pool("anthropic", row("claude_code")))
    household.give("both", env={"ANTHROPIC_TOKEN": CLAUDE_TOKEN, "ANTHROPIC_API_KEY": CLAUDE_KEY})
    household.give("key", env={"ANTHROPIC_TOKEN": CLAUDE_KEY})
    household.give("unknown", env={"ANTHROPIC_TOKEN": CLAUDE_TOKEN, "ANTHROPIC_API_KEY": "op://vault/key"})
    assert anthropic_payers(household.profiles()) == {
        **dict.fromkeys(["default", "borrower", "misnamed", "claude-code"], "subscription"),
        **dict.fromkeys(["both", "key", "unknown"], "api_key"),
    }
    household.give(auth={}, env={"ANTHROPIC_TOKEN": CLAUDE_TOKEN})
    assert anthropic_payers(household.profiles())["borrower"] == "no_credential"


def test_inventory(household):
    names = """FIRECRAWL_API_KEY SCRAPECREATORS_API_KEY HIVE_API_KEY KIMI_API_KEY XAI_API_KEY GEMINI_API_KEY
        DEEPSEEK_API_KEY BRAVE_API_KEY TELEGRAM_BOT_TOKEN ACME_API_TOKEN MCP_MY_ARCHIVE_API_KEY WEBHOOK_SECRET
        HERMES_DASHBOARD_SESSION_TOKEN TERMINAL_TIMEOUT FIRECRAWL_SECRET NOUS_API_KEY"""
    env = dict.fromkeys(names.split(), KEY) | {"DEEPSEEK_BASE_URL": GATEWAY, "UNSET_API_KEY": "none"}
    servers = {
        "my-archive": {"command": "run", "args": [KEY], "env": {"A": KEY}},
        "crawler": {"url": f"https://user:{KEY}@mcp.firecrawl.dev/{KEY}?k={KEY}", "headers": {"a": KEY}},
        "Bright_Data": {"command": "npx"},
        "old": {"url": "http://localhost:9/", "enabled": "Off"},
    }
    household.options = Options()
    household.give(env=env, config={"mcp_servers": servers}, auth=pool("qwen-oauth", row("qwen-cli")))
    household.give("work", env={"FIRECRAWL_API_KEY": KEY + "2"})
    found = inventory(household.profiles(), household.discover())
    assert [tuple(filter(None, item)) for item in found] == [
        ("mcp", "Bright_Data", "no_key", "stdio", "brightdata"),
        ("mcp", "crawler", "http", "mcp.firecrawl.dev", "firecrawl"),
        ("mcp", "my-archive", "no_usage_route", "stdio"),
        ("mcp", "old", "disabled", "http", "localhost"),
        ("provider", "deepseek", "points_elsewhere"),
        ("provider", "gemini", "no_adapter"),
        ("provider", "kimi"),
        ("provider", "nous", "other_kind_of_key"),
        ("provider", "qwen-oauth", "no_adapter"),
        ("provider", "xai", "needs_management_key"),
        ("service", "acme", "no_adapter"),
        ("service", "brave", "only_in_billed_calls"),
        ("service", "firecrawl"),
        ("service", "hive", "no_figure_kept"),
        ("service", "scrapecreators", "opt_in_needed"),
        ("service", "telegram", "no_quota"),
    ]
    assert {item.name: profiles for item, profiles in found.items() if "work" in profiles} == {
        "firecrawl": ("default", "work")
    }
