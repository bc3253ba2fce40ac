"""Cron jobs and their scheduler."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Kind, Scope, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import HERMES, JOB_PAGE
from lens_exporter.alerts.text import Choice, Text

TITLE = "Cron"

_STREAK = Threshold("cron_failure_streak", "1", scope=Scope.JOB)
_OVERDUE, _UNDELIVERED = switch("cron_overdue", Scope.JOB), switch("cron_undelivered", Scope.JOB)
_TICKER_SILENCE = Threshold("cron_ticker_silence_seconds", "5m", Kind.SECONDS)

_JOB = "Profile {profile}: cron job {name}"
_NAMED = "* ignoring (name, schedule) group_left (name) lens_cron_job_info"
# The scheduler runs in the gateway.
_UNLESS_HELD = """unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1"""


def _named(metrics: Metrics, series: list[Series]) -> Iterator[Series]:
    for each in series:
        for info in metrics.related("lens_cron_job_info", each):
            yield each.with_labels(name=info.labels["name"])


def _unless_held(metrics: Metrics, series: list[Series]) -> list[Series]:
    """Without those of profiles that the owner has stopped, paused or parked."""
    return [
        each
        for each in series
        if not metrics.value("lens_gateway_state", each, state="stopped")
        and not any(pause.value for pause in metrics.related("lens_profile_paused", each))
    ]


def _overdue(metrics: Metrics) -> Iterator[Series]:
    """With how late each is, or 0 if it has no next run."""
    overdue = metrics.switched_on(_OVERDUE.key, metrics.where("lens_cron_job_overdue", 1))
    for each in _named(metrics, _unless_held(metrics, overdue)):
        due_at = metrics.value("lens_cron_job_next_run_timestamp_seconds", each)
        yield each.with_value(0 if due_at is None else metrics.now - due_at)


def _dead_tickers(metrics: Metrics) -> list[Series]:
    silent = metrics.reaching(_TICKER_SILENCE.key, metrics.ages("lens_cron_ticker_heartbeat_timestamp_seconds"))
    with_jobs = [each for each in silent if any(job.value for job in metrics.related("lens_cron_job_enabled", each))]
    return _unless_held(metrics, with_jobs)


ALERTS = [
    Alert(
        name="LensCronFailing",
        thresholds=[_STREAK],
        expr=f"""
        (lens_cron_job_failure_streak {_STREAK.reached()})
          {_NAMED}
        """,
        condition=lambda metrics: _named(
            metrics, metrics.reaching(_STREAK.key, metrics.series("lens_cron_job_failure_streak"))
        ),
        wait="5m",
        rests_after_waking=True,
        subject="{name}",
        summary=f"{_JOB} has failed {{value:#time}} in a row.",
        action=f"Run `{HERMES} cron list` to see the error.",
        over=f"{_JOB} is no longer failing.",
        page=JOB_PAGE,
        meaning="So many of a job's runs failed in a row.",
        runbook="""
        - **Look:** the job's page lists its runs. `hermes -p PROFILE cron list` shows the error.
        - **Stop:** mend it and run it again with `hermes -p PROFILE cron run JOB`, or pause it with `cron pause JOB`.
        """,
    ),
    Alert(
        name="LensCronOverdue",
        thresholds=[_OVERDUE],
        expr=f"""
        (
          (time() - lens_cron_job_next_run_timestamp_seconds or 0 * lens_cron_job_overdue)
          and lens_cron_job_overdue == 1
          {_OVERDUE.is_on()}
        ) {_NAMED}
        {_UNLESS_HELD}
        """,
        condition=_overdue,
        wait="5m",
        rests_after_waking=True,
        muted_by={"LensGatewayDown": "profile", "LensCronTickerDead": "profile"},
        subject="{name}",
        summary=Text(
            f"{_JOB} {{how}}.",
            how=Choice("value", {"0": "has no next run"}, "is {value:duration} late"),
        ),
        action=f"Run `{HERMES} cron status`. Jobs run only while a gateway does.",
        over=f"{_JOB} is no longer late.",
        page=JOB_PAGE,
        meaning="A job is late by over half its period (2 minutes to 2 hours), or Hermes cannot work out its next run.",
        runbook="""
        - **Look:** `hermes -p PROFILE cron status`. Jobs run only while a gateway does.
        - **Stop:** start the gateway, correct the schedule, or pause the job.
        """,
    ),
    Alert(
        name="LensCronUndelivered",
        thresholds=[_UNDELIVERED],
        expr=f"""
        (lens_cron_job_last_delivery_failed == 1 {_UNDELIVERED.is_on()})
          {_NAMED}
        """,
        condition=lambda metrics: _named(
            metrics, metrics.switched_on(_UNDELIVERED.key, metrics.where("lens_cron_job_last_delivery_failed", 1))
        ),
        wait="5m",
        rests_after_waking=True,
        subject="{name}",
        summary=f"{_JOB} ran, but its last result did not reach its chat.",
        action=f"Run `{HERMES} cron list` to see the delivery error.",
        over=f"{_JOB} no longer has an undelivered result.",
        page=JOB_PAGE,
        meaning="A job's last result did not reach its target.",
        runbook="""
        - **Look:** `hermes -p PROFILE cron list` shows the delivery error.
        - **Stop:** correct the job's target, or connect its platform. The alert resolves after the next run that is
          delivered.
        """,
    ),
    Alert(
        name="LensCronTickerDead",
        thresholds=[_TICKER_SILENCE],
        expr=f"""
        time() - lens_cron_ticker_heartbeat_timestamp_seconds
          {_TICKER_SILENCE.reached()}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        {_UNLESS_HELD}
        """,
        condition=_dead_tickers,
        wait="2m",
        rests_after_waking=True,
        muted_by={"LensGatewayDown": "profile"},
        subject="cron",
        summary="Profile {profile}: the cron scheduler has been silent for {value:duration}, so no job runs.",
        action=f"Run `{HERMES} gateway restart`.",
        over="Profile {profile}: the cron scheduler is no longer silent.",
        meaning="The scheduler has not ticked that long, and a job is enabled.",
        runbook="""
        - **Look:** `hermes -p PROFILE cron status`, and `logs/errors.log`.
        - **Stop:** [restart the gateway](#stopping-an-agent).
        """,
    ),
]
