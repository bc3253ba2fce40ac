"""The gateway's log lines about a chat message, from its arrival to its reply.

They hold names, chat ids and text. Only the platform, a short tag of the chat, and figures are taken.
"""

import re

from lens_exporter.model.chats import NO_CHAT, Reason, Sender
from lens_exporter.model.logs import ErrorKind, LogEvent, LogKind
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.turns import Ending
from lens_exporter.sources.hermes.cells import digest, name
from lens_exporter.sources.hermes.transcript import is_written_by_hermes

# Where a turn is the answer to someone's message. Any other platform counts once the gateway logs a message from it.
CHAT_PLATFORMS = frozenset(
    {
        *("bluebubbles", "dingtalk", "discord", "email", "feishu", "google_chat", "irc", "line", "matrix"),
        *("mattermost", "ntfy", "photon", "qqbot", "signal", "simplex", "slack", "sms", "teams", "telegram"),
        *("wecom", "wecom_callback", "weixin", "whatsapp", "whatsapp_cloud", "yuanbao"),
    }
)
STOPPED = "stopped"  # the detail of a GAVE_UP that a person asked for
# Thousands of real ids share each tag, so it cannot be traced back to one.
_CHAT_TAGS = 2**16
_NO_SESSION = ""  # the gateway's lines can carry the tag of whichever session last used their thread

_INBOUND = re.compile(r"inbound message: platform=(\S+)(?:.*? chat=(\S*))?(?:.*? msg=['\"](.*))?")
_READY = re.compile(
    r"response ready: platform=(\S+)(?: chat=(\S*))?.*? time=(\d{1,7}(?:\.\d+)?)s api_calls=(\d+)(?: response=(\d+))?"
)
_NO_TEXT = re.compile(r"['\"](?: reply_to_id=|$)")
_SESSION_KEY = re.compile(r" agent:[^: ]+:([^: ]+)(?::[^: ]+:([^: ]+))?")
_STOPPED = re.compile(r"Invalidated run generation for .* \((?:stop|new)_command\w*\)$")
_SEND_FAILED = re.compile(r"\[([\w ]{1,40})\] (?:Failed to deliver response after|Fallback send also failed)")
_NO_CREDENTIALS = {
    "Primary provider auth failed": ErrorKind.AUTH,
    "Primary provider rate-limited": ErrorKind.RATE_LIMIT,
}


def chat_tag(chat_id: str | None) -> int:
    return digest(chat_id.encode()) % _CHAT_TAGS if chat_id else NO_CHAT


def sender_of(text: str | None) -> Sender:
    """`text` is the rest of a line, from after the quote that opens a message."""
    if text is None or _NO_TEXT.match(text):
        return Sender.UNKNOWN
    is_resumed = text.startswith("[System note: The previous turn was interrupted")
    return Sender.HERMES if is_resumed or is_written_by_hermes(text) else Sender.PERSON


def inbound(message: str) -> LogEvent | None:
    if (match := _INBOUND.match(message)) is None:
        return None
    platform, chat, text = match.groups()
    return LogEvent(
        LogKind.MESSAGE, session=_NO_SESSION, platform=name(platform), chat=chat_tag(chat), sender=sender_of(text)
    )


def response_ready(message: str) -> LogEvent | None:
    if not message.startswith("response ready: "):
        return None
    if (match := _READY.match(message)) is None:
        raise ValueError
    platform, chat, seconds, calls, chars = match.groups()
    flaw = ""
    if calls == "0":  # no model was asked, so the reply is an error text
        flaw = Reason.AGENT_ERROR
    elif chars == "0":
        flaw = Reason.EMPTY_REPLY
    return LogEvent(
        LogKind.REPLY_READY,
        detail=flaw,
        seconds=float(seconds),
        session=_NO_SESSION,
        platform=name(platform),
        chat=chat_tag(chat),
    )


def no_credentials(message: str) -> LogEvent | None:
    """The gateway could not get a key or a token, so it began no turn with that provider."""
    kind = _NO_CREDENTIALS.get(message.partition(":")[0].removesuffix(" (429)"))
    return LogEvent(LogKind.API_ERROR, UNKNOWN, UNKNOWN, kind, session=_NO_SESSION) if kind else None


def silence(message: str) -> LogEvent | None:
    before, _, session = message.partition(" for session ")
    if before == "Suppressing intentional silence marker":
        return LogEvent(LogKind.REPLY_WITHHELD, session=session.strip())
    return None


def stopped(message: str) -> LogEvent | None:
    """A person sent /stop or /new during a turn. The gateway may log nothing more about that turn's message."""
    return _dropped(message, STOPPED) if _STOPPED.match(message) else None


def discarded(message: str) -> LogEvent | None:
    """After /stop or /new."""
    return _dropped(message, Ending.INTERRUPTED) if message.startswith("Discarding stale agent result") else None


def gateway_error(message: str) -> LogEvent | None:
    if message.startswith("Agent error in session "):
        return _dropped(message, Reason.AGENT_ERROR)
    if message.startswith("Agent idle for "):
        return _dropped(message, ErrorKind.TIMEOUT)
    return None


def send_failure(message: str) -> LogEvent | None:
    """Only the last word counts: an attempt that fails may yet be followed by one that works."""
    if match := _SEND_FAILED.match(message):
        return LogEvent(LogKind.SEND_FAILED, session=_NO_SESSION, platform=name(match[1].lower()))
    return None


def _dropped(message: str, why: str) -> LogEvent | None:
    if (key := _SESSION_KEY.search(message)) is None:
        return None
    platform, chat = key.groups()
    return LogEvent(LogKind.GAVE_UP, detail=why, session=_NO_SESSION, platform=name(platform), chat=chat_tag(chat))
