"""What a tool itself returned, without what Hermes put around it, and short enough to be decoded.

Text is decoded only after this. One emoji makes a string take four bytes a character, and each step copies it.
"""

import re

import msgspec

_WHOLE_BYTES, _END_BYTES = 2**20, 256 * 2**10
_WRAPPER_START = re.compile(rb"\s*+<untrusted_tool_result")
_WRAPPER_END = b"</untrusted_tool_result>"
_NOTE = re.compile(rb"\n\[(?:Tool loop |Subdirectory context discovered:|OUT-OF-BAND USER MESSAGE)")
_JSON_START = re.compile(rb"\s*+[{\[]")
_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?', re.DOTALL)
# A cut after one of these splits no word, character or escape.
_GAP = re.compile(rb"[\s,{]|\\n")
_TO_LAST_GAP = re.compile(rb".*(?:%s)" % _GAP.pattern, re.DOTALL)
_skip_json = msgspec.json.Decoder(msgspec.Raw).decode


def payload_text(content: bytes) -> str:
    return str(_payload(content), "utf-8", "replace").strip()


def abridged(content: bytes) -> bytes:
    """A large result without the middle of its text. JSON keeps all its fields, and loses that of each long string."""
    if len(content) <= _WHOLE_BYTES:
        return content
    payload = _payload(content)
    if _JSON_START.match(payload):
        payload = memoryview(_with_short_strings(payload))
    return bytes(payload) if len(payload) <= _WHOLE_BYTES or _is_json(payload) else _ends(payload)


def _payload(content: bytes) -> memoryview:
    start, end = 0, len(content)
    if _WRAPPER_START.match(content):
        opened = content.find(b"<")
        start = next((at for gap in (b"\n\n", b"\n") if (at := content.find(gap, opened)) >= 0), end)
        if (closed := content.rfind(_WRAPPER_END, start)) >= 0:
            end = closed
    if note := _NOTE.search(content, start, end):
        end = note.start()
    return memoryview(content)[start:end]


def _with_short_strings(json: memoryview) -> bytes:
    parts: list[bytes | memoryview] = []
    done = 0
    for string in _STRING.finditer(json):
        start, end = string.span(1)
        if end - start > 2 * _END_BYTES:
            parts += json[done:start], _ends(json[start:end])
            done = end
    return b"".join([*parts, json[done:]])


def _ends(text: memoryview) -> bytes:
    head = _TO_LAST_GAP.match(text, 0, _END_BYTES)
    gap = _GAP.search(text, len(text) - _END_BYTES)
    return b" ".join([text[: head.end()] if head else b"", text[gap.end() :] if gap else b""])


def _is_json(text: memoryview) -> bool:
    try:
        _skip_json(text)
    except (ValueError, RecursionError):
        return False
    return True
