"""`lens-exporter install`: what it writes, what it leaves alone, and what it says."""

import os
import platform
import plistlib
import re
import shlex
import stat
import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.deploy.conftest import install
from tests.released.test_installed_files import released
from tests.support import ROOT, fingerprint

PROVISIONING = "dashboards/grafana/provisioning/dashboards/lens-exporter.yml"


def refusal(*flags):
    result = install(*flags)
    assert (result.exit_code, result.stdout) == (1, "")
    (message,) = result.stderr.splitlines()
    return message


def test_rules_and_dashboards_are_written_as_shipped_and_hermes_is_untouched(live_hermes, home, folder):
    before = fingerprint(home)
    assert install().exit_code == 0
    assert fingerprint(home) == before
    for source in [*ROOT.glob("alerts/*.yml"), *ROOT.glob("dashboards/grafana/*.json"), ROOT / PROVISIONING]:
        assert (folder / source.relative_to(ROOT)).read_bytes() == source.read_bytes()


@pytest.mark.parametrize("system", ["Linux", "Darwin"])
def test_every_path_in_the_next_steps_exists_and_can_be_pasted(system, live_hermes, folder, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: system)
    lines = [line.removesuffix("\\") for line in install().stdout.splitlines()[1:]]
    words = [word.removeprefix("--config.file=") for line in lines if "'/" in line for word in shlex.split(line)]
    paths = {Path(word).relative_to(folder).as_posix() for word in words if word.startswith(str(folder))}
    assert [path for path in paths if not (folder / path).exists()] == []
    services = {Path(path).suffix for path in paths} & {".service", ".plist"}
    assert services == {"Linux": {".service"}, "Darwin": {".plist"}}[system]


def test_only_update_replaces_a_file_and_never_the_users_settings(installed):
    settings = ["config.yaml", "web.yml", "alerts/alertmanager.yml", "deploy/prometheus/prometheus.yml"]
    ours = [PROVISIONING, "deploy/systemd/user/lens-exporter.service"]
    fresh = {name: (installed / name).read_text() for name in ours}
    for name in settings + ours:
        (installed / name).write_text("mine")

    again = install().stdout
    assert again.startswith("Wrote 0 of ")
    assert re.findall(r"^  (\S+)$", again, re.MULTILINE) == ours
    assert {(installed / name).read_text() for name in settings + ours} == {"mine"}

    assert install("--update").stdout.startswith("Wrote 2 of ")
    assert {name: (installed / name).read_text() for name in ours} == fresh
    assert {(installed / name).read_text() for name in settings} == {"mine"}


def test_a_link_to_a_config_that_is_not_there_yet_is_kept(live_hermes, folder, tmp_path):
    folder.mkdir(parents=True)
    (folder / "config.yaml").symlink_to(tmp_path / "dotfiles.yaml")
    assert install("--update").exit_code == 0
    assert (folder / "config.yaml").is_symlink()
    assert not (tmp_path / "dotfiles.yaml").exists()


def test_containers_can_read_their_parts_of_a_private_folder_whatever_the_umask(live_hermes, folder):
    umask = os.umask(0o077)
    try:
        install()
    finally:
        os.umask(umask)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.filemode(path.stat().st_mode) for path in folder.rglob("*")} == {"drwxr-xr-x", "-rw-r--r--"}


def test_it_says_when_others_could_read_the_receivers_token(live_hermes, folder):
    assert "chmod" not in install().stdout
    folder.chmod(0o755)
    assert f"chmod 700 {shlex.quote(str(folder))}\n" in install().stdout


def test_without_hermes_it_writes_what_a_prometheus_server_needs(user, tmp_path):
    result = install("--output.dir", tmp_path / "out")
    assert result.exit_code == 0
    assert "no Hermes home" in result.stderr
    assert "lens-exporter demo" in result.stdout
    assert [path.name for path in (tmp_path / "out" / "deploy").iterdir()] == ["prometheus"]
    assert [*user.iterdir()] == []


