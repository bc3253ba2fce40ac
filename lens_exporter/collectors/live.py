"""Single sessions and their turns in progress. Every figure includes the session's subagents."""

from collections.abc import Callable, Mapping, Sequence

from lens_exporter.analysis.spend import Spend
from lens_exporter.analysis.work import ActiveTurn, Work
from lens_exporter.collectors.family import Family, Samples, gauge
from lens_exporter.model.usage import LANES
from lens_exporter.sources.hermes.cells import NAME_LIMIT, digest, name

INFO = gauge(
    "lens_session_info",
    "session source model project cron_job room",
    "Always 1. Only running and flagged sessions, and the five others that burned most in the last hour, have series.",
)
RUNNING = gauge("lens_session_running", "session", "1 with a turn in progress, or with usage in the last 15 minutes.")
FLAGGED = gauge(
    "lens_session_flagged",
    "session reason",
    "Always 1. The session has used 5M tokens or more, and is `long_open` (begun 24 hours ago or more) or was "
    "`reaped` in the last 7 days.",
)
START = gauge("lens_session_start_timestamp_seconds", "session", "When the session began.")
LAST_ACTIVITY = gauge("lens_session_last_activity_timestamp_seconds", "session", "When it last did anything.")
HOURLY = (
    gauge("lens_session_hourly_cost_usd", "session", "Cash spent in the last hour."),
    gauge("lens_session_hourly_list_price_usd", "session", "The last hour's other use, at list price. Not cash."),
    gauge("lens_session_hourly_tokens", "session lane", "Tokens used in the last hour."),
)
TOTAL = (
    gauge("lens_session_cost_usd", "session", "Cash spent so far."),
    gauge("lens_session_list_price_usd", "session", "Other use so far, at list price. Not cash."),
    gauge("lens_session_tokens", "session lane", "Tokens used so far."),
)
TURN_START = gauge("lens_active_turn_start_timestamp_seconds", "session", "When the turn in progress began.")
TURN_COST = gauge("lens_active_turn_cost_usd", "session", "Cash spent since then.")
TURN_LIST_PRICE = gauge("lens_active_turn_list_price_usd", "session", "Other use since then, at list price. Not cash.")
TURN_TOOL_CALLS = gauge("lens_active_turn_tool_calls", "session", "Tool calls in the turn, running ones included.")
TURN_REPEATS = gauge(
    "lens_active_turn_repeated_calls",
    "session",
    "The present run of calls by one agent to one tool with the same arguments.",
)
TURN_SUBAGENTS = gauge("lens_active_turn_subagents", "session", "Subagents that are running.")
TOOL_START = gauge("lens_tool_start_timestamp_seconds", "session tool", "When a tool that is running now began.")
WAIT_START = gauge(
    "lens_session_wait_start_timestamp_seconds", "session", "Since when it has waited for an approval or an answer."
)
FAMILIES = [
    *(INFO, RUNNING, FLAGGED, START, LAST_ACTIVITY, *HOURLY, *TOTAL),
    *(TURN_START, TURN_COST, TURN_LIST_PRICE, TURN_TOOL_CALLS, TURN_REPEATS, TURN_SUBAGENTS, TOOL_START, WAIT_START),
]

_MOST_TOOLS = 10
_Rows = list[tuple[Family, tuple[str, ...], float | None]]


def collect(
    shown_work: Sequence[Work], rooms: Mapping[str, str], shown: Callable[[str, str], str]
) -> dict[Family, Samples]:
    values: dict[Family, dict[tuple[str, ...], float]] = {family: {} for family in FAMILIES}
    # An API client can reuse an id, and the newest session then has it.
    by_id = {_label(work.session.key.hermes_id): work for work in sorted(shown_work, key=lambda work: work.active_at)}
    for session_id, work in by_id.items():
        rows = _session_rows(work, rooms, shown) + (_turn_rows(work.turn, work.total) if work.turn else [])
        for family, labels, value in rows:
            if value is not None:
                values[family].setdefault((session_id, *labels), value)
    return dict(values)


def _label(hermes_id: str) -> str:
    """An id that had to be cleaned or cut gets a suffix, so that it cannot hide another."""
    label = name(hermes_id)
    return label if label == hermes_id else f"{label[: NAME_LIMIT - 9]}~{digest(hermes_id.encode()) % 2**32:08x}"


def _session_rows(work: Work, rooms: Mapping[str, str], shown: Callable[[str, str], str]) -> _Rows:
    session = work.session
    latest = next((agent.session for agent in work.agents if agent.session.chain == session.chain), session)
    room = latest.room or ""
    info = shown("source", session.source), latest.model, session.project or session.source, session.cron_job or ""
    return [
        (INFO, (*info, rooms.get(room) or room), 1),
        (RUNNING, (), work.is_running),
        (FLAGGED, (work.flag or "",), 1 if work.flag else None),
        (START, (), session.key.started_at or None),
        (LAST_ACTIVITY, (), work.active_at or None),
        (WAIT_START, (), min(filter(None, (agent.waiting_since for agent in work.agents)), default=None)),
        *_spend_rows(HOURLY, _zero_filled(work.last_hour, work.total)),
        *_spend_rows(TOTAL, work.total),
    ]


def _turn_rows(turn: ActiveTurn, total: Spend) -> _Rows:
    spend = _zero_filled(turn.spend, total)
    oldest_first = sorted(turn.running_tools.items(), key=lambda each: each[1])[:_MOST_TOOLS]
    return [
        (TURN_START, (), turn.started_at),
        (TURN_COST, (), spend.cash),
        (TURN_LIST_PRICE, (), spend.list_price),
        (TURN_TOOL_CALLS, (), turn.tool_calls),
        (TURN_REPEATS, (), turn.repeats),
        (TURN_SUBAGENTS, (), turn.subagents),
        *[(TOOL_START, (tool,), since) for tool, since in oldest_first],
    ]


def _spend_rows(families: tuple[Family, Family, Family], spend: Spend) -> _Rows:
    cash, list_price, tokens = families
    lanes = zip(LANES, spend.used.lanes(), strict=True)
    return [(cash, (), spend.cash), (list_price, (), spend.list_price), *[(tokens, (lane,), n) for lane, n in lanes]]


def _zero_filled(part: Spend, total: Spend) -> Spend:
    """A session that is known to cost cash reads 0 in a quiet hour. One that never has, has no such series."""
    cash, list_price = (None if whole is None else usd or 0 for usd, whole in zip(part[:2], total[:2], strict=True))
    return Spend(cash, list_price, part.used)
