from tests.alerts.case import JOB, JOB_PAGE, PROFILE, Case, J, P, gateway, limit, of, paused
from tests.alerts.promtool import ago, steps

NAMED = {of("cron_job_info", J, 'name="Report",schedule="every 1h"'): 1}
STREAK, OVERDUE, UNDELIVERED, ENABLED = (
    of(f"cron_job_{name}", J) for name in ("failure_streak", "overdue", "last_delivery_failed", "enabled")
)
TICK = of("cron_ticker_heartbeat_timestamp_seconds", P)

CASES = [
    Case(
        "LensCronFailing",
        limit("cron_failure_streak", 1, J),
        {STREAK: 1, **NAMED},
        [{STREAK: 0}, {STREAK: steps(0, 65, 1, 4, 0, 32)}],
        JOB,
        "Profile p: cron job Report has failed 1 time in a row.",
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
    ),
]
