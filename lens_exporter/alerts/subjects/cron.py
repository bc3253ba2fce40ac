"""Cron jobs and their scheduler."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Incident, Kind, Scope, Symptom, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import API_ERROR_CURES, HELD_PROFILE, HERMES, JOB_PAGE, PROFILE_PAGE
from lens_exporter.alerts.subjects.answers import MODEL_WAIT_START
from lens_exporter.alerts.subjects.gateways import GATEWAY_EXPLAINS
from lens_exporter.alerts.text import Choice, Lookup, Text
from lens_exporter.common.clock import HOUR
from lens_exporter.model.cron import CronError

TITLE = "Cron"

_STREAK = Threshold("cron_failure_streak", "1", scope=Scope.JOB)
_OVERDUE, _UNDELIVERED = switch("cron_overdue", Scope.JOB), switch("cron_undelivered", Scope.JOB)
_TICKER_SILENCE = Threshold("cron_ticker_silence_seconds", "5m", Kind.SECONDS)
_MISSED, _ONE_OFF = switch("cron_missed", Scope.JOB), switch("cron_one_off_failed")
_OVERRUN = Threshold("cron_overrun_seconds", "15m", Kind.SECONDS, Scope.JOB)
_TICKER_FAILING, _VANISHED = switch("cron_ticker_failing"), Threshold("cron_jobs_vanished", "2")

_TIMES_THE_USUAL, _SECONDS_WITHOUT_HISTORY = 3, 2 * HOUR
_RUN_START, _USUAL = "lens_cron_job_run_start_timestamp_seconds", "lens_cron_job_usual_duration_seconds"
# A scheduler that does no work leaves many jobs behind at once.
_NOT_RUNNING = Incident("cron_not_running", ("profile",))
_SCHEDULER_FAULTS = GATEWAY_EXPLAINS | {"LensCronTickerDead": "profile", "LensCronTickerFailing": "profile"}
_LAST_ERROR, _ONE_JOB = "lens_cron_job_last_error_info", "profile cron_job"
_PROVIDERS_ERRORS = [error for error in CronError if error in API_ERROR_CURES]
_HOLDS = {"LensBrakeHoldsSession": _ONE_JOB, "LensBrakeHoldsJob": _ONE_JOB, **HELD_PROFILE}
_CAUSE = Choice(
    "error",
    {
        CronError.AUTH: " The provider refused its key or login.",
        CronError.BILLING: " The provider's account is out of credit.",
        CronError.RATE_LIMIT: " It met the provider's rate limit or quota.",
        CronError.TIMEOUT: " It ran into a timeout.",
        CronError.SERVER: " The provider had a server error.",
        CronError.REQUEST: " The provider rejected the request.",
        CronError.CONNECTION: " The connection to the provider failed.",
        CronError.SCRIPT: " Its script failed.",
        CronError.CONFIG: " Its config keeps it from running.",
        CronError.EMPTY_REPLY: " The model gave an empty reply.",
        CronError.LIMITED: " A limit stopped it before it was done.",
        CronError.INTERRUPTED: " It was interrupted.",
        CronError.CRASHED: " Hermes died during the run.",
    },
)
_SEE_THE_ERROR = f"Mend the error that `{HERMES} cron list` shows."
# A job can have a model of its own, which `hermes model` would not change.
_CURE = Choice(
    "error",
    {
        CronError.AUTH: API_ERROR_CURES["auth"],
        CronError.BILLING: "Add credit at the provider.",
        CronError.RATE_LIMIT: "Wait for the limit to reset.",
        CronError.SERVER: "Wait for the provider to recover.",
        **dict.fromkeys((CronError.CRASHED, CronError.INTERRUPTED), "Check that the gateway is up."),
    },
    _SEE_THE_ERROR,
)

_JOB = "Profile {profile}: cron job {name}"
_NAMED = "* ignoring (name, schedule) group_left (name) lens_cron_job_info"
# The scheduler runs in the gateway.
_UNLESS_STOPPED = 'unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1'
_UNLESS_HELD = f"""{_UNLESS_STOPPED}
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


def _missed(metrics: Metrics) -> Iterator[Series]:
    missed = metrics.switched_on(_MISSED.key, metrics.ages("lens_cron_job_missed_slot_timestamp_seconds"))
    return _named(metrics, _unless_held(metrics, missed))


def _overrunning(metrics: Metrics) -> Iterator[Series]:
    """`hermes pause` does not end a run, so it does not excuse one."""
    for run in metrics.reaching(_OVERRUN.key, metrics.ages(_RUN_START)):
        usual = metrics.value(_USUAL, run)
        limit = _SECONDS_WITHOUT_HISTORY if usual is None else _TIMES_THE_USUAL * usual
        if run.value >= limit and not metrics.value("lens_gateway_state", run, state="stopped"):
            yield from _named(metrics, [run])


