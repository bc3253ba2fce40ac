"""A bad answer sets the account's status, keeps its last reading with its time, and leaks nothing."""

import copy
import gzip
import json
import logging
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from lens_exporter.sources.vendors.adapter import Call, Credential
from lens_exporter.sources.vendors.client import SIZE_LIMIT, Request
from lens_exporter.sources.vendors.polling import AccountState, poll
from lens_exporter.sources.vendors.readings import VendorError
from lens_exporter.sources.vendors.reply import Reply
from tests.support import ROOT, fingerprint
from tests.support.process import PATIENCE
from tests.support.vendors import (
    KEY,
    MARK,
    NOW,
    REPLIES,
    REQUESTS,
    TWILIO_SID,
    Answer,
    as_json,
    credentials_of,
    document,
    serve,
    write_credentials,
)

BAD = {
    "html": (Answer(b"<!doctype html><h1>Sign in to the Wi-Fi</h1>"), "bad_reply"),
    "changed shape": (as_json({"v2": {"left": 5}, "code": 200, "rule": 1}), "bad_reply"),
    "empty": (Answer(), "bad_reply"),
    "an error inside a 200": (as_json({"error": "Internal error", "rule": 1}), "bad_reply"),
    "401": (as_json({"error": {"message": "Invalid key"}}, 401), "unauthorized"),
    "429": (Answer(b"slow down", 429), "rate_limited"),
    "503": (Answer(b"<html>", 503), "unreachable"),
    "403": (Answer(b"Forbidden", 403), "unauthorized"),
    "402": (as_json({"message": "Invalid key; no credits were charged"}, 402), "unauthorized"),
    "redirect": (Answer(code=307, headers=[("location", "https://api.vapi.ai/elsewhere")]), "bad_reply"),
}
HEAD = b"HTTP/1.1 200 OK\r\n"
BALANCE = b'{"balance": 1}'


@pytest.mark.parametrize("vendor", REQUESTS)
def test_bad_answers_keep_the_last_reading(ask, vendor):
    good = ask(vendor)
    for name, (answer, status) in BAD.items():
        state = ask(vendor, answer, answer, state=good, now=NOW + 60)
        assert (name, state.status, state.readings) == (name, status, good.readings)
    assert ask(vendor, state=state, now=NOW + 120).readings[0].at == NOW + 120


@pytest.mark.parametrize("value", ["NaN", "Infinity", '"nan"', '"-inf"', "true", '"lots"', "[]", "1e400", "9" * 400])
def test_what_is_no_number_is_not_taken_for_one_or_for_zero(ask, value):
    reply = json.dumps(document("grok/billing_credits")).replace("27.5", value)
    state = ask("grok", Answer(reply.encode()))
    assert (state.status, [each.route for each in state.readings]) == ("bad_reply", ["auto_top_up"])


@pytest.mark.parametrize("body", [b"", b"null", b"[" * 100_000, b"\xff\xfe\x00", b'{"balance": 4'], ids=range(5))
def test_bodies_that_are_not_documents(ask, body):
    assert ask("brightdata", Answer(body)).status == "bad_reply"


def test_a_time_in_another_scale_is_not_guessed(ask):
    reply = document("codex/usage")
    reply["rate_limit"]["primary_window"]["reset_at"] *= 1000
    assert ask("codex", as_json(reply)).status == "bad_reply"


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


class Canned:
    deadline = 1

    def send(self, request, hosts):
        return Reply(200, {}, self.body)


@pytest.mark.parametrize("vendor", sorted(set(REQUESTS) - {"voximplant"}))  # whose signing is slow
def test_no_changed_field_crashes_an_adapter_or_spoils_the_state(household, vendor):
    household.give(**credentials_of(vendor))
    account, client = household.account(), Canned()
    for file in (REPLIES / vendor).glob("*.json"):
        original = json.loads(file.read_text())
        for *parents, last in places(original):
            for odd in (None, 0, -1, 1e-320, 9e17, float("nan"), "someone@example.com", [1], {}):
                place = reply = copy.deepcopy(original)
                for key in parents:
                    place = place[key]
                place[last] = odd
                client.body = json.dumps(reply).encode()
                state = poll(account, AccountState(), client, NOW, 0)
                stored = msgspec.json.encode(state)
                assert b"a bug" not in stored and b"someone" not in stored, (file.name, parents, last, odd)
                assert msgspec.json.decode(stored, type=AccountState) == state


