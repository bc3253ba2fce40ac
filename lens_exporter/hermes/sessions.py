"""Decode the rows of `sessions` and `session_model_usage`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from lens_exporter.facts import MAIN_TASK, UNKNOWN, Amounts, Link, Recorded, Route, SessionKey, StoredSession, UsageRow
from lens_exporter.hermes.cells import MAX_CALLS, MAX_TOKENS, CellReader, digest_text, identifier, name, plausible_time
from lens_exporter.hermes.store import SessionRows

SESSION_ROW_KEY = 0

_STATUSES = {
    **dict.fromkeys(["actual", "billed", "provider", "reported"], Recorded.ACTUAL),
    **dict.fromkeys(["included", "subscription", "free"], Recorded.INCLUDED),
    "estimated": Recorded.ESTIMATED,
}
_MARKERS = {"_delegate_from": Link.SUBAGENT, "_branched_from": Link.BRANCH, "_reset_from": Link.RESET}
_RESETS = {"new_session", "session_reset", "session_switch", "idle", "daily", "suspended"}
_HANDOVER_SECONDS = 1


def session_key(rows: SessionRows) -> SessionKey:
    return _key(rows.session[0], rows.session[1])


def decode_session(rows: SessionRows, horizon: float) -> StoredSession:
    """`horizon` is the latest time that a cell can truly hold."""
    _, started, parent_id, ended, reason, _, _, source, surface, repo, cwd, active = rows.session[:12]
    parent_started = rows.session[-4]
    cells = CellReader(horizon)
    totals = _usage(cells, SESSION_ROW_KEY, MAIN_TASK, rows.session[12:-4], cells.time(started), None)
    usage = [
        _usage(cells, digest_text(repr((task, *sums[:4]))), name(task), sums, cells.time(first), cells.time(last))
        for _, task, first, last, *sums in rows.usage
    ]
    return StoredSession(
        key=session_key(rows),
        source=(name(surface) if source == b"local" else "") or name(source) or UNKNOWN,
        project=_base_name(repo) or _base_name(cwd),
        parent=None if parent_started is None else _key(parent_id, parent_started),
        link=_link(rows),
        active_at=cells.time(active),
        ended_at=cells.time(ended),
        end_reason=None if ended is None else name(reason),
        totals=totals,
        usage=usage,
        bad_cells=cells.bad,
    )


def _key(session_id: object, started_at: object) -> SessionKey:
    return SessionKey(identifier(session_id), plausible_time(started_at) or 0.0)


def _usage(
    cells: CellReader, key: int, task: str, sums: Sequence[Any], first_seen: float | None, last_seen: float | None
) -> UsageRow:
    model, provider, address, mode, status, calls, *tokens, estimated, actual = sums
    named_subscription = any(isinstance(c, bytes) and b"subscription" in c.lower() for c in (provider, address))
    route = Route(name(model) or UNKNOWN, name(provider) or UNKNOWN, named_subscription)
    used = Amounts._make(
        [cells.count(calls, MAX_CALLS), *[cells.count(n, MAX_TOKENS) for n in tokens], cells.usd(estimated)]
    )
    return UsageRow(
        key=key,
        route=route,
        task=task or MAIN_TASK,
        # Only main-loop calls get a status, whatever a later Hermes names their task.
        in_session_total=task in ("", "voice_chat") or bool(status),
        used=used,
        actual_cost=cells.usd(actual),
        status=_status(name(status), name(mode), route),
        first_seen=first_seen,
        last_seen=last_seen,
    )


def _status(status: str, mode: str, route: Route) -> Recorded:
    # billing_mode leaks from one route to the next within a session, so a status overrules it.
    if status:
        return _STATUSES.get(status.lower(), Recorded.UNKNOWN)
    return Recorded.INCLUDED if "included" in mode or route.provider == "openai-codex" else Recorded.UNKNOWN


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
