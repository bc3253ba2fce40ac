"""Both units under a real systemd, started with the commands that `install` prints."""

import re
import shutil
import time

import pytest

from tests.support import HOMES, Clock
from tests.support.hermes import Hermes
from tests.support.process import eventually, recorded_cash
from tests.support.scrape import Scrape
from tests_platforms.machine import UID

RECORDED_VERSIONS = sorted(home.name.removeprefix("hermes-") for home in HOMES.glob("hermes-*") if home.is_dir())
# The space and the % have a meaning in a unit.
HOME_NAME = "my 100% hermès"


class Service:
    """`kind` is "user" or "system"."""

    def __init__(self, machine, kind):
        self.machine, self.kind, self.home = machine, kind, machine.home / HOME_NAME

    def install(self):
        self.machine.give_to_user(self.home)
        advice = self.machine.as_user(f"lens-exporter install --hermes.home '{HOME_NAME}'")
        pattern = r"(?m)^ +((?:systemctl|loginctl) .*)" if self.kind == "user" else r"(?m)^ +(sudo .*)"
        commands = re.findall(pattern, advice)
        assert len(commands) == 2, advice
        self.machine.as_user("\n".join(commands))

    def systemctl(self, words):
        command = "systemctl --user" if self.kind == "user" else "sudo systemctl"
        return self.machine.as_user(f"{command} {words} lens-exporter").strip()

    def log(self):
        return self.machine.as_root("journalctl --output=cat --identifier=lens-exporter")

    def scrape_when(self, condition):
        """Asks as root, as a login of the user would start the user's manager."""

        def probe():
            get = "curl --silent --fail http://127.0.0.1:10642"
            scrape = Scrape(self.machine.as_root(f"{get}/-/ready >/dev/null && {get}/metrics || true"))
            return scrape.families and condition(scrape) and scrape

        return eventually(probe, self.log)


@pytest.fixture(params=["user", "system"])
def service(request, machine):
    return Service(machine, request.param)


@pytest.mark.parametrize("version", RECORDED_VERSIONS)
def test_it_serves_a_recorded_home(service, version):
    shutil.copytree(HOMES / f"hermes-{version}", service.home)
    service.install()
    scrape = service.scrape_when(lambda scrape: scrape.cash == recorded_cash(version))
    assert scrape.down() == set(), service.log()


def test_it_follows_a_writer_and_outlives_a_reload_a_kill_and_a_reboot(service, machine):
    hermes = Hermes(service.home, Clock(time.time() - 60))
    session = hermes.session()
    session.turn(usd=1)
    service.install()

    def has_counted(usd):
        return service.scrape_when(lambda scrape: scrape.cash_in("24h") == usd and not scrape.down())

    has_counted(1)
    assert machine.as_root(f"ps -o uid= -p {service.systemctl('show --value -p MainPID')}").strip() == str(UID)
    session.turn(usd=2)
    has_counted(3)

    service.systemctl("reload")
    eventually(lambda: "config reloaded" in service.log(), service.log)

    service.systemctl("kill --signal=KILL")
    session.turn(usd=4)
    has_counted(7)
    assert service.systemctl("show --value -p NRestarts") == "1"

    # Only the ledger remembers this session now, and nobody logs in after the boot.
    machine.power_off()
    session.delete()
    hermes.session().turn(usd=8)
    machine.boot()
    has_counted(15)

    service.systemctl("stop")
    assert service.systemctl("show --value -p Result") == "success"
    assert "level=ERROR" not in service.log()
