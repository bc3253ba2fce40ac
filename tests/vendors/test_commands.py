"""`serve` and `once` as processes, with the stand-in as their proxy."""

import json
import signal
import threading
import time

import pytest

from lens_exporter.sources.vendors.adapters import OPT_INS
from tests.support import fingerprint
from tests.support.process import EXPORTER, PATIENCE
from tests.support.scrape import Scrape
from tests.support.vendors import (
    CLAUDE_TOKEN,
    KEY,
    MARK,
    REQUESTS,
    TWILIO_SID,
    Answer,
    as_json,
    credentials_of,
    document,
    login,
    pem,
    row,
    serve,
    token,
    voximplant_key,
    write_credentials,
    write_every_credential,
)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def once(processes, home, state):
    def once(*flags):
        process = processes.once(home, state, *flags)
        assert process.wait() == 0, process.log
        return Scrape(process.output)

    return once


@pytest.fixture
def everything(live_hermes, home, tmp_path):
    """Gives the home an account with every vendor. Returns the flags of a config that opts in to all."""
    write_every_credential(home)
    renewed = token(exp=time.time() + 3_600)
    claude = login(CLAUDE_TOKEN, expires_at_ms=(time.time() + 3_600) * 1000)
    logins = {
        "openai-codex": {"tokens": login(renewed)},
        "xai-oauth": {"tokens": login(renewed)},
        "nous": login(renewed, agent_key=MARK),
        "minimax-oauth": login(renewed),
    }
    write_credentials(
        home, auth={"providers": logins, "credential_pool": {"anthropic": [row("hermes_pkce", **claude)]}}
    )
    return configured(tmp_path)


def configured(folder, **vendors):
    (folder / "lens.yaml").write_text(
        json.dumps({"budgets": {"all": 300}, "vendors": {"opt_ins": [*OPT_INS], **vendors}})
    )
    return "--config.file", folder / "lens.yaml"


def statuses(scrape):
    return scrape.nonzero("status", "lens_vendor_status")


def test_neither_restarts_nor_repeated_runs_ask_early(processes, live_hermes, home, state, stand_in, once):
    write_credentials(home, **credentials_of("deepseek"))
    serve(stand_in, "deepseek", Answer(b"{}", 429, (("retry-after", "0"),)))
    for ending in signal.SIGKILL, signal.SIGTERM:
        daemon = processes.serve(home, state).ready()
        assert statuses(daemon.scrape_when(statuses)) == {"rate_limited": 1}
        daemon.stop(ending)
    assert [statuses(once()), statuses(once())] == [{"rate_limited": 1}] * 2
    assert len(stand_in.received) == 1


def test_with_every_vendor_hanging_local_metrics_go_on_and_a_stop_does_not_wait(
    everything, processes, live_hermes, home, state, stand_in, once
):
    stand_in.expect("*", stand_in.hang)
    daemon = processes.serve(home, state, *everything, "--log.level", "debug").ready()
    daemon.until(lambda: len(stand_in.received) == len(REQUESTS))
    for total in 1, 2:
        live_hermes.session().turn(1)
        scrape = daemon.scrape_when(
            lambda scrape, total=total: scrape.sum("lens_budget_spent_usd", period="month") == total
        )
    assert (scrape.cash, scrape.down(), statuses(scrape)) == (2, set(), {"ok": 1})  # Hive, which needs no request
    assert daemon.stop() == 0
    assert daemon.log.count('msg="polled ') == 1  # so no request had reached its deadline
    once(*everything)
    assert len(stand_in.received) == len(REQUESTS)


def test_once_asks_in_parallel_and_waits(live_hermes, home, stand_in, once):
    write_credentials(home, env={"DEEPSEEK_API_KEY": KEY, "BRIGHTDATA_API_KEY": KEY})
    both_asked = threading.Barrier(2)

    def answer(connection):
        both_asked.wait(PATIENCE)
        connection.write(
            b'HTTP/1.0 200 OK\r\n\r\n{"balance": 3, "balance_infos": [{"currency": "USD", "total_balance": 4}]}'
        )

    stand_in.expect("*", answer)
    assert once().by("vendor", "lens_vendor_balance") == {"brightdata": 3, "deepseek": 4}


def test_once_asks_nobody_at_a_set_time_or_beside_a_daemon(processes, live_hermes, home, state, stand_in, once):
    write_credentials(home, **credentials_of("deepseek"))
    serve(stand_in, "deepseek")
    assert statuses(once("--at", str(time.time()))) == {}
    assert stand_in.tunnels == []
    once()
    processes.serve(home, state, "--no-collector.vendors").ready()
    write_credentials(home, env={"DEEPSEEK_API_KEY": KEY, "VAPI_API_KEY": KEY})
    assert once().by("vendor", "lens_vendor_balance", unit="USD") == {"deepseek": 7.35}
    assert stand_in.tunnels == ["api.deepseek.com:443"]


