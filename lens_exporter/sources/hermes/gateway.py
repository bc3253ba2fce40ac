"""Whether a profile's gateway is alive.

`running` in its state file proves nothing: it stays after `kill -9`, and an idle gateway leaves the file
untouched for days. The heartbeat and the process decide. Where a field that would decide is unreadable, the verdict
is unknown.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.gateway_files import (
    Heartbeat,
    Lifecycle,
    PlatformEntry,
    Status,
    heartbeat_file,
    lifecycle_file,
    pid_file,
    starts_file,
    status_file,
)
from lens_exporter.sources.hermes.processes import GatewayProcess, ProcessId, can_drift, is_same_start
from lens_exporter.sources.hermes.small_files import refresh_all, unreadable_in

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
    state: str | None
    needs_attention: bool | None


@dataclass(frozen=True)
class Gateway:
    """None stands for unknown."""

    is_up: bool | None
    state: GatewayState | None
    updated_at: float
    started_at: float | None
    heartbeat_at: float | None
    active_agents: int | None
    served_profiles: tuple[str, ...] | None
    platforms: Mapping[str, Platform]  # those of a served profile are keyed "profile:platform"
    hermes_version: str | None
    process: ProcessId | None
    listed_starts: tuple[float, ...]
    launcher: str = ""  # the profile whose files these are; `serving_gateway` fills it in


class GatewayReader:
    """Follows one profile's own gateway. `gateway` is None where none is set up."""

    def __init__(self, home: Path) -> None:
        self._status, self._pid = status_file(home), pid_file(home)
        self._heartbeat, self._lifecycle = heartbeat_file(home), lifecycle_file(home)
        self._starts = starts_file(home)
        self._process: GatewayProcess | None = None
        self.gateway: Gateway | None = None

    @property
    def unreadable(self) -> list[UnreadableFact]:
        return unreadable_in(self._status, self._pid, self._heartbeat, self._lifecycle, self._starts)

    def refresh(self, now: float) -> None:
        """Raises SourceError for the files that cannot be read, after judging by the others."""
        try:
            refresh_all([self._status, self._pid, self._heartbeat, self._lifecycle, self._starts])
        finally:
            # What a broken file said earlier may be of a process that has since been replaced.
            beat = self._heartbeat.content if self._heartbeat.is_current else Heartbeat()
            lifecycle = self._lifecycle.content if self._lifecycle.is_current else Lifecycle()
            status = self._current_status(beat or Heartbeat(), lifecycle)
            self.gateway = self._judge(status, beat, lifecycle, now) if status else None

    def _current_status(self, beat: Heartbeat, lifecycle: Lifecycle) -> Status | None:
        """The state file, with its process taken from the other files where they know better."""
        status, in_pid_file = self._status.content, self._pid.content if self._pid.is_current else None
        if not self._status.is_current:
            status = (status or Status())._replace(process=None, state=None, active_agents=None)
        elif status is None:
            return Status(in_pid_file, GatewayState.STARTING, served_profiles=()) if in_pid_file else None

        process = status.process or in_pid_file
        if lifecycle.pid and (process is None or _has_outlived(status, beat, lifecycle)):
            if process:
                status = status._replace(state=GatewayState.RUNNING, active_agents=None)
            process = ProcessId(lifecycle.pid, is_fingerprint_unreadable=True)
        if process and process.is_fingerprint_unreadable and in_pid_file and in_pid_file.pid == process.pid:
            process = in_pid_file
        return status._replace(process=process)

    def _judge(self, status: Status, beat: Heartbeat | None, lifecycle: Lifecycle, now: float) -> Gateway:
        pid = status.process.pid if status.process else None
        if beat and pid and beat.pid not in (pid, None):
            beat = None
        if lifecycle.pid != pid:
            lifecycle = Lifecycle()
        is_alive, seen_start = self._look_at(status.process, beat.at if beat else None)
        if beat and beat.at and seen_start and beat.at <= seen_start:
            beat = None  # an earlier process's, which had the same pid
        heartbeat_at = beat.at if beat else None
        is_beating = heartbeat_at is not None and abs(now - heartbeat_at) <= HEARTBEAT_SECONDS
        last_write = max(heartbeat_at or 0, status.updated_at or 0)

        is_up: bool | None
        if status.state in _DECLARED_DOWN:
            is_up = False
        elif is_alive:
            is_up = True
        elif (is_alive is False and seen_start) or (lifecycle.has_exited and (lifecycle.exited_at or 0) >= last_write):
            is_up = False  # it is known to have ended, so its last heartbeat need not grow old first
        elif is_beating:
            is_up = True  # in a container, where we cannot see its process
        elif is_alive is None or (beat and heartbeat_at is None):
            is_up = None
        else:
            is_up = False

        if is_up and heartbeat_at and not is_beating:
            state: GatewayState | None = GatewayState.UNRESPONSIVE
        elif is_up:
            state = _DECLARED_UP.get(status.state or "", GatewayState.RUNNING)
        else:
            state = None if is_up is None else _why_down(status, lifecycle)
        # The heartbeat's start is on the same clock as the platforms' times. The kernel's moves when the clock is set.
        started_at = (beat.started_at if beat else None) or seen_start
        return Gateway(
            is_up=is_up,
            state=state,
            updated_at=status.updated_at or 0,
            started_at=started_at,
            heartbeat_at=heartbeat_at,
            active_agents=status.active_agents,
            served_profiles=status.served_profiles,
            platforms=_current_platforms(status, started_at),
            hermes_version=status.hermes_version,
            process=status.process,
            listed_starts=self._starts.content,
        )

    def _look_at(self, identity: ProcessId | None, heartbeat_at: float | None) -> tuple[bool | None, float | None]:
        """Whether the process is alive, and when it began if it has ever been seen."""
        if identity is None:
            return None, None
        if self._process is None or self._process.identity != identity:
            self._process = GatewayProcess(identity)
        return self._process.is_alive(heartbeat_at), self._process.started_at


def _has_outlived(status: Status, beat: Heartbeat, lifecycle: Lifecycle) -> bool:
    """Whether another gateway is at work than the one that wrote the state file last, as after a takeover."""
    if status.process is None or status.updated_at is None or lifecycle.has_exited is not False:
        return False
    return lifecycle.pid == beat.pid != status.process.pid and (beat.at or 0) > status.updated_at


def _why_down(status: Status, lifecycle: Lifecycle) -> GatewayState | None:
    if status.state is not None:
        return _DECLARED_DOWN.get(status.state, GatewayState.CRASHED)
    if lifecycle.has_exited is False:
        return GatewayState.CRASHED
    return GatewayState.STOPPED if lifecycle.exit_code == 0 else None


def _current_platforms(status: Status, started_at: float | None) -> dict[str, Platform]:
    """Entries outlive restarts, and the removal of their platform."""
    platforms = {}
    for key, entry in status.platforms.items():
        is_current = _is_current(entry, status.process, started_at)
        if is_current:
            platforms[key] = Platform(entry.state, entry.needs_attention)
        elif is_current is None:
            platforms[key] = Platform(None, None)
    return platforms


def _is_current(entry: PlatformEntry, process: ProcessId | None, started_at: float | None) -> bool | None:
    if entry.writer and process:
        written, recorded = entry.writer.fingerprint, process.fingerprint
        if entry.writer.pid != process.pid:
            return False
        if written is not None and recorded is not None:
            if is_same_start(written, recorded):
                return True
            if not can_drift(recorded):
                return False
    if entry.is_time_unreadable:
        return None
    return started_at is None or entry.updated_at is None or entry.updated_at >= started_at
