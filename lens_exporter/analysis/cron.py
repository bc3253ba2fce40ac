"""How each cron job stands, by Hermes's files and the runs that the ledger has counted."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from apscheduler.triggers.cron import CronTrigger

from lens_exporter.analysis.readings import Readings
from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory
from lens_exporter.sources.hermes.cron import CronFiles, CronJob

_LEAST_GRACE, _MOST_GRACE = 2 * MINUTE, 2 * HOUR
_STEP_PAST_THE_HOUR = re.compile(r"^\*/([6-9]\d|\d{3,})$")  # hourly to Hermes, but the trigger refuses it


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


def shown_jobs(ledger: Ledger, files: CronFiles) -> list[CronJob]:
    """Gauges cannot be summed into `other`, so past the limit the jobs that run come first."""
    return sorted(files.jobs, key=lambda job: job.enabled is False)[: ledger.labels.limits["cron_job"]]


def job_statuses(ledger: Ledger, readings: Readings) -> list[JobStatus]:
    return [
        _status(ledger, job, readings.cron_histories.get(job.id, JobHistory()), readings.cron_read_at)
        for job in shown_jobs(ledger, readings.cron)
    ]


def _status(ledger: Ledger, job: CronJob, history: JobHistory, now: float) -> JobStatus:
    return JobStatus(
        id=job.id,
        # Once its prompt is edited, only the ledger knows that a name was cut from it.
        name=job.id if history.hidden_name == job.name_digest else job.name,
        schedule=job.schedule,
        enabled=job.enabled,
        is_overdue=is_overdue(job, now),
        failure_streak=_failure_streak(job, history),
        is_undelivered=job.delivery_failed,
        last_run_at=max(history.finished_at, job.last_run_at or 0) or None,
        succeeded_at=history.succeeded_at,
        next_run_at=None if job.enabled is False else job.next_run_at,
        last_run_seconds=history.seconds or _session_seconds(ledger, job, history),
    )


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
    session = ledger.activity.last_cron_run(job.id) if history.finished_at else None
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
        is_late = now - max(job.next_run_at, job.claimed_at or 0) > _grace(job)
    return None if is_late and job.enabled is None else is_late


def _grace(job: CronJob) -> float:
    if job.is_once:
        return _LEAST_GRACE
    period = job.interval or (_period(job.expression) if job.expression else None)
    if period is None:
        return _MOST_GRACE  # past this, a job is late on any schedule
    return min(max(period / 2, _LEAST_GRACE), _MOST_GRACE)


@lru_cache(maxsize=1024)
def _period(expression: str) -> float:
    """The shortest gap. The day fields are left out, as a gap of a day is past the most grace anyway."""
    try:
        minute, hour, *_ = expression.split()
        trigger = CronTrigger(minute=_STEP_PAST_THE_HOUR.sub("0", minute), hour=hour, timezone=UTC)
    except ValueError:
        return HOUR if expression.strip() == "@hourly" else 2 * _MOST_GRACE
    times = [trigger.get_next_fire_time(None, datetime(2026, 1, 1, tzinfo=UTC))]
    for _ in range(60):
        times.append(trigger.get_next_fire_time(times[-1], times[-1]))
    return float(min(later - earlier for earlier, later in pairwise(times)).total_seconds())