@pytest.mark.parametrize("how", ["silent", "dripping headers", "dripping body", "stalled after a whole document"])
def test_the_deadline_is_for_the_whole_reply(ask, household, stand_in, how):
    household.client.deadline = 0.25
    answer = {
        "silent": stand_in.hang,
        "dripping headers": stand_in.drip(HEAD + b"x-slow: ", b"a"),
        "dripping body": stand_in.drip(HEAD + b"content-length: 999999\r\n\r\n", b" "),
        "stalled after a whole document": stand_in.drip(HEAD + b"\r\n" + BALANCE, b" "),
    }[how]
    state = ask("brightdata", answer)
    assert (state.status, state.detail) == ("unreachable", "customer_balance: no whole reply within 0.25 s")


def test_a_vendor_that_hangs_holds_up_no_other_on_the_shared_client(household, stand_in):
    household.give(env={"DEEPSEEK_API_KEY": KEY, "BRIGHTDATA_API_KEY": KEY})
    deepseek, brightdata = household.accounts()
    asked = threading.Event()
    serve(stand_in, "deepseek", lambda connection: (asked.set(), stand_in.hang(connection)))
    serve(stand_in, "brightdata")
    with ThreadPoolExecutor() as threads:
        hanging = threads.submit(poll, deepseek, AccountState(), household.client, NOW, 0)
        assert asked.wait(PATIENCE)
        assert (poll(brightdata, AccountState(), household.client, NOW, 0).status, hanging.done()) == ("ok", False)
        stand_in.closing.set()
        assert hanging.result().status == "unreachable"


def test_an_endless_body_is_cut(ask, stand_in):
    state = ask("brightdata", stand_in.drip(HEAD + b"\r\n" + BALANCE, b" " * 65536, pause=0))
    assert state.status == "bad_reply" and "larger than 1 MiB" in state.detail


@pytest.mark.parametrize("pack", [False, True])
@pytest.mark.parametrize(("size", "status"), [(SIZE_LIMIT, "ok"), (SIZE_LIMIT + 1, "bad_reply")])
def test_the_size_limit(ask, pack, size, status):
    body = BALANCE.ljust(size)
    answer = Answer(gzip.compress(body), headers=[("content-encoding", "gzip")]) if pack else Answer(body)
    assert ask("brightdata", answer).status == status


def test_a_small_body_that_inflates_hugely_takes_little_memory(ask):
    ask("brightdata")
    bomb = Answer(gzip.compress(b" " * 40 * SIZE_LIMIT), headers=[("content-encoding", "gzip")])
    tracemalloc.start()
    try:
        assert ask("brightdata", bomb).status == "bad_reply"
        assert tracemalloc.get_traced_memory()[1] < 8 * SIZE_LIMIT
    finally:
        tracemalloc.stop()


def test_a_request_goes_over_tls_through_the_proxy_and_carries_no_cookie(ask, stand_in):
    ask("brightdata", Answer(BALANCE, headers=[("set-cookie", "session=of-another-account")]))
    assert ask("brightdata", headers={"cookie": None}).status == "ok"
    assert stand_in.tunnels == ["api.brightdata.com:443"] * 2


def test_a_server_that_is_not_trusted_gets_no_key(ask, stand_in):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSL_CERT_FILE")
        state = ask("brightdata")
    assert (state.status, stand_in.received) == ("unreachable", [])
    assert "set SSL_CERT_FILE" in state.detail


