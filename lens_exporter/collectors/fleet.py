"""Each profile at a glance."""

from collections import Counter
from collections.abc import Iterator

from lens_exporter.analysis.agents import State, profile_status
from lens_exporter.analysis.compression import in_distress
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import DAY
from lens_exporter.model.sessions import DISTRESSES
from lens_exporter.model.tallies import Source

ACTIVITIES = ("running", "idle", "quiet", "dormant")

collector = Collector("Fleet")

ACTIVITY = collector.gauge(
    "lens_profile_activity",
    "state",
    "One is 1: `running` (a session is), `idle` (active within 24 hours), `quiet` (within 7 days) or `dormant`.",
    lean=NONZERO,
)
LAST_ACTIVITY = collector.gauge("lens_profile_last_activity_timestamp_seconds", "", "When a session last did anything.")
MAIN_MODEL = collector.gauge(
    "lens_profile_main_model_info", "model", "Always 1. The model with the most main-task calls in the last 24 hours."
)
OPEN_SESSIONS = collector.gauge(
    "lens_open_sessions", "", "Sessions that have not ended, and were active within 24 hours."
)
RUNNING_SESSIONS = collector.gauge(
    "lens_running_sessions",
    "",
    "Sessions with a turn in progress, or with usage in the last 15 minutes. Subagents count toward their parent.",
    lean=WHOLE,
)
AGENT_STATE = collector.gauge(
    "lens_agent_state",
    "state",
    f"One is 1, the most urgent among the profile's sessions: {', '.join(f'`{state}`' for state in State)}.",
    lean=NONZERO,
)
AGENT_STATE_SINCE = collector.gauge("lens_agent_state_start_timestamp_seconds", "", "Since when that state has held.")
DISTRESS = collector.gauge(
    "lens_compression_distress_sessions",
    "reason",
    "Sessions of the last 24 hours whose compression is in trouble: on a streak of `fallback` summaries, with "
    "`ineffective` passes, with an `error`, or in a `cooldown`.",
    lean=NONZERO,
)


@collector.for_each_profile(Home.work, after_import=Source.TURNS)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    ledger, now = home.ledger, home.readings[profile].work_time(home.now)
    agents, survey = home.work(profile)
    active_at = ledger.activity.latest(profile)
    yield from ACTIVITY.one_of(ACTIVITIES, "running" if survey.running else _activity_at_rest(now - (active_at or 0)))
    yield LAST_ACTIVITY.sample(active_at)
    if model := ledger.usage.main_model(profile, now - DAY):
        yield MAIN_MODEL.sample(1, model=home.shown(profile)("model", model))
    yield OPEN_SESSIONS.sample(len(ledger.activity.open_since(profile, now - DAY)))
    yield RUNNING_SESSIONS.sample(survey.running)

    status = profile_status(agents, now)
    yield from AGENT_STATE.one_of(State, status.state)
    yield AGENT_STATE_SINCE.sample(status.since or active_at)

    distress = Counter(reason for _, reason in in_distress(ledger, profile, now))
    for reason in DISTRESSES:
        yield DISTRESS.sample(distress[reason], reason=reason)


def _activity_at_rest(quiet_seconds: float) -> str:
    if quiet_seconds <= DAY:
        return "idle"
    return "quiet" if quiet_seconds <= 7 * DAY else "dormant"
