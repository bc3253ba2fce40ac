"""How each cron job stands, by Hermes's files and the runs that the ledger has counted."""

from collections import Counter
from typing import NamedTuple

from lens_exporter.analysis.readings import Readings
from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory, JobSlot
from lens_exporter.model.cron import CronError
from lens_exporter.sources.hermes.cron import CronFiles, CronJob
from lens_exporter.sources.hermes.cron_expression import parse_expression

_LEAST_GRACE, _MOST_GRACE = 2 * MINUTE, 2 * HOUR
_NEWS_SECONDS = 6 * HOUR  # how long to report a fault that no later run may ever clear
_USUAL_RUNS = 20
_MANY_JOBS = 5
_TICK_LAG_SECONDS = 150  # over two ticks


class JobStatus(NamedTuple):
    """None stands for unknown."""

    id: str
    name: str
    schedule: str
    enabled: bool | None
    is_overdue: bool | None
    failure_streak: int | None
    is_undelivered: bool
    last_run_at: float | None
    succeeded_at: float | None
    next_run_at: float | None
    last_run_seconds: float | None
    error: CronError | None  # of its last run, if that failed
    missed_at: float | None
    running_since: float | None
    usual_seconds: float | None  # only while it runs


class FailedOneOff(NamedTuple):
    id: str
    name: str
    error: CronError


def shown_jobs(ledger: Ledger, files: CronFiles) -> list[CronJob]:
    """Gauges cannot be summed into `other`, so past the limit the jobs that run come first."""
    return sorted(files.jobs, key=lambda job: job.enabled is False)[: ledger.labels.limits["cron_job"]]


def job_statuses(ledger: Ledger, readings: Readings) -> list[JobStatus]:
    slots = ledger.cron.slots(readings.profile.name)
    return [_status(ledger, readings, job, slots.get(job.id)) for job in shown_jobs(ledger, readings.cron)]


def _status(ledger: Ledger, readings: Readings, job: CronJob, slot: JobSlot | None) -> JobStatus:
    profile, now = readings.profile.name, readings.cron_read_at
    history = readings.cron_histories.get(job.id, JobHistory())
    streak = _failure_streak(job, history)
    running_since = readings.cron.activity.running.get(job.id)
    is_waiting_for_itself = running_since is not None and not job.is_once
    return JobStatus(
        id=job.id,
        name=job.shown_name(history.hidden_name),
        schedule=job.schedule,
        enabled=job.enabled,
        is_overdue=False if is_waiting_for_itself else is_overdue(job, now),
        failure_streak=streak,
        is_undelivered=job.delivery_failed,
        last_run_at=max(history.finished_at, job.last_run_at or 0) or None,
        succeeded_at=history.succeeded_at,
        next_run_at=None if job.enabled is False else job.next_run_at,
        last_run_seconds=history.seconds or _session_seconds(ledger, job, history),
        error=_last_error(ledger, profile, job) if streak else None,
        missed_at=slot.missed_at if slot and _is_news(slot.noticed_at, now) else None,
        running_since=running_since,
        usual_seconds=usual_seconds(ledger, profile, job.id) if running_since else None,
    )


def vanished_jobs(ledger: Ledger, readings: Readings) -> int | None:
    """The most enabled jobs that went between two polls, less those added since. None where there never were any.

    An owner who tidies up removes a few of the jobs, so a loss counts only if it is large, or of most of them.
    """
    if not (slots := ledger.cron.slots(readings.profile.name)):
        return None
    lasting = [slot for slot in slots.values() if slot.is_enabled and slot.final_run_after is None]
    losses = Counter(slot.gone_at for slot in lasting if slot.gone_at and _is_news(slot.gone_at, readings.cron_read_at))
    most = 0
    for gone_at, lost in losses.items():
        kept = sum(
            slot.first_seen_at < gone_at and (slot.gone_at is None or slot.gone_at > gone_at) for slot in lasting
        )
        added = sum(slot.first_seen_at >= gone_at and slot.gone_at is None for slot in lasting)
        if lost > kept or lost >= _MANY_JOBS:
            most = max(most, lost - added)
    return most


