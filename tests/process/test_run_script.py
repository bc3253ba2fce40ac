"""scripts/run.py, which `make run` calls."""

import runpy
import signal
import sys
import time

import pytest

from tests.support import HOMES, ROOT, Clock, fingerprint
from tests.support.hermes import Hermes
from tests.support.process import ANY_PORT, recorded_cash

SCRIPT = ROOT / "scripts" / "run.py"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_with_no_home_it_serves_a_sample_and_leaves_nothing(stop, processes, private_user, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = fingerprint(HOMES)
    server = processes.start(sys.executable, SCRIPT, *ANY_PORT, "--state.dir", private_user / "kept").ready()
    assert "No Hermes home was found, so this serves SAMPLE DATA" in server.log
    assert server.scrape().cash == recorded_cash("0.19")
    assert len([*tmp_path.glob("*/state/ledger.db")]) == 1
    assert server.stop(stop) == 0
    assert [*tmp_path.iterdir(), *private_user.iterdir()] == []
    assert fingerprint(HOMES) == before


def test_it_serves_the_users_own_home(processes, private_user):
    Hermes(private_user / ".hermes", Clock(time.time() - 60)).session().turn(12)
    server = processes.start(sys.executable, SCRIPT, *ANY_PORT).ready()
    assert server.scrape().cash == 12
    assert "SAMPLE" not in server.log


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
def test_no_sample_for_a_named_home_or_a_question(flags, variable, code, said, cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HERMES_HOME", variable)
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), *ANY_PORT, *flags])
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(SCRIPT), run_name="__main__")
    printed = "".join(capsys.readouterr())
    assert (ended.value.code, said in printed, "SAMPLE" in printed) == (code, True, False)
