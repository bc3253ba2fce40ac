from tests.alerts.case import BUDGET, HOST, JOB_PAGE, PROFILE, SESSION, SESSION_PAGE, Case, P, of

RELEASE = "To let it go on, run `lens-exporter release 3fa1c09e`."


def fault(reason):
    return of("brake_fault_info", P, f'reason="{reason}"')


def hold(alert, holds, key, figures, subject, summary, page, action=RELEASE, enforcement="on", others=None):
    labels = subject | {"hold": "3fa1c09e", "holds": holds, "enforcement": enforcement, "limit": key}
    own = [f'{name}="{value}"' for name, value in labels.items() if name not in HOST]
    usage, limit = of("brake_hold_usage", *own), of("brake_hold_limit", P, f'hold="3fa1c09e",limit="{key}"')
    series = dict(zip((usage, limit), figures, strict=True)) | (others or {})
    return Case(alert, {}, series, [], labels, f"Profile p: the brake {summary}", page, action=action)


CASES = [
    hold(
        *("LensBrakeHoldsSession", "session", "session_hourly_cost_usd", (5.4, 5), SESSION),
        "has stopped session s 1/é. It spent $5.40 in an hour, against a limit of $5.00.",
        SESSION_PAGE,
    ),
    hold(
        *("LensBrakeHoldsJob", "cron_job", "cron_job_daily_tokens", (2.5e6, 2e6), PROFILE | {"cron_job": "j"}),
        "has stopped cron job j. It used 2.5M tokens today, against a limit of 2M.",
        JOB_PAGE,
    ),
    hold(
        *("LensBrakeHoldsProfile", "profile", "profile_daily_list_price_usd", (21, 20), PROFILE),
        "has stopped all its work. It used $21.00 at list price today, against a limit of $20.00.",
        "/sessions?from=today&profile=p&sort=cost",
    ),
    hold(
        *("LensBrakeHoldsBudget", "budget", "budget_spent_ratio", (101, 100), PROFILE | BUDGET),
        "has stopped the work under the month's budget for all. It spent $101.00 this month, against a limit of "
        "$100.00.",
        "/spend?month=this&by=profile",
    ),
    hold(
        *("LensBrakeFailed", "session", "repeated_calls", (9, 8), SESSION),
        "cannot stop session s 1/é, as its plugin is not installed. It made the same calls 9 times in a row, against "
        "a limit of 8.",
        "/activity?profile=p",
        "Stop it yourself, with /stop or Ctrl-C. Run `lens-exporter install brake`.",
        "failed",
        {fault("not_installed"): 1},
    ),
    hold(
        *("LensBrakeDryRun", "profile", "profile_daily_fresh_tokens", (6e6, 5e6), PROFILE),
        "would have stopped all its work. It used 6M uncached tokens today, against a limit of 5M.",
        "/activity?profile=p",
        None,
        "dry_run",
    ),
    Case(
        "LensBrakeNotWorking",
        {},
        {fault("not_enabled"): 1},
        [],
        PROFILE | {"reason": "not_enabled"},
        "Profile p has limits, but the brake would stop nothing, as its plugin is not enabled.",
        "/profiles/p",
        action="Run `hermes -p p plugins enable lens-exporter-brake`, and restart Hermes.",
    ),
]
