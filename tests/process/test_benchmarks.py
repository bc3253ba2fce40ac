"""The benchmark still runs, and gives no figure for a wrong total. No time is checked here."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")


def run(*arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def made_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("made") / "hermes"
    run("benchmarks.make_home", home, "--size", "tiny").check_returncode()
    return home


def test_it_measures_a_copy_of_the_home(made_home):
    truth = (made_home / "truth.json").read_text()
    result = run("benchmarks", "--size", "tiny", "--home", made_home, "first-import", "rules", "poll")
    assert result.returncode == 0, result.stderr
    for figure in ("First import ", "First import with twelve rules", "A poll after one new turn"):
        assert figure in result.stdout
    assert (made_home / "truth.json").read_text() == truth


def test_a_wrong_total_ends_it(made_home, tmp_path):
    path = shutil.copytree(made_home, tmp_path / "hermes") / "truth.json"
    truth = json.loads(path.read_text())
    truth["bot1"]["sessions"] += 1
    path.write_text(json.dumps(truth))
    result = run("benchmarks", "--size", "tiny", "--home", path.parent, "first-import")
    assert (result.returncode, result.stdout) == (1, "")
    assert "bot1 sessions: 75.0 instead of 76" in result.stderr
