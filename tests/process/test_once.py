"""`once`, and the flags that it shares with `serve`."""

import json
import os
import shlex
import shutil
from pathlib import Path

import platformdirs
import pytest

from tests.support import DAY, HOMES, NOON, fingerprint
from tests.support.process import recorded_cash
from tests.support.scrape import Scrape

ODD_NAMES = ["two words", "what?mode=rw#x%41%", "Ünï-家-🙂", os.fsdecode(b"caf\xe9\xff"), 'it\'s "a"\nline\\']


def test_it_suits_a_textfile_folder_and_holds_nothing_back(cli, live_hermes):
    live_hermes.session().turn(1)
    cli.once()
    live_hermes.session(model="new").turn(5)
    scrape = cli.once()
    assert scrape.by("model", "lens_cost_usd_total") == {"large": 1, "new": 5}
    assert [family.name for family in scrape.families if not family.name.startswith("lens_")] == []


@pytest.mark.parametrize("at", ["2026-06-15T12:30:00Z", "2026-06-15T14:30+02:00", NOON + 1_800])
def test_at_sets_the_clock(cli, hermes, at):
    hermes.session().turn(2)
    scrape = cli.once("--at", at)
    assert scrape.cash_in("1h") == 2
    assert scrape.sum("lens_exporter_collector_last_success_timestamp_seconds", collector="home") == NOON + 1_800


def test_at_leaves_the_default_ledger_alone(cli, hermes, home, private_user):
    hermes.session().turn(2)
    scrape = Scrape(cli.run("once", "--hermes.home", home, "--at", NOON + 2 * DAY).stdout)
    assert (scrape.cash_in("24h"), scrape.cash_in("7d")) == (0, 2)
    assert [*private_user.iterdir()] == []


def test_each_home_has_a_private_default_ledger(cli, live_hermes, home, private_user, tmp_path, monkeypatch):
    session = live_hermes.session()
    session.turn(1)
    copy = shutil.copytree(home, tmp_path / "copy")
    session.turn(2)
    (tmp_path / "link").symlink_to(home)
    monkeypatch.setenv("HERMES_HOME", str(home))
    runs = [(), ("--hermes.home", copy), ("--hermes.home", tmp_path / "link")]
    assert [Scrape(cli.run("once", *flags).stdout).cash for flags in runs] == [3, 1, 3]
    modes = [(path.parent.stat().st_mode, path.stat().st_mode) for path in private_user.rglob("ledger.db")]
    assert modes == [(0o40700, 0o100600)] * 2


def test_the_default_config_is_read(cli, live_hermes, private_user):
    live_hermes.session().turn(1)
    config = platformdirs.user_config_path() / "lens-exporter" / "config.yaml"
    assert config.is_relative_to(private_user)
    config.parent.mkdir(parents=True)
    config.write_text("subscriptions: [{provider: openrouter}]")
    scrape = cli.once()
    assert (scrape.cash, scrape.sum("lens_list_price_usd_total", billing="included")) == (None, 1)


@pytest.mark.parametrize("log_format", ["logfmt", "json"])
def test_a_broken_profile_is_logged_and_the_rest_printed(cli, live_hermes, home, state, log_format):
    live_hermes.session().turn(2)
    live_hermes.profile("broken").store.write_bytes(b"not a database" * 100)
    result = cli.run("once", "--hermes.home", home, "--state.dir", state, "--log.format", log_format)
    scrape = Scrape(result.stdout)
    assert (result.exit_code, scrape.cash, scrape.down()) == (0, 2, {("broken", "store")})
    (line,) = result.stderr.splitlines()
    fields = json.loads(line) if log_format == "json" else dict(pair.split("=", 1) for pair in shlex.split(line))
    assert fields.keys() == {"time", "level", "msg", "collector", "profile"}
    assert (fields["level"], fields["collector"], fields["profile"]) == ("ERROR", "store", "broken")
    assert "not a database" in fields["msg"]


@pytest.mark.parametrize(("level", "lines"), [("debug", 1), ("info", 1), ("warn", 0), ("ERROR", 0)])
def test_log_level(cli, live_hermes, home, state, level, lines):
    cli.once()
    live_hermes.restore(live_hermes.backup())
    result = cli.run("once", "--hermes.home", home, "--state.dir", state, "--log.level", level)
    assert (result.exit_code, result.stderr.count("the store was replaced")) == (0, lines)


@pytest.mark.parametrize(
    ("off", "cash", "latencies", "model"),
    [("store", None, 1, "large"), ("log", 2, None, "large"), ("profile", 2, 1, ""), ("vendors", 2, 1, "large")],
)
def test_a_collector_that_is_off(cli, live_hermes, off, cash, latencies, model):
    session = live_hermes.session()
    session.turn(2)
    live_hermes.log_call(session)
    scrape = cli.once(f"--no-collector.{off}")
    assert (scrape.cash, scrape.sum("lens_api_latency_seconds_count")) == (cash, latencies)
    assert scrape.by("model", "lens_profile_info") == {model: 1}
    running = scrape.by("collector", "lens_exporter_collector_up", profile="default")
    assert running.keys() - {"turns", "tasks"} == {
        "store",
        "log",
        "profile",
        "gateway",
        "cron",
        "plugin",
        "kanban",
        "disk",
        "pause",
        "credentials",
    } - {off}

    scrape = cli.once(f"--collector.{off}")
    assert (scrape.cash, scrape.sum("lens_api_latency_seconds_count")) == (2, 1)


@pytest.mark.parametrize("name", ODD_NAMES, ids=["spaces", "uri", "unicode", "undecodable", "quotes"])
def test_any_path_works(cli, tmp_path, name):
    home = shutil.copytree(HOMES / "hermes-0.13", tmp_path / name / name)
    before = fingerprint(home)
    for state in ([], ["--state.dir", tmp_path / name / f"{name} state"]):
        scrape = Scrape(cli.run("once", "--hermes.home", home, *state).stdout)
        assert (scrape.cash, scrape.down()) == (recorded_cash("0.13"), set())
    assert fingerprint(home) == before
    assert {path.name for path in tmp_path.glob("*/*")} == {name, f"{name} state"}


def test_serve_logs_any_path_on_one_line(processes, tmp_path):
    folder = tmp_path / "".join(ODD_NAMES)
    shutil.copytree(HOMES / "hermes-0.13", folder / "home")
    server = processes.serve(folder / "home", folder / "state").ready()
    assert server.scrape().cash == recorded_cash("0.13")
    message = json.loads(server.log.splitlines()[0].partition(" msg=")[2])
    assert f"watches {folder / 'home'}," in message


def test_links_relative_paths_and_a_tilde(cli, live_hermes, home, private_user, tmp_path, monkeypatch):
    live_hermes.session().turn(2)
    live_hermes.store.symlink_to(live_hermes.store.rename(tmp_path / "on another disk.db"))
    (private_user / ".hermes").symlink_to(home)
    monkeypatch.chdir(home)
    for flags in ([], ["--hermes.home=~/.hermes/"], ["--hermes.home", ".", "--state.dir", "../state"]):
        assert Scrape(cli.run("once", *flags).stdout).cash == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_output_to_a_full_disk(processes, live_hermes, home, state, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("wb") as full:
        once = processes.once(home, state, stdout=full)
    assert once.wait() == 1
    assert once.log == "Error: cannot write the metrics: No space left on device. Check where the output goes.\n"
