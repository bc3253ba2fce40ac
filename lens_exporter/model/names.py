"""Names and label values that several layers share."""

import re
from hashlib import blake2b

UNKNOWN = "unknown"
MAIN_TASK = "main"
CRON, SUBAGENT = "cron", "subagent"  # sources of sessions

# The newest releases of Hermes give ids of 70 characters to terminal and cron sessions.
_LONG_ID_START = "local-"
_LONG_ID = re.compile(f"{_LONG_ID_START}[0-9a-f]{{64}}")
_SHORT_ID_CHARS = 18


def short_id(session_id: str) -> str:
    """A session's id as people are shown it. It has no ellipsis, so that it can be pasted into a command."""
    return session_id[:_SHORT_ID_CHARS] if _LONG_ID.fullmatch(session_id) else session_id


def abbreviates(given: str, session_id: str) -> bool:
    """True if `given` is the start of a long id. Other ids are shown whole, so they must be given whole."""
    return given.startswith(_LONG_ID_START) and session_id.startswith(given) and bool(_LONG_ID.fullmatch(session_id))


def room_digest(title: str) -> str:
    """What the ledger keeps of a title `Group: …`, which may name a room or be private words. Never change it."""
    return blake2b(title.encode(), digest_size=8).hexdigest()
