"""A whole profile that burns too much, though no one session may."""

from lens_exporter.alerts.alert import Alert, Cause, Incident, Severity, Threshold, multiple
from lens_exporter.alerts.climbing import CLIMBING, steps_condition, steps_expr
from lens_exporter.alerts.measures import COST, MEASURES, Measure
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import BLOCK_TASK, FIND_TASK, HELD_PROFILE, HERMES, JOB_NAME
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Spending of a profile"
_HOURS_SPEND_PAGE = "/activity?profile={profile:url}"
_DAYS_SPEND_PAGE = "/sessions?days=1&profile={profile:url}&sort=cost"

_HOURLY = Incident("profile runaway", ("profile",), reminder="30m")
_DAILY = Incident("daily spend", ("profile",))
_DAILY_COST = Threshold("profile_daily_cost_usd", "10")
_DAILY_KEEP = "30m"  # the window slides, so a figure near the threshold comes and goes
_SESSIONS_WORTH = 5

_HOURLY_RATIO, _DAILY_RATIO = "lens_profile_runaway_ratio", "lens_profile_daily_threshold_ratio"
_WORST_HOURLY_RATIO = f"max without (measure) ({_HOURLY_RATIO})"
_LEADER, _CASH = "lens_leading_spender_share_ratio", "lens_profile_recent_cost_usd"
_ROUTE_LABELS = ("model", "provider", "basis", "billing")
_HOURLY_OVER = "Profile {profile} is no longer running away."
_DAILY_OVER = "Profile {profile}: the last 24 hours' spend is below its threshold again."

_SEE_SESSIONS = "`lens-exporter sessions --days 1 --sort recent --profile {profile}`"
_STOP_SOURCE = Choice(
    "source",
    {
        "cron": f"Run `{HERMES} cron list`, and pause the job that runs so often.",
        "kanban": Choice("kanban_task", {"": FIND_TASK}, f"Run {BLOCK_TASK} to stop the open task that used most."),
        "api_server": "Stop the program that calls Hermes's API.",
        **dict.fromkeys(("cli", "tui", "oneshot"), f"Stop what keeps starting Hermes. {_SEE_SESSIONS} lists the runs."),
    },
    f"Send /stop in the busy chats. {_SEE_SESSIONS} lists them.",
)


def _leader(on: str = "profile", **labels: str) -> Lookup:
    who = Choice("cron_job", {"": "Sessions from {source}"}, Text("The cron job {job}", job=JOB_NAME))
    return Lookup(_LEADER, on, Text(" {who} used {value:percent} of it.", who=who), labels=labels)


def _stop(other_sources: Choice | str, on: str = "profile", **labels: str) -> Lookup:
    stop = Choice("cron_job", {"": other_sources}, f"Run `{HERMES} cron pause {{cron_job:argument}}`.")
    return Lookup(_LEADER, on, stop, otherwise=other_sources, labels=labels)


def _running_away(metrics: Metrics) -> list[Series]:
    """By the worst measure of each profile."""
    lowest_first = sorted(metrics.series(_HOURLY_RATIO), key=lambda each: each.value)
    worst = {each.labels["profile"]: each.value for each in lowest_first}
    return [Series({"profile": profile}, ratio) for profile, ratio in worst.items() if ratio >= 1]


def _past_daily(metrics: Metrics) -> list[Series]:
    return [each for each in metrics.series(_DAILY_RATIO) if each.value >= 1]


def _of_an_hour(measure: Measure) -> Alert:
    threshold = multiple(f"profile_hourly_{measure.key}", _SESSIONS_WORTH, measure.session_threshold)

    def condition(metrics: Metrics) -> list[Series]:
        used = metrics.reaching(threshold.key, measure.series(metrics, "lens_window", *_ROUTE_LABELS, window="1h"))
        return [each for each in used if metrics.value(_HOURLY_RATIO, each, measure=measure.key)]

    return Alert(
        name=f"LensRunawayProfile{measure.name}",
        thresholds=[threshold],
        expr=f"""
        {measure.figure("lens_window", *_ROUTE_LABELS, window="1h")}
          {threshold.reached()}
        and ignoring (measure) {_HOURLY_RATIO}{{measure="{measure.key}"}} > 0
        """,
        condition=condition,
        incident=_HOURLY,
        muted_by=HELD_PROFILE,
        lasts_while=Cause(
            f"{_HOURLY_RATIO} >= 1", _running_away, "Profile {profile} is still past an hourly threshold."
        ),
        subject="{profile}",
        summary=Text(
            f"Runaway in profile {{profile}}: its sessions together {measure.burned} in the last hour{{against}}."
            "{leader}",
            against=measure.against(threshold),
            leader=_leader(window="1h", measure=measure.key),
        ),
        action=_stop(_STOP_SOURCE, window="1h", measure=measure.key),
        over=_HOURLY_OVER,
        page=_HOURS_SPEND_PAGE,
        meaning=f"A profile used that much {measure.meaning} in the last hour, and has kept up half of that pace in "
        "the last 10 minutes. Not if one runaway session explains it.",
        runbook="""
        - **Look:** the alert names the job or source that leads. The Activity page shows what runs now.
        - **Stop:** pause that job, or [stop the agents](#stopping-an-agent). The alert ends within 15 minutes.
        """,
    )


