"""The made-up people who write to the demo's gateways."""

import json
from zlib import crc32

# The users, and the one group, of each platform. The config in `history.py` puts most of them in teams.
_USERS = {"telegram": ("501", "502", "503", "504"), "discord": ("7001", "7002"), "slack": ("U01", "U02", "U03")}
_GROUPS = {"telegram": ("-1001", "Support desk"), "discord": ("9001", "community"), "slack": ("C01", "incidents")}


def sender_columns(platform: str, session_id: str) -> dict[str, object]:
    """Most sessions are private. Some are a member's own in the group, and a few are threads that all share."""
    if platform not in _USERS:
        return {}
    number = crc32(session_id[-6:].encode())
    user, place = _USERS[platform][number // 10 % len(_USERS[platform])], number % 10
    user_name, (chat, chat_name) = f"Demo user {user}", _GROUPS[platform]
    chat_type, thread = "group", None
    if place < 6:
        chat_type, chat, chat_name, key = "dm", user, user_name, f"dm:{user}"
    elif place < 9:
        key = f"group:{chat}:{user}"
    else:
        thread, key = "1", f"group:{chat}:1"
    return {
        "user_id": user,
        "chat_id": chat,
        "chat_type": chat_type,
        "thread_id": thread,
        "session_key": f"agent:main:{platform}:{key}",
        "display_name": chat_name,
        "origin_json": json.dumps({"user_name": user_name}),
    }
