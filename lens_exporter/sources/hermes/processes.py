"""Whether the process that wrote a gateway's files still runs. It is never signalled, nor is its lock tried."""

import re
import sys
from pathlib import Path

import psutil

_PROC = Path("/proc")
_START_TICKS_FIELD = 19  # of /proc/PID/stat, counted from after the command's name
_GATEWAY_COMMAND = re.compile(r"hermes.*( gateway|gateway[/\\]run\.py)( |$)|hermes-gateway(\.exe)?( |$)", re.IGNORECASE)


class GatewayProcess:
    """`started_at` is None unless it has been seen alive, and stays when it ends."""

    def __init__(self, pid: int, fingerprint: float | None) -> None:
        self.identity = pid, fingerprint
        self.started_at = _started_at(pid, fingerprint)
        if fingerprint and not self.started_at:
            pid = _pid_outside_container(pid, fingerprint) or pid
        self._pid, self._fingerprint = pid, fingerprint

    def is_alive(self) -> bool:
        started_at = _started_at(self._pid, self._fingerprint)
        self.started_at = started_at or self.started_at
        return started_at is not None


def _started_at(pid: int, fingerprint: float | None) -> float | None:
    """None unless `pid` is that very gateway. Pids are reused, so it must have the fingerprint too."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        if fingerprint is None:
            is_same = bool(_GATEWAY_COMMAND.search(" ".join(process.cmdline())))
        elif sys.platform == "linux":
            is_same = _start_ticks(_PROC / str(pid)) == fingerprint
        else:
            is_same = abs(process.create_time() * 100 - fingerprint) <= 1
        return process.create_time() if is_same else None
    except (psutil.Error, OSError, OverflowError):
        return None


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
