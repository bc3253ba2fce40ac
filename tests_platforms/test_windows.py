"""Runs other test files with Windows's Python, against the wheel."""

from contextlib import closing

import pytest

from tests.support import ROOT
from tests_platforms.wine import Wine, windows_path

FILES = [ROOT / "tests/test_recorded_homes.py", *sorted(ROOT.glob("tests_platforms/on_windows/test_*.py"))]
WHEEL_BEFORE_CHECKOUT = "--import-mode=append", "--override-ini=pythonpath="
PYTEST = "-m", "pytest", *WHEEL_BEFORE_CHECKOUT, "-p", "no:cacheprovider", "-q", "--capture=no", "--disable-warnings"


@pytest.fixture(scope="module")
def wine(wheel, tmp_path_factory):
    with closing(Wine(tmp_path_factory.mktemp("site"), wheel)) as started:
        yield started


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_under_wine(wine, file):
    print(wine.run_python(*PYTEST, windows_path(file)))
