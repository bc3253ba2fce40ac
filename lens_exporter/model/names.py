"""Names and label values that several layers share."""

import re

UNKNOWN = "unknown"
MAIN_TASK = "main"
CRON, SUBAGENT = "cron", "subagent"  # sources of sessions

LONG_ID_START = "local-"
_LONG_ID = re.compile(f"{LONG_ID_START}[0-9a-f]{{64}}")
_SHORT_ID_CHARS = 18


def is_long_id(session_id: str) -> bool:
    """True for the ids of 70 characters that the newest releases of Hermes give to terminal and cron sessions."""
    return _LONG_ID.fullmatch(session_id) is not None


def short_id(session_id: str) -> str:
    """A session's id as people are shown it. It has no ellipsis, so that it can be pasted into a command."""
    return session_id[:_SHORT_ID_CHARS] if is_long_id(session_id) else session_id
