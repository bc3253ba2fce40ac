import json
import logging
import shutil
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import HOMES, Clock  # noqa: E402
from tests.support.exporter import Exporter  # noqa: E402
from tests.support.hermes import Hermes  # noqa: E402
from tests.support.no_network import dead_proxy, no_network  # noqa: E402, F401


@pytest.fixture(autouse=True)
def private_user(tmp_path_factory, monkeypatch):
    """No test, nor a program that it starts, can find the real user's Hermes home, config or ledger."""
    home = tmp_path_factory.mktemp("user")
    for variable in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(home))
    for variable in ("HERMES_HOME", "HERMES_DATA_DIR_SUFFIX", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    return home


@pytest.fixture(autouse=True)
def same_logging_afterwards():
    """A command that runs within a test sets up logging for the whole process."""
    level, handlers = logging.root.level, [*logging.root.handlers]
    yield
    logging.root.setLevel(level)
    logging.root.handlers[:] = handlers


@pytest.fixture(autouse=True, scope="session")
def roomy_disks():
    """No test depends on the room on this machine's disks. `guarded_site` does the same for the programs it starts."""
    with patch("shutil.disk_usage", lambda path: SimpleNamespace(total=500 * 10**9, free=200 * 10**9)):
        yield


@pytest.fixture
def disk(monkeypatch):
    """The size and room of every disk, for a test to change."""
    disk = SimpleNamespace(total=500 * 10**9, free=200 * 10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk)
    return disk


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "hermes"


@pytest.fixture
def hermes(home, clock):
    return Hermes(home, clock)


@pytest.fixture
def exporter(home, tmp_path, clock):
    exporter = Exporter(home, tmp_path / "state", clock)
    yield exporter
    exporter.stop()


class Recording(NamedTuple):
    version: str
    truth: dict


@pytest.fixture(params=["0.13", "0.19", "0.22"])
def recording(request, home, clock):
    """Puts a copy of a home that the real Hermes wrote at `home`, and sets the clock to the recording's end."""
    shutil.copytree(HOMES / f"hermes-{request.param}", home)
    truth = json.loads((HOMES / f"hermes-{request.param}.truth.json").read_text())
    clock.now = truth["recording"]["end"]
    return Recording(request.param, truth)
