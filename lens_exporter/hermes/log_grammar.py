"""The lines of `agent.log` that carry a fact which the store lacks.

Logger names move between releases and recorded text quotes log lines, so each pattern is anchored at
the start of the message.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from lens_exporter.facts import DAY, ErrorKind, LogEvent, LogKind, LogRecord, Recovery
from lens_exporter.hermes.cells import EARLIEST, LATEST, MAX_TOKENS, digest_text, name

_MAX_SECONDS = 7 * DAY
_PARSED_CHARS = 2_000

_ENVELOPE = re.compile(
    r"\ufeff?(\d{4}-\d\d-\d\d \d\d:\d\d):([0-6]\d),(\d{3}) [A-Z]+(?: \[(.{1,300}?)\])? [^\s:]+: (?:\[subagent-\d+\] )?"
)
_DATED = re.compile(r"\W{0,2}\d{4}-\d\d-\d\d")
_CALL = re.compile(
    r"API call #\d+: model=(.*?) provider=(.*?) in=(\d+|\?) out=(\d+|\?) total=(?:\d+|\?) latency=(\d+(?:\.\d+)?)s"
    r"(?: cache=(\d+)/\d+ \(\d+%\))?(?: write=(\d+))?"
)
_FAILED_ATTEMPT = re.compile(
    r"API call failed \(attempt \d+/\d+[^)]*\) error_type=(\S+) thread=.*? provider=(.*?) base_url=\S* "
    r"model=(.*?) summary=(?:HTTP (\d{3})\b)?"
)
_TOOL = re.compile(r"(?:tool (.+?) completed|Tool (.+?) returned error) \((\d+(?:\.\d+)?)s[,)]")
_TOOL_LOOK_ALIKE = re.compile(r"tool \S+ completed|Tool \S+ returned error")
_FALLBACK = re.compile(r"Fallback activated: (.+?) → (.+) \((.*)\)")
_ROTATION = re.compile(r"Credential \S+ \([^)]*\) — rotated to pool entry")
_STREAM_RETRY = re.compile(r"Stream [^:]{1,40}? on attempt \d+/\d+ — retrying")

_STATUS_KINDS = {
    429: ErrorKind.RATE_LIMIT,
    408: ErrorKind.TIMEOUT,
    504: ErrorKind.TIMEOUT,
    401: ErrorKind.AUTH,
    403: ErrorKind.AUTH,
    402: ErrorKind.BILLING,
}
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
    records: list[LogRecord]
    unread: int
    may_continue: bool  # whether a next line without an envelope could belong to the last record


def parse_lines(text: str, may_continue: bool) -> ParsedLines:
    records, unread = [], 0
    for line in text.split("\n"):
        envelope = _ENVELOPE.match(line)
        if envelope is None:
            if line.strip():
                unread += not may_continue or "API call #" in line or _DATED.match(line) is not None
            continue
        may_continue = True
        start = envelope.end()
        if (parse := _PARSERS.get(line[start : start + 5])) is None:
            continue
        line = line[: start + _PARSED_CHARS].removesuffix("\r")
        minute, second, millisecond, session = envelope.groups()
        try:
            if event := parse(line[start:]):
                stamp = _minute_stamp(minute) + int(second + millisecond)
                records.append(LogRecord(stamp, digest_text(line), session, event))
                may_continue = event.kind is not LogKind.API_CALL and not line.endswith(" chars)")
        except ValueError:
            unread += 1
    return ParsedLines(records, unread, may_continue)


def _api(message: str) -> LogEvent | None:
    if message.startswith("API call #"):
        model, provider, prompt, output, latency, read, written = _fields(_CALL, message)
        sizes = _tokens(prompt), _tokens(read), _tokens(written), _tokens(output)
        return LogEvent(LogKind.API_CALL, name(model), name(provider), None, _seconds(latency), *sizes)
    # The retry and give-up lines that follow repeat this attempt.
    if message.startswith("API call failed ("):
        error_class, provider, model, status = _fields(_FAILED_ATTEMPT, message)
        return LogEvent(LogKind.API_ERROR, name(model), name(provider), _error_kind(status, error_class))
    return None


def _invalid_response(message: str) -> LogEvent | None:
    if message.startswith("Invalid API response (retry"):
        return LogEvent(LogKind.API_ERROR, detail=ErrorKind.OTHER)
    return None


def _tool(message: str) -> LogEvent | None:
    # "tool X failed" is left out: the same failure is logged again as "returned error".
    if not message.startswith(("failed (", "cancelled ("), message.find(" ", 5) + 1):
        if match := _TOOL.match(message):
            return LogEvent(LogKind.TOOL, name(match[1] or match[2]), None, None, _seconds(match[3]))
        if _TOOL_LOOK_ALIKE.match(message):
            raise ValueError
    return None


def _fallback(message: str) -> LogEvent | None:
    if message.startswith("Fallback activated: "):
        left, taken, provider = _fields(_FALLBACK, message)
        return LogEvent(LogKind.FALLBACK, name(left), name(provider), name(taken))
    return None


def _recovery(message: str) -> LogEvent | None:
    if _ROTATION.match(message):
        return LogEvent(LogKind.RECOVERY, detail=Recovery.CREDENTIAL_ROTATION)
    return LogEvent(LogKind.RECOVERY, detail=Recovery.STREAM_RETRY) if _STREAM_RETRY.match(message) else None


# By the first five characters of the message. A parser raises ValueError for a line of its own kind
# that it cannot read.
_PARSERS: dict[str, Callable[[str], LogEvent | None]] = {
    "API c": _api,
    "Inval": _invalid_response,
    "tool ": _tool,
    "Tool ": _tool,
    "Fallb": _fallback,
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


def _tokens(text: str | None) -> int | None:
    return count if text and text != "?" and (count := int(text)) <= MAX_TOKENS else None


def _seconds(text: str) -> float:
    if (seconds := float(text)) > _MAX_SECONDS:
        raise ValueError
    return seconds


@lru_cache(maxsize=64)
def _minute_stamp(minute: str) -> int:
    seconds = datetime.fromisoformat(minute).replace(tzinfo=UTC).timestamp()
    if not EARLIEST < seconds < LATEST:
        raise ValueError
    return int(seconds) * 1000
