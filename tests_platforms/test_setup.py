"""From the wheel to an alert on a receiver, by `setup` alone, under a real systemd."""

import shutil
import time

import pytest

from tests.support import ROOT, Clock
from tests.support.hermes import Hermes
from tests.support.process import eventually

URL = "json://127.0.0.1:5001/s3cr3t"
_RECEIVER = """
import inbox, time
server = inbox.Inbox(5001)
while True:
    while server.got:
        print(*server.got.pop(0), flush=True)
    time.sleep(0.1)
"""


@pytest.fixture
def received(machine):
    """All that a receiver on the machine's own loopback has got. It starts at each boot."""
    shutil.copy(ROOT / "tests/support/inbox.py", machine.root / "opt")
    (machine.root / "opt/receiver.py").write_text(_RECEIVER)
    (machine.root / "etc/systemd/system/receiver.service").write_text(
        "[Service]\nExecStart=python3 /opt/receiver.py\nStandardOutput=append:/opt/received\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    machine.as_root("systemctl enable --now receiver")
    machine.as_root("curl --silent --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:5001/")
    return (machine.root / "opt/received").read_text


@pytest.fixture
def hermes(machine):
    hermes = Hermes(machine.home / ".hermes", Clock(time.time() - 60))
    machine.give_to_user(machine.home / ".hermes")
    return hermes


def test_after_setup_a_runaway_reaches_the_receiver(machine, hermes, received):
    def log():
        return machine.as_root("journalctl --output=cat --identifier=lens-exporter")

    said = machine.as_user(f"lens-exporter setup --url {URL} --budget 100")
    assert "json: the test arrived." in said
    assert "All is set up" in said

    (first := hermes.session("first")).prompt()  # its turn goes on, or `status` would call the runaway stopped
    first.spend(usd=2)
    eventually(lambda: "session first" in received(), log)
    status = machine.as_user("lens-exporter status || echo exit $?")
    assert "Runaway in profile default" in status
    assert status.endswith("exit 3\n")

    again = machine.as_user("lens-exporter setup")
    assert "as it is." in again
    assert "All is set up" in again

    machine.power_off()  # nobody logs in after the boot
    machine.boot()
    hermes.clock.now = time.time()
    hermes.session("second").turn(usd=2)
    eventually(lambda: "session second" in received(), log)
    assert received().count("session first") == 1
    assert "s3cr3t" not in said + again + status + log()


def test_it_says_what_is_left_where_the_user_may_not_do_it(machine, hermes, received):
    said = machine.as_root(
        f"setpriv --reuid hermes --regid hermes --clear-groups --reset-env lens-exporter setup --url {URL}"
    )
    assert "Your user's systemd cannot be reached" in said
    assert "json: the test arrived." in said

    machine.as_root("systemctl mask --now polkit")
    said = machine.as_user("lens-exporter setup")
    assert "Started the service" in said
    assert "sudo loginctl enable-linger hermes" in said