def test_a_digest_asks_nobody_and_says_what_it_lacks(processes, live_hermes, home, state, stand_in, once):
    def digest(*flags):
        places = "--hermes.home", home, "--state.dir", state
        process = processes.start(*EXPORTER, "digest", *places, "--format", "json", *flags)
        assert (process.wait(), process.log) == (0, "")
        return json.loads(process.output)

    write_credentials(home, env={"DEEPSEEK_API_KEY": KEY, "BRIGHTDATA_API_KEY": KEY})
    serve(stand_in, "deepseek")
    serve(stand_in, "brightdata", as_json({}, 401))
    assert "no reading yet from brightdata, deepseek" in digest()["notes"][0]
    assert stand_in.tunnels == []
    once()
    later = digest("--at", str(time.time() + 86_400 + 60))
    assert later["notes"] == ["The last readings from deepseek are up to 1d old."]
    assert 7.35 in [row["balance"] for row in later["balances"]]


def test_with_the_collector_off_nothing_is_sent_and_a_subscription_is_still_not_cash(
    everything, live_hermes, stand_in, once
):
    live_hermes.session(provider="anthropic").spend(40), live_hermes.session().spend(1)
    scrape = once(*everything, "--no-collector.vendors")
    assert (stand_in.tunnels, "lens_vendor_" in scrape.text) == ([], False)
    assert (scrape.cash, scrape.sum("lens_budget_spent_usd", period="month")) == (1, 1)


def test_marked_secrets_stay_out_of_the_metrics_the_log_and_the_state_folder(
    everything, processes, live_hermes, home, state, stand_in, tmp_path, monkeypatch
):
    work, broken = live_hermes.profile("work"), live_hermes.profile("broken")
    server = {
        "url": f"https://u:{MARK}@mcp.example/{MARK}?key={MARK}",
        "headers": {"a": MARK},
        "env": {"A": MARK},
        "args": [MARK],
    }
    write_credentials(
        work.home,
        env={
            "ACME_API_KEY": KEY,
            "KIMI_API_KEY": f"sk-kimi-{MARK}-2",
            "KIMI_BASE_URL": f"https://gw.example/{MARK}",
            "VAPI_API_KEY": f"op://{MARK}",
        },
        auth={"credential_pool": {"deepseek": [row(auth_type="api_key", access_token=f"{KEY}-pool", label=MARK)]}},
        config={"model": {"api_key": KEY, "base_url": f"https://gw.example/{MARK}"}, "mcp_servers": {"notes": server}},
        anthropic_login={
            "accessToken": f"{CLAUDE_TOKEN}-2",
            "refreshToken": MARK,
            "expiresAt": (time.time() + 3_600) * 1000,
        },
    )
    for name in "auth.json", "config.yaml", ".env":
        (broken.home / name).write_text(f'{{"{MARK}": [{MARK}')
    (tmp_path / "key").write_text(f"{KEY}-file")
    monkeypatch.setenv("NAMED", f"{KEY}-variable")
    keys = [
        {"name": "FIRECRAWL_API_KEY", "file": str(tmp_path / "key"), "profile": "work"},
        {"name": "OPENROUTER_API_KEY", "variable": "NAMED", "profile": "work"},
    ]
    for vendor in REQUESTS:
        serve(stand_in, vendor)
    serve(stand_in, "brightdata", as_json({"error": f"bad key {KEY}"}, 401))
    # Their addresses have today's date.
    stand_in.expect("*", as_json(document("realitydefender/media_page") | document("fireworks/billing_summary")))
    before = fingerprint(home)

    daemon = processes.serve(home, state, *configured(tmp_path, keys=keys), "--log.level", "debug").ready()
    # Twenty-nine in the first profile, and in the second four more that are asked and one that is unreadable.
    scrape = daemon.scrape_when(lambda scrape: scrape.sum("lens_vendor_status") == 34)
    stored = b"".join(path.read_bytes() for path in state.iterdir())
    assert daemon.stop() == 0
    stored += b"".join(path.read_bytes() for path in state.iterdir())
    assert statuses(scrape) == {"ok": 32, "unauthorized": 1, "unreadable": 1}
    assert scrape.by("host", "lens_inventory_info", category="mcp") == {"mcp.example": 1}
    assert (daemon.log.count('msg="polled '), b"unauthorized" in stored) == (33, True)
    private_key = pem(voximplant_key()).splitlines()[5]
    for secret in MARK, TWILIO_SID, private_key, "someone@example.com", "eyJ":
        for place in scrape.text, daemon.log, stored.decode("latin-1"):
            assert secret.lower() not in place.lower()
    assert fingerprint(home) == before
