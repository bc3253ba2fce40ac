"""Whether a profile's gateway is alive.

`running` in its state file proves nothing: it stays after `kill -9`, and an idle gateway leaves the file
untouched for days. The heartbeat and the process decide.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.sources.hermes.cells import name, plausible_time
from lens_exporter.sources.hermes.processes import GatewayProcess
from lens_exporter.sources.hermes.small_files import Count, SmallFile, from_json, iso_time

HEARTBEAT_SECONDS = 90


class GatewayState(StrEnum):
    RUNNING = "running"
    STARTING = "starting"
    DEGRADED = "degraded"
    DRAINING = "draining"
    UNRESPONSIVE = "unresponsive"  # the process is there, but its heartbeat has stopped
    STOPPED = "stopped"
    STARTUP_FAILED = "startup_failed"
    CRASHED = "crashed"


_DECLARED_UP = {each.value: each for each in (GatewayState.STARTING, GatewayState.DEGRADED, GatewayState.DRAINING)}
_DECLARED_DOWN = {each.value: each for each in (GatewayState.STOPPED, GatewayState.STARTUP_FAILED)}


class Platform(NamedTuple):
    state: str
    needs_attention: bool


@dataclass(frozen=True)
class Gateway:
    state: GatewayState
    updated_at: float
    started_at: float | None
    heartbeat_at: float | None
    active_agents: int | None
    served_profiles: tuple[str, ...]
    platforms: Mapping[str, Platform]  # those of a served profile are keyed "profile:platform"

    @property
    def is_up(self) -> bool:
        return self.state not in (*_DECLARED_DOWN.values(), GatewayState.CRASHED)


class _PlatformEntry(Struct):
    state: str | None = None
    needs_attention: bool | None = None
    updated_at: str | None = None
    writer_pid: int | None = None
    writer_start_time: float | None = None


class _Process(Struct):
    pid: Count
    start_time: float | None = None


class _StateFile(_Process, kw_only=True):
    gateway_state: str
    updated_at: str | None = None
    active_agents: Count | None = None
    served_profiles: list[str] | None = None
    platforms: dict[str, _PlatformEntry] | None = None


class _Heartbeat(_Process, kw_only=True):
    updated_at: str


def _parse_state(content: bytes) -> _StateFile:
    record = from_json(content, _StateFile)
    for text in (record.updated_at, *[entry.updated_at for entry in (record.platforms or {}).values()]):
        iso_time(text)  # raises for a bad one
    return record


def _parse_heartbeat(content: bytes) -> tuple[_Heartbeat, float]:
    beat = from_json(content, _Heartbeat)
    return beat, iso_time(beat.updated_at) or 0


class GatewayReader:
    """Keeps the last good reading of one profile's own gateway. It is None where none is set up."""

    def __init__(self, home: Path) -> None:
        self._state = SmallFile(home / "gateway_state.json", _parse_state, None)
        self._pid = SmallFile(home / "gateway.pid", partial(from_json, shape=_Process), None)
        self._heartbeat = SmallFile(home / "state" / "gateway.heartbeat", _parse_heartbeat, None)
        self._process: GatewayProcess | None = None
        self.gateway: Gateway | None = None

    def refresh(self, now: float) -> None:
        record = self._state.read()
        if record is None and (process := self._pid.read()):
            record = _StateFile(process.pid, process.start_time, gateway_state="starting")
        self.gateway = self._judge(record, now) if record else None

    def _judge(self, record: _StateFile, now: float) -> Gateway:
        if self._process is None or self._process.identity != (record.pid, record.start_time):
            self._process = GatewayProcess(record.pid, record.start_time)
        is_alive, seen_start = self._process.is_alive(), self._process.started_at

        started_at, heartbeat_at = seen_start, None
        beat, beat_at = self._heartbeat.read() or (None, 0)
        # A heartbeat from before the start is an earlier process's, which had the same pid.
        if beat and beat.pid == record.pid and beat_at > (seen_start or 0):
            # Its own start is on the same clock as the platforms' times. The kernel's moves when the clock is set.
            started_at, heartbeat_at = plausible_time(beat.start_time) or seen_start, beat_at
        is_beating = heartbeat_at is not None and abs(now - heartbeat_at) <= HEARTBEAT_SECONDS

        if record.gateway_state in _DECLARED_DOWN:
            state = _DECLARED_DOWN[record.gateway_state]
        elif not is_alive and (seen_start or not is_beating):  # a process that we could see needs no waiting for
            state = GatewayState.CRASHED
        elif heartbeat_at and not is_beating:
            state = GatewayState.UNRESPONSIVE
        else:
            state = _DECLARED_UP.get(record.gateway_state, GatewayState.RUNNING)
        platforms = {
            name(key): Platform(name(entry.state), bool(entry.needs_attention))
            for key, entry in (record.platforms or {}).items()
            if _is_current(entry, record, started_at)
        }
        updated_at, served = iso_time(record.updated_at) or 0, tuple(record.served_profiles or ())
        return Gateway(state, updated_at, started_at, heartbeat_at, record.active_agents, served, platforms)


def _is_current(entry: _PlatformEntry, record: _StateFile, started_at: float | None) -> bool:
    """Entries outlive restarts, and the removal of their platform."""
    if entry.writer_pid is not None:
        return (entry.writer_pid, entry.writer_start_time) == (record.pid, record.start_time)
    updated_at = iso_time(entry.updated_at)
    return started_at is None or updated_at is None or updated_at >= started_at
