"""Decode the rows of `messages`: what each one is, and the key by which a copy of it is known."""

import json
from typing import Any

from lens_exporter.facts import Message, Origin, Role, Verdict
from lens_exporter.hermes.cells import digest, digest_text, identifier, name, plausible_time
from lens_exporter.hermes.store import Row
from lens_exporter.hermes.tools import decode_requests

_ROLES = {b"user": Role.USER, b"assistant": Role.ASSISTANT, b"tool": Role.TOOL}
_IGNORED_ROLES = (b"system", b"session_meta", b"developer")
_STRUCTURED = b"\x00json:"
_IMAGE_STAND_IN = "[Attached image"

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY"
_MERGED_START, _MERGED_END = "[PRIOR CONTEXT", "[END OF PRIOR CONTEXT"

_NUDGES = ("[System:", "[Your active task list", "You've reached the maximum number of tool-calling")
_MACHINE_PROMPTS = ("[IMPORTANT: Background process", "[ASYNC DELEGATION", "[Continuing toward")
_MACHINE_KINDS = (b"async_delegation_complete", b"process_complete", b"internal_notification", b"auto_continue")
_MID_TURN_KINDS = (b"hidden", b"steer", b"model_switch", b"personality_switch")
_STAND_IN_REPLIES = ("Your request was not processed.", "This turn did not complete.", "Operation interrupted")

_DISPOSITIONS = {
    **dict.fromkeys([b"blocked", b"denied"], Verdict.DENIED),
    **dict.fromkeys([b"error", b"failed", b"failure"], Verdict.FAILED),
}
_FAILED_FINISHES = (b"error", b"agent_error", b"content_filter")


class BadRow(Exception):
    pass


def decode_message(row: Row, horizon: float) -> Message | None:
    """None for a row that is no part of the conversation. `horizon` is the latest possible time."""
    row_id, _, role_cell, stamp, content, calls, call_id, tool, finish, effect, observed, kind, flag, uid = row
    role = _ROLES.get(role_cell)
    if role is None:
        if role_cell in _IGNORED_ROLES:
            return None
        raise BadRow
    if plausible_time(stamp) is None:
        message = Message(row_id, role, -row_id, None, None)
    else:
        message = Message(row_id, role, stamp, stamp if stamp <= horizon else None, None)
    if message.at is None:
        message.bad_cells += 1
    if uid:
        message.uid = digest_text(f"uid {uid!r}")
    text = _text(content) if content else ""

    if role is Role.TOOL:
        message.text, message.call_id, message.tool = text, identifier(call_id), name(tool) or None
        message.key = digest(b"result " + call_id) if call_id and type(call_id) is bytes else digest_text(text)
        if effect or finish:
            message.marked = _DISPOSITIONS.get(effect, Verdict.FAILED if finish in _FAILED_FINISHES else None)
        return message

    text = text.strip()
    if flag == 1 or text.startswith((*_SUMMARIES, _MERGED_START)):
        summary, text = _split_summary(text)
        message.summary = digest_text(f"summary {summary}")
    if calls and role is Role.ASSISTANT:
        requests = decode_requests(calls) if isinstance(calls, bytes) else None
        message.requests = requests or ()
        message.bad_cells += requests is None

    if message.requests:
        message.key = digest_text(" ".join(["calls", *[each.call_id or each.tools[0] for each in message.requests]]))
    elif text or message.summary is None:
        message.key = digest_text(f"{role} {text}")
    else:
        return message
    if role is Role.ASSISTANT:
        message.is_reply = kind != b"failed_turn" and not text.startswith(_STAND_IN_REPLIES)
    elif observed != 1:
        message.starts = _turn_origin(text, kind)
    return message


def _turn_origin(text: str, display_kind: object) -> Origin | None:
    if display_kind in _MACHINE_KINDS or text.startswith(_MACHINE_PROMPTS):
        return Origin.SYSTEM
    if display_kind in _MID_TURN_KINDS or text.startswith(_NUDGES):
        return None
    return Origin.HUMAN


def _split_summary(text: str) -> tuple[str, str]:
    """A compression summary, and the real message that it was merged into, if any."""
    if text.startswith(_MERGED_START):
        real, _, summary = text.partition("\n")[2].partition(_MERGED_END)
        return summary.partition("\n")[2].partition(_SUMMARY_END)[0].strip(), real.strip()
    summary, _, rest = text.partition(_SUMMARY_END)
    return summary.strip(), rest.partition("\n")[2].strip()


def _text(content: Any) -> str:
    if not isinstance(content, bytes):
        return str(content)
    if not content.startswith(_STRUCTURED):
        return content.decode(errors="replace")
    payload = content.removeprefix(_STRUCTURED).decode(errors="replace")
    try:
        parts = json.loads(payload)
    except (ValueError, RecursionError):
        return payload
    if not isinstance(parts, list):
        return payload
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    # Compaction puts a line of text in the place of each image.
    return "\n".join(text for text in texts if isinstance(text, str) and not text.startswith(_IMAGE_STAND_IN))
