"""A profile's cron jobs, their finished runs, and the ticker's heartbeat. Prompts and errors go no further."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.clock import MINUTE
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.cells import MAX_CALLS, digest, name
from lens_exporter.sources.hermes.fields import Fields, anything, count, flag, moment, number, one_of, text
from lens_exporter.sources.hermes.small_files import Document, SmallFile, refresh_all
from lens_exporter.sources.hermes.tables import TableFile

_DEFAULT_NAME_CHARS = 50
_STATUS_HAS_FAILED = {
    **dict.fromkeys(["error", "blocked_config"], True),
    **dict.fromkeys(["ok", "delivery_failed", "delivery_queued"], False),
}
_UNFINISHED_RUNS = ("claimed", "running")
_RUN_STATUSES = {status: status for status in (*_UNFINISHED_RUNS, "completed", "failed", "unknown")}
_RUN_COLUMNS = ("job_id", "status", "claimed_at", "started_at", "finished_at")
_MOST_RUNS = 5_000


@dataclass(frozen=True)
class CronJob:
    """A flag that is None is unknown."""

    id: str
    name: str  # the id, unless the user chose one
    name_digest: int | None  # of the name that Hermes has
    schedule: str
    is_once: bool
    interval: float | None
    expression: str | None
    enabled: bool | None
    cannot_schedule: bool
    next_run_at: float | None
    claimed_at: float | None  # renewed each minute while a one-off job runs
    is_due_time_known: bool  # false if a field that tells when it is due is unreadable
    last_run_at: float | None  # when it finished
    last_run_failed: bool | None
    delivery_failed: bool
    completed: int
    failure_streak: int | None


class CronRun(NamedTuple):
    job: str
    started_at: float
    finished_at: float | None
    failed: bool | None
    crashed: bool  # found dead later, so `finished_at` is not its end


class CronFiles(NamedTuple):
    jobs: Sequence[CronJob] = ()
    runs: Sequence[CronRun] = ()
    ticked_at: float | None = None
    ticked_cleanly_at: float | None = None
    has_every_job: bool = True  # if not, a job that is not listed may still exist


class _JobList(NamedTuple):
    jobs: Sequence[CronJob] = ()
    has_every_job: bool = True


class CronReader:
    """Follows the cron files of one profile. `files` has what could be read."""

    def __init__(self, home: Path) -> None:
        folder = home / "cron"
        self._jobs = Document(folder / "jobs.json", _decode_jobs, _JobList(), shapes=(dict, list))
        self._runs = TableFile(folder / "executions.db", "executions", _RUN_COLUMNS, _decode_run, _MOST_RUNS)
        self._tick = SmallFile(folder / "ticker_heartbeat", _parse_tick, None)
        self._clean_tick = SmallFile(folder / "ticker_last_success", _parse_tick, None)
        self.files = CronFiles()

    @property
    def unreadable(self) -> list[UnreadableFact]:
        return self._jobs.unreadable + self._runs.unreadable

    @property
    def are_jobs_current(self) -> bool:
        return self._jobs.is_current

    @property
    def are_runs_current(self) -> bool:
        return self._runs.is_current

    def refresh(self) -> None:
        """Raises SourceError for the files that cannot be read, after taking what the others hold."""
        try:
            # Jobs first, so that every run which they tell of is already among the executions.
            refresh_all([self._jobs, self._runs, self._tick, self._clean_tick])
        finally:
            jobs, has_every_job = self._jobs.content
            self.files = CronFiles(
                jobs=jobs if has_every_job else _with_earlier(jobs, self.files.jobs),
                runs=self._runs.content,
                # The last tick that could be read would grow old, and look like a dead ticker.
                ticked_at=self._tick.content if self._tick.is_current else None,
                ticked_cleanly_at=self._clean_tick.content if self._clean_tick.is_current else None,
                has_every_job=has_every_job and self._jobs.is_current,
            )


def _with_earlier(jobs: Sequence[CronJob], earlier: Sequence[CronJob]) -> list[CronJob]:
    """A job whose entry cannot be read has not vanished. It stays as last seen, but for when it is due."""
    listed = {job.id for job in jobs}
    return [
        *jobs,
        *(replace(job, next_run_at=None, is_due_time_known=False) for job in earlier if job.id not in listed),
    ]


def _decode_jobs(file: Fields) -> _JobList:
    listing = file if isinstance(file.value, list) else file.child("jobs")
    if not isinstance(listing.value, list):
        raise ValueError
    decoded = [_decode_job(entry) for entry in listing.elements()]
    by_id = {job.id: job for job in decoded if job}
    return _JobList([*by_id.values()], has_every_job=all(decoded))


def _decode_job(job: Fields) -> CronJob | None:
    if (job_id := job.need("id", _job_id)) is None:
        return None
    schedule = job.child("schedule")
    if isinstance(schedule.value, str):
        schedule = Fields({"display": schedule.value, "kind": ""})
    kind = schedule.need("kind", text)
    minutes = schedule.need("minutes", number) if kind == "interval" else None
    expression = schedule.need("expr", text) if kind == "cron" else None

    state = job.get("state", text)
    enabled = job.need("enabled", flag) if "enabled" in job else True
    next_run_at = job.expect("next_run_at", moment)
    claim = job.child("run_claim")
    claimed_at = claim.get("at", moment)

    has_run = bool(job.get("last_run_at", anything) or job.get("last_status", anything))
    last_run_at = job.need("last_run_at", moment) if has_run else None
    last_run_failed = job.need("last_status", one_of(_STATUS_HAS_FAILED)) if has_run else False
    repeat = job.child("repeat")
    completed = None if isinstance(repeat.value, int) else repeat.get("completed", _run_count)

    chosen_name, name_digest = _name(job)
    return CronJob(
        id=job_id,
        name=chosen_name or job_id,
        name_digest=name_digest,
        schedule=name(schedule.get("display", text) or expression or kind),
        is_once=kind == "once",
        interval=minutes * MINUTE if minutes else None,
        expression=expression,
        enabled=False if state in ("paused", "completed") else enabled,
        cannot_schedule=state == "error",
        next_run_at=next_run_at,
        claimed_at=claimed_at,
        is_due_time_known=claim.is_whole and not job.failed("next_run_at"),
        last_run_at=last_run_at,
        last_run_failed=last_run_failed,
        delivery_failed=bool(job.get("last_delivery_error", anything))
        or job.get("last_status", anything) == "delivery_failed",
        completed=(completed or 0) if last_run_at else 0,  # a one-off job counts its run before it begins
        failure_streak=job.get("failure_streak", count),
    )


def _job_id(value: object) -> str:
    if not (job_id := name(str(value) if type(value) is int else text(value))):
        raise ValueError
    return job_id


def _run_count(value: object) -> int:
    if (runs := count(value)) > MAX_CALLS:
        raise ValueError
    return runs


def _name(job: Fields) -> tuple[str, int | None]:
    """The name if the user chose it, and a digest of whatever name the job has.

    Hermes names a job after the start of its prompt or script, and keeps that name when the prompt is edited.
    """
    written, script = job.get("name", text), job.get("script", text)
    prompt = job.get("prompt", text)
    if written is None or job.failed("prompt", "script"):
        return "", None  # it may be the text of a prompt
    sources = [source for source in (prompt, script) if source]
    if not sources and "prompt" not in job:  # it may have moved to any other field
        job.note("prompt")
        sources = [field.value for key, field in job.entries() if key != "name" and isinstance(field.value, str)]
    starts = [each[:_DEFAULT_NAME_CHARS].strip() for source in sources for each in (source, source.strip())]
    looks_cut = _DEFAULT_NAME_CHARS - 2 <= len(written) <= _DEFAULT_NAME_CHARS or "\n" in written
    is_chosen = not looks_cut and written.strip() not in starts
    return name(written) if is_chosen else "", digest(written.encode("utf-8", "replace"))


def _parse_tick(content: bytes) -> float:
    """The time comes first. Releases after 0.19 add the writer's pid."""
    first_field, *_ = content.decode("utf-8-sig").split()
    return moment(float(first_field))


def _decode_run(row: Fields) -> CronRun | None:
    """None for a run that has no job or no place in time. Its job's own count of runs still has it."""
    job, status = row.need("job_id", _job_id), row.need("status", one_of(_RUN_STATUSES))
    started_at = row.expect("started_at", moment) or row.need("claimed_at", moment)
    is_unfinished = status in _UNFINISHED_RUNS
    finished_at = row.need("finished_at", moment) if status and not is_unfinished else row.get("finished_at", moment)
    if not (job and started_at and (finished_at or is_unfinished)):
        return None
    failed = None if status is None else status in ("failed", "unknown")
    return CronRun(job, started_at, finished_at, failed, crashed=status == "unknown")
