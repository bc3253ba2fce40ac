"""What runs now, and how near each session and profile is to a runaway."""

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.builders.table import Panel

from scripts.dashboards import usage
from scripts.dashboards.panels import tile
from scripts.dashboards.promql import ALL, BY_PROFILE, By, count, of_threshold, past_threshold, series, since
from scripts.dashboards.style import (
    ANY_IS_BAD,
    ANY_IS_NOTABLE,
    BAD,
    CASH,
    COUNT,
    FULLNESS,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    SHARE,
    SUBSCRIPTION,
    TOKENS,
    USD,
    Words,
    tint,
)
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, Page, table

_SESSION = BY_PROFILE.plus("session")
_SESSION_INFO = series("lens_session_info")
_SESSION_ID = Label("Session", "session", page=Page("/sessions/{profile}/{session}", _SESSION_INFO), width=205)
_WAIT_START = series("lens_session_wait_start_timestamp_seconds")
PROJECT = Label("Project", "project", source=_SESSION_INFO)
SOURCE = Label("Source", "source", source=_SESSION_INFO)
MODEL = Label("Model", "model", source=_SESSION_INFO, width=260)
NO_PROFILE = "No exporter answers, or none has found a Hermes profile."

_AGENT_STATES: Words = {
    "waiting_for_approval": ("Waits for approval", NOTABLE),
    "waiting_for_answer": ("Waits for an answer", NOTABLE),
    "tool_running": ("Runs a tool", GOOD),
    "working": ("Working", GOOD),
    "failed": ("Last turn failed", BAD),
    "completed": ("Just finished", PLAIN),
    "idle": ("Idle", PLAIN),
    "estop": ("Paused", NOTABLE),
    "parked": ("Parked", NOTABLE),
}


def _hourly_shares(by: By, prefix: str, cash: str, list_price: str, tokens: str, fresh_tokens: str) -> str:
    """The last hour as a share of each of the four runaway thresholds, which the label `measure` names."""
    used = {"cost_usd": cash, "list_price_usd": list_price, "fresh_tokens": fresh_tokens, "tokens": tokens}
    return " or ".join(
        f'label_replace({of_threshold(by.sum(use), prefix + measure)}, "measure", "{measure}", "", "")'
        for measure, use in used.items()
    )


_FRESH, _LAST_HOUR = 'lane!="cache_read"', 'window="1h"'
_SESSION_BURN = _SESSION.max(
    _hourly_shares(
        _SESSION,
        "session_hourly_",
        cash=series("lens_session_hourly_cost_usd"),
        list_price=series("lens_session_hourly_list_price_usd"),
        tokens=series("lens_session_hourly_tokens"),
        fresh_tokens=series("lens_session_hourly_tokens", _FRESH),
    )
)
_PROFILE_SHARES = _hourly_shares(
    BY_PROFILE,
    "profile_hourly_",
    cash=usage.cash("1h"),
    list_price=series("lens_window_list_price_usd", _LAST_HOUR),
    tokens=series("lens_window_tokens", _LAST_HOUR),
    fresh_tokens=series("lens_window_tokens", _LAST_HOUR, _FRESH),
)


def _turn(name: str) -> str:
    return _SESSION.max(series(f"lens_active_turn_{name}"))


# An older exporter has only the second.
_ROUNDS = f"({_turn('loop_rounds')} or {_turn('repeated_calls')})"


def running_tile() -> stat.Panel:
    return tile(
        "Sessions running",
        "Sessions with a turn in progress, or with usage in the last 15 minutes. Subagents count toward their parent.",
        ALL.sum(series("lens_running_sessions")),
        COUNT,
    )


def waiting_tile() -> stat.Panel:
    return tile(
        "Waiting for you",
        "Sessions that wait for an answer or, with the plugin, for an approval.",
        count(_WAIT_START),
        COUNT,
        scale=ANY_IS_NOTABLE,
    )


def runaways_tile() -> stat.Panel:
    profiles = BY_PROFILE.max(series("lens_profile_runaway_ratio"))
    return tile(
        "Runaways",
        "Sessions whose last hour or present turn is at or past a threshold for cash, list price or tokens, plus "
        "profiles that are past theirs where no one session explains it.",
        count(f"{_SESSION_BURN} >= 1 or {_turn('threshold_ratio')} >= 1 or {profiles} >= 1"),
        COUNT,
        scale=ANY_IS_BAD,
    )


def loops_tile() -> stat.Panel:
    return tile(
        "Looping",
        "Turns that have repeated a tool call, or a cycle of calls, at least as often as the profile's threshold.",
        count(past_threshold(_ROUNDS, "repeated_calls")),
        COUNT,
        scale=ANY_IS_BAD,
    )


def _hourly_columns() -> list[Figure]:
    return [
        Figure("Of alert limit", _SESSION_BURN, SHARE, bar=1, scale=FULLNESS, width=120),
        Figure("Cash", _SESSION.sum(series("lens_session_hourly_cost_usd")), USD, scale=tint(CASH), width=75),
        Figure(
            "List price",
            _SESSION.sum(series("lens_session_hourly_list_price_usd")),
            USD,
            scale=tint(SUBSCRIPTION),
            width=85,
        ),
        Figure("Tokens", _SESSION.sum(series("lens_session_hourly_tokens")), TOKENS, width=80),
    ]


