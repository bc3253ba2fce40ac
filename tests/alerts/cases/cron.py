from tests.alerts.case import JOB, JOB_PAGE, PROFILE, Case, J, P, gateway, limit, of, paused
from tests.alerts.promtool import ago, steps

NAMED = {of("cron_job_info", J, 'name="Report",schedule="every 1h"'): 1}
STREAK, OVERDUE, UNDELIVERED, ENABLED = (
    of(f"cron_job_{name}", J) for name in ("failure_streak", "overdue", "last_delivery_failed", "enabled")
)
TICK = of("cron_ticker_heartbeat_timestamp_seconds", P)
MISSED, STARTED, USUAL = (
    of(f"cron_job_{name}_seconds", J) for name in ("missed_slot_timestamp", "run_start_timestamp", "usual_duration")
)
TICKER_FAILING, VANISHED = of("cron_ticker_failing", P), of("cron_jobs_vanished", P)
ONE_OFF = of("cron_one_off_failure_info", J, 'name="Report",error="script"')
HELD = [{gateway("stopped"): 1}, {paused("estop"): 1}, {paused("parked"): 1}]

CASES = [
    Case(
        "LensCronFailing",
        limit("cron_failure_streak", 2, J),
        {STREAK: 2, of("cron_job_last_error_info", J, 'error="billing"'): 1, **NAMED},
        [{STREAK: 1}],
        JOB,
        "Profile p: cron job Report has failed 2 times in a row. The provider's account is out of credit.",
        JOB_PAGE,
    ),
    Case(
        "LensCronOneOffFailed",
        limit("cron_one_off_failed", 1, P),
        {ONE_OFF: 1},
        [],
        JOB | {"error": "script"},
        "Profile p: cron job Report failed in its final run, and Hermes will not try again. Its script failed.",
        JOB_PAGE,
    ),
    Case(
        "LensCronMissed",
        limit("cron_missed", 1, J),
        {MISSED: ago(600), **NAMED},
        HELD,
        JOB,
        "Profile p: cron job Report was due 10m ago and never ran. Hermes has skipped that run.",
        JOB_PAGE,
        action="Run it now with `hermes -p p cron run j`.",
    ),
    Case(
        "LensCronOverrunning",
        limit("cron_overrun_seconds", 900, J),
        {STARTED: ago(1_800), USUAL: 600, **NAMED},
        [{USUAL: 601}, {STARTED: ago(899), USUAL: 8}, {gateway("stopped"): 1}],
        JOB,
        "Profile p: cron job Report has been running for 30m, and usually takes 10m at most. "
        "It may hang, and holds up its next runs.",
        JOB_PAGE,
    ),
    Case(
        "LensCronOverrunning",
        limit("cron_overrun_seconds", 900, J),
        {STARTED: ago(7_200), **NAMED},
        [{STARTED: ago(7_199)}, {USUAL: 7_000}],
        JOB,
        "Profile p: cron job Report has been running for 2h. It may hang, and holds up its next runs.",
        JOB_PAGE,
    ),
    Case(
        "LensCronTickerFailing",
        limit("cron_ticker_failing", 1, P),
        {TICKER_FAILING: 1, ENABLED: 1},
        [{TICKER_FAILING: 0}, {ENABLED: 0}, *HELD],
        PROFILE,
        "Profile p: the cron scheduler is alive, but fails each time that it looks for jobs to run.",
        "/profiles/p",
    ),
    Case(
        "LensCronJobsVanished",
        limit("cron_jobs_vanished", 2, P),
        {VANISHED: 17},
        [{VANISHED: 1}],
        PROFILE,
        "Profile p: 17 cron jobs vanished at once. Its cron/jobs.json was overwritten or deleted.",
        "/profiles/p",
    ),
    Case(
        "LensCronFailing",
        limit("cron_failure_streak", 1, J),
        {STREAK: 1, **NAMED},
        [{STREAK: 0}, {STREAK: steps(0, 65, 1, 4, 0, 32)}],
        JOB,
        "Profile p: cron job Report failed in its last run.",
        JOB_PAGE,
    ),
    Case(
        "LensCronOverdue",
        limit("cron_overdue", 1, J),
        {OVERDUE: 1, of("cron_job_next_run_timestamp_seconds", J): ago(3_600), **NAMED},
        [{OVERDUE: 0}, {gateway("stopped"): 1}, {paused("estop"): 1}, {paused("parked"): 1}],
        JOB,
        "Profile p: cron job Report is 1h late.",
        JOB_PAGE,
    ),
    Case(
        *("LensCronOverdue", limit("cron_overdue", 1, J), {OVERDUE: 1, **NAMED}, [{OVERDUE: 0}], JOB),
        *("Profile p: cron job Report has no next run.", JOB_PAGE),
    ),
    Case(
        "LensCronUndelivered",
        limit("cron_undelivered", 1, J),
        {UNDELIVERED: 1, **NAMED},
        [{UNDELIVERED: 0}],
        JOB,
        "Profile p: cron job Report ran, but its last result did not reach its chat.",
        JOB_PAGE,
    ),
    Case(
        "LensCronTickerDead",
        limit("cron_ticker_silence_seconds", 300, P),
        {TICK: ago(300), ENABLED: 1, gateway("stopped"): 0},
        [{TICK: ago(299)}, {ENABLED: 0}, {gateway("stopped"): 1}, {paused("estop"): 1}, {paused("parked"): 1}],
        PROFILE,
        "Profile p: the cron scheduler has been silent for 5m, so no job runs.",
        "/profiles/p",
    ),
]
