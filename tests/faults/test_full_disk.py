"""The ledger's disk fills, then clears. The disk is a small tmpfs that only the exporter sees."""

import errno
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.faults import sized
from tests.faults.work import RealClock, RunningHermes, Witness, Work
from tests.support import ROOT, missing, program
from tests.support.process import EXPORTER

ADVICE = "Check its disk's free space"


class SmallDisk:
    """Mounted in the namespace of a process that only holds it, so that it outlives the exporter."""

    def __init__(self, holder, folder):
        inside = "--user", "--mount", "--preserve-credentials", f"--wd={ROOT}"
        self.exporter = program("nsenter"), f"--target={holder}", *inside, *EXPORTER
        self._ballast = Path(f"/proc/{holder}/root{folder}/ballast")

    def fill(self):
        with self._ballast.open("wb", buffering=0) as file, pytest.raises(OSError) as raised:
            for _ in range(10_000):
                file.write(bytes(4_096))
        assert raised.value.errno == errno.ENOSPC

    def clear(self):
        self._ballast.unlink()


@pytest.fixture
def disk(state):
    state.mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$1"; echo mounted; exec cat'
    command = program("unshare"), "--map-root-user", "--mount", "sh", "-ec", script, "sh", state
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            missing("unshare cannot make a mount namespace here")
        yield SmallDisk(holder.pid, state)


@pytest.fixture
def work(home):
    with closing(RunningHermes(home, RealClock())) as hermes:
        work = Work(hermes)
        work.turns(20)
        yield work


def work_until_it_is_noticed(work, server, witness):
    """SQLite reuses the room that its files have, so the first writes may still succeed."""

    def is_noticed(scrape):
        work.turns(5)
        return ("default", "store") in scrape.down()

    return witness.until(server, is_noticed)


def test_it_serves_on_says_why_and_catches_up(processes, disk, work, home, state):
    server, witness = processes.serve(home, state, command=disk.exporter), Witness()
    witness.until_exact(server, work)
    for _ in range(sized(1, 10)):
        disk.fill()
        assert work_until_it_is_noticed(work, server, witness).cash < work.truth["cash"]
        assert ADVICE in server.log
        assert server.get("/").status == 200
        disk.clear()
        witness.until_exact(server, work)


@pytest.mark.parametrize("ending", sized([signal.SIGTERM], [signal.SIGTERM, signal.SIGKILL]))
def test_a_restart_while_it_is_full_loses_nothing(processes, disk, work, home, state, ending):
    server, witness = processes.serve(home, state, command=disk.exporter), Witness()
    witness.until_exact(server, work)
    disk.fill()
    work_until_it_is_noticed(work, server, witness)
    assert server.stop(ending) in (0, -signal.SIGKILL)

    disk.fill()  # with what the stop gave back
    server = processes.serve(home, state, command=disk.exporter)
    server.logged(ADVICE)
    assert "Traceback" not in server.log and "damaged" not in server.log
    server.close()

    disk.clear()
    witness.until_exact(processes.serve(home, state, command=disk.exporter), work)


def test_a_first_start_on_a_full_disk_is_refused_and_spoils_no_later_one(processes, disk, work, home, state):
    disk.fill()
    server = processes.serve(home, state, command=disk.exporter)
    assert (server.wait(), ADVICE in server.log) == (1, True), server.log
    disk.clear()
    Witness().until_exact(processes.serve(home, state, command=disk.exporter), work)