def failed_one_offs(ledger: Ledger, readings: Readings) -> list[FailedOneOff]:
    """Jobs whose only or final run has lately failed. Hermes removes or completes them, and never tries again."""
    profile = readings.profile.name
    slots, listed = ledger.cron.slots(profile), {job.id: job for job in readings.cron.jobs}
    runs = ledger.cron.failed_since(profile, readings.cron_read_at - _NEWS_SECONDS) if readings.cron_read_at else []
    histories = ledger.cron.histories(profile, {run.job for run in runs})
    found = []
    for run in runs:
        job, slot, history = listed.get(run.job), slots.get(run.job), histories.get(run.job)
        if history is None or history.finished_at != run.finished_at or not history.failure_streak:
            continue
        if job:
            has_ended = job.has_ended
        elif slot:
            has_ended = slot.final_run_after is not None and run.started_at > slot.final_run_after
        else:  # it came and went between two polls
            has_ended = history.recorded == 1 and readings.cron.has_every_job
        if has_ended:
            found.append(FailedOneOff(run.job, slot.name if slot else run.job, run.error or CronError.OTHER))
    return found[: ledger.labels.limits["cron_job"]]


def is_ticker_failing(files: CronFiles) -> bool | None:
    """It beats, but its ticks end in errors. None where Hermes does not say how they end."""
    beat, clean, failed = files.ticked_at, files.ticked_cleanly_at, files.tick_failed_at
    if beat is None:
        return None
    if failed and failed > (clean or 0) and beat - failed < _TICK_LAG_SECONDS:
        return True
    return None if clean is None else beat - clean > _TICK_LAG_SECONDS


def _is_news(at: float | None, now: float) -> bool:
    return at is not None and now - at < _NEWS_SECONDS


def _last_error(ledger: Ledger, profile: str, job: CronJob) -> CronError:
    """The job's own word stands in while the ledger lacks its last run."""
    for run in ledger.cron.last_runs(profile, job.id, 1, failed=True):
        is_last = (run.finished_at or 0) >= (job.last_run_at or 0)
        if is_last and run.error and run.error is not CronError.OTHER:
            return run.error
    return job.last_error or CronError.OTHER


def usual_seconds(ledger: Ledger, profile: str, job: str) -> float | None:
    """Nine in ten of its recent good runs took no longer, so one that once hung does not hide the next."""
    runs = ledger.cron.last_runs(profile, job, _USUAL_RUNS, failed=False)
    seconds = sorted(run.seconds for run in runs if run.seconds)
    return seconds[-1 - len(seconds) // 10] if seconds else None


def _failure_streak(job: CronJob, history: JobHistory) -> int | None:
    # The job knows of no run that crashed, and `once` beside a daemon may be ahead of the ledger.
    is_ledger_current = history.finished_at > 0 and history.finished_at >= (job.last_run_at or 0)
    if is_ledger_current and history.failure_streak:
        failed = True
    elif is_ledger_current and history.succeeded_at == history.finished_at and job.last_run_at:
        failed = False
    elif job.last_run_failed is None:
        return job.failure_streak
    else:
        failed = job.last_run_failed
    return max(1, history.failure_streak, job.failure_streak or 0) if failed else 0


def _session_seconds(ledger: Ledger, job: CronJob, history: JobHistory) -> float | None:
    """Before 0.19, only the run's session tells how long it took."""
    session = ledger.activity.last_cron_session(job.id, history.finished_at) if history.finished_at else None
    if session and session.ended_at and abs(session.ended_at - history.finished_at) < MINUTE:
        return max(0, session.ended_at - session.key.started_at)
    return None


def is_overdue(job: CronJob, now: float) -> bool | None:
    """Late by over half its period, within limits, or Hermes cannot work out its next run. None if unknown."""
    if job.enabled is False:
        return False
    if not job.is_due_time_known:
        return None
    if job.next_run_at is None:
        is_late = job.cannot_schedule
    else:
        # A one-off job keeps its next run while it runs.
        is_late = now - max(job.next_run_at, job.claimed_at or 0, job.held_until or 0) > _grace(job)
    return None if is_late and job.enabled is None else is_late


def _grace(job: CronJob) -> float:
    if job.is_once:
        return _LEAST_GRACE
    expression = parse_expression(job.expression) if job.expression else None
    period = expression.shortest_gap if expression else job.interval
    if period is None:
        return _MOST_GRACE  # past this, a job is late on any schedule
    return min(max(period / 2, _LEAST_GRACE), _MOST_GRACE)
