"""Decode the rows of `sessions` and `session_model_usage`."""

import json
import re
from functools import lru_cache

from lens_exporter.model.names import CRON, MAIN_TASK, UNKNOWN, room_digest
from lens_exporter.model.sessions import Distress, Link, SessionKey, StoredSession, StoredUsage
from lens_exporter.model.usage import Amounts, Recorded, Route, UsageRow
from lens_exporter.sources.hermes.cells import (
    MAX_CALLS,
    MAX_TOKENS,
    CellReader,
    digest_cells,
    identifier,
    name,
    plausible_time,
)
from lens_exporter.sources.hermes.senders import decode_sender
from lens_exporter.sources.hermes.session_rows import Accounting, SessionCells, SessionRows

SESSION_ROW_KEY = 0

_STATUSES = {
    **dict.fromkeys(["actual", "billed", "provider", "reported"], Recorded.ACTUAL),
    **dict.fromkeys(["included", "subscription", "free"], Recorded.INCLUDED),
    "estimated": Recorded.ESTIMATED,
}
_MARKERS = {"_delegate_from": Link.SUBAGENT, "_branched_from": Link.BRANCH, "_reset_from": Link.RESET}
_RESETS = {"new_session", "session_reset", "session_switch", "idle", "daily", "suspended"}
_HANDOVER_SECONDS = 1
_CRON_SESSION = re.compile(r"cron_([\w-]{1,64})_\d{8}_\d{6}", re.ASCII)
_CRON_REQUEST = re.compile(r"cron:([\w-]{1,64}):", re.ASCII)
_ROOM_TITLE = re.compile("Group: (.+?)(?: · |$)".encode())
_NO_LINK = Link.NONE


def session_key(rows: SessionRows) -> SessionKey:
    return _key(rows.session.id, rows.session.started_at)


def decode_session(rows: SessionRows, horizon: float) -> StoredSession:
    """`horizon` is the latest time that a cell can truly hold."""
    row, time = rows.session, CellReader(horizon).time
    key = _key(row.id, row.started_at)
    source = (name(row.created_source) if row.source == b"local" else "") or name(row.source) or UNKNOWN
    _, route, _, _, status = _describe_row(None, rows.totals)
    return StoredSession(
        key=key,
        source=source,
        project=_base_name(row.git_repo_root) or _base_name(row.cwd),
        parent=None if rows.parent.started_at is None else _key(row.parent_session_id, rows.parent.started_at),
        link=_link(rows) if row.parent_session_id is not None or row.model_config else _NO_LINK,
        model=route.model,
        provider=route.provider,
        active_at=time(row.last_activity_at) or time(row.started_at),
        ended_at=time(row.ended_at),
        end_reason=None if row.ended_at is None else name(row.end_reason),
        cron_job=name(_cron_job(key.hermes_id, source, rows.cron_request)) or None,
        room=_room(row.title),
        sender=decode_sender(row, name(row.source) or UNKNOWN),
        distress=_distress(row),
        is_on_plan=route.named_subscription or status is Recorded.INCLUDED,
        was_rewound=type(row.rewind_count) is int and row.rewind_count > 0,
    )


def decode_usage(rows: SessionRows, horizon: float) -> StoredUsage:
    row, cells = rows.session, CellReader(horizon)
    started = cells.time(row.started_at)
    for unused in (row.ended_at, row.last_activity_at):
        cells.time(unused)  # counts it if it is bad
    totals = _usage(cells, None, rows.totals, started, None)
    usage = [
        _usage(cells, task or b"", Accounting._make(sums), cells.time(first_seen), cells.time(last_seen))
        for _, task, first_seen, last_seen, *sums in rows.usage
    ]
    return StoredUsage(totals, usage, cells.bad)


def time_of_use(rows: SessionRows) -> tuple[float, float] | None:
    """The first and last moment that the session can have called a model. None where only its messages tell."""
    row = rows.session
    if all(task for _, task, *_ in rows.usage):  # only a row of the main task is stamped at each of its calls
        return None
    cells = [row.started_at, *[cell for cell in (row.ended_at, row.last_activity_at) if cell is not None]]
    for _, _, first_seen, last_seen, *_ in rows.usage:
        cells += first_seen, last_seen
    times = [at for cell in cells if (at := plausible_time(cell))]
    return (min(times), max(times)) if len(times) == len(cells) else None


def _cron_job(session_id: str, source: str, request: object) -> str | None:
    """The job that this session is a run of. A chat that the scheduler merely writes to is not a run."""
    match = _CRON_SESSION.fullmatch(session_id)
    if match is None and request and source in (CRON, "local"):
        match = _CRON_REQUEST.match(name(request))
    return match[1] if match else None


