"""What a gateway's files say of it. A field that is None is absent or unreadable."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.fields import Fields, count, flag, moment, number, one_of, text, texts
from lens_exporter.sources.hermes.processes import ProcessId
from lens_exporter.sources.hermes.small_files import TEXT_SIZE_LIMIT, Document
from lens_exporter.sources.hermes.versions import release_number


class PlatformEntry(NamedTuple):
    state: str | None
    needs_attention: bool | None
    updated_at: float | None
    is_time_unreadable: bool
    writer: ProcessId | None


class Status(NamedTuple):
    process: ProcessId | None = None
    state: str | None = None
    updated_at: float | None = None
    active_agents: int | None = None
    served_profiles: tuple[str, ...] | None = None  # empty for a gateway that serves its own profile alone
    platforms: Mapping[str, PlatformEntry] = {}
    hermes_version: str | None = None


class Heartbeat(NamedTuple):
    pid: int | None = None
    at: float | None = None
    started_at: float | None = None


class Lifecycle(NamedTuple):
    """Releases after 0.19 write it as the gateway starts, and on every way out that a process can notice."""

    pid: int | None = None
    has_exited: bool | None = None
    exited_at: float | None = None
    exit_code: int | None = None


def status_file(home: Path) -> Document[Status | None]:
    return Document(home / "gateway_state.json", _status, None)


def pid_file(home: Path) -> Document[ProcessId | None]:
    return Document(home / "gateway.pid", _pid, None, shapes=(dict, int))


def heartbeat_file(home: Path) -> Document[Heartbeat | None]:
    return Document(home / "state" / "gateway.heartbeat", _heartbeat, None)


def lifecycle_file(home: Path) -> Document[Lifecycle]:
    return Document(home / "state" / "gateway.lifecycle.json", _lifecycle, Lifecycle())


def starts_file(home: Path) -> Document[tuple[float, ...]]:
    """From 0.19, a line with the time of each of the last 40 starts."""
    return Document(home / "gateway-starts.log", _starts, (), load=_lines, shapes=(list,), size_limit=TEXT_SIZE_LIMIT)


def _lines(content: bytes) -> list[str]:
    return content.decode("utf-8-sig", "replace").splitlines()


def _starts(file: Fields) -> tuple[float, ...]:
    times = []
    for line in texts(file.value):
        try:
            times += [moment(float(field)) for field in line.split()[:1]]
        except ValueError:
            file.unreadable.add("a start's time")
    return tuple(times)


def _status(file: Fields) -> Status:
    served = tuple(file.get("served_profiles", texts) or ())
    return Status(
        process=_process(file),
        state=file.need("gateway_state", text),
        updated_at=file.get("updated_at", moment),
        active_agents=file.get("active_agents", count),
        served_profiles=None if file.failed("served_profiles") else served,
        platforms={name(key): _platform(entry) for key, entry in file.child("platforms").entries()},
        hermes_version=file.get("code_version", release_number),
    )


def _platform(entry: Fields) -> PlatformEntry:
    needs_attention = bool(entry.get("needs_attention", flag))
    writer_pid = entry.get("writer_pid", count)
    return PlatformEntry(
        state=name(entry.need("state", text)) or None,
        needs_attention=None if entry.failed("needs_attention") else needs_attention,
        updated_at=entry.get("updated_at", moment),
        is_time_unreadable=entry.failed("updated_at"),
        writer=ProcessId(writer_pid, entry.get("writer_start_time", number)) if writer_pid else None,
    )


def _pid(file: Fields) -> ProcessId | None:
    """The oldest releases wrote the bare number."""
    return ProcessId(count(file.value)) if isinstance(file.value, int) else _process(file)


def _process(file: Fields) -> ProcessId | None:
    pid, fingerprint = file.need("pid", count), file.expect("start_time", number)
    return ProcessId(pid, fingerprint, file.failed("start_time")) if pid else None


def _heartbeat(file: Fields) -> Heartbeat:
    return Heartbeat(file.need("pid", count), file.need("updated_at", moment), file.get("start_time", moment))


def _lifecycle(file: Fields) -> Lifecycle:
    return Lifecycle(
        pid=file.need("pid", count),
        has_exited=file.need("phase", one_of({"running": False, "exited": True})),
        exited_at=file.get("exited_at", moment),
        exit_code=file.get("exit_code", count),
    )
