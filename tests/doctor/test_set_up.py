"""Homes, stores, logs, the plugin and the exporter's own files, healthy and broken."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from lens_exporter.commands.plugin_files import OBSERVER, add_plugin
from tests.support import fingerprint
from tests.support.hermes import Hermes
from tests.support.vendors import pem


def test_a_recorded_home_before_the_first_start(recording, home, doctor):
    before = fingerprint(home)
    report = doctor().report
    assert fingerprint(home) == before
    assert not doctor.state.exists()
    assert (report["home"], report["hosts"], report["log_timezone"]) == (str(home), [], "UTC")
    assert report["ledger"] == {"path": str(doctor.state / "ledger.db"), "state": "absent", "size_bytes": None}
    assert report["config"] == {"path": str(doctor.config), "state": "ok", "size_bytes": 18}
    names = sorted(recording.truth["happened"]["profiles"])
    schema = {"0.13": 11, "0.19": 22, "0.22": 31}[recording.version]
    assert [(each["name"], each["schema_version"]) for each in report["profiles"]] == [(name, schema) for name in names]
    assert sum(each["cron_jobs"] for each in report["profiles"]) == len(recording.truth["cron_jobs"])
    assert doctor.found() == [("unpriced", "research")]
    assert doctor.text.endswith("1 warning. The exporter works as it is.\n")


def test_a_healthy_home_has_nothing_to_fix(hermes, home, doctor):
    hermes.session().turn()
    hermes.log_call()
    add_plugin(OBSERVER, home)
    (home / "config.yaml").write_text("{model: large, plugins: {enabled: [lens-exporter]}, logging: {level: debug}}")
    assert doctor().report["findings"] == []
    assert doctor.text.endswith("Nothing to fix.\n")
    assert "default  large  22      DEBUG" in doctor.text
    assert doctor.report["profiles"][0]["plugin_enabled"] is True


def test_no_home_and_a_bad_config_are_both_told(doctor):
    doctor.config.write_text("budget: {all: 3}")
    assert doctor().found("error") == [("config",), ("home",)]
    assert "did you mean 'budgets'" in doctor.finding("config")["message"]
    assert "--hermes.home" in doctor.finding("home")["message"]


def test_a_bad_config_brings_no_advice_that_it_may_already_follow(hermes, doctor):
    hermes.session(provider="custom").turn(0, status="unknown")
    doctor.config.write_text("prices: [{model: large, input: 1}]")
    assert doctor().found() == [("config",)]
    assert doctor.report["profiles"][0]["schema_version"] == 22


@pytest.mark.parametrize(
    ("file", "check"),
    [
        ("state.db", "store"),
        ("config.yaml", "profile"),
        ("gateway_state.json", "gateway"),
        ("cron/jobs.json", "cron"),
        ("plugins/lens-exporter/plugin.yaml", "plugin"),
        ("auth.json", "credentials"),
    ],
)
def test_an_error_is_a_collector_that_would_be_down(hermes, exporter, doctor, file, check):
    path = hermes.profile("ops").home / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{ broken: [" * 100)
    assert doctor().found() == [(check, "ops")]
    assert str(path) in doctor.finding(check)["message"]
    if check != "credentials":
        assert doctor(f"--no-collector.{check}").found() == []
    exporter.poll(down=[("ops", check)])


def test_a_missing_store_is_an_error_only_once_it_was_read(hermes, exporter, doctor):
    hermes.session().turn()
    exporter.poll()
    hermes.store.unlink()
    assert doctor().found("error") == [("store", "default")]
    assert doctor("--state.dir", doctor.state / "new").found() == []
    assert "no state.db yet" in doctor.text


def test_a_newer_schema_is_a_warning(hermes, doctor):
    hermes.upgrade(34)
    assert doctor().found("warning") == [("schema", "default")]
    assert "Upgrade lens-exporter" in doctor.finding("schema")["message"]


def test_the_plugin_outdated_and_not_enabled(hermes, home, doctor):
    add_plugin(OBSERVER, home)
    assert "hermes -p default plugins enable lens-exporter" in doctor().finding("plugin")["message"]
    (home / "config.yaml").write_text("plugins: {enabled: [lens-exporter]}")
    (home / "plugins/lens-exporter/plugin.yaml").write_text("{name: lens-exporter, author: lens-exporter, version: 0}")
    assert "lens-exporter install plugin" in doctor().finding("plugin")["message"]


def test_a_quiet_log_level(hermes, doctor):
    (hermes.profile("ops").home / "config.yaml").write_text("logging: {level: warning}")
    assert doctor().found() == [("log_level", "ops")]
    assert [each["log_level"] for each in doctor.report["profiles"]] == ["INFO", "WARNING"]


def test_a_log_in_another_format(hermes, doctor):
    hermes.log("Traceback follows")
    hermes.append_log("  a line of it\n" * 50)
    assert doctor().found() == []
    hermes.log_path.write_text('{"level": "INFO", "msg": "a call"}\n' * 50)
    assert doctor().found() == [("log", "default")]


@pytest.mark.parametrize(
    ("written", "read", "says"),
    [("UTC", "Europe/Berlin", "2 h earlier"), ("Asia/Tokyo", "UTC", "9 h later"), ("Asia/Kathmandu", "UTC", "5.75 h")],
)
def test_the_line_for_a_log_in_another_zone_cures_it(hermes, doctor, written, read, says):
    hermes.log_call(zone=ZoneInfo(written))
    doctor.config.write_text(f"log_timezone: {read}")
    assert says in doctor().finding("log_timezone")["message"]
    doctor.config.write_text(doctor.finding("log_timezone")["config"])
    assert doctor().found() == []


def test_beside_a_running_exporter(hermes, home, doctor, processes):
    hermes.session().turn()
    server = processes.serve(home, doctor.state).ready()
    assert (doctor().report["ledger"]["state"], doctor.found()) == ("in_use", [])
    assert server.stop() == 0
    assert doctor().report["ledger"]["state"] == "ok"


def overwrite(path):
    path.write_bytes(b"not a database" * 100)


def tear(path):
    with path.open("r+b") as file:
        file.seek(3 * 4096)
        file.write(b"\xff" * 20_000)


def sql(statement):
    def run(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return run


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (overwrite, "is damaged"),
        (tear, "is damaged"),
        (sql("DROP TABLE turns"), "has no table turns"),
        (sql("PRAGMA user_version = 99"), "is newer"),
        (sql("INSERT INTO vendor_accounts VALUES ('nous', 'a', 0, '{')"), "damaged record"),
        (lambda path: overwrite(path.with_suffix(".lock")), "lock file"),
    ],
)
def test_a_bad_ledger_is_left_as_it_is_and_the_rest_is_checked(hermes, exporter, doctor, damage, says):
    hermes.session(provider="custom").turn(0, status="unknown")
    exporter.poll()
    exporter.stop()
    damage(path := doctor.state / "ledger.db")
    before = path.read_bytes()
    assert doctor().found() == [("ledger",), ("unpriced", "default")]
    assert says in doctor.finding("ledger")["message"]
    assert (doctor.report["ledger"]["state"], path.read_bytes()) == ("unusable", before)


def test_state_folders(hermes, home, doctor):
    assert "inside the Hermes home" in doctor("--state.dir", home / "state").finding("ledger")["message"]
    assert "is not a folder" in doctor("--state.dir", doctor.config / "state").finding("ledger")["message"]
    doctor.state.mkdir()
    (doctor.state / "ledger.db").touch()  # as a start that was killed at once leaves it
    assert doctor().found() == []


@pytest.mark.parametrize(("days_left", "severity"), [(90, None), (5, "warning"), (-1, "error")])
def test_a_certificate(hermes, doctor, tmp_path, days_left, severity):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=lens"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(9), now + timedelta(days_left))
    (tmp_path / "cert.pem").write_bytes(builder.sign(key, SHA256()).public_bytes(Encoding.PEM))
    (tmp_path / "key.pem").write_text(pem(key))
    (tmp_path / "web.yml").write_text("tls_server_config: {cert_file: cert.pem, key_file: key.pem}")
    doctor("--web.config.file", tmp_path / "web.yml")
    assert (doctor.finding("web_config")["severity"] if doctor.found() else None) == severity


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("basic_auth_users: {ada: hunter2-hunter2}", "not a bcrypt hash"),
        ("tls_server_config: {cert_file: web.yml, key_file: web.yml}", "not a certificate and its key"),
        ("http_server_config: {}", "unknown key"),
    ],
)
def test_a_bad_web_config(hermes, doctor, tmp_path, text, says):
    (tmp_path / "web.yml").write_text(text)
    assert doctor("--web.config.file", tmp_path / "web.yml").found("error") == [("web_config",)]
    assert says in doctor.finding("web_config")["message"]
    assert "hunter2" not in doctor.text + doctor.json


def test_recorded_escapes_stay_inert(hermes, home, doctor):
    text = "a\x1b]0;title\x07\x9b31m\u202e\rb"
    hermes.session(model=text, provider=text).turn(0, status="unknown")
    (home / "config.yaml").write_text(
        json.dumps({"model": text, "mcp_servers": {text: {}}, "logging": {"level": text}})
    )
    doctor.config.write_text(json.dumps({"thresholds": {"cron_jobs": {text: {}}}}))
    doctor("--state.dir", doctor.state / text)
    assert doctor.found() == [("names",), ("unpriced", "default")]
    assert (doctor.text + doctor.json).replace("\n", "").isprintable()
    assert r"a\x1b]0;title\x07" in doctor.text


@pytest.mark.skipif(not hasattr(os, "setresuid"), reason="needs to change its user")
def test_a_closed_profile_is_one_error_and_so_is_a_state_folder_that_cannot_be_made(clock, doctor):
    with TemporaryDirectory() as public:  # unlike tmp_path, any user can reach it
        folder, user = Path(public), os.getuid()
        doctor.home, doctor.state, doctor.config = folder / "home", folder / "state", folder / "config.yaml"
        doctor.config.write_text("thresholds: {profiles: {ops: }}")
        closed = Hermes(doctor.home, clock).profile("ops").home
        assert doctor().found() == []
        closed.chmod(0)
        folder.chmod(0o555)
        os.setresuid(user or 65_534, user or 65_534, user)  # permissions do not bind root
        try:
            doctor()
        finally:
            os.setresuid(user, user, user)
    assert doctor.found() == [("ledger",), ("home", "ops")]
    assert "is not writable" in doctor.finding("ledger")["message"]
