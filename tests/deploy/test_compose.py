"""The stack as Compose resolves it, from a clone and as installed. No Docker engine is needed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.deploy.conftest import install, succeeds
from tests.support import ROOT, program

STACK = ROOT / "deploy" / "compose"


def resolved(stack, *flags):
    config = succeeds(program("docker-compose"), "--file", stack / "compose.yaml", *flags, "config", "--format=json")
    return json.loads(config.stdout.replace("$$", "$"))["services"]


def on_host(service, path):
    """The file that the service finds at `path`."""
    path = Path(os.path.normpath(path))
    binds = (mount for mount in service["volumes"] if mount["type"] == "bind")
    (mount,) = (mount for mount in binds if path.is_relative_to(mount["target"]))
    assert mount["read_only"]
    return Path(mount["source"], path.relative_to(mount["target"]))


def flag(service, name):
    (value,) = (word.partition("=")[2] for word in service["command"] if word.startswith(f"{name}="))
    return value


@pytest.fixture(params=["clone", "installed"])
def services(request, live_hermes, folder):
    if request.param == "clone":
        return resolved(STACK, "--env-file", STACK / ".env.example")
    install()
    return resolved(folder / "deploy" / "compose")


def test_every_file_is_where_its_container_looks_for_it(services, home):
    exporter, prometheus, alertmanager, grafana = map(
        services.get, ["lens-exporter", "prometheus", "alertmanager", "grafana"]
    )
    context = Path(exporter["build"]["context"])
    assert (context / exporter["build"]["dockerfile"]).is_file()
    assert (context / "requirements.txt").is_file()
    assert Path(exporter["build"]["additional_contexts"]["package"], "__main__.py").is_file()
    assert on_host(exporter, "/opt/data") == home
    assert on_host(exporter, "/etc/lens-exporter/config.yaml").is_file()

    config = Path(flag(prometheus, "--config.file"))
    for rules in yaml.safe_load(on_host(prometheus, config).read_text())["rule_files"]:
        assert on_host(prometheus, config.parent / rules).is_file()
    assert on_host(alertmanager, flag(alertmanager, "--config.file")).is_file()

    assert on_host(grafana, "/etc/grafana/provisioning/datasources/lens-exporter.yml").is_file()
    provisioning = on_host(grafana, "/etc/grafana/provisioning/dashboards/lens-exporter.yml")
    (provider,) = yaml.safe_load(provisioning.read_text())["providers"]
    assert len([*on_host(grafana, provider["options"]["path"]).glob("*.json")]) == 7
    assert on_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()


def test_ports_are_on_loopback_links_lead_to_them_and_data_lasts(services):
    for name, service in services.items():
        (port,) = service["ports"]
        assert port["host_ip"] == "127.0.0.1"
        assert name == "grafana" or flag(service, "--web.external-url") == f"http://127.0.0.1:{port['published']}"
        assert [mount["type"] for mount in service["volumes"]].count("volume") == 1


def test_the_health_check_follows_the_exporter(live_hermes, home, processes, tmp_path):
    exporter = processes.serve(home, tmp_path / "state", "--no-collector.vendors").ready()
    *_, code = resolved(STACK, "--env-file", STACK / ".env.example")["lens-exporter"]["healthcheck"]["test"]
    check = sys.executable, "-c", code.replace("10642", str(exporter.port))
    succeeds(*check)
    exporter.stop()
    assert subprocess.run(check, capture_output=True).returncode


def test_install_fills_in_the_user_and_the_time_zone(live_hermes, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        patch.setattr(os, "getuid", lambda: 1234)
        patch.setattr(os, "getgid", lambda: 56)
        install()
    monkeypatch.delenv("TZ", raising=False)
    exporter = resolved(folder / "deploy" / "compose")["lens-exporter"]
    assert (exporter["user"], exporter["environment"]["TZ"]) == ("1234:56", "Asia/Tokyo")


def test_a_clone_without_settings_is_told_what_to_do():
    command = program("docker-compose"), "--file", STACK / "compose.yaml", "--env-file", os.devnull, "config"
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TZ": "UTC"})
    assert result.returncode
    assert "copy .env.example to .env" in result.stderr
