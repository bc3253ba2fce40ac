"""Single sessions and their turns in progress. Every figure includes the session's subagents."""

from collections.abc import Callable, Iterator

from lens_exporter.analysis.burn import times_threshold
from lens_exporter.analysis.spend import Spend
from lens_exporter.analysis.work import ActiveTurn, Work
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Family, Sample, summed_by
from lens_exporter.collectors.home import Home
from lens_exporter.judge.loops import Loop
from lens_exporter.model.tallies import Early, Source
from lens_exporter.model.usage import LANES
from lens_exporter.sources.hermes.cells import NAME_LIMIT, digest, name

_MOST_TOOLS = 10

collector = Collector("Live sessions")

INFO = collector.gauge(
    "lens_session_info",
    "session source model project cron_job room",
    "Always 1. Only running and flagged sessions, and the five others that burned most in the last hour, have series.",
    lean=WHOLE,
)
RUNNING = collector.gauge(
    "lens_session_running", "session", "1 with a turn in progress, or with usage in the last 15 minutes."
)
FLAGGED = collector.gauge(
    "lens_session_flagged",
    "session reason",
    "Always 1. The session has used 5M tokens or more, and is `long_open` (begun 24 hours ago or more) or was "
    "`reaped` in the last 7 days.",
    lean=WHOLE,
)
START = collector.gauge("lens_session_start_timestamp_seconds", "session", "When the session began.")
LAST_ACTIVITY = collector.gauge(
    "lens_session_last_activity_timestamp_seconds", "session", "When it last did anything.", lean=WHOLE
)
HOURLY = (
    collector.gauge("lens_session_hourly_cost_usd", "session", "Cash spent in the last hour.", lean=WHOLE),
    collector.gauge(
        "lens_session_hourly_list_price_usd",
        "session",
        "The last hour's other use, at list price. Not cash.",
        lean=WHOLE,
    ),
    collector.gauge("lens_session_hourly_tokens", "session lane", "Tokens used in the last hour.", lean=WHOLE),
)
HOURLY_RATIO = collector.gauge(
    "lens_session_hourly_threshold_ratio",
    "session",
    "The last hour's use over its `session_hourly_*` threshold, by the measure that is furthest past it.",
    lean=NONZERO,
)
TOTAL = (
    collector.gauge("lens_session_cost_usd", "session", "Cash spent so far."),
    collector.gauge("lens_session_list_price_usd", "session", "Other use so far, at list price. Not cash."),
    collector.gauge("lens_session_tokens", "session lane", "Tokens used so far.", lean=summed_by("session")),
)
TURN_START = collector.gauge("lens_active_turn_start_timestamp_seconds", "session", "When the turn in progress began.")
TURN_COST = collector.gauge("lens_active_turn_cost_usd", "session", "Cash spent since then.", lean=WHOLE)
TURN_LIST_PRICE = collector.gauge(
    "lens_active_turn_list_price_usd", "session", "Other use since then, at list price. Not cash.", lean=WHOLE
)
TURN_TOKENS = collector.gauge("lens_active_turn_tokens", "session lane", "Tokens used since then.", lean=NONZERO)
TURN_RATIO = collector.gauge(
    "lens_active_turn_threshold_ratio",
    "session",
    "The turn's use over its `turn_total_*` threshold, by the measure that is furthest past it.",
    lean=NONZERO,
)
TURN_TOOL_CALLS = collector.gauge(
    "lens_active_turn_tool_calls", "session", "Tool calls in the turn, running ones included.", lean=WHOLE
)
TURN_REPEATS = collector.gauge(
    "lens_active_turn_repeated_calls",
    "session",
    "The present run of calls by one agent to one tool with the same arguments.",
    lean=WHOLE,
)
LOOP_ROUNDS = collector.gauge(
    "lens_active_turn_loop_rounds",
    "session",
    "How often in a row one agent has made the same call, or cycle of calls, with no change in the results.",
    lean=WHOLE,
)
LOOP_CALLS = collector.gauge(
    "lens_active_turn_loop_calls",
    "session tools",
    "The calls in that cycle, with the names of their tools. Present from its second round.",
    lean=WHOLE,
)
TURN_SUBAGENTS = collector.gauge("lens_active_turn_subagents", "session", "Subagents that are running.")
TOOL_START = collector.gauge(
    "lens_tool_start_timestamp_seconds", "session tool", "When a tool that is running now began.", lean=WHOLE
)
WAIT_START = collector.gauge(
    "lens_session_wait_start_timestamp_seconds",
    "session",
    "Since when it has waited for an approval or an answer.",
    lean=WHOLE,
)


