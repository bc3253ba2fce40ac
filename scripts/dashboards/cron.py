"""Cron jobs, and the scheduler that runs them."""

from grafana_foundation_sdk.builders import stat

from scripts.dashboards.panels import tile
from scripts.dashboards.promql import BY_PROFILE, count, increase, past_threshold, series, since, worst
from scripts.dashboards.style import ANY_IS_BAD, BAD, CASH, COUNT, GOOD, NOTABLE, PLAIN, SECONDS, USD, Words, tint
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, Page, table

_JOB = BY_PROFILE.plus("cron_job")
_JOB_INFO = series("lens_cron_job_info")
_STATES: Words = {
    "6": ("Failing", BAD),
    "5": ("Missed a run", BAD),
    "4": ("Overdue", BAD),
    "3": ("Runs too long", NOTABLE),
    "2": ("Undelivered", NOTABLE),
    "1": ("OK", GOOD),
    "0": ("Paused", PLAIN),
}


def _job(name: str) -> str:
    return _JOB.max(series(f"lens_cron_job_{name}"))


_RUNNING_FOR = since(_job("run_start_timestamp_seconds"))
_PROFILE_PAUSED = f"{series('lens_profile_paused')} == 1"


def _overrunning() -> str:
    """As LensCronOverrunning judges it: three times its usual time, or two hours for a job that has none."""
    usual = _job("usual_duration_seconds")
    limit = _JOB.max(series("lens_alert_threshold", 'threshold="cron_overrun_seconds"'))
    return f"({_RUNNING_FOR} >= 3 * {usual} or {_RUNNING_FOR} >= 7200 unless {usual}) >= {limit}"


def _state() -> str:
    """The worst of `_STATES` that holds. The last failure of a paused job, or in a paused profile, is no problem."""
    enabled = _job("enabled")
    paused = f"{enabled} == 0 or 0 * {enabled} and on (instance, profile) {_PROFILE_PAUSED}"
    conditions = {
        6: f"{_job('failure_streak')} > 0",
        5: _job("missed_slot_timestamp_seconds"),
        4: f"{_job('overdue')} > 0",
        3: _overrunning(),
        2: f"{_job('last_delivery_failed')} > 0",
        1: enabled,
    }
    return f"({paused} or {worst(_JOB, conditions)})"


def _scheduler_faults() -> str:
    """One series for each profile whose scheduler should work and does not, or whose jobs have vanished."""
    beat = series("lens_cron_ticker_heartbeat_timestamp_seconds")
    silent = past_threshold(since(beat), "cron_ticker_silence_seconds")
    stopped = series("lens_gateway_state", 'state="stopped"')
    idle = (
        f"({silent} or {series('lens_cron_ticker_failing')} == 1) and on (instance, profile) {_job('enabled')} == 1 "
        f"unless on (instance, profile) ({stopped} == 1 or {_PROFILE_PAUSED})"
    )
    return BY_PROFILE.max(f"{idle} or {past_threshold(series('lens_cron_jobs_vanished'), 'cron_jobs_vanished')}")


def faults_tile() -> stat.Panel:
    one_offs = _JOB.max(series("lens_cron_one_off_failure_info"))
    return tile(
        "Cron faults",
        "Jobs that failed, missed a run, are overdue, run far too long or were not delivered, plus schedulers that "
        "do no work or have lost their jobs. What you have paused is no fault.",
        count(f"{_state()} > 1 or {one_offs} or {_scheduler_faults()}"),
        COUNT,
        scale=ANY_IS_BAD,
    )


JOBS = table(
    "Cron jobs",
    "Those in trouble come first. Runs and cash are for the dashboard's time range. A negative time to the next run "
    "means that the job is late.",
    _JOB,
    _state(),
    [
        Label("Job", "name", source=_JOB_INFO, page=Page("/cron/{profile}/{cron_job}", _JOB_INFO), width=215),
        PROFILE,
        Figure("State", _state(), COUNT, words=_STATES),
        Figure("Failed in a row", _job("failure_streak"), COUNT, scale={None: PLAIN, 1: BAD}),
        Label("Error", "error", source=series("lens_cron_job_last_error_info"), width=100),
        Label("Schedule", "schedule", source=_JOB_INFO),
        Figure("Since success", since(_job("last_success_timestamp_seconds")), SECONDS),
        Figure("Next run in", f"{_job('next_run_timestamp_seconds')} - time()", SECONDS),
        Figure("Last run took", _job("last_run_duration_seconds"), SECONDS),
        Figure("Runs", _JOB.sum(increase("lens_cron_runs_total")), COUNT, width=70),
        Figure("Cash", _JOB.sum(increase("lens_cron_cost_usd_total")), USD, scale=tint(CASH), width=80),
        INSTANCE,
    ],
    empty="No chosen profile has a cron job.",
)
