"""Each example config is loaded by the program that it is for."""

import re
import socket

import bcrypt
import pytest
import yaml

from lens_exporter.config import Config, load_config
from lens_exporter.config.web import WebConfig, load_web_config
from tests.deploy.conftest import install, succeeds
from tests.support import ROOT, program
from tests.support.process import Process
from tests.support.prometheus import Prometheus

PROMETHEUS = ROOT / "deploy" / "prometheus"


def uncomment(path):
    path.write_text(re.sub(r"^#(?! \S|$)", "", path.read_text(), flags=re.MULTILINE))
    return path


def test_the_exporters_config_changes_nothing_until_it_is_uncommented(installed):
    assert load_config(installed / "config.yaml", required=True) == Config()
    config = load_config(uncomment(installed / "config.yaml"), required=True)
    assert config.thresholds.session_hourly_cost_usd == 2.5
    assert {"timezone", "budgets", "prices"} < config.model_fields_set


def test_the_web_config_changes_nothing_until_it_is_uncommented(installed):
    path = installed / "web.yml"
    assert load_web_config(path) == WebConfig()
    hashed = bcrypt.hashpw(b"password", bcrypt.gensalt(4)).decode()
    path.write_text(path.read_text().replace("PASTE-THE-HASH-HERE", hashed))
    config = load_web_config(uncomment(path))
    assert config.basic_auth_users == {"prometheus": hashed}
    assert config.tls_server_config.requires_certificate


@pytest.mark.parametrize("name", ["prometheus.yml", "compose.yml"])
def test_prometheus_finds_the_rules_and_the_options_in_comments(name, tmp_path):
    def rule_files():
        return re.search(r"(\d+) rule files found", succeeds(program("promtool"), "check", "config", path).stdout)[1]

    install("--output.dir", tmp_path / "out")
    path = tmp_path / "out" / "deploy" / "prometheus" / name
    assert rule_files() == "2"
    path.write_text(re.sub(r"# (?=- |labels:)", "", path.read_text()))
    assert rule_files() == "5"


def test_the_stack_has_the_settings_with_which_alerts_are_timed():
    alone, stack = (yaml.safe_load((PROMETHEUS / name).read_text()) for name in ("prometheus.yml", "compose.yml"))
    assert (stack["global"], stack["rule_files"]) == (alone["global"], alone["rule_files"])


def test_two_hosts_that_push_stay_apart(live_hermes, home, processes, tmp_path, monkeypatch):
    live_hermes.session().turn(usd=3)
    exporter = processes.serve(home, tmp_path / "state", "--no-collector.vendors").ready()

    def prometheus(config, *flags, kind):
        flags = f"--config.file={config}", "--web.listen-address=127.0.0.1:0", *flags
        return processes.start(program("prometheus"), *flags, kind=kind, cwd=processes.new_folder())

    (tmp_path / "empty.yml").touch()
    receiving = "--web.enable-remote-write-receiver", "--storage.tsdb.path=data"
    server = prometheus(tmp_path / "empty.yml", *receiving, kind=Prometheus).ready()
    as_agent = "--enable-feature=agent" if "version=2." in server.log else "--agent"
    for host in ("no", "web-1.example"):  # YAML would read the first as false
        monkeypatch.setattr(socket, "gethostname", lambda host=host: host)
        install("--output.dir", tmp_path / host)
        config = tmp_path / host / "deploy" / "prometheus" / "agent.yml"
        succeeds(program("promtool"), "check", "config", "--agent", config)
        text = config.read_text().replace("https://prometheus.example.com", f"http://127.0.0.1:{server.port}")
        config.write_text(text.replace(":10642", f":{exporter.port}").replace("15s", "250ms"))
        prometheus(config, as_agent, "--storage.agent.path=data", kind=Process)

    for host in ("no", "web-1.example"):
        server.scraped(f'lens_cost_usd_total{{job="lens-exporter", instance="{host}"}}', 3)
