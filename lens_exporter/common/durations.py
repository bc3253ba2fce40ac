"""Durations as Prometheus writes them: `90s`, `1h30m`, `90d`."""

import re

_UNITS = {"y": 365 * 86_400, "w": 7 * 86_400, "d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,9}}){unit})?" for unit in _UNITS))


def parse_duration(text: object) -> float:
    """In seconds."""
    if text in ("0", 0):
        return 0
    if not (isinstance(text, str) and text and (match := _DURATION.fullmatch(text))):
        raise ValueError(f"{text!r} is not a duration; write a whole number and a unit, as in 90s, 1h30m or 90d")
    return sum(int(count) * seconds for count, seconds in zip(match.groups("0"), _UNITS.values(), strict=True))
