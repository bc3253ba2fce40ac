"""Decode the rows of `sessions` and `session_model_usage`."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from lens_exporter.model.names import MAIN_TASK, UNKNOWN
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
from lens_exporter.sources.hermes.store import SessionRows

SESSION_ROW_KEY = 0

_STATUSES = {
    **dict.fromkeys(["actual", "billed", "provider", "reported"], Recorded.ACTUAL),
    **dict.fromkeys(["included", "subscription", "free"], Recorded.INCLUDED),
    "estimated": Recorded.ESTIMATED,
}
_MARKERS = {"_delegate_from": Link.SUBAGENT, "_branched_from": Link.BRANCH, "_reset_from": Link.RESET}
_RESETS = {"new_session", "session_reset", "session_switch", "idle", "daily", "suspended"}
_HANDOVER_SECONDS = 1
_SUMS, _DISTRESS = slice(12, 25), slice(25, 29)
_CRON_SESSION = re.compile(r"cron_([\w-]{1,64})_\d{8}_\d{6}", re.ASCII)
_ROOM_TITLE = re.compile("Group: (.+?)(?: · |$)".encode())
_NO_LINK = Link.NONE


def session_key(rows: SessionRows) -> SessionKey:
    return _key(rows.session[0], rows.session[1])


def decode_session(rows: SessionRows, horizon: float) -> StoredSession:
    """`horizon` is the latest time that a cell can truly hold."""
    row = rows.session
    session_id, started, parent_id, ended, reason, _, config, source, surface, repo, cwd, active = row[:12]
    key, title, parent_started = _key(session_id, started), row[-5], row[-4]
    time = CellReader(horizon).time
    _, route, _, _, status = _describe(None, *row[_SUMS][:5])
    return StoredSession(
        key=key,
        source=(name(surface) if source == b"local" else "") or name(source) or UNKNOWN,
        project=_base_name(repo) or _base_name(cwd),
        parent=None if parent_started is None else _key(parent_id, parent_started),
        link=_link(rows) if parent_id is not None or config else _NO_LINK,
        model=route.model,
        provider=route.provider,
        active_at=time(active) or time(started),
        ended_at=time(ended),
        end_reason=None if ended is None else name(reason),
        cron_job=job[1] if (job := _CRON_SESSION.fullmatch(key.hermes_id)) else None,
        room=name(room[1]) if type(title) is bytes and (room := _ROOM_TITLE.match(title)) else None,
        distress=_distress(*row[_DISTRESS]) if any(row[_DISTRESS]) else None,
        is_on_plan=route.named_subscription or status is Recorded.INCLUDED,
        was_rewound=type(row[-6]) is int and row[-6] > 0,
    )


def decode_usage(rows: SessionRows, horizon: float) -> StoredUsage:
    row, cells = rows.session, CellReader(horizon)
    started, _, _ = map(cells.time, (row[1], row[3], row[11]))  # the other two are only checked
    totals = _usage(cells, None, row[_SUMS], started, None)
    usage = [_usage(cells, each[1] or b"", each[4:], cells.time(each[2]), cells.time(each[3])) for each in rows.usage]
    return StoredUsage(totals, usage, cells.bad)


def _distress(streak: object, ineffective: object, error: object, cooldown_until: object) -> Distress:
    counts = CellReader(0).counts((streak, ineffective), MAX_CALLS)
    return Distress(counts[0], counts[1], bool(error), plausible_time(cooldown_until) or 0)


def _key(session_id: object, started_at: object) -> SessionKey:
    return SessionKey(identifier(session_id), plausible_time(started_at) or 0.0)


def _usage(
    cells: CellReader, task: object, sums: Sequence[Any], first_seen: float | None, last_seen: float | None
) -> UsageRow:
    """`task` is None for the session's own row."""
    key, route, task_name, in_session_total, status = _describe(task, *sums[:5])
    calls, *tokens, estimated, actual = sums[5:]
    used = Amounts._make([cells.count(calls, MAX_CALLS), *cells.counts(tokens, MAX_TOKENS), cells.usd(estimated)])
    if estimated and not used.cost and status is Recorded.ESTIMATED:
        status = Recorded.UNKNOWN  # a cost that cannot be read is not $0
    return UsageRow(key, route, task_name, in_session_total, used, cells.usd(actual), status, first_seen, last_seen)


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
    _, started, parent_id, _, _, routing_key, config, source = rows.session[:8]
    parent_started, parent_ended, parent_reason, parent_routing_key = rows.session[-4:]
    markers = _markers(config)
    for marker, link in _MARKERS.items():
        # A compression child inherits its parent's marker, which then names the grandparent.
        if marker in markers and (parent_started is None or markers[marker] == identifier(parent_id)):
            return link
    if parent_id is None:
        return Link.NONE
    if parent_started is None:
        return Link.SUBAGENT if source == b"subagent" else Link.NONE
    ended_at, started_at = plausible_time(parent_ended), plausible_time(started)
    # A parent that ended later was still at work when this child began.
    if ended_at and started_at and ended_at <= started_at + _HANDOVER_SECONDS:
        reason = name(parent_reason)
        if reason == "branched":
            return Link.BRANCH
        if reason == "compression":
            return Link.COMPRESSION
        if reason in _RESETS and routing_key and routing_key == parent_routing_key:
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
