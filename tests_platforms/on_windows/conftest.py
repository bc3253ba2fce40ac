from pathlib import Path

import pytest

import lens_exporter
from tests.conftest import clock, dead_proxy, exporter, hermes, no_network, private_user, recording  # noqa: F401
from tests.support import ROOT
from tests.support.process import live_hermes, processes, state  # noqa: F401

assert not Path(lens_exporter.__file__).is_relative_to(ROOT), "these tests are for the installed wheel"

# A space, letters within and beyond the legacy code page, and what XML and PowerShell give a meaning to.
AWKWARD = "Zoë's 日本 & $x"


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The user's %LOCALAPPDATA%."""
    folder = tmp_path / AWKWARD
    folder.mkdir()
    for variable in ("LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):  # platformdirs reads only the second
        monkeypatch.setenv(variable, str(folder))
    return folder


@pytest.fixture
def home(user):
    return user / "hermes"
