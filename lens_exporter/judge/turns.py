"""Join what the store and the log say of the turns in a chain of sessions, and decide how each ended.

Neither source is enough. The log has nothing of `hermes -z`, or at level WARNING, and it rotates. The store
does not say why a turn failed, and before 0.18 it gets a turn's rows only when the turn is over.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.common.clock import HOUR, QUARTER
from lens_exporter.model.logs import LogKind, TurnEvent
from lens_exporter.model.turns import Ending, Turn

SILENCE_SECONDS = QUARTER
TOOL_SILENCE_SECONDS = 2 * HOUR
_ORDER_SLACK_SECONDS = 2  # between a log line and the row that is written with it
_STAMP_SECONDS = 0.001  # the log's resolution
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
    abandoned_at: float = 0  # when it became clear that no end would come
    review_at: float = 0  # the start of a background review that outlasted it

    @property
    def closed_at(self) -> float:
        return self.abandoned_at or self.last_at

    @property
    def tool_calls(self) -> int:
        return self.stored.tool_calls if self.stored and self.stored.replies else self.logged_tools

    @property
    def duration(self) -> float | None:
        """None if no end was recorded, or if the turn is known only from rows that were all stamped at its end."""
        if self.abandoned_at:
            return None
        seconds = self.last_at - self.started_at
        replies = self.stored.replies if self.stored else 0
        return seconds if self.is_logged or seconds >= _QUICKEST_REPLY_SECONDS * max(1, replies) else None


class Surroundings(NamedTuple):
    """The facts that tell whether the latest turn, which has no recorded end, is still at work."""

    active_at: float  # of the chain and its subagents
    session_ended_at: float | None
    has_running_tool: bool


def resolve_turns(
    stored: Sequence[Turn], events: Sequence[TurnEvent], now: float, surroundings: Callable[[Span], Surroundings]
) -> list[Span]:
    """Pair the stored turns with the logged ones, and find the abandoned ones. All lists are in order of time."""
    spans, lone_ends = _read_events(events, stored) if events else ([], [])
    unmatched = spans[::-1]
    for position, turn in enumerate(stored, 1):
        span = _take_match(unmatched, turn, len(stored) - position) if unmatched else None
        if span is None:
            spans.append(Span(turn.started_at or turn.at, turn.last_at, turn, ending=turn.stored_ending))
            continue
        if span.has_logged_end and turn.last_at > span.last_at + _ORDER_SLACK_SECONDS and not turn.stored_ending:
            span.ending, span.has_logged_end = None, False  # the turn went on, so the logged end was not its own
        span.stored, span.last_at = turn, max(span.last_at, turn.last_at)
        span.ending = span.ending or turn.stored_ending
        if turn.stored_ending is Ending.LIMITED:  # Hermes logs the brake's reply as an ordinary answer
            span.ending = Ending.LIMITED
    if events:
        spans.sort(key=lambda span: span.started_at)
    for event in lone_ends:
        _add_lone_end(spans, event)

    following = None
    for span in reversed(spans):
        if span.ending is None:
            span.abandoned_at = _abandoned_at(span, following, surroundings)
            if following or span.abandoned_at <= now:
                span.ending = Ending.ABANDONED
            else:
                span.abandoned_at = 0
        following = span
    return spans


def _read_events(events: Sequence[TurnEvent], stored: Sequence[Turn]) -> tuple[list[Span], list[TurnEvent]]:
    """The logged turns, and the ends that have no logged start.

    A background review logs its end under the session's id, even while the next turn runs. So an end is the
    review's, unless the turn's last reply was stored just before it.
    """
    spans: list[Span] = []
    lone_ends: list[TurnEvent] = []
    running = None
    doubted = None  # a failure that was taken for the review's end, but may prove to be the turn's
    review_at = 0.0
    for event in events:
        if event.kind is _START:
            running = Span(event.at, event.at, is_logged=True)
            spans.append(running)
            doubted = None
        elif event.kind is _REVIEW:
            review_at = 0 if event.ending else event.at
        elif event.kind is not _END:
            if running:
                running.last_at = event.at
                running.logged_tools += 1
        elif event.at < review_at + SILENCE_SECONDS and not (running and _was_answered(running, event, stored)):
            review_at = 0
            doubted = None if event.ending is Ending.COMPLETED else event
        elif running:
            is_swapped = doubted and event.ending is Ending.COMPLETED and not _was_answered(running, event, stored)
            end = doubted if doubted and is_swapped else event
            running.last_at, running.ending, running.has_logged_end = end.at, end.ending, True
            running.review_at, running = review_at, None
        elif event.ending not in (None, Ending.COMPLETED):
            lone_ends.append(event)
    return spans, lone_ends


def _was_answered(span: Span, end: TurnEvent, stored: Sequence[Turn]) -> bool:
    """True if a turn's final reply was stored just before this end was logged."""
    earliest, latest = max(span.started_at, end.at - _ORDER_SLACK_SECONDS), end.at + _STAMP_SECONDS
    return any(turn.stored_ending and earliest < turn.last_at <= latest for turn in stored)


def _take_match(unmatched: list[Span], turn: Turn, later_turns: int) -> Span | None:
    """Remove and return the logged turn that is this stored turn, if any.

    `unmatched` is newest first. Older ones are removed too: they had no row, and can get none later.
    """
    while len(unmatched) > 1 and unmatched[-2].started_at <= turn.at:
        unmatched.pop()
    span = unmatched[-1]
    if span.last_at + (_ORDER_SLACK_SECONDS if span.has_logged_end else SILENCE_SECONDS) < turn.at:
        unmatched.pop()
    # A gateway's row can carry the time at which the message was sent, long before the turn began.
    latest_start = inf if not turn.replies and len(unmatched) > later_turns else turn.last_at
    return unmatched.pop() if unmatched and unmatched[-1].started_at <= latest_start else None


def _add_lone_end(spans: Sequence[Span], end: TurnEvent) -> None:
    """Give a logged end that has no logged start to its turn. At level WARNING the log has only a final error."""
    after = bisect_right(spans, end.at, key=lambda span: span.started_at)
    # It ends the turn that had begun, or else the next: before 0.18 a turn's rows are written after its error.
    for span in spans[max(after - 1, 0) : after + 1]:
        if not span.is_logged and span.ending is None and span.last_at <= end.at + _ORDER_SLACK_SECONDS:
            span.ending, span.last_at = end.ending, max(span.last_at, end.at)
            return


def _abandoned_at(span: Span, following: Span | None, surroundings: Callable[[Span], Surroundings]) -> float:
    """When a turn with no known ending counts as abandoned. That time may be in the future."""
    if span.has_logged_end:
        return span.last_at
    if following and span.is_logged and not following.is_logged:
        # A prompt that is only queued has a row but no start line, and this turn may yet log its end.
        return following.closed_at if following.ending else inf
    if following:
        return following.started_at
    active_at, session_ended_at, has_running_tool = surroundings(span)
    deadline = max(span.last_at, active_at) + (TOOL_SILENCE_SECONDS if has_running_tool else SILENCE_SECONDS)
    return min(deadline, session_ended_at) if session_ended_at and session_ended_at >= span.last_at else deadline
