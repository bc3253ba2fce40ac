"""The guard is shown the events that a connection raises. No connection is attempted."""

import subprocess
import sys

import pytest

from tests.support.vendors import KEY


@pytest.mark.parametrize(
    ("event", "arguments"),
    [("socket.getaddrinfo", ("vendor.invalid", 443, 0, 0, 0)), ("socket.connect", (None, ("vendor.invalid", 443)))],
)
def test_here_and_in_a_started_program(no_network, event, arguments):
    with pytest.raises(PermissionError):
        sys.audit(event, *arguments)
    child = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.audit({event!r}, *{arguments})"], capture_output=True
    )
    assert b"may not contact" in child.stderr
    assert no_network.read_text().split() == ["vendor.invalid"] * 2
    no_network.write_text("")


def test_without_a_stand_in_a_poll_ends_at_the_dead_proxy(household):
    household.give(env={"DEEPSEEK_API_KEY": KEY})
    assert household.poll().detail == "balances: the connection failed (ConnectError)"
