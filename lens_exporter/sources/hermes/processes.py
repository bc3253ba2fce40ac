"""Whether the process that wrote a gateway's files still runs. It is never signalled, nor is its lock tried.

Pids are reused, so Hermes records a fingerprint beside each: the process's start. On Linux that is in ticks since
boot, and exact. Elsewhere it is in hundredths of a second since the epoch, and moves when the clock is set.
"""

import re
from pathlib import Path
from typing import NamedTuple

import psutil

from lens_exporter.sources.hermes.cells import plausible_time

_DRIFT_SECONDS = 5
_PROC = Path("/proc")
_START_TICKS_FIELD = 19  # of /proc/PID/stat, counted from after the command's name
_GATEWAY_COMMAND = re.compile(r"hermes.*( gateway|gateway[/\\]run\.py)( |$)|hermes-gateway(\.exe)?( |$)", re.IGNORECASE)


class ProcessId(NamedTuple):
    pid: int
    fingerprint: float | None = None  # old releases record none outside Linux
    is_fingerprint_unreadable: bool = False


class GatewayProcess:
    """`started_at` is None until the process has been seen alive, and stays when it ends."""

    def __init__(self, identity: ProcessId) -> None:
        self.identity, self._pid = identity, identity.pid
        self.started_at: float | None = None
        if identity.fingerprint and not self.is_alive():
            self._pid = _pid_outside_container(identity.pid, identity.fingerprint) or identity.pid

    def is_alive(self, heartbeat_at: float | None = None) -> bool | None:
        """None where a process has the pid, and there is no telling whether it is the gateway."""
        try:
            process = psutil.Process(self._pid)
            is_alive = process.status() != psutil.STATUS_ZOMBIE and self._is_gateway(process, heartbeat_at)
            if is_alive:
                self.started_at = process.create_time()
        except (psutil.AccessDenied, PermissionError):
            return None
        except (psutil.Error, OSError, OverflowError):
            return False
        return is_alive

    def _is_gateway(self, process: psutil.Process, heartbeat_at: float | None) -> bool | None:
        fingerprint = self.identity.fingerprint
        if fingerprint is None:
            if _GATEWAY_COMMAND.search(" ".join(process.cmdline())):
                return True
            return None if self.identity.is_fingerprint_unreadable else False
        if not can_drift(fingerprint):
            return _start_ticks(_PROC / str(process.pid)) == fingerprint
        if is_same_start(fingerprint, process.create_time() * 100):
            return True
        # However far the clock was set: a process that took over the pid began after the gateway's last heartbeat.
        return heartbeat_at is not None and process.create_time() < heartbeat_at


def can_drift(fingerprint: float) -> bool:
    """The value tells its kind, as a gateway in a container need not run on the exporter's system."""
    return plausible_time(fingerprint / 100) is not None


def is_same_start(fingerprint: float, other: float) -> bool:
    return abs(fingerprint - other) <= (_DRIFT_SECONDS * 100 if can_drift(fingerprint) else 0)


def is_same_process(one: ProcessId, other: ProcessId) -> bool:
    """In a container, each gateway has the same pid."""
    if one.fingerprint is None or other.fingerprint is None:
        return one.pid == other.pid
    return one.pid == other.pid and is_same_start(one.fingerprint, other.fingerprint)


def boot_time() -> float:
    return psutil.boot_time()


def _pid_outside_container(pid: int, fingerprint: float) -> int | None:
    """Linux shows a container's processes to its host under other pids, with the same fingerprints."""
    for folder in _PROC.glob("[0-9]*"):
        try:
            if _start_ticks(folder) == fingerprint:
                status = (folder / "status").read_bytes().partition(b"\nNSpid:")[2]
                if status.partition(b"\n")[0].split()[-1:] == [b"%d" % pid]:
                    return int(folder.name)
        except OSError:
            continue  # it has just ended
    return None


def _start_ticks(folder: Path) -> int | None:
    fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
    return int(fields[_START_TICKS_FIELD]) if len(fields) > _START_TICKS_FIELD else None