def burning_table(*more: Label) -> Panel:
    return table(
        "Sessions that used most in the last hour",
        "Subagents are included. The bar is the share of the nearest runaway threshold: at 100% the alert fires. "
        "List price is for subscription use and unpriced use, and is not cash.",
        _SESSION,
        f"({_SESSION_BURN} or 0 * {_SESSION.sum(series('lens_session_hourly_tokens'))}) "
        f"and {_SESSION.sum(series('lens_session_hourly_tokens'))} > 0",
        [_SESSION_ID, PROFILE, *more, *_hourly_columns()],
        empty="No session has used a model in the last hour.",
    )


_TOOL_START = series("lens_tool_start_timestamp_seconds")
TURNS = table(
    "Turns in progress",
    "The likeliest loop comes first. A round is the same tool call, or cycle of calls, with no change in the results. "
    "The turn limit is the nearest threshold for a turn's whole use. At 100% of either limit an alert fires. The tool "
    "is the one that has run longest.",
    _SESSION,
    _ROUNDS,
    [
        _SESSION_ID,
        PROFILE,
        Figure("Running for", since(_turn("start_timestamp_seconds")), SECONDS, width=100),
        Figure("Rounds", _ROUNDS, COUNT, width=75),
        Figure("Of loop limit", of_threshold(_ROUNDS, "repeated_calls"), SHARE, bar=1, scale=FULLNESS, width=120),
        Label("Repeats", "tools", source=series("lens_active_turn_loop_calls")),
        Figure("Tool calls", _turn("tool_calls"), COUNT, width=85),
        Figure("Subagents", _turn("subagents"), COUNT, width=95),
        Figure("Cash", _turn("cost_usd"), USD, scale=tint(CASH), width=70),
        Figure("Of turn limit", _turn("threshold_ratio"), SHARE, bar=1, scale=FULLNESS, width=120),
        Label("Tool now", "tool", source=since(_TOOL_START)),
        Figure("Tool's time", _SESSION.max(since(_TOOL_START)), SECONDS, width=95),
        Figure("Waits for you", _SESSION.max(since(_WAIT_START)), SECONDS, scale=tint(NOTABLE), width=110),
        INSTANCE,
    ],
    empty="No agent is working on a turn now.",
)


def _leader() -> str:
    """The job or source that used most, in the label `name`, by the measure that is nearest to its threshold."""
    shares = series("lens_leading_spender_share_ratio", _LAST_HOUR)
    leader = f"({shares} and on (instance, profile, measure) {BY_PROFILE.top(_PROFILE_SHARES)})"
    job = f"{leader} * on (instance, profile, cron_job) group_left (name) {series('lens_cron_job_info')}"
    return f'{job} or on (instance, profile) label_join({leader}, "name", "", "source")'


_COLLECTORS = series("lens_exporter_collector_up", 'profile!=""')
_DAILY_CASH = BY_PROFILE.sum(usage.cash("24h"))
_PAUSED = f'label_join({series("lens_profile_paused")} == 1, "state", "", "reason")'
PROFILES = table(
    "Profiles",
    "The one that was active last comes first. The state is a pause, or else the most urgent among the profile's "
    "sessions. Automations are Hermes's /loop, /goal and heartbeats that still take turns. The hourly bar is the "
    "share of the profile's nearest runaway threshold, and the leader is the job or source that used most of that.",
    BY_PROFILE,
    f"{BY_PROFILE.max(series('lens_profile_last_activity_timestamp_seconds'))} or {BY_PROFILE.max(_COLLECTORS)}",
    [
        PROFILE,
        Label(
            "Agent",
            "state",
            source=f"{_PAUSED} or on (instance, profile) {series('lens_agent_state')} == 1",
            words=_AGENT_STATES,
            width=155,
        ),
        Figure(
            "For",
            since(
                f"({BY_PROFILE.max(series('lens_profile_pause_start_timestamp_seconds'))} "
                f"or {BY_PROFILE.max(series('lens_agent_state_start_timestamp_seconds'))})"
            ),
            SECONDS,
            width=90,
        ),
        Figure("Running", BY_PROFILE.sum(series("lens_running_sessions")), COUNT, width=80),
        Figure("Open sessions", BY_PROFILE.sum(series("lens_open_sessions")), COUNT, width=120),
        Figure("Automations", BY_PROFILE.sum(series("lens_automations", 'state="active"')), COUNT, width=110),
        Label("Main model", "model", source=series("lens_profile_main_model_info"), width=240),
        Figure("Of hourly limit", BY_PROFILE.max(_PROFILE_SHARES), SHARE, bar=1, scale=FULLNESS),
        Label("Led by", "name", source=_leader()),
        Figure("Cash, 24 hours", _DAILY_CASH, USD, scale=tint(CASH), width=120),
        Figure("Of daily limit", of_threshold(_DAILY_CASH, "profile_daily_cost_usd"), SHARE, bar=1, scale=FULLNESS),
        INSTANCE,
    ],
    empty=NO_PROFILE,
)
