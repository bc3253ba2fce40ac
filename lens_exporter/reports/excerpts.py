"""Recorded text made fit to show: legible, redacted, and then cut short."""

import json
import re

from lens_exporter.common.redaction import REDACTED, redact

# Redaction makes one line, and must see a secret that spans several. This space stands in for their breaks.
_BREAK = "\u2000"
# A key right after an escape such as `\n` would seem to be the end of a word.
_ESCAPE, _AFTER_ESCAPE = re.compile(r"\\(?:[nrt]|u001[bB]\[[0-9;]*m|u[0-9a-fA-F]{4})"), "\uf8ff"
_LOOK_AHEAD, _LONGEST_HALF_SECRET = 4_000, 300
_DEEPEST = 6


def excerpt(text: str, most: int) -> str:
    head = text[: most + _LOOK_AHEAD]
    marked = _ESCAPE.sub(rf"\g<0>{_AFTER_ESCAPE}", head.replace("\r\n", "\n").replace("\n", _BREAK))
    clean = redact(marked).replace(_AFTER_ESCAPE, "").replace(_BREAK, "\n").strip()
    if len(head) < len(text):
        return f"{clean[:-_LONGEST_HALF_SECRET][:most]}…"
    return clean if len(clean) <= most else f"{clean[:most]}…"


def legible(value: object, depth: int = 0) -> str:
    """JSON as a line for each field."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.startswith(("{", "[")) else value
        except (ValueError, RecursionError):
            return str(value)
    if isinstance(value, str) or depth >= _DEEPEST:
        return value if isinstance(value, str) else "…"
    if isinstance(value, dict):
        return "\n".join(_field(key, inner, depth) for key, inner in value.items() if inner not in (None, ""))
    if isinstance(value, list):
        return "\n".join(legible(inner, depth + 1) for inner in value)
    return "" if value is None else json.dumps(value)


def _field(key: str, value: object, depth: int) -> str:
    """Without its quotes, redaction could not tell where a secret ends. So it is asked about the name."""
    return f"{key}: {REDACTED if redact(f'{key}: x').endswith(REDACTED) else legible(value, depth + 1)}"
