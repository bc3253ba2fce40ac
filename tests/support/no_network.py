"""No test, nor a program that it starts, can reach a real vendor."""

import os
import socket
from pathlib import Path

import pytest

from tests.support.guarded_site import sitecustomize


@pytest.fixture(scope="session")
def dead_proxy():
    """A loopback port that we hold and never listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_network(dead_proxy, tmp_path_factory):
    """HTTPS goes to a dead proxy. Python that tries to get round it is refused, and fails the test."""
    refused = tmp_path_factory.mktemp("network") / "refused"
    refused.touch()
    with pytest.MonkeyPatch.context() as patch:  # our own, which a test's `monkeypatch.undo()` leaves alone
        for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(variable)
        patch.setenv("HTTPS_PROXY", dead_proxy)
        patch.setenv(sitecustomize.RECORD, str(refused))
        patch.setenv("PYTHONPATH", str(Path(sitecustomize.__file__).parent), prepend=os.pathsep)
        yield refused
    assert not refused.read_text(), "the test tried to leave this machine"
