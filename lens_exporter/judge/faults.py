"""Reduce a failed tool result to its fault: what stays the same when its paths, ids and numbers vary."""

import re
from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from lens_exporter.common.redaction import redact_start
from lens_exporter.judge.telling_line import telling_line

NO_TEXT = "no result text recorded"
_LINE_CHARS, _SIGNATURE_CHARS = 2_000, 120


class Cause(StrEnum):
    TIMEOUT = "timeout"
    RATE_LIMIT = "rate_limit"
    AUTH = "auth"
    PERMISSION = "permission"
    NOT_FOUND = "not_found"
    CONNECTION = "connection"
    SERVER = "server"
    RESOURCES = "resources"
    INVALID = "invalid"
    EXIT_CODE = "exit_code"  # a command failed, and its words fit nothing above
    OTHER = "other"


class Fault(NamedTuple):
    id: str
    cause: Cause
    signature: str


_URL = re.compile(r"(?<![a-z])[a-z]++://[^\s'\"`)>]*")
_QUOTED = re.compile(r""""[^"]{1,200}"|`[^`']{1,200}[`']|(?<![a-z])'[^']{1,200}'|\u2018[^\u2019]{1,200}\u2019""")
_PART = r"""[^\s:,;()\[\]=<>'"`]"""
_PATH = re.compile(
    rf"(?<!{_PART})(?!i/o\b|http/[0-9])(?:"
    rf"(?:[a-z]:(?=[/\\]))?(?={_PART}*?(?:[/\\]|\.[a-z][a-z0-9]{{0,4}}\b)){_PART}++"
    rf"|{_PART}++(?=: (?:no such file|permission denied|is a directory|not a directory|file exists))"
    rf"|(?:(?<=file not found: )|(?<=path not found: )|(?<=or directory: )){_PART}++"
    r")"
)
_PATHS = re.compile(r"<path>(?: <path>)+")  # a name with spaces, or a list of files
_ID = re.compile(
    r"(?<![a-z0-9])(?:[0-9a-f]{8,}+(?:-[0-9a-f]{4,}+)*|(?=[a-z0-9]{7})[a-z]*+[0-9]++[a-z]++[0-9][a-z0-9]*+"
    r"|[a-z0-9]{32,}+)(?![a-z0-9])"
)
_HTTP_PHRASES = (
    "client error|server error|bad |unauthorized|payment|forbidden|not found|method not|conflict|unprocessable"
    "|too many|internal|service unavailable|gateway"
)
_CODE_OR_NUMBER = re.compile(
    r"(\b(?:http(?:/[0-9.]{1,3})?|status|status_code|error|code)[ :=]{1,3}[1-5][0-9][0-9]\b(?![.,][0-9])"
    r"|\bexit(?:ed with)?(?:[ _](?:code|status))?[ :=]{1,3}-?[0-9]{1,3}\b"
    rf"|(?<!line )\b[45][0-9][0-9](?=:? (?:{_HTTP_PHRASES})))"
    r"|[0-9]++(?:[.,][0-9]++)*+"
)
_DIGIT = re.compile("[0-9]")

# Of the numbers, only exit and HTTP codes are left when these are searched. The first match wins.
_CAUSES = {
    Cause.TIMEOUT: r"timed out|timeout|etimedout|deadline exceeded|\b(?:408|504)\b|^exit 124\b",
    Cause.RATE_LIMIT: r"rate.?limit|too many requests|quota exceeded|\b429\b",
    Cause.AUTH: r"unauthori[sz]ed|authenticat|(?:invalid|incorrect|missing) api.?key|\b401\b",
    Cause.PERMISSION: r"permission|denied|forbidden|not permitted|read-only|eacces|eperm|\b403\b|^exit 126\b",
    Cause.NOT_FOUND: r"not ?found|no such|does not exist|no module named|(?:could not|cannot) find|enoent|\b404\b"
    r"|^exit 127\b",
    Cause.CONNECTION: r"connect|unreachable|resolve host|name resolution|econn|eaddrinuse|already in use|broken pipe"
    r"|certificate",
    Cause.SERVER: r"internal server|bad gateway|service unavailable|\b5[0-9][0-9]\b",
    Cause.RESOURCES: r"no space left|out of memory|memoryerror|cannot allocate|too many open|too large",
    Cause.INVALID: r"invalid|syntax|malformed|required|unexpected|unrecognized|validation|not a directory"
    r"|is a directory|\b(?:400|422)\b",
    Cause.EXIT_CODE: r"\bexit(?:ed)?[ _]",
}


def fault_of(tool: str, content: bytes) -> Fault:
    """The fault behind a failed result. Its id depends on the tool and the text alone."""
    line, exit_code = telling_line(content)
    shape = _shape(redact_start(line, _LINE_CHARS).lower()) or NO_TEXT
    return _fault(tool, f"exit {exit_code}: {shape}" if exit_code else shape)


def _shape(line: str) -> str:
    line = " ".join(line.split())
    if "://" in line:
        line = _URL.sub("<url>", line)
    line = _PATHS.sub("<path>", _PATH.sub("<path>", _QUOTED.sub("'…'", line)))
    line = _ID.sub("<id>", line)
    return _CODE_OR_NUMBER.sub(lambda match: match[1] or "#", line) if _DIGIT.search(line) else line


@lru_cache(maxsize=512)
def _fault(tool: str, shape: str) -> Fault:
    cause = next((cause for cause, words in _CAUSES.items() if re.search(words, shape)), Cause.OTHER)
    # A long number reads as an id, and a short id as a number.
    key = f"{tool}|{cause}|{shape.replace('<id>', '#')[:_SIGNATURE_CHARS]}"
    return Fault(blake2b(key.encode("utf-8", "replace"), digest_size=5).hexdigest(), cause, shape[:_SIGNATURE_CHARS])
