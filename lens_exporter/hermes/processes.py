"""Whether the process that wrote a gateway's files still runs. It is never signalled, nor is its lock tried."""

import sys
from pathlib import Path

import psutil

_PROC = Path("/proc")
_START_TICKS_FIELD = 19  # of /proc/PID/stat, counted from after the command's name


def gateway_started_at(pid: int, fingerprint: float | None) -> float | None:
    """None unless `pid` is that very gateway. Pids are reused, so it must have the fingerprint too."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        if fingerprint is None:
            command = " ".join(process.cmdline())
            is_same = "hermes" in command.lower() and "gateway" in command
        elif sys.platform == "linux":
            is_same = _start_ticks(_PROC / str(pid)) == fingerprint
        else:
            is_same = abs(process.create_time() * 100 - fingerprint) <= 1
        return process.create_time() if is_same else None
    except (psutil.Error, OSError, OverflowError):
        return None


def pid_outside_container(pid: int, fingerprint: float) -> int | None:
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
