"""Decode who a gateway's session is with."""

import json
from typing import NamedTuple

from lens_exporter.model.owners import Sender
from lens_exporter.sources.hermes.cells import identifier
from lens_exporter.sources.hermes.session_rows import SessionCells

NAME_COLUMNS = "user_id chat_id chat_type display_name origin_json"
_DIRECT = "dm"


class SenderNames(NamedTuple):
    """For a report with content. Each is empty if unknown, and none is redacted yet."""

    user_id: str
    user_name: str
    chat_id: str
    chat_name: str


def decode_sender(row: SessionCells, platform: str) -> Sender | None:
    if not (row.user_id or row.chat_id):
        return None
    return Sender(
        platform, identifier(row.user_id), _channel(row.origin_json) or identifier(row.chat_id), _is_shared(row)
    )


def decode_names(cells: tuple[object, ...]) -> SenderNames:
    """`cells` are those of `NAME_COLUMNS`."""
    user_id, chat_id, chat_type, display_name, origin_json = cells
    origin = _origin(origin_json)
    chat_name = identifier(display_name or origin.get("chat_name"))
    user_name = identifier(origin.get("user_name"))
    if identifier(chat_type) == _DIRECT:
        user_name, chat_name = user_name or chat_name, chat_name or user_name
    if channel := _channel(origin_json):  # the name is the thread's
        chat_id, chat_name = channel, ""
    return SenderNames(identifier(user_id), user_name, identifier(chat_id), chat_name)


def _is_shared(row: SessionCells) -> bool:
    """The key of a member's own session in a group goes on after the chat and the thread, to name the member."""
    chat_type, chat, thread = identifier(row.chat_type), identifier(row.chat_id), identifier(row.thread_id)
    if chat_type in ("", _DIRECT):
        return False
    if not row.session_key:
        return bool(thread)  # as Hermes does by default
    return identifier(row.session_key).endswith(":".join(filter(None, (chat_type, chat, thread))))


def _channel(origin_json: object) -> str:
    """Of a thread that has a chat id of its own, as on Discord."""
    if isinstance(origin_json, bytes) and b"parent_chat_id" in origin_json:
        return identifier(_origin(origin_json).get("parent_chat_id"))
    return ""


def _origin(cell: object) -> dict[str, object]:
    try:
        origin = json.loads(cell) if isinstance(cell, bytes) else None
    except (ValueError, RecursionError):
        return {}
    return origin if isinstance(origin, dict) else {}
