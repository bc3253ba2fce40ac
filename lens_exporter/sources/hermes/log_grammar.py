"""The lines of `agent.log` that carry a fact which the store lacks.

Logger names move between releases and recorded text quotes log lines, so each pattern is anchored at
the start of the message.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from lens_exporter.common.clock import DAY
from lens_exporter.model.logs import NOT_LOGGED, ErrorKind, LogEvent, LogKind, Recovery, StoreFault
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.turns import Ending
from lens_exporter.sources.hermes import chat_lines
from lens_exporter.sources.hermes.cells import EARLIEST, LATEST, digest, name
from lens_exporter.sources.hermes.gateway_lines import GATEWAY_OPENINGS, parse_gateway_line

_MAX_SECONDS = 7 * DAY
_PARSED_CHARS = 2_000
_API_CALL, _TOOL_CALL = LogKind.API_CALL, LogKind.TOOL  # looking a member up is slow in Python 3.11
_name = lru_cache(maxsize=256)(name)  # for the two kinds of line that are nearly all

_ENVELOPE = re.compile(
    r"[\0\ufeff]*+"  # a power cut, or a truncation under a writer, leaves NULs before the next line
    r"(\d\d\d\d-\d\d-\d\d \d\d:\d\d):([0-6]\d),(\d\d\d) ([A-Z]++) (?:\[([^]]++|.{1,300}?)\] )?[^ :]++: "
    r"(?:\[subagent-\d+\] )?(?=(.{0,5}))",
    re.ASCII,
)
_DATED = re.compile(r"\W{0,2}\d{4}-\d\d-\d\d")
_CALL = re.compile(
    r"API call #\d+: model=([^ ]*+|.*?) provider=([^ ]*+|.*?) in=(?:(\d{1,12})|\?) out=(?:(\d{1,12})|\?) "
    r"total=(?:\d+|\?) latency=(\d+(?:\.\d+)?)s(?: cache=(\d{1,12})/\d+ \(\d+%\))?(?: write=(\d{1,12})\b)?",
    re.ASCII,
)
_FAILED_ATTEMPT = re.compile(
    r"API call failed \(attempt \d+/\d+[^)]*\) error_type=(\S+) thread=.*? provider=(.*?) base_url=\S* "
    r"model=(.*?) summary=(?:HTTP (\d{3})\b)?"
)
# "tool X failed" is left out: the same failure is logged again as "returned error".
_TOOL = re.compile(
    r"(?:tool (?![^ ]++ (?:failed|cancelled) \()([^ ]++|.+?) completed|Tool ([^ ]++|.+?) returned error) "
    r"\((\d+(?:\.\d+)?)s[,)]",
    re.ASCII,
)
_TOOL_LOOK_ALIKE = re.compile(r"tool \S+ completed|Tool \S+ returned error")
_FALLBACK = re.compile(r"Fallback activated: (.+?) → (.+) \((.*)\)")
_CRON_FALLBACK = re.compile(r"Job '[^']*': fallback resolved to (\S+) model (.+)")
_STORE_FAILURE = re.compile(
    r"Session DB (?!get_|FTS )[\w ]{1,40}? failed|Failed to initialize SessionDB|SQLite session store not available"
)
_STORE_FAULTS = {
    StoreFault.FULL: re.compile("disk is full|No space left|quota exceeded"),
    StoreFault.CORRUPT: re.compile("malformed|corrupt|not a database"),
    StoreFault.LOCKED: re.compile("locked|busy|locking protocol"),
    StoreFault.READ_ONLY: re.compile("readonly|Read-only|Permission denied|unable to open"),
}
_ROTATION = re.compile(r"Credential \S+ \([^)]*\) — rotated to pool entry")
_STREAM_RETRY = re.compile(r"Stream [^:]{1,40}? on attempt \d+/\d+ — retrying")

_TURN_START = re.compile(
    r"conversation turn: session=([^ ]++|.*?) model=(.*?)(?: provider=(\S*))?(?: platform=(\S*).*?)? msg=.?(.*)"
)
_TURN_END = re.compile(r"Turn ended(?:: | with pending tool result .*? Turn ended: )reason=(\w*)")
_ENDED_SESSION = re.compile(r" session=(\S+)( origin=)?")
# Hermes logs no end for a turn after these.
_FINAL_ERRORS = (
    "API call failed after ",
    "Non-retryable client error",
    "Invalid API response after ",
    "Context length exceeded",
    "Context compression failed after",
    "Context overflow (",
    "413 compression failed",
    "413 payload too large.",
    "Output-cap error",
)
_ENDINGS = {
    **dict.fromkeys(["text_response", "partial_stream_recovery", "fallback_prior_turn_content"], Ending.COMPLETED),
    **dict.fromkeys(["interrupted_by_user", "interrupted_by_system"], Ending.INTERRUPTED),
    **dict.fromkeys(["interrupted_during_api_call", "interpreter_shutdown"], Ending.INTERRUPTED),
    **dict.fromkeys(["budget_exhausted", "review_input_budget_exhausted"], Ending.LIMITED),
    **dict.fromkeys(["max_iterations_reached", "guardrail_halt"], Ending.LIMITED),
    "compaction_handoff_not_actionable": Ending.FAILED,  # compaction left the model no request to answer
    **dict.fromkeys(["unknown", "pending_tool_result"], Ending.ABANDONED),
}
_FAILED_REASON = re.compile("error|exhausted|exceeded|timeout|too_small|fail")

_STATUS_KINDS = {
    429: ErrorKind.RATE_LIMIT,
    408: ErrorKind.TIMEOUT,
    504: ErrorKind.TIMEOUT,
    401: ErrorKind.AUTH,
    403: ErrorKind.AUTH,
    402: ErrorKind.BILLING,
}
# Some providers say this with a status of 400, 403 or 429.
_NO_CREDIT = re.compile("credit balance is too low|insufficient[_ ](?:quota|credit|balance|funds)", re.IGNORECASE)
_CLASS_KINDS = {
    "Timeout": ErrorKind.TIMEOUT,
    "RateLimit": ErrorKind.RATE_LIMIT,
    "Authentication": ErrorKind.AUTH,
    "PermissionDenied": ErrorKind.AUTH,
    "Connect": ErrorKind.CONNECTION,
    "RemoteProtocol": ErrorKind.CONNECTION,
    "ReadError": ErrorKind.CONNECTION,
    "BrokenPipe": ErrorKind.CONNECTION,
    "SSL": ErrorKind.CONNECTION,
    "InternalServer": ErrorKind.SERVER,
    "Overloaded": ErrorKind.SERVER,
    "BadRequest": ErrorKind.REQUEST,
}


class ParsedLines(NamedTuple):
    events: list[LogEvent]
    unread: int
    may_continue: bool  # whether a next line without an envelope could belong to the last record
    last_stamp: int | None  # of the last line, whatever it says


def parse_lines(text: str, may_continue: bool) -> ParsedLines:
    events, unread, last = [], 0, None
    for line in (text.replace("\r\n", "\n") if "\r" in text else text).split("\n"):
        envelope = _ENVELOPE.match(line)
        if envelope is None:
            if line.strip():
                unread += not may_continue or "API call #" in line or _DATED.match(line) is not None
            continue
        may_continue = True
        last = envelope
        minute, second, millisecond, level, session, opening = envelope.groups()
        parse = _final_error if level == "ERROR" else _PARSERS.get(opening)
        if opening not in _PARSERS and opening.startswith(GATEWAY_OPENINGS):
            parse = _gateway_line
        if parse is None:
            continue
        start = envelope.end()
        line = line[: start + _PARSED_CHARS]
        try:
            if event := parse(line[start:]):
                event.stamp = _minute_stamp(minute) + int(second + millisecond)
                event.digest = digest(line.encode())
                if event.session is None:
                    event.session = session
                events.append(event)
                may_continue = event.kind is not _API_CALL and not line.endswith(" chars)")
        except ValueError:
            unread += 1
    return ParsedLines(events, unread, may_continue, _stamp(last) if last else None)


def _stamp(envelope: re.Match[str]) -> int | None:
    try:
        return _minute_stamp(envelope[1]) + int(envelope[2] + envelope[3])
    except ValueError:
        return None


def _api(message: str) -> LogEvent | None:
    if match := _CALL.match(message):
        model, provider, prompt, output, latency, read, written = match.groups()
        if prompt is None and not float(latency):  # from 0.22 the brake's reply is logged as a call
            return None
        return LogEvent(
            _API_CALL,
            _name(model),
            _name(provider),
            "",
            _seconds(latency),
            int(prompt) if prompt else NOT_LOGGED,
            int(read) if read else NOT_LOGGED,
            int(written) if written else NOT_LOGGED,
            int(output) if output else NOT_LOGGED,
        )
    if message.startswith("API call #"):
        raise ValueError
    # The retry and give-up lines that follow repeat this attempt.
    if message.startswith("API call failed ("):
        error_class, provider, model, status = _fields(_FAILED_ATTEMPT, message)
        kind = ErrorKind.BILLING if _NO_CREDIT.search(message) else _error_kind(status, error_class)
        return LogEvent(LogKind.API_ERROR, name(model), name(provider), kind)
    return None


def _invalid(message: str) -> LogEvent | None:
    if message.startswith("Invalid API response (retry"):
        return LogEvent(LogKind.API_ERROR, detail=ErrorKind.OTHER)
    return chat_lines.stopped(message)


def _tool(message: str) -> LogEvent | None:
    if match := _TOOL.match(message):
        worked, failed, seconds = match.groups()
        return LogEvent(_TOOL_CALL, _name(worked or failed), "", "", _seconds(seconds))
    if _TOOL_LOOK_ALIKE.match(message):
        raise ValueError
    return None


def _turn_start(message: str) -> LogEvent | None:
    if message.startswith("conversation turn: "):
        session, model, provider, platform, text = _fields(_TURN_START, message)
        if text.startswith("Review the conversation above"):
            return LogEvent(LogKind.REVIEW_START, session=session)
        sender = chat_lines.sender_of(text)
        return LogEvent(
            LogKind.TURN_START, _name(model), _name(provider), session=session, platform=_name(platform), sender=sender
        )
    return None


def _turn_end(message: str) -> LogEvent | None:
    if (match := _TURN_END.match(message)) is None:
        return None
    # A reason can hold several lines of error text, which pushes the session off this one.
    ended = _ENDED_SESSION.match(message, message.rfind(" session="))
    if ended and ended[2]:  # only a background review has an origin. Its end is a review event with an ending
        return LogEvent(LogKind.REVIEW_START, detail=Ending.COMPLETED, session=ended[1])
    ending = _ENDINGS.get(match[1]) or (Ending.FAILED if _FAILED_REASON.search(match[1]) else "")
    return LogEvent(LogKind.TURN_END, detail=ending, session=ended[1] if ended else None)


def _final_error(message: str) -> LogEvent | None:
    if message.startswith(_FINAL_ERRORS):
        return LogEvent(LogKind.TURN_END, detail=Ending.FAILED)
    return chat_lines.gateway_error(message)


def _gateway_line(message: str) -> LogEvent | None:
    return chat_lines.send_failure(message) or parse_gateway_line(message)


def _fallback(message: str) -> LogEvent | None:
    if message.startswith("Fallback activated: "):
        left, taken, provider = _fields(_FALLBACK, message)
        return LogEvent(LogKind.FALLBACK, name(left), name(provider), name(taken))
    return None


def _cron_fallback(message: str) -> LogEvent | None:
    """The line before it, "trying fallback", is logged even where there is none. Neither names the model left."""
    if match := _CRON_FALLBACK.match(message):
        provider, taken = match.groups()
        return LogEvent(LogKind.FALLBACK, UNKNOWN, name(provider), name(taken))
    return None


def _store_failure(message: str) -> LogEvent | None:
    if not _STORE_FAILURE.match(message):
        return None
    fault = next((fault for fault, words in _STORE_FAULTS.items() if words.search(message)), StoreFault.UNKNOWN)
    return LogEvent(LogKind.STORE_FAILURE, detail=fault)


def _recovery(message: str) -> LogEvent | None:
    if _ROTATION.match(message):
        return LogEvent(LogKind.RECOVERY, detail=Recovery.CREDENTIAL_ROTATION)
    return LogEvent(LogKind.RECOVERY, detail=Recovery.STREAM_RETRY) if _STREAM_RETRY.match(message) else None


# By the first five characters of the message. A parser raises ValueError for a line of its own kind
# that it cannot read.
_PARSERS: dict[str, Callable[[str], LogEvent | None]] = {
    "API c": _api,
    "Inval": _invalid,
    "tool ": _tool,
    "Tool ": _tool,
    "conve": _turn_start,
    "Turn ": _turn_end,
    "inbou": chat_lines.inbound,
    "respo": chat_lines.response_ready,
    "Prima": chat_lines.no_credentials,
    "Suppr": chat_lines.silence,
    "Disca": chat_lines.discarded,
    "Fallb": _fallback,
    "Job '": _cron_fallback,
    "Sessi": _store_failure,
    "Faile": _store_failure,
    "SQLit": _store_failure,
    "Crede": _recovery,
    "Strea": _recovery,
}


def _error_kind(status: str | None, error_class: str) -> ErrorKind:
    if status:
        by_class = {"5": ErrorKind.SERVER, "4": ErrorKind.REQUEST}.get(status[0], ErrorKind.OTHER)
        return _STATUS_KINDS.get(int(status), by_class)
    return next((kind for part, kind in _CLASS_KINDS.items() if part in error_class), ErrorKind.OTHER)


def _fields(pattern: re.Pattern[str], message: str) -> tuple[str, ...]:
    if match := pattern.match(message):
        return match.groups()
    raise ValueError


@lru_cache(maxsize=1024)
def _seconds(text: str) -> float:
    if (seconds := float(text)) > _MAX_SECONDS:
        raise ValueError
    return seconds


@lru_cache(maxsize=64)
def _minute_stamp(minute: str) -> int:
    seconds = datetime.fromisoformat(f"{minute}Z").timestamp()
    if not EARLIEST < seconds < LATEST:
        raise ValueError
    return int(seconds) * 1000
