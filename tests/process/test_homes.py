"""The commands, with homes in the config."""

import json

import pytest

from tests.support import Clock
from tests.support.hermes import Hermes
from tests.support.scrape import Scrape


@pytest.fixture
def write_config(private_user):
    path = private_user / ".config/lens-exporter/config.yaml"
    path.parent.mkdir(parents=True)
    return path.write_text


@pytest.fixture
def west(live_hermes, tmp_path, write_config):
    west = Hermes(tmp_path / "srv/west", Clock(live_hermes.clock.now))
    west.profile("ops").session("in-the-west").turn(2)
    write_config(f"homes: {{west: {west.home}}}")
    return west


def output(cli, *arguments):
    result = cli.run(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_host_with_no_main_home(west, cli, private_user, tmp_path):
    assert Scrape(output(cli, "once")).nonzero("profile", "lens_cost_usd_total") == {"west.ops": 2}
    assert "in-the-west" in output(cli, "sessions", "--profile", "west.ops")
    assert "$2.00" in output(cli, "session", "in-the-west")
    assert "$2.00" in output(cli, "digest")
    assert "west.ops" in output(cli, "silence", "1h", "--profile", "west.ops")
    report = json.loads(output(cli, "doctor", "--format", "json"))
    assert (report["home"], report["homes"]) == (None, {"west": str(west.home)})
    assert [each["name"] for each in report["profiles"]] == ["west", "west.ops"]
    assert f"HERMES_HOME={west.home} hermes -p ops plugins enable" in output(cli, "install", "plugin")
    output(cli, "install", "--output.dir", tmp_path / "files")
    assert "--hermes.home" not in (tmp_path / "files/deploy/systemd/user/lens-exporter.service").read_text()
    assert (tmp_path / "files/alerts/service-levels.rules.yml").exists()

    Hermes(private_user / ".hermes", Clock(west.clock.now - 3600)).session().turn(1)
    assert Scrape(output(cli, "once")).nonzero("profile", "lens_cost_usd_total") == {"default": 1, "west.ops": 2}


def test_with_no_home_at_all_it_still_says_so(write_config, cli):
    write_config("timezone: UTC")
    for command in ("once", "doctor", "status"):
        result = cli.run(command)
        assert (result.exit_code, "no Hermes home" in result.output) == (1, True)


def test_doctor_names_a_missing_home_and_checks_the_others(west, write_config, cli):
    write_config(f"homes: {{east: /no/such/folder, west: {west.home}}}")
    result = cli.run("doctor")
    assert result.exit_code == 1
    assert "the home east is missing" in result.stdout
    assert "west.ops" in result.stdout
    assert "cannot be read now in east," in output(cli, "spend")


def test_doctor_names_a_pattern_that_matches_nothing_and_a_path_that_stops_short(write_config, cli, tmp_path):
    Hermes(tmp_path / "srv/west/.hermes", Clock())
    write_config(f"homes: {{'*': {tmp_path}/srv/*/hermes, west: {tmp_path}/srv/west}}")
    messages = str(json.loads(cli.run("doctor", "--format", "json").stdout)["findings"])
    assert "srv/*/hermes matches no Hermes home" in messages
    assert f"Did you mean {tmp_path}/srv/west/.hermes?" in messages


def test_setup_and_test_alert_need_no_main_home(west, cli):
    flags = "--yes", "--no-service", "--no-hermes-telegram", "--budget", "5"
    assert f"Found Hermes in {west.home}. Its profiles: west, west.ops." in output(cli, "setup", *flags)
    assert "$5.00" in cli.run("status").stdout
    assert "no exporter is running" in cli.run("test-alert").stderr


@pytest.mark.parametrize(
    ("homes", "words"),
    [
        ("{west: /a, WEST: /b}", "'west' and 'WEST' would both be called west"),
        ("{default: /a}", "a home cannot be called 'default'"),
        ("{west.ops: /a}", "a home cannot be called 'west.ops'"),
        ("{work: SRV/west}", "would be the profile work"),
        ("{'*': SRV/*, west: /a}", "would be the profile west"),
        ("{'*': /a}", "its path needs one too"),
        ("{'*': /*/*}", "a pattern has one *"),
        ("{west: }", "homes.west.path"),
        ("{west: {path: /a, log_timezon: UTC}}", "did you mean 'log_timezone'"),
        ("[/a]", "homes must hold keys and values"),
    ],
)
def test_bad_homes_are_refused_at_the_start(west, live_hermes, write_config, cli, homes, words):
    live_hermes.profile("work")
    write_config(f"homes: {homes.replace('SRV', str(west.home.parent))}")
    assert words in cli.refusal("serve")


def test_nothing_is_written_inside_any_home(west, cli):
    for arguments in (["once", "--state.dir"], ["backfill", "--output"], ["install", "--output.dir"]):
        result = cli.run(*arguments, west.home / "ours")
        assert (result.exit_code, "is inside the Hermes home" in result.stderr) == (1, True)
        assert not (west.home / "ours").exists()


def test_a_repeated_flag_means_the_last_and_warns(west, live_hermes, write_config, cli):
    write_config("")
    result = cli.run("once", "--hermes.home", live_hermes.home, "--hermes.home", west.home)
    assert Scrape(result.stdout).nonzero("profile", "lens_cost_usd_total") == {"ops": 2}
    assert "only the last counts" in result.stderr
