"""The units, as systemd itself reads them. No service manager is asked to do anything."""

import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing

import pytest

from tests.deploy.conftest import install, succeeds
from tests.support import ROOT, fingerprint, missing, program
from tests.support.process import EXPORTER
from tests.support.scrape import Scrape

UNIT = "deploy/systemd/{}/lens-exporter.service"


@pytest.fixture(autouse=True)
def runtime_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("run")))


@pytest.fixture
def verified(tmp_path):
    """Gives the settings of a unit about which systemd has no complaint."""

    def verify(text, scope):
        (unit := tmp_path / "lens-exporter.service").write_text(text)
        command = program("systemd-analyze"), f"--{scope}", "verify", "--man=no", unit
        assert "lens-exporter" not in succeeds(*command).stderr
        dump = succeeds(*command, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}).stdout
        settings = defaultdict(list)
        for name, value in re.findall(r"^\t+([\w ]+): (.*)", dump, re.MULTILINE):
            settings[name].append(value)
        return settings

    return verify


def command_of(settings):
    """The dump is quoted for a shell, and still has the $$ and $ARGS that systemd expands at the start."""
    *words, flags = (word.replace("\\$", "$") for word in shlex.split(settings["Command Line"][0]))
    assert flags == "$ARGS"
    assert "$" not in "".join(words).replace("$$", "")
    return [word.replace("$$", "$") for word in words]


def confined(read_only, writable):
    """The start of a command that runs the rest with these mounts, in a namespace of its own."""
    unshare = program("unshare"), "--map-root-user", "--mount"
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        missing("unshare cannot make a mount namespace here")
    script = """
        mount --bind "$1" "$1"; mount --bind "$2" "$2"; mount -o remount,bind,ro "$1"
        if [ -w "$1/.hermes" ]; then exit 1; fi
        shift 2; exec "$@"
    """
    return *unshare, "sh", "-ec", script, "sh", read_only, writable


@pytest.mark.parametrize("scope", ["user", "system"])
def test_the_shipped_unit_is_valid(scope, verified):
    text = (ROOT / UNIT.format(scope)).read_text()
    settings = verified(re.sub(r"(?<=ExecStart=)\S+", "/bin/true", text), scope)
    assert settings["Command Line"] == ['/bin/true serve "\\$ARGS"', 'kill -HUP "\\$MAINPID"']
    # What the gateway's check and a vendor's program need.
    needed = {"ProtectProc": "default", "ProcSubset": "all", "PrivateUsers": "no", "MemoryDenyWriteExecute": "no"}
    assert {name: settings[name][0] for name in needed} == needed


def test_the_system_unit_has_an_exposure_of_at_most_2_5():
    unit = ROOT / UNIT.format("system")
    succeeds(program("systemd-analyze"), "security", "--offline=true", "--threshold=25", unit)


@pytest.mark.parametrize("python", ["50% off/python", "it's $x/python"])
def test_the_user_unit_starts_a_python_at_any_path(python, live_hermes, home, folder, verified, tmp_path, monkeypatch):
    (python := tmp_path / python).parent.mkdir()
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    install()
    command = command_of(verified((folder / UNIT.format("user")).read_text(), "user"))
    assert f"serve\n--hermes.home\n{home}\n" in succeeds(*command).stdout


def test_the_system_unit_reads_a_read_only_home_and_shares_config_and_ledger_with_the_commands(
    live_hermes, user, home, processes, verified, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(user / "settings"))
    monkeypatch.setenv("XDG_STATE_HOME", str(user / "state"))
    install()
    folder, state = user / "settings" / "lens-exporter", user / "state" / "lens-exporter"
    settings = verified((folder / UNIT.format("system")).read_text(), "system")
    assert settings["User"] == [succeeds("id", "--user", "--name").stdout.strip()]
    assert (settings["ProtectSystem"], settings["ReadOnlyPaths"]) == (["strict"], [str(home)])
    assert settings["ReadWritePaths"] == [f"{state} -{user}/settings/monid"]

    dormant = live_hermes.profile("dormant")
    dormant.session().turn(usd=4)
    before = fingerprint(dormant.home)
    with closing(sqlite3.connect(live_hermes.store)) as held_open:
        held_open.execute("SELECT * FROM sessions").fetchall()
        session = live_hermes.session()
        session.turn(usd=1)
        assert (home / "state.db-wal").stat().st_size

        flags = "--web.listen-address=127.0.0.1:0", "--poll.interval=100ms", "--metrics.new-series-hold=0"
        command = *confined(user, state), *command_of(settings), *flags, "--no-collector.vendors"
        environment = dict(each.split("=", 1) for each in settings["Environment"])
        service = processes.start(*command, env=environment, cwd="/").ready()
        assert service.scrape().by("profile", "lens_cost_usd_total") == {"default": 1, "dormant": 4}
        session.turn(usd=2)
        assert service.scrape_when(lambda scrape: scrape.cash == 7).down() == set()
    assert fingerprint(dormant.home) == before

    (folder / "config.yaml").write_text("thresholds: {repeated_calls: 77}")
    service.send(signal.SIGHUP)
    service.scrape_when(lambda scrape: scrape.sum("lens_alert_threshold", threshold="repeated_calls") == 2 * 77)

    session.delete()  # so only the service's ledger still has its cost
    once = succeeds(*EXPORTER, "once", "--no-collector.vendors").stdout
    assert Scrape(once).cash == 7
    assert Scrape(once).sum("lens_alert_threshold", threshold="repeated_calls") == 2 * 77
