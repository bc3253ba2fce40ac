"""Book each chat message, once it is known whether it was answered."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from lens_exporter.common.clock import Clock
from lens_exporter.judge.answers import Inbox
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Holder
from lens_exporter.model.chats import (
    UNANSWERED_REASONS,
    ChatEvent,
    ChatMessage,
    Delivery,
    Outcome,
    Sender,
    SkipReason,
)
from lens_exporter.model.logs import LogEvent, LogKind
from lens_exporter.model.names import CRON, SUBAGENT
from lens_exporter.model.profiles import HomeNameOf
from lens_exporter.model.tallies import Tally
from lens_exporter.model.turns import Ending
from lens_exporter.sources.hermes.cells import wide_digest
from lens_exporter.sources.hermes.gateway import Gateway

_EVENTS_AT_ONCE = 2_000
_START_ERROR_SECONDS = 5  # the start time of a process is only roughly known
_PROGRESS_KINDS = frozenset([LogKind.API_CALL, LogKind.TOOL])
_TURN_START = LogKind.TURN_START  # looking a member up is slow in Python 3.11
_TURN_KINDS = _PROGRESS_KINDS | {_TURN_START, LogKind.TURN_END, LogKind.REVIEW_START, LogKind.API_ERROR}
_STEP_KINDS = _TURN_KINDS | {
    LogKind.MESSAGE, LogKind.REPLY_READY, LogKind.REPLY_WITHHELD, LogKind.GAVE_UP, LogKind.SEND_FAILED,
    LogKind.GATEWAY_START,
}  # fmt: skip
_WITHOUT_CHATS = frozenset(["cli", CRON, SUBAGENT])  # most turns are on these platforms, and answer no message


class ChatEventBatch:
    """Queues the lines of one chunk of log that may bear on a message."""

    def __init__(self, ledger: Ledger, log: str) -> None:
        self._ledger, self._log = ledger, log
        self._events: list[ChatEvent] = []
        # Nearly all lines are calls and tool results, and only the last of each run of them matters.
        self._progress: dict[str, tuple[LogEvent, float, Holder]] = {}
        self._platforms: dict[str | None, str] = {}  # of each session's latest turn

    def add(self, event: LogEvent, at: float, holder: Holder) -> None:
        if event.kind is _TURN_START:
            self._platforms[event.session] = event.platform
        if event.session and event.kind in _TURN_KINDS and self._platforms.get(event.session) in _WITHOUT_CHATS:
            return
        if event.kind in _PROGRESS_KINDS:
            if event.session:
                self._progress[event.session] = event, at, holder
        elif event.kind in _STEP_KINDS:
            if progress := self._progress.pop(event.session or "", None):
                self._append(*progress)
            self._append(event, at, holder)

    def write(self) -> None:
        for progress in self._progress.values():
            self._append(*progress)
        self._ledger.chats.queue(self._events)

    def _append(self, event: LogEvent, at: float, holder: Holder) -> None:
        session = wide_digest(event.session.encode()) if event.session else 0
        self._events.append(
            ChatEvent(
                *(at, event.kind, self._log, holder.profile, session, holder.chain, event.platform, event.chat),
                *(event.sender, event.name, event.provider, event.detail, event.seconds),
            )
        )


class ChatState(NamedTuple):
    """What a poll found in one profile, beside its log."""

    deliveries: Sequence[Delivery]
    gateway: Gateway | None
    zone_error: float  # seconds that its log is ahead of the clock


def book_answers(
    ledger: Ledger, clock: Clock, profiles: Mapping[str, ChatState], home_name_of: HomeNameOf
) -> Iterator[None]:
    """Call it once every log has been read. Yields after each committed batch of a backlog."""
    chats, has_more = ledger.chats, True
    while has_more:
        before, has_events = chats.open_messages(), chats.has_queued()
        if not (before or has_events):
            return
        inboxes = _Inboxes(ledger, before, profiles, home_name_of)
        if not has_events:
            inboxes.catch_up(clock.time())
            if inboxes.is_unchanged():
                return  # a poll in which nothing happens writes nothing
        with ledger.batch():
            for event in chats.take_queued(_EVENTS_AT_ONCE):
                if state := profiles.get(event.log):
                    event.at -= state.zone_error
                inboxes.of(event.log).add(event)
            if not (has_more := chats.has_queued()):
                inboxes.catch_up(clock.time())
            from_people = [each for each in inboxes.closed() if each.sender != Sender.HERMES]
            _skip_held(ledger, from_people)
            chats.replace_open([*from_people, *inboxes.still_open()])
            _count(ledger, from_people)
        if has_more:
            yield


class _Inboxes:
    """One for each home, as a line of one home's log can never be about a message to another."""

    def __init__(
        self,
        ledger: Ledger,
        messages: Sequence[ChatMessage],
        profiles: Mapping[str, ChatState],
        home_name_of: HomeNameOf,
    ) -> None:
        self._ledger, self._profiles, self._home_name_of = ledger, profiles, cache(home_name_of)
        self._before: dict[str, list[ChatMessage]] = defaultdict(list)
        self._by_home: dict[str, Inbox] = {}
        for message in messages:
            self._before[self._home_name_of(message.log)].append(message)
        for message in messages:
            self.of(message.log)

    def of(self, profile: str) -> Inbox:
        home = self._home_name_of(profile)
        if home not in self._by_home:
            self._by_home[home] = _inbox(self._ledger, deepcopy(self._before[home]), self._profiles_in(home))
        return self._by_home[home]

    def catch_up(self, now: float) -> None:
        for home, inbox in self._by_home.items():
            _catch_up(inbox, now, self._profiles_in(home))

    def is_unchanged(self) -> bool:
        return all(inbox.open == self._before[home] for home, inbox in self._by_home.items())

    def still_open(self) -> list[ChatMessage]:
        return [message for inbox in self._by_home.values() for message in inbox.open]

    def closed(self) -> list[ChatMessage]:
        return [message for inbox in self._by_home.values() for message in inbox.closed]

    def _profiles_in(self, home: str) -> dict[str, ChatState]:
        return {name: state for name, state in self._profiles.items() if self._home_name_of(name) == home}


