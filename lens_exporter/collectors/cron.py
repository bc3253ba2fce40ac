"""Cron jobs and their ticker."""

from collections.abc import Mapping

from lens_exporter.analysis.cron import is_overdue
from lens_exporter.collectors.family import Family, Samples, counter, gauge
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.cron import JobHistory
from lens_exporter.model.tallies import Tally
from lens_exporter.sources.hermes.cron import CronFiles, CronJob

INFO = gauge(
    "lens_cron_job_info",
    "cron_job name schedule",
    "Always 1. The name is the one that you chose; one that Hermes cut from the prompt is replaced by the id.",
)
ENABLED = gauge("lens_cron_job_enabled", "cron_job", "0 if the job is paused or has run its course.")
OVERDUE = gauge("lens_cron_job_overdue", "cron_job", "1 if it is late by over half its period (2 minutes to 2 hours).")
LAST_FAILED = gauge("lens_cron_job_last_run_failed", "cron_job", "1 if its last run failed or crashed.")
STREAK = gauge("lens_cron_job_failure_streak", "cron_job", "Runs that have failed in a row.")
UNDELIVERED = gauge("lens_cron_job_last_delivery_failed", "cron_job", "1 if its last result did not reach its target.")
LAST_RUN = gauge("lens_cron_job_last_run_timestamp_seconds", "cron_job", "When its last run finished.")
LAST_SUCCESS = gauge("lens_cron_job_last_success_timestamp_seconds", "cron_job", "When it last succeeded, if known.")
NEXT_RUN = gauge("lens_cron_job_next_run_timestamp_seconds", "cron_job", "When an enabled job is next due.")
DURATION = gauge("lens_cron_job_last_run_duration_seconds", "cron_job", "How long its last run took.")
TICK = gauge("lens_cron_ticker_heartbeat_timestamp_seconds", "", "The scheduler's last tick, due each minute.")
CLEAN_TICK = gauge("lens_cron_ticker_last_success_timestamp_seconds", "", "Its last tick without an error.")
_JOB_GAUGES = [ENABLED, OVERDUE, LAST_FAILED, STREAK, UNDELIVERED, LAST_RUN, LAST_SUCCESS, NEXT_RUN, DURATION]
FAMILIES = [
    INFO,
    *_JOB_GAUGES,
    counter("lens_cron_runs_total", Tally.CRON_RUNS, "cron_job", "Finished runs."),
    counter("lens_cron_run_failures_total", Tally.CRON_FAILURES, "cron_job", "Runs that are known to have failed."),
    counter("lens_cron_cost_usd_total", Tally.CRON_COST, "cron_job", "Cash spent by its runs and their subagents."),
    counter("lens_cron_tokens_total", Tally.CRON_TOKENS, "cron_job", "Tokens used by its runs and their subagents."),
    TICK,
    CLEAN_TICK,
]


def shown_jobs(ledger: Ledger, files: CronFiles) -> list[CronJob]:
    """Gauges cannot be summed into `other`, so past the limit the jobs that run come first."""
    return sorted(files.jobs, key=lambda job: not job.enabled)[: ledger.labels.limits["cron_job"]]


def collect(ledger: Ledger, files: CronFiles, histories: Mapping[str, JobHistory], now: float) -> dict[Family, Samples]:
    jobs = shown_jobs(ledger, files)
    by_job = {job.id: _job_values(ledger, job, histories.get(job.id, JobHistory()), now) for job in jobs}
    return {
        INFO: {(job.id, _shown_name(job, histories), job.schedule): 1 for job in jobs},
        TICK: {(): files.ticked_at} if files.ticked_at else {},
        CLEAN_TICK: {(): files.ticked_cleanly_at} if files.ticked_cleanly_at else {},
        **{
            family: {(job,): value for job, values in by_job.items() if (value := values[family]) is not None}
            for family in _JOB_GAUGES
        },
    }


def _shown_name(job: CronJob, histories: Mapping[str, JobHistory]) -> str:
    """Once its prompt is edited, only the ledger knows that a name was cut from it."""
    return job.id if histories.get(job.id, JobHistory()).hidden_name == job.name_digest else job.name


def _job_values(ledger: Ledger, job: CronJob, history: JobHistory, now: float) -> dict[Family, float | None]:
    # The job knows of no run that crashed, and `once` beside a daemon may be ahead of the ledger.
    failed = history.failure_streak > 0 if history.finished_at >= (job.last_run_at or 0) else job.last_run_failed
    return {
        ENABLED: job.enabled,
        OVERDUE: is_overdue(job, now),
        LAST_FAILED: failed,
        STREAK: max(1, history.failure_streak, job.failure_streak or 0) if failed else 0,
        UNDELIVERED: job.delivery_failed,
        LAST_RUN: max(history.finished_at, job.last_run_at or 0) or None,
        LAST_SUCCESS: history.succeeded_at,
        NEXT_RUN: job.next_run_at if job.enabled else None,
        DURATION: history.seconds or _session_seconds(ledger, job, history),
    }


def _session_seconds(ledger: Ledger, job: CronJob, history: JobHistory) -> float | None:
    """Before 0.19 only the run's session tells."""
    session = ledger.activity.last_cron_run(job.id) if history.finished_at else None
    if session and session.ended_at and abs(session.ended_at - history.finished_at) < MINUTE:
        return max(0, session.ended_at - session.key.started_at)
    return None
