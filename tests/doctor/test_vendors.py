"""Credentials by name, and the hosts that would be contacted."""

import json
import socket

import pytest

from tests.support.vendors import NOW, REQUESTS, as_json, serve, stand_in, write_credentials, write_every_credential  # noqa: F401

KEY = "sk-or-v1-0123456789abcdef"


def test_it_names_the_hosts_that_the_exporter_then_contacts(hermes, home, doctor, exporter, stand_in):  # noqa: F811
    write_every_credential(home)
    hosts = doctor().report["hosts"]
    assert len(hosts) > 10
    assert stand_in.received == []
    exporter.clock.now = NOW  # some requests have the date
    for vendor in REQUESTS:
        serve(stand_in, vendor)
    exporter.poll()
    exporter.poller.settle_vendors(wait=True)
    assert sorted({each.headers["host"] for each in stand_in.received}) == hosts
    assert doctor("--no-collector.vendors").report["hosts"] == []
    assert "would contact no host" in doctor.text


def test_it_opens_no_connection_and_shows_no_secret(hermes, home, doctor, monkeypatch):
    write_every_credential(home)
    with (home / ".env").open("a") as file:
        file.write("GEMINI_API_KEY=marked-1\nACME_TOKEN=marked-2\nDEEPSEEK_BASE_URL=https://u:marked-3@x.test/marked\n")
    server = {"url": "https://u:marked@mcp.test/marked?key=marked", "headers": {"a": "marked"}}
    (home / "config.yaml").write_text(json.dumps({"model": {"api_key": "marked"}, "mcp_servers": {"docs": server}}))
    doctor.config.write_text("vendors: {keys: [{name: VAPI_API_KEY, variable: marked_key}]}")
    monkeypatch.setenv("HTTPS_PROXY", "http://user:marked/@127.0.0.1:1")
    for call in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, call, lambda *_: pytest.fail("it contacted something"))
    output = doctor().text + doctor.json

    values = [line.partition("=")[2] for line in (home / ".env").read_text().splitlines()]
    values += [word for word in (home / "auth.json").read_text().split('"') if word.startswith("eyJ")]
    assert [value for value in ["marked", *values] if len(value) > 5 and value in output] == []
    assert doctor.report["proxy"] == "127.0.0.1"
    shown = {each["name"]: (each["found_in"], each["reason"]) for each in doctor.report["credentials"]}
    assert shown["openrouter"] == (["OPENROUTER_API_KEY"], None)
    assert shown["codex"] == (["auth.json"], None)
    assert shown["gemini"] == (["GEMINI_API_KEY"], "no_adapter")
    assert shown["acme"] == (["ACME_TOKEN"], "no_adapter")
    assert shown["deepseek"] == (["DEEPSEEK_API_KEY"], "points_elsewhere")
    assert "api.deepseek.com" not in doctor.report["hosts"]


@pytest.mark.parametrize("text", [f"timezone: {KEY}", f"{KEY}: 1", f"thresholds: {{accounts: {{{KEY}: }}}}"])
def test_a_key_pasted_into_the_config_is_not_repeated(hermes, doctor, text):
    doctor.config.write_text(text)
    assert doctor().found()
    assert KEY not in doctor.text + doctor.json


def test_an_opt_in_adds_its_host(hermes, home, doctor):
    write_credentials(home, {"ANTHROPIC_API_KEY": "sk-ant-api03-abcdefgh"})
    (account,) = doctor().report["accounts"]
    assert (account["status"], doctor.report["hosts"], doctor.found()) == ("opt_in_needed", [], [])
    doctor.config.write_text(f"vendors: {{opt_ins: [{account['detail'].split()[-1]}]}}")
    assert doctor().report["hosts"] == ["api.anthropic.com"]


def test_a_key_that_was_refused_and_one_that_cannot_be_read(hermes, home, doctor, exporter, stand_in):  # noqa: F811
    write_credentials(home, {"DEEPSEEK_API_KEY": "sk-0123456789abcdef", "OPENROUTER_API_KEY": "op://vault/item/key"})
    assert "vendors.keys" in doctor().finding("account")["message"]
    serve(stand_in, "deepseek", as_json({}, 401))
    exporter.poll()
    exporter.poller.settle_vendors(wait=True)
    statuses = {each["vendor"]: each["status"] for each in doctor().report["accounts"]}
    assert statuses == {"deepseek": "unauthorized", "openrouter": "unreadable"}
    assert doctor.found("warning") == [("account", "default")] * 2


def test_a_named_key_whose_file_is_missing(hermes, doctor, tmp_path):
    doctor.config.write_text(f"vendors: {{keys: [{{name: OPENROUTER_API_KEY, file: {tmp_path / 'key'}}}]}}")
    assert "does not exist" in doctor().finding("credentials")["message"]
    (tmp_path / "key").write_text(KEY)
    assert (doctor().found(), doctor.report["hosts"]) == ([], ["openrouter.ai"])
