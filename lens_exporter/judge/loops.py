"""Find a loop: the same calls again and again, in the same order, with no change in their results."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

from lens_exporter.model.turns import CallHistory, SeenCall

_LONGEST_CYCLE = 16  # calls
_SMALL_RESULT_BYTES = 2_000
_GUARD_NOTE = b"\n\n[Tool loop "  # Hermes appends it, with a count that rises
_TIMES = re.compile(
    rb"""
      "\w{0,30}(?:duration|elapsed|uptime|latency|took|time|timestamp|_seconds|_ms|_at)\\?":\ ?[0-9.]+
    | [0-9](?:
          [0-9]{3}-[0-9]{2}-[0-9]{2}
        | [0-9]?:[0-9]{2}(?::[0-9]{2})?(?:[.,][0-9]+)?
        | [0-9.]{0,20}\ ?(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?)(?![A-Za-z])
    )
    """,
    re.VERBOSE,
)


class Loop(NamedTuple):
    rounds: int = 0  # how often the cycle has been made; 1 if nothing repeats
    tools: tuple[str, ...] = ()  # of each call in the cycle


def add_calls(history: CallHistory, calls: Iterable[SeenCall]) -> None:
    """The calls of one reply. They are sorted, as a model may list parallel calls in any order."""
    for call in history.latest:
        history.matches = _matches_after(call, history.earlier, history.matches)
        history.earlier = [call, *history.earlier[: _LONGEST_CYCLE - 1]]
    history.latest = sorted(calls, key=lambda call: call.request)


def add_result(history: CallHistory, call_id: int, content: bytes) -> None:
    unanswered = [call for call in history.latest if call.result is None]
    # A call that was stored without an id is answered in its turn.
    for call in [call for call in unanswered if call.id == call_id][:1] or unanswered[:1]:
        content = content.partition(_GUARD_NOTE)[0]
        # Searching a large result is slow, and it matters only if the call is made again.
        if len(content) < _SMALL_RESULT_BYTES or any(each.request == call.request for each in history.earlier):
            content = _TIMES.sub(b"", content)
        call.result = crc32(content)


def is_unfinished_wait(tool: str, content: bytes) -> bool:
    """Hermes waits only so long for a background process, and an agent must then ask again. That is no loop."""
    return tool.startswith("process") and content.startswith(b'{"status": "timeout"')


def present_loop(history: CallHistory) -> Loop:
    """The cycle that has been made most often, up to the latest call."""
    calls, matches = history.earlier, history.matches
    for call in history.latest:
        matches = _matches_after(call, calls, matches)
        calls = [call, *calls[: _LONGEST_CYCLE - 1]]
    loops = [
        Loop(1 + matched // length, tuple(call.tool for call in calls[:length]))
        for length, matched in enumerate(matches or [0], 1)
    ]
    return max(loops, key=lambda loop: loop.rounds)


def _matches_after(call: SeenCall, earlier: Sequence[SeenCall], matches: Sequence[int]) -> list[int]:
    """A result that has not come yet counts as unchanged."""
    return [
        matched + 1
        if call.request == other.request and (call.result == other.result or None in (call.result, other.result))
        else 0
        for other, matched in zip(earlier, [*matches, 0], strict=False)
    ]