_SEE_DIGEST = "Run `lens-exporter digest --days 1 --profile {profile}` to see on what."

ALERTS = [
    *map(_of_an_hour, MEASURES),
    Alert(
        name="LensRunawayProfileClimbing",
        severity=Severity.CRITICAL,
        thresholds=[CLIMBING],
        expr=steps_expr(_WORST_HOURLY_RATIO, 1),
        condition=steps_condition(_running_away, 1),
        incident=_HOURLY,
        muted_by=HELD_PROFILE,
        lasts_while=Cause(f"{_HOURLY_RATIO} >= 1", _running_away),
        subject="{profile}",
        summary=Text(
            "Still climbing: profile {profile} is {times} its hourly threshold{cash}.{leader}",
            times=Lookup(_HOURLY_RATIO, "profile", "at {value:count} times", otherwise="far past"),
            cash=Lookup(_CASH, "profile", ", with {value:usd} spent in the last hour", labels={"window": "1h"}),
            leader=Lookup(_HOURLY_RATIO, "profile", _leader("profile measure", window="1h")),
        ),
        action=Lookup(_HOURLY_RATIO, "profile", _stop(_STOP_SOURCE, "profile measure", window="1h"), _STOP_SOURCE),
        over=_HOURLY_OVER,
        page=_HOURS_SPEND_PAGE,
        meaning="A profile's hourly use has doubled again.",
        runbook="- **Stop:** as for [LensRunawayProfileCost](#lensrunawayprofilecost).",
    ),
    Alert(
        name="LensDailySpendHigh",
        thresholds=[_DAILY_COST],
        expr=f"""
        {COST.figure("lens_window", *_ROUTE_LABELS, window="24h")}
          {_DAILY_COST.reached()}
        """,
        condition=lambda metrics: metrics.reaching(
            _DAILY_COST.key, COST.series(metrics, "lens_window", *_ROUTE_LABELS, window="24h")
        ),
        keep=_DAILY_KEEP,
        incident=_DAILY,
        muted_by=HELD_PROFILE,
        subject="{profile}",
        summary=Text("Profile {profile} spent {value:usd} in the last 24 hours.{leader}", leader=_leader(window="24h")),
        action=_stop(_SEE_DIGEST, window="24h"),
        over=_DAILY_OVER,
        page=_DAYS_SPEND_PAGE,
        meaning="The profile spent that in 24 hours.",
        runbook="""
        - **Look:** `lens-exporter digest --days 1 --profile PROFILE` splits it by model and source.
        - **Stop:** pause or slow the cron job behind it, or give it a cheaper model. The alert lasts until that spend
          is a day old.
        """,
    ),
    Alert(
        name="LensDailySpendClimbing",
        thresholds=[CLIMBING],
        expr=steps_expr(_DAILY_RATIO, 1),
        condition=steps_condition(_past_daily, 1),
        keep=_DAILY_KEEP,
        incident=_DAILY,
        muted_by=HELD_PROFILE,
        lasts_while=Cause(f"{_DAILY_RATIO} >= 1", _past_daily),
        subject="{profile}",
        summary=Text(
            "Still climbing: profile {profile} has spent {cash} in the last 24 hours.{leader}",
            cash=Lookup(_CASH, "profile", "{value:usd}", otherwise="more", labels={"window": "24h"}),
            leader=_leader(window="24h"),
        ),
        action=_stop(_SEE_DIGEST, window="24h"),
        over=_DAILY_OVER,
        page=_DAYS_SPEND_PAGE,
        meaning="A profile's spend in 24 hours has doubled again.",
        runbook="- **Stop:** as for [LensDailySpendHigh](#lensdailyspendhigh).",
    ),
]
