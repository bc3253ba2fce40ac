"""A profile's cron jobs, their finished runs, and the ticker's heartbeat. Prompts and errors go no further."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.clock import MINUTE
from lens_exporter.model.cron import CronError, CronRun
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.cells import MAX_CALLS, digest, name
from lens_exporter.sources.hermes.cron_errors import MOST_RUNS, error_class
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
_RUN_COLUMNS = ("job_id", "status", "claimed_at", "started_at", "finished_at", "error")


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
    has_ended: bool  # it has had all its runs
    cannot_schedule: bool
    next_run_at: float | None
    utc_offset: float | None  # of Hermes's clock at `next_run_at`
    held_until: float | None  # while it waits for a provider's quota
    has_one_run_left: bool  # after which Hermes removes or completes it
    claimed_at: float | None  # renewed each minute while a one-off job runs
    is_due_time_known: bool  # false if a field that tells when it is due is unreadable
    last_run_at: float | None  # when it finished
    last_run_failed: bool | None
    last_error: CronError | None
    delivery_failed: bool
    completed: int
    failure_streak: int | None

    def shown_name(self, hidden_name: int | None) -> str:
        """Once its prompt is edited, only the ledger's `hidden_name` tells that a name was cut from it."""
        return self.id if hidden_name == self.name_digest else self.name


class _Execution(NamedTuple):
    run: CronRun
    is_lost_claim: bool  # another scheduler had the job, so nothing ran


class CronActivity(NamedTuple):
    """By job."""

    running: Mapping[str, float] = {}  # since when
    last_claims: Mapping[str, float] = {}  # when a scheduler last took it up, whatever came of that


class CronFiles(NamedTuple):
    jobs: Sequence[CronJob] = ()
    runs: Sequence[CronRun] = ()
    ticked_at: float | None = None
    ticked_cleanly_at: float | None = None
    tick_failed_at: float | None = None
    activity: CronActivity = CronActivity()
    has_every_job: bool = True  # if not, a job that is not listed may still exist


class _JobList(NamedTuple):
    jobs: Sequence[CronJob] = ()
    has_every_job: bool = True


class CronReader:
    """Follows the cron files of one profile. `files` has what could be read."""

    def __init__(self, home: Path) -> None:
        folder = home / "cron"
        self._jobs = Document(folder / "jobs.json", _decode_jobs, _JobList(), shapes=(dict, list))
        self._runs = TableFile(folder / "executions.db", "executions", _RUN_COLUMNS, _decode_run, MOST_RUNS)
        self._tick = SmallFile(folder / "ticker_heartbeat", _parse_tick, None)
        self._clean_tick = SmallFile(folder / "ticker_last_success", _parse_tick, None)
        self._failed_tick = SmallFile(folder / "ticker_last_error", _parse_failed_tick, None)
        self._executions: Sequence[_Execution] = ()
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
            refresh_all([self._jobs, self._runs, self._tick, self._clean_tick, self._failed_tick])
        finally:
            jobs, has_every_job = self._jobs.content
            runs, activity = self.files.runs, self.files.activity
            if self._executions is not self._runs.content:
                self._executions = self._runs.content
                runs = [each.run for each in self._executions if not each.is_lost_claim]
                activity = _activity(self._executions)
            self.files = CronFiles(
                jobs=jobs if has_every_job else _with_earlier(jobs, self.files.jobs),
                runs=runs,
                activity=activity,
                # The last tick that could be read would grow old, and look like a dead ticker.
                ticked_at=self._tick.content if self._tick.is_current else None,
                ticked_cleanly_at=self._clean_tick.content if self._clean_tick.is_current else None,
                tick_failed_at=self._failed_tick.content if self._failed_tick.is_current else None,
                has_every_job=has_every_job and self._jobs.is_current,
            )


def _activity(executions: Sequence[_Execution]) -> CronActivity:
    """A run that was killed stays `running` until the scheduler restarts, so only a job's latest run is believed."""
    oldest_first = sorted(executions, key=lambda each: each.run.started_at)
    latest = {each.run.job: each.run for each in oldest_first if not each.is_lost_claim}
    return CronActivity(
        running={job: run.started_at for job, run in latest.items() if run.finished_at is None},
        last_claims={each.run.job: each.run.started_at for each in oldest_first},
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
    times = None if isinstance(repeat.value, int) else repeat.get("times", number)
    is_blocked = job.get("last_status", anything) == "blocked_config"
    last_error = CronError.CONFIG if is_blocked else error_class(job.get("last_error", anything))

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
        has_ended=state == "completed",
        cannot_schedule=state == "error",
        next_run_at=next_run_at,
        utc_offset=job.get("next_run_at", _utc_offset) if next_run_at else None,
        held_until=job.get("quota_hold_until", moment),
        has_one_run_left=kind == "once" or bool(times and times - (completed or 0) <= 1),
        claimed_at=claimed_at,
        is_due_time_known=claim.is_whole and not job.failed("next_run_at"),
        last_run_at=last_run_at,
        last_run_failed=last_run_failed,
        last_error=last_error if last_run_failed else None,
        delivery_failed=bool(job.get("last_delivery_error", anything))
        or job.get("last_status", anything) == "delivery_failed",
        completed=(completed or 0) if last_run_at else 0,  # a one-off job counts its run before it begins
        failure_streak=job.get("failure_streak", count),
    )


def _job_id(value: object) -> str:
    if not (job_id := name(str(value) if type(value) is int else text(value))):
        raise ValueError
    return job_id


def _utc_offset(value: object) -> float | None:
    offset = datetime.fromisoformat(value).utcoffset() if isinstance(value, str) else None
    return None if offset is None else offset.total_seconds()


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
    return name(written) if is_chosen else "", digest_of_name(written)


def digest_of_name(written: str) -> int:
    return digest(written.encode("utf-8", "replace"))


def _parse_tick(content: bytes) -> float:
    """The time comes first. Releases after 0.19 add the writer's pid."""
    first_field, *_ = content.decode("utf-8-sig").split()
    return moment(float(first_field))


def _parse_failed_tick(content: bytes) -> float | None:
    """The lines after the first are private. A file without a time says nothing."""
    try:
        return _parse_tick(content.partition(b"\n")[0])
    except ValueError:
        return None


def _decode_run(row: Fields) -> _Execution | None:
    """None for a run that has no job or no place in time. Its job's own count of runs still has it."""
    job, status = row.need("job_id", _job_id), row.need("status", one_of(_RUN_STATUSES))
    started_at = row.expect("started_at", moment) or row.need("claimed_at", moment)
    is_unfinished = status in _UNFINISHED_RUNS
    finished_at = row.need("finished_at", moment) if status and not is_unfinished else row.get("finished_at", moment)
    if not (job and started_at and (finished_at or is_unfinished)):
        return None
    failed = None if status is None else status in ("failed", "unknown")
    if status != "failed":
        error = CronError.CRASHED if status == "unknown" else None
        return _Execution(CronRun(job, started_at, finished_at, failed, error), is_lost_claim=False)
    message = str(row.get("error", anything) or "")
    never_began = "started_at" in row and row.get("started_at", anything) is None
    is_lost_claim = message.endswith("execution was not started.") or (
        never_began and (not message or "claim" in message.lower())
    )
    return _Execution(CronRun(job, started_at, finished_at, failed, error_class(message)), is_lost_claim)
