"""Cron jobs and their ticker."""

from collections.abc import Iterator

from lens_exporter.analysis.cron import failed_one_offs, is_overdue, is_ticker_failing, job_statuses, vanished_jobs
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.cron import CronError
from lens_exporter.model.tallies import Tally

collector = Collector("Cron", rests_on="cron")

INFO = collector.gauge(
    "lens_cron_job_info",
    "cron_job name schedule",
    "Always 1. The name is the one that you chose; one that Hermes cut from the prompt is replaced by the id.",
    lean=WHOLE,
)
ENABLED = collector.gauge(
    "lens_cron_job_enabled", "cron_job", "0 if the job is paused or has run its course.", lean=WHOLE
)
OVERDUE = collector.gauge(
    "lens_cron_job_overdue", "cron_job", "1 if it is late by over half its period (2 minutes to 2 hours).", lean=WHOLE
)
LAST_FAILED = collector.gauge("lens_cron_job_last_run_failed", "cron_job", "1 if its last run failed or crashed.")
STREAK = collector.gauge("lens_cron_job_failure_streak", "cron_job", "Runs that have failed in a row.", lean=WHOLE)
UNDELIVERED = collector.gauge(
    "lens_cron_job_last_delivery_failed", "cron_job", "1 if its last result did not reach its target.", lean=WHOLE
)
LAST_RUN = collector.gauge("lens_cron_job_last_run_timestamp_seconds", "cron_job", "When its last run finished.")
LAST_SUCCESS = collector.gauge(
    "lens_cron_job_last_success_timestamp_seconds", "cron_job", "When it last succeeded, if known."
)
NEXT_RUN = collector.gauge(
    "lens_cron_job_next_run_timestamp_seconds", "cron_job", "When an enabled job is next due.", lean=WHOLE
)
DURATION = collector.gauge("lens_cron_job_last_run_duration_seconds", "cron_job", "How long its last run took.")
ERROR = collector.gauge(
    "lens_cron_job_last_error_info",
    "cron_job error",
    f"Always 1. Why its last run failed, if it did: {', '.join(f'`{each}`' for each in CronError)}.",
    lean=WHOLE,
)
MISSED = collector.gauge(
    "lens_cron_job_missed_slot_timestamp_seconds",
    "cron_job",
    "A time at which it was due and never ran. Present until it runs, is edited or is paused, and 6 hours at most.",
    lean=WHOLE,
)
RUN_START = collector.gauge(
    "lens_cron_job_run_start_timestamp_seconds", "cron_job", "While it runs: since when. From Hermes 0.19.", lean=WHOLE
)
USUAL = collector.gauge(
    "lens_cron_job_usual_duration_seconds",
    "cron_job",
    "While it runs: the 90th percentile of its last 20 good runs, if it has had one.",
    lean=WHOLE,
)
ONE_OFF_FAILED = collector.gauge(
    "lens_cron_one_off_failure_info",
    "cron_job name error",
    "Always 1. A job whose only or final run failed in the last 6 hours.",
    lean=WHOLE,
)
VANISHED = collector.gauge(
    "lens_cron_jobs_vanished",
    "",
    "Enabled jobs that went at once in the last 6 hours and were not replaced, if they were most, or 5 or more.",
    lean=WHOLE,
)
TICKER_FAILING = collector.gauge(
    "lens_cron_ticker_failing", "", "1 if the scheduler's latest ticks ended in errors.", lean=WHOLE
)
TICK = collector.gauge(
    "lens_cron_ticker_heartbeat_timestamp_seconds", "", "The scheduler's last tick, due each minute.", lean=WHOLE
)
CLEAN_TICK = collector.gauge("lens_cron_ticker_last_success_timestamp_seconds", "", "Its last tick without an error.")
collector.counter("lens_cron_runs_total", Tally.CRON_RUNS, "Finished runs.")
collector.counter("lens_cron_run_failures_total", Tally.CRON_FAILURES, "Runs that are known to have failed.")
collector.counter("lens_cron_cost_usd_total", Tally.CRON_COST, "Cash spent by its runs and their subagents.")
collector.counter("lens_cron_tokens_total", Tally.CRON_TOKENS, "Tokens used by its runs and their subagents.")


def _inputs(home: Home, profile: str) -> object:
    readings = home.readings[profile]
    overdue = [is_overdue(job, readings.cron_read_at) for job in readings.cron.jobs]
    changes = home.changes(profile, Topic.SESSIONS, Topic.CRON)
    return readings.cron, readings.cron_histories, overdue, changes, home.minute


@collector.for_each_profile(_inputs)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    readings = home.readings[profile]
    yield TICK.sample(readings.cron.ticked_at)
    yield CLEAN_TICK.sample(readings.cron.ticked_cleanly_at)
    yield TICKER_FAILING.sample(is_ticker_failing(readings.cron))
    yield VANISHED.sample(vanished_jobs(home.ledger, readings))
    for ended in failed_one_offs(home.ledger, readings):
        yield ONE_OFF_FAILED.sample(1, cron_job=ended.id, name=ended.name, error=ended.error)
    for job in job_statuses(home.ledger, readings):
        yield INFO.sample(1, cron_job=job.id, name=job.name, schedule=job.schedule)
        yield ENABLED.sample(job.enabled, cron_job=job.id)
        yield OVERDUE.sample(job.is_overdue, cron_job=job.id)
        yield LAST_FAILED.sample(None if job.failure_streak is None else job.failure_streak > 0, cron_job=job.id)
        yield STREAK.sample(job.failure_streak, cron_job=job.id)
        yield UNDELIVERED.sample(job.is_undelivered, cron_job=job.id)
        yield LAST_RUN.sample(job.last_run_at, cron_job=job.id)
        yield LAST_SUCCESS.sample(job.succeeded_at, cron_job=job.id)
        yield NEXT_RUN.sample(job.next_run_at, cron_job=job.id)
        yield DURATION.sample(job.last_run_seconds, cron_job=job.id)
        yield MISSED.sample(job.missed_at, cron_job=job.id)
        yield RUN_START.sample(job.running_since, cron_job=job.id)
        yield USUAL.sample(job.usual_seconds, cron_job=job.id)
        if job.error:
            yield ERROR.sample(1, cron_job=job.id, error=job.error)
