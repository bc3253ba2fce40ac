"""Each profile at a glance."""

from collections import Counter
from collections.abc import Sequence

from lens_exporter.analysis.agents import Agent, State, most_urgent
from lens_exporter.collectors.family import Family, Samples, gauge, one_of
from lens_exporter.common.clock import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.model.names import SUBAGENT

ACTIVITIES = ("running", "idle", "quiet", "dormant")
DISTRESSES = ("fallback", "ineffective", "error", "cooldown")

ACTIVITY = gauge(
    "lens_profile_activity",
    "state",
    "One is 1: `running` (a session is), `idle` (active within 24 hours), `quiet` (within 7 days) or `dormant`.",
)
LAST_ACTIVITY = gauge("lens_profile_last_activity_timestamp_seconds", "", "When a session last did anything.")
MAIN_MODEL = gauge(
    "lens_profile_main_model_info", "model", "Always 1. The model with the most main-task calls in the last 24 hours."
)
OPEN_SESSIONS = gauge("lens_open_sessions", "", "Sessions that have not ended, and were active within 24 hours.")
RUNNING_SESSIONS = gauge(
    "lens_running_sessions",
    "",
    "Sessions with a turn in progress, or with usage in the last 15 minutes. Subagents count toward their parent.",
)
AGENT_STATE = gauge(
    "lens_agent_state",
    "state",
    f"One is 1, the most urgent among the profile's sessions: {', '.join(f'`{state}`' for state in State)}.",
)
AGENT_STATE_SINCE = gauge("lens_agent_state_start_timestamp_seconds", "", "Since when that state has held.")
DISTRESS = gauge(
    "lens_compression_distress_sessions",
    "reason",
    "Sessions of the last 24 hours whose compression is in trouble: on a streak of `fallback` summaries, with "
    "`ineffective` passes, with an `error`, or in a `cooldown`.",
)
FAMILIES = [
    ACTIVITY,
    LAST_ACTIVITY,
    MAIN_MODEL,
    OPEN_SESSIONS,
    RUNNING_SESSIONS,
    AGENT_STATE,
    AGENT_STATE_SINCE,
    DISTRESS,
]


def collect(ledger: Ledger, profile: str, agents: Sequence[Agent], running: int, now: float) -> dict[Family, Samples]:
    active_at = ledger.activity.latest(profile)
    age = now - (active_at or 0)
    activity = "running" if running else "idle" if age <= DAY else "quiet" if age <= 7 * DAY else "dormant"
    model = ledger.usage.main_model(profile, now - DAY)
    # How a subagent's turn ended is its parent's to deal with.
    state, since = most_urgent(
        [each.status(now) for each in agents if each.is_in_turn or each.session.source != SUBAGENT]
    )
    since = since or active_at

    distress: Counter[str] = Counter()
    for session in ledger.activity.distressed_since(profile, now - DAY):
        if (signs := session.distress) and session.end_reason != "compression":  # its continuation speaks for it
            present = signs.fallback_streak, signs.ineffective_passes, signs.has_error, signs.cooldown_until > now
            distress.update(reason for reason, sign in zip(DISTRESSES, present, strict=True) if sign)
    return {
        ACTIVITY: one_of(ACTIVITIES, activity),
        LAST_ACTIVITY: {(): active_at} if active_at else {},
        MAIN_MODEL: {(ledger.labels.shown(profile, "model", model),): 1} if model else {},
        OPEN_SESSIONS: {(): len(ledger.activity.open_since(profile, now - DAY))},
        RUNNING_SESSIONS: {(): running},
        AGENT_STATE: one_of(State, state),
        AGENT_STATE_SINCE: {(): since} if since else {},
        DISTRESS: {(reason,): distress[reason] for reason in DISTRESSES},
    }