def _with_jobs_to_run(metrics: Metrics, series: list[Series]) -> list[Series]:
    with_jobs = [each for each in series if any(job.value for job in metrics.related("lens_cron_job_enabled", each))]
    return _unless_held(metrics, with_jobs)


def _dead_tickers(metrics: Metrics) -> list[Series]:
    silent = metrics.reaching(_TICKER_SILENCE.key, metrics.ages("lens_cron_ticker_heartbeat_timestamp_seconds"))
    return _with_jobs_to_run(metrics, silent)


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
        wait="7m",  # longer than that of LensPoolNoKey, which may explain it
        rests_after_waking=True,
        symptoms=[
            Symptom(
                ["LensMessagesUnanswered", "LensPoolNoKey", "LensApiErrors"], _LAST_ERROR, _ONE_JOB, _PROVIDERS_ERRORS
            ),
            Symptom([*GATEWAY_EXPLAINS], _LAST_ERROR, _ONE_JOB, [CronError.CRASHED, CronError.INTERRUPTED]),
        ],
        muted_by=_HOLDS,
        subject="{name}",
        summary=Text(
            f"{_JOB} {{failed}}.{{cause}}",
            failed=Choice("value", {"1": "failed in its last run"}, "has failed {value:count} times in a row"),
            cause=Lookup(_LAST_ERROR, _ONE_JOB, _CAUSE),
        ),
        action=Text(
            f"{{cure}} Then run `{HERMES} cron run {{cron_job:argument}}`.",
            cure=Lookup(_LAST_ERROR, _ONE_JOB, _CURE, otherwise=_SEE_THE_ERROR),
        ),
        over=f"{_JOB} is no longer failing.",
        page=JOB_PAGE,
        meaning="So many of a job's runs failed in a row, even if Hermes calls them `ok`.",
        runbook="""
        - **Look:** the job's page lists its runs and their errors. `hermes -p PROFILE cron list` shows the last.
        - **Stop:** mend it and run it again with `hermes -p PROFILE cron run JOB`, or pause it with `cron pause JOB`.
        """,
    ),
    Alert(
        name="LensCronOneOffFailed",
        thresholds=[_ONE_OFF],
        expr=f"lens_cron_one_off_failure_info {_ONE_OFF.is_on('cron_job', 'name', 'error')}",
        condition=lambda metrics: metrics.switched_on(_ONE_OFF.key, metrics.series("lens_cron_one_off_failure_info")),
        wait="1m",
        rests_after_waking=True,
        subject="{name}",
        summary=Text(f"{_JOB} failed in its final run, and Hermes will not try again.{{cause}}", cause=_CAUSE),
        action=f"Mend the cause, and schedule it again with `{HERMES} cron create`.",
        over=f"{_JOB} is no longer reported. It was not run again.",
        page=JOB_PAGE,
        meaning="The only run of a one-off job failed, or the last of a job with a set number. It ends after 6 hours.",
        runbook="""
        - **Look:** the job's page has the error. Hermes keeps the run's output in `cron/output/JOB`.
        - **Stop:** create the job again.
        """,
    ),
    Alert(
        name="LensCronMissed",
        thresholds=[_MISSED],
        expr=f"""
        (time() - lens_cron_job_missed_slot_timestamp_seconds {_MISSED.is_on()})
          {_NAMED}
        {_UNLESS_HELD}
        """,
        condition=_missed,
        wait="1m",
        rests_after_waking=True,
        incident=_NOT_RUNNING,
        muted_by=_SCHEDULER_FAULTS,
        subject="{name}",
        summary=f"{_JOB} was due {{value:duration}} ago and never ran. Hermes has skipped that run.",
        action=f"Run it now with `{HERMES} cron run {{cron_job:argument}}`.",
        over=f"{_JOB} is no longer reported as missed.",
        page=JOB_PAGE,
        meaning="A job was due 2 minutes ago, no run began, and Hermes has moved on. It ends at a run, or in 6 hours.",
        runbook="""
        - **Look:** `logs/errors.log` at the time when it was due, and whether the gateway restarted then.
        - **Stop:** `hermes -p PROFILE cron run JOB`. If the job keeps missing its runs,
          [restart the gateway](#stopping-an-agent).
        """,
    ),
    Alert(
        name="LensCronOverrunning",
        thresholds=[_OVERRUN],
        expr=f"""
        (
          (
            time() - {_RUN_START} >= {_TIMES_THE_USUAL} * {_USUAL}
            or time() - {_RUN_START} >= {_SECONDS_WITHOUT_HISTORY} unless {_USUAL}
          ) {_OVERRUN.reached()}
        ) {_NAMED}
        {_UNLESS_STOPPED}
        """,
        condition=_overrunning,
        wait="1m",
        rests_after_waking=True,
        muted_by=GATEWAY_EXPLAINS,
        symptoms=[Symptom(["LensModelHangs"], MODEL_WAIT_START, _ONE_JOB)],
        subject="{name}",
        summary=Text(
            f"{_JOB} has been running for {{value:duration}}{{usual}}. It may hang, and holds up its next runs.",
            usual=Lookup(_USUAL, "profile cron_job", ", and usually takes {value:duration} at most"),
        ),
        action=f"Run `{HERMES} gateway restart` to end the run.",
        over=f"{_JOB} is no longer running too long.",
        page=JOB_PAGE,
        meaning="A run has lasted that long, and 3 times the job's usual; or 2 hours, if it has had no good run yet.",
        runbook="""
        - **Look:** the job's page links to the run's session, which shows what it waits for.
        - **Stop:** [restart the gateway](#stopping-an-agent). If such runs are expected, raise its threshold.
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
        incident=_NOT_RUNNING,
        muted_by={**_SCHEDULER_FAULTS, "LensCronOverrunning": "profile cron_job"},
        subject="{name}",
        summary=Text(
            f"{_JOB} {{how}}.",
            how=Choice("value", {"0": "has no next run"}, "is {value:duration} late"),
        ),
        action=Lookup(
            "lens_cron_job_next_run_timestamp_seconds",
            _ONE_JOB,
            f"Run `{HERMES} cron status`. Jobs run only while a gateway does.",
            otherwise=f"Give it a valid schedule with `{HERMES} cron edit {{cron_job:argument}} --schedule`.",
        ),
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
        muted_by=GATEWAY_EXPLAINS | {"LensPlatformUnreachable": "profile", "LensPlatformDown": "profile"},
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
        muted_by=GATEWAY_EXPLAINS,
        subject="cron",
        summary="Profile {profile}: the cron scheduler has been silent for {value:duration}, so no job runs.",
        action=f"Run `{HERMES} gateway restart`.",
        over="Profile {profile}: the cron scheduler is no longer silent.",
        page=PROFILE_PAGE,
        meaning="The scheduler has not ticked that long, and a job is enabled.",
        runbook="""
        - **Look:** `hermes -p PROFILE cron status`, and `logs/errors.log`.
        - **Stop:** [restart the gateway](#stopping-an-agent).
        """,
    ),
    Alert(
        name="LensCronTickerFailing",
        thresholds=[_TICKER_FAILING],
        expr=f"""
        lens_cron_ticker_failing == 1 {_TICKER_FAILING.is_on()}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        {_UNLESS_HELD}
        """,
        condition=lambda metrics: _with_jobs_to_run(
            metrics, metrics.switched_on(_TICKER_FAILING.key, metrics.where("lens_cron_ticker_failing", 1))
        ),
        wait="3m",
        rests_after_waking=True,
        muted_by=GATEWAY_EXPLAINS | {"LensCronTickerDead": "profile"},
        subject="cron",
        summary="Profile {profile}: the cron scheduler is alive, but fails each time that it looks for jobs to run.",
        action=f"Run `{HERMES} cron status`. A common cause is a file in cron/ that the gateway may not write.",
        over="Profile {profile}: the cron scheduler is no longer failing.",
        page=PROFILE_PAGE,
        meaning="The scheduler beats, but none of its ticks ends cleanly, and a job is enabled.",
        runbook="""
        - **Look:** `hermes -p PROFILE cron status`, `cron/ticker_last_error` and `logs/errors.log`.
        - **Stop:** give the gateway's user the files in `cron/`, or [restart the gateway](#stopping-an-agent).
        """,
    ),
    Alert(
        name="LensCronJobsVanished",
        thresholds=[_VANISHED],
        expr=f"lens_cron_jobs_vanished {_VANISHED.reached()}",
        condition=lambda metrics: metrics.reaching(_VANISHED.key, metrics.series("lens_cron_jobs_vanished")),
        wait="2m",
        rests_after_waking=True,
        subject="cron",
        summary="Profile {profile}: {value:#cron job} vanished at once. Its cron/jobs.json was overwritten or deleted.",
        action=f"Unless you removed them, restore that file from a backup. `{HERMES} cron list` shows what is left.",
        over="Profile {profile}: its cron jobs are no longer reported as vanished.",
        page=PROFILE_PAGE,
        meaning="So many enabled jobs went at once, and they were most of them, or 5 or more. It ends when they are "
        "back or replaced, or in 6 hours.",
        runbook="""
        - **Look:** `hermes -p PROFILE cron list`, and whether Hermes was just updated or restored.
        - **Stop:** put back `cron/jobs.json` from a backup, or create the jobs again.
        """,
    ),
]
