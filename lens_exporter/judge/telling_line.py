"""The one line of a failed tool result that says most about the failure."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from lens_exporter.common.redaction import REDACTED, redact, without_private_keys
from lens_exporter.judge.payload import abridged, payload_text

_LINES_SEARCHED, _TAIL_CHARS, _HEAD_CHARS = 60, 65_536, 2_000
_TELLING = re.compile(
    "error|exception|fail(?:ed|ure)|fatal|denied|not found|no such|cannot|can't|invalid|refus|timed out|blocked"
)
_MESSAGE = re.compile(r'"(?:error|message|detail)"\s*+:\s*+("(?:[^"\\]|\\.)++")')
_EXIT_CODE = re.compile(r'(?<!\\)"(?:exit_code|returncode)":\s*+(-?[0-9]{1,10})')
_NAME_ENDS, _ANY_VALUE = (":", "=", "=>", "bearer", "basic"), "anyvalue"
_WORD = re.compile(r"[^\W_]")


class _Fields(msgspec.Struct, gc=False):
    error: Any = None
    errors: Any = None
    output: Any = None
    stdout: Any = None
    stderr: Any = None
    result: Any = None
    message: Any = None
    detail: Any = None
    exit_code: Any = None
    returncode: Any = None


_decode_fields = msgspec.json.Decoder(_Fields).decode
_decode_leading = json.JSONDecoder().raw_decode


def telling_line(content: bytes) -> tuple[str, int]:
    """The line, not yet redacted, and the exit code that goes with it, or 0."""
    content = abridged(content)
    try:
        fields = _decode_fields(content)
    except (ValueError, RecursionError):
        text = payload_text(content)
        if (found := _leading_object(text)) is None:
            return _of_text(text)
        fields = found
    if error := _message(fields.error or fields.errors):
        return _pick(error), 0
    output = _message(fields.output or fields.stdout or fields.stderr or fields.result) or _message(
        fields.message or fields.detail
    )
    code = fields.exit_code or fields.returncode
    if isinstance(code, str) and re.fullmatch("-?[0-9]{1,10}", code):
        code = int(code)
    return _pick(output), code if type(code) is int and abs(code) < 2**32 else 0


def _leading_object(text: str) -> _Fields | None:
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return _Fields(*map(_decode_leading(text)[0].get, _Fields.__struct_fields__))
    return None


def _message(value: object) -> str:
    """MCP servers and APIs put their message in an object, in a list, or in JSON within a string."""
    for _ in range(4):
        if isinstance(value, str):
            if (inner := _leading_object(value)) is None:
                return value
            if not (nested := inner.error or inner.errors or inner.message or inner.detail):
                return value
            value = nested
        elif isinstance(value, dict):
            value = value.get("message") or value.get("detail") or value.get("error")
        elif isinstance(value, list) and value:
            value = value[0]
    return value if isinstance(value, str) else ""


def _of_text(text: str) -> tuple[str, int]:
    text = without_private_keys(text)
    if text.startswith("{"):  # JSON that was cut short
        if match := _MESSAGE.search(text, 0, _HEAD_CHARS):
            with suppress(ValueError):
                return without_private_keys(_message(json.loads(match[1]))).strip().partition("\n")[0], 0
        code = _EXIT_CODE.search(text[-_HEAD_CHARS:])
        return "", int(code[1]) if code else 0
    if text[:9].lower() == "traceback":
        return _pick(text), 0
    first = _WORD.search(text, 0, _TAIL_CHARS)
    return text[text.rfind("\n", 0, first.start()) + 1 :].partition("\n")[0] if first else "", 0


def _pick(text: str) -> str:
    text = without_private_keys(text).rstrip()
    start = text.rfind("\n") + 1
    last = text[start:]
    if len(last) > _TAIL_CHARS or _TELLING.search(last.lower()):
        return _following(text[max(0, start - _HEAD_CHARS) : start], last)
    # The first piece of a tail is part of a line, which may have lost the name that marks its secret.
    pieces = text[-_TAIL_CHARS:].split("\n")
    if len(text) > _TAIL_CHARS:
        del pieces[0]
    lines = [line for line in pieces if line and not line.isspace()][-_LINES_SEARCHED:]
    telling = (n for n in reversed(range(len(lines))) if _TELLING.search(lines[n].lower()))
    position = next(telling, len(lines) - 1)
    return _following(lines[position - 1] if position > 0 else "", lines[position]) if lines else last


def _following(before: str, line: str) -> str:
    """The line, unless the one before it ends with the name of a secret. It may then begin with the secret."""
    name = before.rstrip()[-60:]
    is_open = name.lower().endswith(_NAME_ENDS) and redact(f"{name} {_ANY_VALUE}").endswith(REDACTED)
    return REDACTED if is_open else line