def _room(title: object) -> str | None:
    match = _ROOM_TITLE.match(title) if type(title) is bytes else None
    return room_digest(name(match[1])) if match else None


def _distress(row: SessionCells) -> Distress | None:
    streak, ineffective = row.compression_fallback_streak, row.compression_ineffective_count
    error, cooldown_until = row.compression_failure_error, row.compression_failure_cooldown_until
    if not (streak or ineffective or error or cooldown_until):
        return None
    streak, ineffective = CellReader(0).counts((streak, ineffective), MAX_CALLS)
    return Distress(streak, ineffective, bool(error), plausible_time(cooldown_until) or 0)


def _key(session_id: object, started_at: object) -> SessionKey:
    return SessionKey(identifier(session_id), plausible_time(started_at) or 0.0)


def _usage(
    cells: CellReader, task: object, sums: Accounting, first_seen: float | None, last_seen: float | None
) -> UsageRow:
    """`task` is None for the session's own row."""
    key, route, task_name, in_session_total, status = _describe_row(task, sums)
    tokens = (
        sums.input_tokens,
        sums.cache_read_tokens,
        sums.cache_write_tokens,
        sums.output_tokens,
        sums.reasoning_tokens,
    )
    calls, estimate = cells.count(sums.api_call_count, MAX_CALLS), cells.usd(sums.estimated_cost_usd)
    used = Amounts._make([calls, *cells.counts(tokens, MAX_TOKENS), estimate])
    if sums.estimated_cost_usd != 0 and not estimate and status is Recorded.ESTIMATED:
        status = Recorded.UNKNOWN  # a cost that is missing or cannot be read is not $0
    actual = cells.usd(sums.actual_cost_usd)
    return UsageRow(key, route, task_name, in_session_total, used, actual, status, first_seen, last_seen)


def _describe_row(task: object, sums: Accounting) -> tuple[int, Route, str, bool, Recorded]:
    """A usage row's key, route and task, whether the session's own row includes it, and its kind of cost."""
    return _describe(
        task, sums.model, sums.billing_provider, sums.billing_base_url, sums.billing_mode, sums.cost_status
    )


@lru_cache(maxsize=1024)
def _describe(
    task: object, model: object, provider: object, address: object, mode: object, status: object
) -> tuple[int, Route, str, bool, Recorded]:
    named_subscription = any(isinstance(c, bytes) and b"subscription" in c.lower() for c in (provider, address))
    route = Route(name(model) or UNKNOWN, name(provider) or UNKNOWN, named_subscription)
    key = SESSION_ROW_KEY if task is None else digest_cells((task, model, provider, address, mode))
    # Only main-loop calls get a status, whatever a later Hermes names their task.
    in_session_total = name(task) in ("", "voice_chat") or bool(status)
    return key, route, name(task) or MAIN_TASK, in_session_total, _status(name(status), name(mode), route)


def _status(status: str, mode: str, route: Route) -> Recorded:
    # billing_mode leaks from one route to the next within a session, so a status overrules it.
    if status:
        return _STATUSES.get(status.lower(), Recorded.UNKNOWN)
    return Recorded.INCLUDED if "included" in mode or route.provider == "openai-codex" else Recorded.UNKNOWN


@lru_cache(maxsize=256)
def _base_name(path: object) -> str | None:
    parts = re.findall(rb"[^/\\]+", path) if isinstance(path, bytes) else []
    return name(parts[-1]) or None if parts else None


def _link(rows: SessionRows) -> Link:
    """How a session came from its parent."""
    row, parent = rows.session, rows.parent
    parent_id, markers = row.parent_session_id, _markers(row.model_config)
    for marker, link in _MARKERS.items():
        # A compression child inherits its parent's marker, which then names the grandparent.
        if marker in markers and (parent.started_at is None or markers[marker] == identifier(parent_id)):
            return link
    if parent_id is None:
        return Link.NONE
    if parent.started_at is None:
        return Link.SUBAGENT if row.source == b"subagent" else Link.NONE
    ended_at, started_at = plausible_time(parent.ended_at), plausible_time(row.started_at)
    # A parent that ended later was still at work when this child began.
    if ended_at and started_at and ended_at <= started_at + _HANDOVER_SECONDS:
        reason = name(parent.end_reason)
        if reason == "branched":
            return Link.BRANCH
        if reason == "compression":
            return Link.COMPRESSION
        if reason in _RESETS and row.session_key and row.session_key == parent.session_key:
            return Link.RESET
    return Link.SUBAGENT


def _markers(config: object) -> dict[str, object]:
    if not (isinstance(config, bytes) and b"_from" in config):
        return {}
    try:
        decoded = json.loads(config)
    except (ValueError, RecursionError):
        return {}
    return {key: value for key, value in decoded.items() if value} if isinstance(decoded, dict) else {}
