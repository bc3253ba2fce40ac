"""A profile's cron jobs, their finished runs, and the ticker's heartbeat. Prompts and errors go no further."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.hermes.cells import digest, name, plausible_time
from lens_exporter.sources.hermes.database import DatabaseState, database_state, read_database
from lens_exporter.sources.hermes.large_cells import rows_of
from lens_exporter.sources.hermes.small_files import Count, SmallFile, from_json, iso_time

_DEFAULT_NAME_CHARS = 50
_FAILED_STATUSES = ("error", "blocked_config")
_RUN_COLUMNS, _NEWEST_RUNS = "job_id, status, claimed_at, started_at, finished_at", "ORDER BY rowid DESC LIMIT 5000"


@dataclass(frozen=True)
class CronJob:
    id: str
    name: str  # the id, unless the user chose one
    name_digest: int  # of the name that Hermes has
    schedule: str
    is_once: bool
    interval: float | None
    expression: str | None
    enabled: bool
    cannot_schedule: bool
    next_run_at: float | None
    claimed_at: float | None  # renewed each minute while a one-off job runs
    last_run_at: float | None  # when it finished
    last_run_failed: bool
    delivery_failed: bool
    completed: int
    failure_streak: int | None


class CronRun(NamedTuple):
    job: str
    started_at: float
    finished_at: float | None
    failed: bool
    crashed: bool  # found dead later, so `finished_at` is not its end


class CronFiles(NamedTuple):
    jobs: Sequence[CronJob] = ()
    runs: Sequence[CronRun] = ()
    ticked_at: float | None = None
    ticked_cleanly_at: float | None = None


class _Schedule(Struct):
    kind: str | None = None
    minutes: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    expr: str | None = None
    display: str | None = None


class _Repeat(Struct):
    completed: Annotated[int, Meta(ge=0, le=10**8)] | None = None


class _Claim(Struct):
    at: str | None = None


class _Job(Struct):
    id: str | int
    schedule: _Schedule | str | None = None
    repeat: _Repeat | int | None = None
    name: Any = None
    prompt: Any = None
    script: Any = None
    enabled: bool | None = True
    state: str | None = None
    next_run_at: str | None = None
    run_claim: _Claim | None = None
    last_run_at: str | None = None
    last_status: str | None = None
    last_delivery_error: Any = None
    failure_streak: Count | None = None


class _JobsFile(Struct):
    jobs: list[_Job]


class CronReader:
    def __init__(self, home: Path) -> None:
        folder = home / "cron"
        self._jobs = SmallFile(folder / "jobs.json", _parse_jobs, None)
        self._ticks = [
            SmallFile(folder / each, _parse_tick, None) for each in ("ticker_heartbeat", "ticker_last_success")
        ]
        self._executions = folder / "executions.db"
        self._read_for: tuple[DatabaseState | None, Sequence[CronJob]] | None = None
        self._runs: Sequence[CronRun] = ()
        self._is_settled = False

    def read(self) -> CronFiles:
        # Jobs first, so that every run which they tell of is already among the executions.
        jobs = self._jobs.read() or ()
        read_for = database_state(self._executions), jobs
        if read_for != self._read_for or not self._is_settled:
            rows = read_database(self._executions, _fetch_runs) if read_for[0] else []
            self._runs = [run for row in rows if (run := _decode_run(*row))]
            # Read once more after a change, as `stat` can miss a commit that follows at once.
            self._is_settled, self._read_for = read_for == self._read_for, read_for
        return CronFiles(jobs, self._runs, *[tick.read() for tick in self._ticks])


def _parse_jobs(content: bytes) -> list[CronJob]:
    document: Any = from_json(content, _JobsFile | list[_Job])  # type: ignore[arg-type]
    jobs = map(_decode_job, document if isinstance(document, list) else document.jobs)
    return [*{job.id: job for job in jobs}.values()]


def _decode_job(job: _Job) -> CronJob:
    if not (job_id := name(str(job.id))):
        raise ValueError
    schedule = job.schedule if isinstance(job.schedule, _Schedule) else _Schedule(display=job.schedule)
    return CronJob(
        id=job_id,
        name=_chosen_name(job) or job_id,
        name_digest=digest(str(job.name).encode("utf-8", "replace")),
        schedule=name(schedule.display or schedule.expr or schedule.kind),
        is_once=schedule.kind == "once",
        interval=schedule.minutes * MINUTE if schedule.kind == "interval" and schedule.minutes else None,
        expression=schedule.expr if schedule.kind == "cron" else None,
        enabled=bool(job.enabled) and job.state not in ("paused", "completed"),
        cannot_schedule=job.state == "error",
        next_run_at=iso_time(job.next_run_at),
        claimed_at=iso_time(job.run_claim.at) if job.run_claim else None,
        last_run_at=iso_time(job.last_run_at),
        last_run_failed=job.last_status in _FAILED_STATUSES,
        delivery_failed=bool(job.last_delivery_error) or job.last_status == "delivery_failed",
        # A one-off job counts its run before it begins.
        completed=(job.repeat.completed or 0) if isinstance(job.repeat, _Repeat) and job.last_run_at else 0,
        failure_streak=job.failure_streak,
    )


def _chosen_name(job: _Job) -> str:
    """Hermes names a job after the start of its prompt, and keeps that name when the prompt is edited."""
    text = job.name if isinstance(job.name, str) else ""
    sources = [str(source) for source in (job.prompt, job.script) if source]
    cut_from = [each[:_DEFAULT_NAME_CHARS].strip() for source in sources for each in (source, source.strip())]
    looks_cut = _DEFAULT_NAME_CHARS - 2 <= len(text) <= _DEFAULT_NAME_CHARS or "\n" in text
    return "" if looks_cut or text.strip() in cut_from else name(text)


def _parse_tick(content: bytes) -> float:
    """The time comes first. Releases after 0.19 add the writer's pid."""
    first_field, *_ = content.decode("utf-8-sig").split()
    if (at := plausible_time(float(first_field))) is None:
        raise ValueError
    return at


def _fetch_runs(db: sqlite3.Connection, _: DatabaseState) -> list[tuple[Any, ...]]:
    has_tables = db.execute("SELECT 1 FROM sqlite_master").fetchone()  # none while Hermes is creating it
    return rows_of(db, "executions", _RUN_COLUMNS, _NEWEST_RUNS) if has_tables else []


def _decode_run(job: object, status: object, *times: object) -> CronRun | None:
    """None for a bad row. Its job's own count of runs still has it."""
    try:
        claimed_at, started_at, finished_at = (iso_time(name(each)) for each in times)
    except ValueError:
        return None
    start = started_at or claimed_at
    if not (start and name(job)):
        return None
    return CronRun(name(job), start, finished_at, status in (b"failed", b"unknown"), status == b"unknown")
