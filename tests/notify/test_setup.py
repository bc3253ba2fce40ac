"""`lens-exporter setup`. Here systemd is absent or a stand-in; tests_platforms has the real one."""

import os
import pty
import stat
import time
from contextlib import suppress
from functools import partial

import pytest
from click.testing import CliRunner

from lens_exporter.commands import main
from lens_exporter.common.clock import DAY
from lens_exporter.config import load_config
from tests.support import Clock
from tests.support.hermes import Hermes
from tests.support.inbox import SECRET
from tests.support.process import EXPORTER, eventually


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """No test can reach this machine's own service manager."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return add


@pytest.fixture
def config(private_user):
    return private_user / ".config/lens-exporter/config.yaml"


@pytest.fixture
def setup(home, live_hermes):
    def setup(*flags):
        result = CliRunner().invoke(main, [*map(str, ("setup", "--hermes.home", home, *flags))], catch_exceptions=False)
        assert SECRET not in result.output
        return result

    return setup


@pytest.fixture
def heavy_use(home):
    hermes = Hermes(home / "profiles/heavy", Clock(time.time() - 20 * DAY))
    for _ in range(19):
        hermes.session().turn(2.8)
        hermes.clock.advance(DAY)


def write(config, text):
    config.parent.mkdir(parents=True)
    config.write_text(text)


def test_flags_answer_every_question_and_a_second_run_changes_nothing(setup, config, inbox):
    flags = "--url", inbox.url, "--budget", "$50", "--digest", "weekly", "--no-service"
    result = setup(*flags)
    assert (result.exit_code, inbox.headings) == (0, ["Test"])
    assert "json: the test arrived." in result.output
    found, text = load_config(config, required=True), config.read_text()
    assert ([*found.budget_limits().values()], str(found.notify.digest)) == ([50], "weekly monday 09:00")
    (receiver,) = found.notify.urls
    assert (receiver.path.read_text(), stat.S_IMODE(receiver.path.stat().st_mode)) == (f"{inbox.url}\n", 0o600)
    assert SECRET not in text

    assert f"Kept {config} as it is." in setup(*flags).output
    assert config.read_text() == text


def test_it_keeps_what_the_config_has(setup, config, inbox, other_inbox, tmp_path):
    before = f"# mine\nbudgets:\n  ALL: 20 # tight\nnotify:\n  urls:\n    - {other_inbox.url}\n  digest: off\n"
    write(config, before)
    config.chmod(0o640)
    config.rename(tmp_path / "dotfile")
    config.symlink_to(tmp_path / "dotfile")
    (tmp_path / "url").write_text(f"\ufeff{inbox.url}\r\n")
    assert setup("--yes", "--url-file", tmp_path / "url", "--url", other_inbox.url, "--budget", "30").exit_code == 0
    added = f"    - {{name: json-2, file: {config.parent}/secrets/json-2}}\n  digest"
    assert config.read_text() == before.replace("20 #", "30 #").replace("  digest", added)
    assert (config.is_symlink(), stat.S_IMODE(config.stat().st_mode)) == (True, 0o640)
    assert inbox.headings == other_inbox.headings == ["Test"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "no terminal to ask where alerts go"),
        (("--url", f"nonsense://{SECRET}"), "--url number 1: apprise does not know"),
        (("--url-file", f"json://127.0.0.1/{SECRET}"), "no such file"),
        (("--hermes-telegram",), "has no usable TELEGRAM_BOT_TOKEN"),
        (("--yes", "--budget", "1,500"), "no sign or comma"),
        (("--yes", "--digest", "hourly"), "daily 09:00"),
    ],
)
def test_a_bad_answer_writes_nothing(setup, config, flags, cause):
    result = setup(*flags)
    assert result.exit_code != 0
    assert cause in result.output
    assert not config.parent.exists()


def test_a_bad_config_is_left_alone(setup, config):
    write(config, "budgts: {all: 5}")
    assert "did you mean 'budgets'" in setup("--yes").output
    assert config.read_text() == "budgts: {all: 5}"


def test_it_finds_the_profile_that_has_a_bot(setup, config, live_hermes):
    (live_hermes.profile("bot").home / ".env").write_text(f"TELEGRAM_BOT_TOKEN=1:{SECRET}\nTELEGRAM_HOME_CHANNEL=5\n")
    assert setup("--yes", "--no-test", "--no-service").exit_code == 0
    assert load_config(config, required=True).notify.hermes_telegram.bot_of == "bot"


def test_a_test_that_does_not_arrive_is_a_failure(setup, inbox):
    inbox.status = 401
    result = setup("--url", inbox.url)
    assert result.exit_code == 1
    assert "did not arrive: it answered HTTP 401" in result.output
    assert "All is set up" not in result.output


def test_thresholds_are_raised_only_when_asked_and_never_the_users_own(setup, heavy_use, config):
    write(config, "thresholds:\n  profile_daily_cost_usd: 2\n")
    said = setup("--no-hermes-telegram", "--no-service").output
    assert "$1.00 in cash by a session in an hour: 19 times, on 19 days. The most was $2.80." in said
    assert "These would fit your use:\n  $4.00 in cash by a session in an hour\nWith" in said
    assert config.read_text() == "thresholds:\n  profile_daily_cost_usd: 2\n"
    setup("--no-hermes-telegram", "--no-service", "--fit-thresholds")
    assert config.read_text() == "thresholds:\n  profile_daily_cost_usd: 2\n  session_hourly_cost_usd: 4\n"


def test_the_brake_is_offered_with_what_it_would_have_stopped_and_installed_only_when_asked(
    setup, config, home, tmp_path
):
    west = Hermes(tmp_path / "west", Clock(time.time() - 20 * DAY))
    for day in range(19):
        west.session(f"day{day}").turn(30 if day == 9 else 7)
        west.clock.advance(DAY)
    write(config, f"homes: {{west: {west.home}}}\n")
    flags = "--no-hermes-telegram", "--no-service", "--no-fit-thresholds"

    def outcome():
        brake = load_config(config, required=True).brake
        return brake.of_profile("west"), brake.dry_run, [(each / "plugins").exists() for each in (home, west.home)]

    said = setup(*flags, "--yes").output
    assert "would have stopped work 2 times" in said
    assert "session day9 of profile west, which went on to use $30.00 in an hour" in said
    assert "profile west, which went on to use $30.00 that day" in said
    assert outcome() == ({}, False, [False, False])

    limits = {"session_hourly_cost_usd": 10, "profile_daily_cost_usd": 20}  # 7 and a quarter more is 8.75
    setup(*flags, "--brake", "dry-run")
    assert outcome() == (limits, True, [False, False])
    left = setup(*flags, "--brake", "on").output.partition("Left to do:")[2]
    assert outcome() == (limits, False, [True, True])
    assert f"HERMES_HOME={west.home} hermes -p default plugins enable lens-exporter-brake" in left
    assert f"Kept {config} as it is." in setup(*flags, "--brake", "on").output


@pytest.mark.parametrize(("usd", "measure"), [(1, "list_price_usd"), (0, "fresh_tokens")])
def test_work_that_costs_no_cash_gets_limits_that_see_it(setup, config, live_hermes, usd, measure):
    write(config, "subscriptions: [{model: '*'}]\n")
    live_hermes.session().turn(usd)
    setup("--no-hermes-telegram", "--no-service", "--brake", "dry-run")
    limits = load_config(config, required=True).brake.of_profile("default")
    assert [*limits] == [f"session_hourly_{measure}", f"profile_daily_{measure}"]


def test_limits_with_no_plugin_are_left_to_do(setup, config, home):
    write(config, "brake: {repeated_calls: 9}\n")
    assert "stop nothing without its plugin" in setup("--yes", "--no-hermes-telegram", "--no-service").output
    assert not (home / "plugins").exists()


@pytest.mark.parametrize(
    ("system", "command"),
    [("Linux", "Start the "), ("Darwin", "launchctl bootstrap"), ("Windows", "schtasks /Create")],
)
def test_where_it_cannot_start_the_service_it_says_how(setup, inbox, monkeypatch, system, command):
    monkeypatch.setattr("platform.system", lambda: system)
    result = setup("--url", inbox.url)
    assert (result.exit_code, inbox.headings) == (0, ["Test"])
    assert command in result.output.partition("Left to do:")[2]
    assert "All is set up" not in result.output


def test_a_service_that_dies_is_a_failure_with_its_log(setup, inbox, programs):
    programs("systemctl", 'case "$*" in *is-*) exit 3; esac')
    programs("journalctl", "echo the port is in use")
    result = setup("--url", inbox.url)
    assert result.exit_code == 1
    assert "the service does not start" in result.output
    assert "the port is in use" in result.output


def test_on_a_terminal_it_asks_and_shows_no_url(live_hermes, heavy_use, home, config, processes, inbox):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    process = processes.start(*EXPORTER, "setup", "--hermes.home", home, "--no-service", **terminal)
    shown = bytearray()

    def has_shown(text, since):
        with suppress(BlockingIOError):
            shown.extend(os.read(ours, 10_000))
        return text.encode() in shown[since:]

    answers = [
        ("A URL for alerts", f"wrong://{SECRET}"),
        ("A URL for alerts", inbox.url),
        ("monthly budget", "lots"),
        ("monthly budget", "75"),
        ("short digest", ""),
        ("Use them?", ""),
        ("Turn the brake on?", "maybe"),
        ("Turn the brake on?", "Y"),
        ("session_hourly_cost_usd, or off", "$2"),
        ("profile_daily_cost_usd, or off", "off"),
    ]
    for question, answer in answers:
        eventually(partial(has_shown, question, len(shown)), shown.decode)
        os.write(ours, f"{answer}\n".encode())
    eventually(partial(has_shown, "Left to do", 0), shown.decode)
    assert process.wait() == 0
    os.close(ours)
    os.close(theirs)
    found = load_config(config, required=True)
    assert ([*found.budget_limits().values()], str(found.notify.digest)) == ([75], "daily 09:00")
    assert (found.thresholds.session_hourly_cost_usd, inbox.headings) == (4, ["Test"])
    assert found.brake.of_profile("heavy") == {"session_hourly_cost_usd": 2}
    assert b"would have stopped work 19 times" in shown
    assert SECRET.encode() not in shown
