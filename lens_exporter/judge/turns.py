"""Join what the store and the log say of one thread's turns, and decide which have ended, and how.

Neither source is enough. The log has nothing of `hermes -z`, or at level WARNING, and it rotates. The store
does not say why a turn failed, and before 0.18 it gets a turn's rows only when the turn is over.
"""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.facts import HOUR, QUARTER, Ending, LogKind, Turn, TurnMark

SILENCE_SECONDS = QUARTER
TOOL_SILENCE_SECONDS = 2 * HOUR
_ORDER_SLACK_SECONDS = 2  # between a log line and the row that is written with it
_QUICKEST_REPLY_SECONDS = 0.1
_START, _END, _REVIEW = LogKind.TURN_START, LogKind.TURN_END, LogKind.REVIEW_START


class Span(Struct, gc=False):
    """One turn, from either source or both. It is in progress while it has no ending."""

    started_at: float
    last_at: float
    stored: Turn | None = None
    is_logged: bool = False
    logged_tools: int = 0
    ending: Ending | None = None
    has_logged_end: bool = False
    timed_out_at: float = 0

    @property
    def closed_at(self) -> float:
        return self.timed_out_at or self.last_at

    @property
    def tool_calls(self) -> int:
        return self.stored.tool_calls if self.stored and self.stored.replies else self.logged_tools

    @property
    def duration(self) -> float | None:
        """Unknown where only rows that were all stamped at the turn's end are left."""
        seconds, replies = self.last_at - self.started_at, self.stored.replies if self.stored else 0
        return seconds if self.is_logged or seconds >= _QUICKEST_REPLY_SECONDS * max(1, replies) else None


class Surroundings(NamedTuple):
    """What decides about a last turn that has recorded no end."""

    active_at: float  # of the thread and its subagents
    session_ended_at: float | None
    has_running_tool: bool


def resolve_turns(
    stored: Sequence[Turn], marks: Sequence[TurnMark], now: float, surroundings: Callable[[Span], Surroundings]
) -> list[Span]:
    """Both inputs, and the result, are in order of time."""
    spans = _logged_spans(marks) if marks else []
    unmatched = spans[::-1]
    for turn in stored:
        span = _take_match(unmatched, turn)
        if span is None:
            spans.append(Span(turn.at, turn.last_at, turn, ending=turn.stored_ending))
            continue
        if span.has_logged_end and turn.last_at > span.last_at + _ORDER_SLACK_SECONDS and not turn.stored_ending:
            span.ending, span.has_logged_end = None, False  # the turn went on, so that end was another's
        span.stored, span.last_at = turn, max(span.last_at, turn.last_at)
        span.ending = span.ending or turn.stored_ending
    if marks:
        spans.sort(key=lambda span: span.started_at)
        _add_lone_ends(spans, marks)

    for span in spans[:-1]:
        span.ending = span.ending or Ending.ABANDONED
    if spans and spans[-1].ending is None:
        _close_if_over(spans[-1], surroundings(spans[-1]), now)
    return spans


def _logged_spans(marks: Sequence[TurnMark]) -> list[Span]:
    spans: list[Span] = []
    review_until = 0.0
    for mark in marks:
        if mark.kind is _START:
            spans.append(Span(mark.at, mark.at, None, True))
        elif mark.kind is _REVIEW:
            review_until = mark.at + SILENCE_SECONDS
        elif mark.kind is _END and mark.at < review_until:
            review_until = 0
        elif spans and not spans[-1].has_logged_end:
            spans[-1].last_at = mark.at
            if mark.kind is _END:
                spans[-1].ending, spans[-1].has_logged_end = mark.ending, True
            else:
                spans[-1].logged_tools += 1
    return spans


def _take_match(unmatched: list[Span], turn: Turn) -> Span | None:
    """`unmatched` is newest first. Spans that are passed over had no row, and can get none later."""
    while len(unmatched) > 1 and unmatched[-2].started_at <= turn.at:
        unmatched.pop()
    if unmatched and unmatched[-1].has_logged_end and unmatched[-1].last_at + _ORDER_SLACK_SECONDS < turn.at:
        unmatched.pop()
    # A gateway's row can carry the time at which the message was sent, before the turn began.
    latest_start = turn.last_at if turn.replies else turn.at + SILENCE_SECONDS
    return unmatched.pop() if unmatched and unmatched[-1].started_at <= latest_start else None


def _add_lone_ends(spans: list[Span], marks: Sequence[TurnMark]) -> None:
    """At level WARNING the log has a turn's final error, but not its start."""
    for span, following in zip_longest(spans, spans[1:]):
        if not span.is_logged and span.ending is None:
            for mark in marks:
                is_after_rows = mark.kind is _END and mark.at >= span.last_at - _ORDER_SLACK_SECONDS
                if (
                    is_after_rows
                    and mark.ending is not Ending.COMPLETED
                    and (following is None or mark.at < following.started_at)
                ):
                    span.ending, span.last_at = mark.ending, max(span.last_at, mark.at)
                    break


def _close_if_over(span: Span, around: Surroundings, now: float) -> None:
    if span.has_logged_end or (around.session_ended_at and around.session_ended_at >= span.last_at):
        span.ending = Ending.ABANDONED
        return
    patience = TOOL_SILENCE_SECONDS if around.has_running_tool else SILENCE_SECONDS
    if (deadline := max(span.last_at, around.active_at) + patience) <= now:
        span.ending, span.timed_out_at = Ending.ABANDONED, deadline
