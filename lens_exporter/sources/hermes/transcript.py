"""Decode the rows of `messages`: what each one is, and the key that its copies share with it."""

import json
import re
from typing import Any

from lens_exporter import brake_plugin
from lens_exporter.model.messages import Message, Prompt, Reply, ToolResult, Verdict
from lens_exporter.model.turns import Ending, Origin
from lens_exporter.sources.hermes.cells import EARLIEST, digest, digest_cells, identifier, name, plausible_time
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.tools import decode_requests

_ROLES = (b"user", b"assistant")
_IGNORED_ROLES = (b"system", b"session_meta", b"developer")
_STRUCTURED = b"\x00json:"
_IMAGE_STAND_IN = "[Attached image"

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY"
_MERGED_START, _MERGED_END = "[PRIOR CONTEXT", "[END OF PRIOR CONTEXT"
_SUMMARY_STARTS = (*_SUMMARIES, _MERGED_START)
# Compaction writes these in place of a prompt that it took away. The turn in progress goes on.
_PROMPT_STAND_INS = ("[STILL IN PROGRESS", "Continue from the compressed conversation context above.")

# User rows that Hermes writes, and that start no turn.
_NOTES = (
    "[System:",
    "[Your active task list",
    "You've reached the maximum number of tool-calling",
    "[Cron delivery: ",
)
# User rows that Hermes writes to start a turn.
_MACHINE_PROMPT = re.compile(
    r"""\[(?:
        IMPORTANT:\ Background\ process
      | IMPORTANT:\ \d+\ background
      | Background\ process\ \S+\ heartbeat
      | ASYNC\ DELEGATION
      | Continuing\ toward
      | /loop\ wakeup\ \#
      | Heartbeat\ \N{EM DASH}\ recurring\ instruction
      | Cronjob\ "
    )
    | work\ kanban\ task\ t_[0-9a-f]+$  # in 0.19 a board worker's session has the source `cli`
    """,
    re.VERBOSE,
)
_MACHINE_KINDS = (b"async_delegation_complete", b"process_complete", b"internal_notification", b"auto_continue")
_MID_TURN_KINDS = (b"hidden", b"steer", b"model_switch", b"personality_switch")
# Assistant rows that Hermes writes in place of an answer.
_FAILURE_NOTICES = (
    "Your request was not processed.",
    "This turn did not complete.",
    "Context was compacted. The previous response is complete",
)
_INTERRUPTION_NOTICE = "Operation interrupted"
# After these the model is asked to go on.
_UNFINISHED = (b"tool_calls", b"length", b"incomplete", b"verification_required", b"verify_hook_continue")

_DISPOSITIONS = {
    **dict.fromkeys([b"blocked", b"denied"], Verdict.DENIED),
    **dict.fromkeys([b"error", b"failed", b"failure"], Verdict.FAILED),
}
_FAILED_FINISHES = (b"error", b"agent_error", b"content_filter")


class BadRow(Exception):
    """A row with a role that is not known."""


def is_written_by_hermes(prompt: str) -> bool:
    return _MACHINE_PROMPT.match(prompt) is not None


def decode_message(row: Row, horizon: float) -> Message | None:
    """None for a row that is no part of the conversation. `horizon` is the latest possible time."""
    row_id, _, role, stamp, content, calls, call_id, tool, finish, effect, observed, kind, flag, uid = row
    at = stamp
    if not (type(stamp) is float and EARLIEST < stamp <= horizon):
        stamp = plausible_time(stamp) or -row_id
        at = stamp if 0 < stamp <= horizon else None
    uid = digest_cells(uid) if uid else None
    bad_cells = int(at is None)

    if role == b"tool":
        if type(content) is not bytes or content.startswith(_STRUCTURED):
            content = content_text(content).encode("utf-8", "replace")
        key = digest(b"result " + (call_id if call_id and type(call_id) is bytes else content))
        marked = _stored_verdict(effect, finish) if effect or finish else None
        return ToolResult(
            row_id, stamp, at, key, uid, None, bad_cells, identifier(call_id), name(tool) or None, content, marked
        )
    if role not in _ROLES:
        if role in _IGNORED_ROLES:
            return None
        raise BadRow

    text, summary_text = split_content(content, flag)
    summary = None if summary_text is None else _digest(f"summary {summary_text}")
    if role == b"user":
        if (summary is not None and not text) or text.startswith(_PROMPT_STAND_INS):
            return Prompt(row_id, stamp, at, None, uid, summary, bad_cells)
        starts = None if observed == 1 else _turn_origin(text, kind)
        return Prompt(row_id, stamp, at, _digest(f"user {text}"), uid, summary, bad_cells, starts, text)

    if requests := decode_requests(calls) if calls else ():
        ids = requests[0].call_id if len(requests) == 1 else ""
        key = digest((ids or " ".join([each.call_id or each.tools[0] for each in requests])).encode())
        return Reply(row_id, stamp, at, key, uid, summary, bad_cells, True, requests)
    if summary is not None and not text:
        return Reply(row_id, stamp, at, None, uid, summary, bad_cells)
    reply = Reply(row_id, stamp, at, _digest(f"reply {text}"), uid, summary, bad_cells + (requests is None))
    if kind == b"failed_turn" or text.startswith(_FAILURE_NOTICES):
        reply.ends = Ending.FAILED
    elif text.startswith(_INTERRUPTION_NOTICE):
        reply.ends = Ending.INTERRUPTED
    elif text.startswith(brake_plugin.NOTICES):
        reply.ends = Ending.LIMITED
    else:
        reply.from_model = True
        if finish not in _UNFINISHED and requests is not None:
            reply.ends = Ending.FAILED if finish in _FAILED_FINISHES else Ending.COMPLETED
    return reply


def _digest(text: str) -> int:
    return digest(text.encode("utf-8", "replace"))


def _stored_verdict(effect: Any, finish: object) -> Verdict | None:
    return _DISPOSITIONS.get(effect, Verdict.FAILED if finish in _FAILED_FINISHES else None)


def _turn_origin(text: str, display_kind: object) -> Origin | None:
    """Who started a turn with this user row, or None if it starts none."""
    if display_kind in _MACHINE_KINDS or _MACHINE_PROMPT.match(text):
        return Origin.SYSTEM
    if display_kind in _MID_TURN_KINDS or text.startswith(_NOTES):
        return None
    return Origin.HUMAN


def split_content(content: Any, summary_flag: object) -> tuple[str, str | None]:
    """A row's own text, and the compression summary that it holds, if any. Hermes can merge the two in one row."""
    text = content_text(content).strip() if content else ""
    if summary_flag != 1 and not text.startswith(_SUMMARY_STARTS):
        return text, None
    if text.startswith(_MERGED_START):
        own, _, rest = _after_first_line(text).partition(_MERGED_END)
        summary, _, _ = _after_first_line(rest).partition(_SUMMARY_END)
    else:
        summary, _, rest = text.partition(_SUMMARY_END)
        own = _after_first_line(rest)
    return own.strip(), summary.strip()


def _after_first_line(text: str) -> str:
    return text.partition("\n")[2]


def content_text(content: Any) -> str:
    if not isinstance(content, bytes):
        return "" if content is None else str(content)
    if not content.startswith(_STRUCTURED):
        return content.decode("utf-8", "replace")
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