def test_the_test_alert_goes_to_the_home_that_was_named(live_hermes, home, tmp_path):
    elsewhere = home.rename(tmp_path / "elsewhere")
    assert f"lens-exporter test-alert --hermes.home {elsewhere}\n" in install("--hermes.home", elsewhere).stdout


def test_bad_places_are_refused_before_anything_is_written(live_hermes, home, user, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "line\nbreak").mkdir()
    (tmp_path / "line\nbreak" / "config.yaml").touch()
    before = fingerprint(user)
    assert "no Hermes home" in refusal("--hermes.home", tmp_path / "typo")
    assert "inside the Hermes home" in refusal("--output.dir", home / "lens")
    assert "control character" in refusal("--hermes.home", tmp_path / "line\nbreak")
    assert fingerprint(user) == before
    assert f"cannot write {tmp_path / 'file'}" in refusal("--output.dir", tmp_path / "file")


def test_sudo_does_not_make_a_service_that_runs_as_root(live_hermes, home, monkeypatch):
    if os.getuid() == 0:
        os.chown(home, 1234, 1234)
    monkeypatch.setattr(os, "getuid", lambda: 0)
    assert f"belongs to uid {home.stat().st_uid}" in refusal()


def test_a_flag_before_plugin_is_not_ignored(live_hermes, home, tmp_path):
    result = install("--hermes.home", tmp_path, "plugin")
    assert result.exit_code == 2
    assert not (home / "plugins").exists()


def test_on_windows_the_next_steps_are_for_powershell(live_hermes, home, tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    advice = install("--output.dir", tmp_path / "it's $a \u2019").stdout
    task = f"'{tmp_path}/it''s $a \u2019\u2019/deploy/windows/lens-exporter.xml'"
    assert f"schtasks /Create /F /TN lens-exporter /XML {task}\n" in advice
    assert advice.count(" `\n") == 4
    assert [posix for posix in (" \\\n", "~", "sudo", "systemctl") if posix in advice] == []


def test_the_windows_task_runs_unseen_from_logon_for_ever(live_hermes, home, folder, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(sys, "executable", "/Program Files/é/python.exe")
    install()
    path = folder / "deploy/windows/lens-exporter.xml"
    assert path.read_bytes().startswith("<?xml".encode("utf-16"))
    task = ElementTree.parse(path)
    user = psutil.Process().username()
    expected = {
        "LogonTrigger/UserId": user,
        "Principal/UserId": user,
        "Command": '"/Program Files/é/pythonw.exe"',
        "TimeTrigger/Repetition/Interval": "PT1M",
        "MultipleInstancesPolicy": "IgnoreNew",
        "ExecutionTimeLimit": "PT0S",
        "DisallowStartIfOnBatteries": "false",
        "StopIfGoingOnBatteries": "false",
    }
    assert {name: task.findtext(".//{*}" + name.replace("/", "/{*}")) for name in expected} == expected
    in_quotes = str(home).replace('"', '\\"')
    assert f'serve --hermes.home "{in_quotes}" ' in task.findtext(".//{*}Arguments")


def test_the_launch_agent_serves(live_hermes, user, folder, processes, monkeypatch):
    live_hermes.session().turn(usd=2)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    install()
    agent = plistlib.loads((folder / "deploy/launchd/lens-exporter.plist").read_bytes())
    assert (agent["Label"], agent["RunAtLoad"], agent["KeepAlive"]) == ("lens-exporter", True, True)
    assert agent["StandardErrorPath"] == f"{user}/Library/Logs/lens-exporter.log"
    assert agent["ProgramArguments"][0] == sys.executable

    flags = "--web.listen-address=127.0.0.1:0", "--no-collector.vendors"
    service = processes.start(*agent["ProgramArguments"], *flags, env=agent["EnvironmentVariables"], cwd="/")
    assert service.ready().scrape().cash_in("24h") == 2


def test_an_update_says_when_the_kept_alertmanager_config_is_out_of_date(installed):
    assert "inhibit_rules" not in install("--update").stdout
    (installed / "alerts" / "alertmanager.yml").write_text(released("0.1.0", "alertmanager.yml"))
    assert "alerts/alertmanager.yml was kept, but lacks some" in install("--update").stdout
