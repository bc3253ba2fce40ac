"""The commands, with a home whose path Windows's legacy code page cannot spell, and with their output redirected."""

import csv
import io
import json
import socket
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.process import ANY_PORT, EXPORTER, Process
from tests.support.scrape import Scrape

MODEL = "模型-é"


def output_of(*arguments):
    """Fails on anything that is not UTF-8."""
    result = subprocess.run([*EXPORTER, *arguments], input=b"", capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    result.stderr.decode()
    return result.stdout.decode()


@pytest.fixture
def spent(live_hermes):
    live_hermes.session(model=MODEL).turn(usd=2)


@pytest.fixture
def task(spent, user):
    """The task's command line, as Task Scheduler joins it."""
    path = user / "lens-exporter/deploy/windows/lens-exporter.xml"
    in_powershell = "'" + str(path).replace("'", "''") + "'"
    assert f"schtasks /Create /F /TN lens-exporter /XML {in_powershell}\r\n" in output_of("install")
    action = ElementTree.parse(path).find(".//{*}Exec")
    return f"{action.findtext('{*}Command')} {action.findtext('{*}Arguments')}"


def test_once_prints_the_recorded_cost(recording):
    scrape = Scrape(output_of("once", "--at", str(recording.truth["recording"]["end"])))
    assert scrape.cash == pytest.approx(recording.truth["expected"]["state_db"]["total"]["cost_usd"], abs=1e-8)
    assert scrape.down() == set()


def test_reports_are_utf_8(spent):
    assert MODEL in output_of("sessions")
    assert MODEL in json.dumps(json.loads(output_of("sessions", "--format", "json")), ensure_ascii=False)
    _heading, row = csv.reader(io.StringIO(output_of("sessions", "--format", "csv"), newline=""))
    assert MODEL in row


def test_doctor_and_the_plugin_spell_the_home(spent, home):
    assert home.parent.name in output_of("install", "plugin")
    assert "日本" in output_of("doctor")
    assert "removed" in output_of("install", "plugin", "--remove")


def test_an_error_spells_the_path(user):
    result = subprocess.run([*EXPORTER, "once", "--hermes.home", user / "typo"], input=b"", capture_output=True)
    assert str(user / "typo") in result.stderr.decode()


class Task(Process):
    """Started as Task Scheduler does it, with no console and no streams."""

    def __init__(self, command_line, log):
        self._log = log
        log.touch()
        self._popen = subprocess.Popen(command_line, creationflags=subprocess.DETACHED_PROCESS)


def test_the_tasks_command_serves_with_no_console(task, user, processes):
    service = Task(f"{task} {' '.join(ANY_PORT)}", user / "lens-exporter/lens-exporter.log")
    processes.callback(service.close)
    assert service.ready().scrape().cash_in("24h") == 2
    assert service.get("/").status == 200


def test_a_task_that_cannot_start_says_why_in_its_log(task, user):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        service = Task(f"{task} --web.listen-address {address}", user / "lens-exporter/lens-exporter.log")
        assert service.wait() == 1
    assert service.log.startswith("Error: ")
    assert address in service.log


def test_schtasks_takes_the_task(task, user):
    path = user / "lens-exporter/deploy/windows/lens-exporter.xml"
    for arguments in (["/Create", "/F", "/XML", path], ["/Delete", "/F"]):
        result = subprocess.run(["schtasks", *arguments, "/TN", "lens-exporter-test"], input=b"", capture_output=True)
        assert result.returncode == 0, result.stderr
