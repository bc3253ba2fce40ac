"""Whether a tool call worked, from the fields of its decoded result.

Searching the text is the last resort: results that worked are full of the word "error".
"""

import json
import re
from typing import Any

import msgspec

from lens_exporter.judge.payload import abridged, payload_text
from lens_exporter.model.messages import Verdict

_SEARCHED_CHARS = 12_000
_NOT_RUN = ("[Tool execution cancelled", "[Tool execution skipped", "Skipped:")
_NO_SUCH_TOOL = re.compile(r"Tool '.{0,300}' does not exist")

# A quote after a backslash is inside a string, and forms no key.
_FAILED_FIELD = re.compile(
    r'(?<!\\)"(?:errors?"\s*:\s*+(?!null|false|0\b|""|\[\s*\]|\{\s*\})\S|success"\s*:\s*false'
    r'|exit_code"\s*:\s*-?[1-9])'
)
_FAILED_TEXT = re.compile(
    r"^[ \t]*+(?:error(?!-free)|failed|failure|fatal|traceback|exception)\b"
    r"|\b(?:permission denied|access is denied|timed out|econnrefused|eaddrinuse|command not found"
    r"|no such file or directory)\b"
    r"|process exited with (?:code )?[1-9]"
    r"|exit[_ ]code['\"]?\s*+[:=]\s*+[1-9]",
    re.IGNORECASE | re.MULTILINE,
)
_decode_leading = json.JSONDecoder().raw_decode
_OK = Verdict.OK  # looking a member up is slow in Python 3.11


class _Fields(msgspec.Struct, gc=False):
    """Only these are decoded, so a long output is skipped over."""

    status: Any = None
    error: Any = None
    errors: Any = None
    success: Any = None
    is_error: Any = msgspec.field(default=None, name="isError")
    exit_code: Any = None
    returncode: Any = None
    exit_code_meaning: Any = None
    guardrail_refusal: Any = None


_decode_fields = msgspec.json.Decoder(_Fields).decode


def judge_result(tool: str, content: bytes) -> Verdict:
    content = abridged(content)
    try:
        return _judge_fields(tool, _decode_fields(content))
    except (ValueError, RecursionError):
        return judge_shared_result(tool, content, 1)[0]


def judge_shared_result(tool: str, content: bytes, calls: int) -> list[Verdict]:
    """One verdict for each of the calls that share this result, in whatever form it is."""
    text = payload_text(abridged(content))
    if not text.startswith(("{", "[")):
        return [_judge_text(text)] * calls
    try:
        result = _decode_leading(text)[0]  # a later Hermes may append a new kind of note
    except (ValueError, RecursionError):
        return [_judge_text(text)] * calls
    if not isinstance(result, dict):
        # "[1] 4242" and the like begin with valid JSON, but are text.
        return [Verdict.OK if text.endswith("]") else _judge_text(text)] * calls
    parts = result.get("results")
    if calls == 1 or not (isinstance(parts, list) and len(parts) == calls):
        parts = [result] * calls
    return [_judge_fields(tool, _fields_of(part)) for part in parts]


def own_part(content: bytes, position: int) -> bytes:
    """One call's part of a shared result, or all of it where it has no parts."""
    try:
        return json.dumps(_decode_leading(payload_text(abridged(content)))[0]["results"][position]).encode()
    except (ValueError, RecursionError, LookupError, TypeError):
        return content


def names_no_tool(content: bytes) -> bool:
    """True where Hermes answered that the model made the tool's name up."""
    return _NO_SUCH_TOOL.match(content[:_SEARCHED_CHARS].decode("utf-8", "replace")) is not None


def _fields_of(result: object) -> _Fields:
    return _Fields(*map(result.get, _Fields.__struct_encode_fields__)) if isinstance(result, dict) else _Fields()


def _judge_fields(tool: str, result: _Fields) -> Verdict:
    status = result.status
    if status is not None:
        if status in ("blocked", "pending_approval"):
            return Verdict.DENIED
        if status in ("cancelled", "interrupted"):
            return Verdict.NOT_RUN
        # For the process tool, "timeout" means that the process it waited for still runs.
        if status in ("error", "failed", "disabled") or (status == "timeout" and not tool.startswith("process")):
            return Verdict.FAILED
    if result.guardrail_refusal is True:
        return Verdict.NOT_RUN
    if result.error or result.errors or result.success is False or result.is_error:
        return Verdict.FAILED
    exit_code = result.exit_code or result.returncode
    # Hermes explains real failures in exit_code_meaning too, so only these words excuse one.
    if exit_code and exit_code != "0" and "not an error" not in str(result.exit_code_meaning):
        return Verdict.FAILED
    return _OK


def _judge_text(text: str) -> Verdict:
    if text.startswith(_NOT_RUN):
        return Verdict.NOT_RUN
    if text.startswith(("{", '["', "[{", "<persisted-output>")):
        # Cut short. Only a field that survived can tell, as the words around it are someone's data.
        ends = text[:_SEARCHED_CHARS], text[-_SEARCHED_CHARS:]
        excused = "not an error" in ends[1]
        return Verdict.FAILED if any(map(_FAILED_FIELD.search, ends)) and not excused else Verdict.UNKNOWN
    head = text[:_SEARCHED_CHARS]
    failed = _NO_SUCH_TOOL.match(head) or _FAILED_TEXT.search(head) or _FAILED_FIELD.search(head)
    return Verdict.FAILED if failed else Verdict.OK