@collector.for_each_profile(lambda home, profile: (home.work(profile), home.rooms), after_import=Early.WORK)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    _, survey = home.work(profile)
    thresholds = home.thresholds(profile)
    # An API client can reuse an id, and the newest session then has it.
    oldest_first = sorted(survey.shown, key=lambda work: work.active_at)
    for label, work in {session_label(work.session.key.hermes_id): work for work in oldest_first}.items():
        yield _info(home, profile, work, label)
        if work.is_running or profile in home.imported(Source.TURNS):  # until then a quiet turn is not known
            yield RUNNING.sample(work.is_running, session=label)
        yield from _session(work, label)
        yield HOURLY_RATIO.sample(times_threshold(work.last_hour, thresholds, "session_hourly"), session=label)
        if work.turn:
            yield TURN_RATIO.sample(times_threshold(work.turn.spend, thresholds, "turn_total"), session=label)
            yield from _turn(work.turn, work.total, label)
            yield from _loop(work.turn.loop, home.shown(profile), label)


def _info(home: Home, profile: str, work: Work, label: str) -> Sample:
    first = work.session
    latest = next((agent.session for agent in work.agents if agent.session.chain == first.chain), first)
    room = latest.room or ""
    return INFO.sample(
        1,
        session=label,
        source=home.shown(profile)("source", first.source),
        model=latest.model,
        project=first.project or first.source,
        cron_job=first.cron_job or "",
        room=home.rooms.get(room, ""),
    )


def _session(work: Work, label: str) -> Iterator[Sample]:
    if work.flag:
        yield FLAGGED.sample(1, session=label, reason=work.flag)
    yield START.sample(work.session.key.started_at or None, session=label)
    yield LAST_ACTIVITY.sample(work.active_at or None, session=label)
    waits = [agent.waiting_since for agent in work.agents if agent.waiting_since]
    yield WAIT_START.sample(min(waits, default=None), session=label)
    yield from _spend(HOURLY, _zero_filled(work.last_hour, work.total), label)
    yield from _spend(TOTAL, work.total, label)


def _turn(turn: ActiveTurn, total: Spend, label: str) -> Iterator[Sample]:
    yield TURN_START.sample(turn.started_at, session=label)
    yield from _spend((TURN_COST, TURN_LIST_PRICE, TURN_TOKENS), _zero_filled(turn.spend, total), label)
    yield TURN_TOOL_CALLS.sample(turn.tool_calls, session=label)
    yield TURN_REPEATS.sample(turn.repeats, session=label)
    yield TURN_SUBAGENTS.sample(turn.subagents, session=label)
    for tool, since in sorted(turn.running_tools.items(), key=lambda each: each[1])[:_MOST_TOOLS]:
        yield TOOL_START.sample(since, session=label, tool=tool)


def _loop(loop: Loop, shown: Callable[[str, str], str], label: str) -> Iterator[Sample]:
    yield LOOP_ROUNDS.sample(loop.rounds, session=label)
    if loop.rounds > 1:
        tools = sorted({shown("tool", tool) for tool in loop.tools})
        yield LOOP_CALLS.sample(len(loop.tools), session=label, tools=", ".join(tools[:_MOST_TOOLS]))


def _spend(families: tuple[Family, Family, Family], spend: Spend, label: str) -> Iterator[Sample]:
    cash, list_price, tokens = families
    yield cash.sample(spend.cash, session=label)
    yield list_price.sample(spend.list_price, session=label)
    for lane, count in zip(LANES, spend.used.lanes(), strict=True):
        yield tokens.sample(count, session=label, lane=lane)


def session_label(hermes_id: str) -> str:
    """An id that had to be cleaned or cut gets a suffix, so that it cannot hide another."""
    label = name(hermes_id)
    return label if label == hermes_id else f"{label[: NAME_LIMIT - 9]}~{digest(hermes_id.encode()) % 2**32:08x}"


def _zero_filled(part: Spend, total: Spend) -> Spend:
    """A session that is known to cost cash reads 0 in a quiet hour. One that never has, has no such series."""
    cash = None if total.cash is None else part.cash or 0
    list_price = None if total.list_price is None else part.list_price or 0
    return Spend(cash, list_price, part.used)
