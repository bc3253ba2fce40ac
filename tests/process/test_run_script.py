"""scripts/run.py, which `make run` calls."""

import runpy
import sys
import time

import pytest

from tests.support import ROOT, Clock
from tests.support.hermes import Hermes
from tests.support.process import ANY_PORT

SCRIPT = ROOT / "scripts" / "run.py"


def test_with_no_home_it_runs_the_demo_and_leaves_nothing(processes, private_user, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    server = processes.start(sys.executable, SCRIPT, *ANY_PORT, "--state.dir", private_user / "kept")
    assert server.scrape().sum("lens_exporter_demo_info") == 1
    assert "No Hermes home was found, so this runs the demo" in server.log
    assert len([*tmp_path.glob("*/state/ledger.db")]) == 1
    assert server.stop() == 0
    assert [*tmp_path.iterdir(), *private_user.iterdir()] == []


def test_it_serves_the_users_own_home(processes, private_user):
    Hermes(private_user / ".hermes", Clock(time.time() - 60)).session().turn(12)
    server = processes.start(sys.executable, SCRIPT, *ANY_PORT).ready()
    assert server.scrape().cash == 12
    assert server.scrape().sum("lens_exporter_demo_info") is None


@pytest.mark.parametrize(
    ("flags", "variable", "code", "said"),
    [
        (["--hermes.home", "missing"], "", 1, "no Hermes home"),
        (["--hermes.home=missing"], "", 1, "no Hermes home"),
        ([], "missing", 1, "no Hermes home"),
        (["--poll.interval", "soon"], "", 2, "not a duration"),
        (["--help"], "", 0, "--poll.interval"),
    ],
)
def test_no_demo_for_a_named_home_or_a_question(flags, variable, code, said, cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HERMES_HOME", variable)
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), *ANY_PORT, *flags])
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(SCRIPT), run_name="__main__")
    printed = "".join(capsys.readouterr())
    assert (ended.value.code, said in printed, "runs the demo" in printed) == (code, True, False)
