"""`lens-exporter status`, beside a running exporter and without one."""

import json
import signal
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from lens_exporter.commands import main
from lens_exporter.reports.context import Context
from lens_exporter.reports.status import Polling, Status
from tests.support.inbox import SECRET


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "config.yaml").write_text("timezone: UTC\n")
    return path


@pytest.fixture
def status(home, state, config):
    def status(*flags):
        places = "--hermes.home", home, "--state.dir", state, "--config.file", config
        return CliRunner().invoke(main, [*map(str, ("status", *places, *flags))], catch_exceptions=False)

    return status


def test_a_quiet_home_is_a_few_lines(hermes, clock, config, status):
    config.write_text("timezone: UTC\nbudgets: {all: 100}")
    for month, day, usd in ((11, 30, 0.9), (12, 1, 0.5), (12, 20, 0.25)):
        clock.now = datetime(2025, month, day, 8, tzinfo=UTC).timestamp()
        hermes.session().turn(usd)
    result = status("--at", clock.now + 3600)
    *lines, budget = result.stdout.splitlines()
    assert lines == ["Nothing urgent needs attention.", "Today: $0.25 in cash.", "This month: $0.75 in cash."]
    assert budget.startswith("This month's budget: $0.75 of $100.00 (0.8%)")
    assert result.exit_code == 0


@pytest.mark.parametrize(("usd", "code", "word"), [(2, 3, "warning"), (6, 4, "critical")])
def test_the_exit_code_follows_the_worst_problem(hermes, clock, status, usd, code, word):
    hermes.session("s1", model="a\x1b[2J\nb").turn(usd)
    text, data = status("--at", clock.now), json.loads(status("--at", clock.now, "--format", "json").stdout)
    assert (text.exit_code, data["status"]["state"], data["today"]["cost_usd"]) == (code, word, usd)
    assert text.stdout.splitlines()[1].startswith(f"{word.capitalize()}: Runaway in profile default")
    assert "\x1b" not in text.stdout


def test_a_store_that_cannot_be_read_is_never_well(hermes, home, config, status):
    config.write_text("thresholds: {collector_down: off}")
    (home / "state.db").write_bytes(b"not a database" * 100)
    result = status()
    assert result.exit_code != 0
    assert "The store collector of profile default fails" in result.stdout
    assert "Nothing urgent" not in result.stdout


@pytest.mark.parametrize(("is_ready", "age", "why"), [(False, 0, "still reading"), (True, 600, "was 10m ago")])
def test_nor_is_an_import_under_way_or_a_poll_that_hangs(hermes, exporter, clock, is_ready, age, why):
    exporter.poll()
    context = Context(exporter.ledger, exporter.poller.observed, clock.now + age, with_content=False)
    found = Status(context, Polling(is_ready, 5))
    assert found.verdict == "unknown"
    assert why in found.text()


def test_a_running_exporter_tells_what_only_it_knows(live_hermes, home, state, processes, config, status, inbox):
    config.write_text(f"notify: {{urls: ['{inbox.url}']}}")
    assert "No exporter is running, so no alert is sent." in status().stdout
    server = processes.serve(home, state, "--config.file", config).ready()
    assert status().exit_code == 0

    inbox.status = 500
    live_hermes.session("s1").turn(2)
    server.until(lambda: b"cannot reach its receiver" in server.get("/").body)
    result = status("--format", "json")
    listed = json.loads(result.stdout)["attention"]
    assert {each["alert"] for each in listed} == {"LensRunawayCost", "LensReceiverDown"}
    assert listed == json.loads(server.get("/?format=json").body)["attention"]
    assert result.exit_code == 3
    assert SECRET not in result.output


def test_an_exporter_that_is_frozen_is_never_well(live_hermes, home, state, processes, status, monkeypatch):
    monkeypatch.setattr("lens_exporter.commands.status.PATIENCE_SECONDS", 0.3)
    server = processes.serve(home, state).ready()
    server.send(signal.SIGSTOP)
    try:
        result = status()
    finally:
        server.send(signal.SIGCONT)
    assert result.exit_code == 1
    assert "did not answer" in result.stdout
