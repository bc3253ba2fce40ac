"""Facts in a format that this release does not know."""

import json
import shutil

import pytest

from tests.support import HOMES

MARK = "s3cret"


@pytest.mark.parametrize(
    ("release", "update_check", "named"),
    [
        ("0.22", "0.21.0", "Hermes 0.22.2.post1"),
        ("0.19", "0.19.0", "Hermes 0.19.0"),
        ("0.19", MARK, "store schema 22"),
    ],
)
def test_unreadable_fact_is_named_with_the_version_of_hermes(doctor, home, release, update_check, named):
    shutil.copytree(HOMES / f"hermes-{release}", home)
    (home / ".update_check").write_text(json.dumps({"ver": update_check}))
    assert not [each for each in doctor().found() if each[0] == "format"]

    path = home / "profiles" / "ops" / "cron" / "jobs.json"
    jobs = json.loads(path.read_text())["jobs"]
    path.write_text(json.dumps([job | {"enabled": {MARK: MARK}} for job in jobs]))
    finding = doctor().finding("format")
    assert (finding["severity"], finding["profiles"]) == ("warning", ["ops"])
    assert "jobs.json" in finding["message"] and named in finding["message"]
    (facts,) = [each for each in doctor.report["profiles"] if each["name"] == "ops"]
    assert (facts["cron_jobs"], facts["unreadable"]) == (len(jobs), [{"file": "cron/jobs.json", "fact": "*.enabled"}])
    assert MARK not in doctor.text + doctor.json

    (path.parent / "ticker_heartbeat").write_text(MARK)
    assert named in doctor().finding("cron")["message"]
    assert doctor.finding("format") == finding


@pytest.mark.parametrize(
    ("file", "content", "fact"),
    [
        ("config.yaml", {"plugins": {"enabled": {MARK: True}}}, "plugins.enabled"),
        ("profile.yaml", {"ui_meta": [MARK]}, "ui_meta"),
        ("cache/mcp_schema_cache.json", {MARK: {"tools": {}}}, "*.tools"),
        ("auth.json", {"credential_pool": {"zai": [{"base_url": [MARK]}]}}, "credential_pool.*.*.base_url"),
        (".anthropic_oauth.json", {"accessToken": [MARK]}, "accessToken"),
        ("models_dev_cache.json", {MARK: {"models": {MARK: {"cost": {"input": 1}}}}}, "*.models.*.cost.output"),
        ("cache/openrouter_model_metadata.json", [MARK], "prices"),
        ("logs/lens-exporter-approvals.jsonl", {"format": 2}, "*.format"),
        ("gateway.pid", {"pid": MARK, "start_time": 1}, "pid"),
    ],
)
def test_each_reader_reports(hermes, doctor, file, content, fact):
    (hermes.home / file).parent.mkdir(exist_ok=True)
    (hermes.home / file).write_text(json.dumps(content))
    assert doctor().report["profiles"][0]["unreadable"] == [{"file": file, "fact": fact}]
    assert doctor.report["ok"] and MARK not in doctor.text + doctor.json