def test_a_missing_certificate_file_is_named(ask, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        assert "SSL_CERT_FILE cannot be used" in ask("brightdata").detail


@pytest.mark.parametrize("url", ["https://api.vapi.ai/", "https://openrouter.ai:8443/", "https://x@openrouter.ai/"])
def test_the_client_refuses_any_other_address(household, stand_in, url):
    with pytest.raises(VendorError, match="nothing was sent"):
        household.client.send(Request("GET", url, {}), ["openrouter.ai"])
    assert stand_in.tunnels == []


@pytest.mark.parametrize(
    "env",
    [
        {"VAPI_API_KEY": f'"{KEY}\\nx-injected: 1"'},
        {"TWILIO_AUTH_TOKEN": KEY, "TWILIO_ACCOUNT_SID": f"../{MARK}"},
        {"VOXIMPLANT_ACCOUNT_ID": 1, "VOXIMPLANT_KEY_ID": "kid", "VOXIMPLANT_PRIVATE_KEY": KEY},
    ],
)
def test_a_malformed_credential_is_not_sent(household, stand_in, env):
    household.give(env=env)
    state = household.poll()
    assert (state.status, stand_in.tunnels) == ("unreadable", [])
    assert MARK not in state.detail


def test_a_connection_error_has_no_link_to_the_request(household):
    household.give(**credentials_of("twilio"))
    account = household.account()
    call = Call(account.adapter, Credential(host="api.twilio.com"), account.options, household.client, NOW)
    with pytest.raises(VendorError, match="ConnectError") as caught:  # the guard's dead proxy
        call.get(f"/{MARK}", headers={"x-api-key": KEY})
    assert caught.value.__context__ is None


@pytest.mark.parametrize("vendor", REQUESTS)
def test_no_secret_or_address_is_kept_or_logged_and_the_home_is_untouched(household, stand_in, caplog, vendor):
    caplog.set_level(logging.DEBUG)
    household.give(**credentials_of(vendor))
    before = fingerprint(household.home)
    serve(stand_in, vendor)
    states = [household.poll()]
    echo = json.dumps({"error": {"code": 1, "msg": KEY, "message": KEY}, "message": KEY}).encode()
    for answer in (Answer(echo), Answer(echo, 401, [("x-echo", KEY)]), lambda to: to.write(f"{KEY}\r\n\r\n".encode())):
        serve(stand_in, vendor, answer, answer)
        states.append(household.poll())
    assert [each.status == "ok" for each in states][::2] == [True, False]
    assert f"polled {vendor}" in caplog.text
    everything = f"{caplog.text} {msgspec.json.encode(states)} {household.discover()} {household.profiles()}"
    for secret in (MARK, TWILIO_SID, "someone@", "not-a-key", "example-label", "org-example", "PRIVATE KEY"):
        assert secret not in everything
    assert fingerprint(household.home) == before


def test_a_reply_that_repeats_the_key_in_a_name_is_dropped(ask):
    state = ask("zai", as_json(document("zai/quota_tokens") | {"data": {"level": KEY, "limits": [
        {"type": "TOKENS_LIMIT", "percentage": 1}]}}))  # fmt: skip
    assert (state.status, state.readings) == ("bad_reply", ())


def test_invented_names_are_bounded(ask):
    reply = {f"seven_day_model{number}": {"utilization": number} for number in range(500)}
    quotas = ask("anthropic", as_json(reply)).readings[0].quotas
    assert (len(quotas), quotas[0].name) == (32, "7d_model499")


def test_nothing_heavy_is_loaded_before_the_first_request(home):
    write_credentials(home, **credentials_of("codex"))
    code = f"""
import sys, pathlib
from lens_exporter.sources.hermes.credentials import CredentialsReader, Profile
from lens_exporter.sources.vendors import accounts, adapter, client, inventory, polling, standing, subscriptions
reader = CredentialsReader(Profile("default", pathlib.Path({str(home)!r})))
reader.refresh()
client.Client().close()
print(len(accounts.discover([reader.credentials], adapter.Options(), lambda name: None).accounts))
print(sorted({{"httpx", "httpcore", "jwt", "cryptography"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split() == ["1", "[]"]