def _inbox(ledger: Ledger, messages: Sequence[ChatMessage], profiles: Mapping[str, ChatState]) -> Inbox:
    deliveries = [
        replace(each, profile=each.profile or name) for name, state in profiles.items() for each in state.deliveries
    ]
    source_of = cache(lambda chain: ledger.sessions.get(chain).source)
    return Inbox(messages, deliveries, source_of, cache(ledger.activity.family_active_at))


def _catch_up(inbox: Inbox, now: float, profiles: Mapping[str, ChatState]) -> None:
    for name, state in profiles.items():
        if state.gateway and (started_at := state.gateway.started_at) and started_at <= now:
            inbox.restart(name, started_at - _START_ERROR_SECONDS)
    inbox.pass_time(now)


def _skip_held(ledger: Ledger, messages: Sequence[ChatMessage]) -> None:
    """In the log the brake's reply looks like an answer. It is not one, nor a failure that needs its own alert."""
    for message in messages:
        if message.outcome == Outcome.ANSWERED and message.turn.chain and message.turn.ended_at:
            turn = ledger.turns.latest(message.turn.chain, message.turn.ended_at)
            if turn and turn.stored_ending is Ending.LIMITED:
                message.outcome, message.reason = Outcome.SKIPPED, SkipReason.HELD


def _count(ledger: Ledger, messages: Sequence[ChatMessage]) -> None:
    counters = ledger.counters
    for message in messages:
        profile, platform = message.profile, ledger.labels.admit(message.profile, "source", message.platform)
        is_answered = message.outcome == Outcome.ANSWERED
        counters.add(profile, Tally.MESSAGES, (platform,))
        counters.add(profile, Tally.ANSWERED, (platform,), is_answered)
        counters.observe(profile, Tally.ANSWER_WAIT, (platform,), [message.waited] if is_answered else [])
        # Each reason has its series from the first message on, so that its first rise is seen.
        for tally, reasons in ((Tally.UNANSWERED, UNANSWERED_REASONS), (Tally.NO_ANSWER_OWED, SkipReason)):
            for reason in reasons:
                counters.add(profile, tally, (platform, reason.value), message.reason == reason)
