"""Follow each chat message through the log, and decide whether it got its answer.

The gateway's lines name a chat and no session, and a turn's lines name a session and no chat, so the two are paired
by order and time. A message that arrives during a turn gets no line from the gateway: only its own turn shows it.
"""

from collections.abc import Callable, Iterable, Sequence

from lens_exporter.common.clock import MINUTE, QUARTER
from lens_exporter.judge.turns import TOOL_SILENCE_SECONDS
from lens_exporter.model.chats import (
    NO_CHAT,
    ChatEvent,
    ChatMessage,
    ChatTurn,
    Delivery,
    DeliveryState,
    Outcome,
    Reason,
    Sender,
    SkipReason,
)
from lens_exporter.model.logs import ErrorKind, LogKind
from lens_exporter.model.names import SUBAGENT, UNKNOWN
from lens_exporter.model.turns import Ending
from lens_exporter.sources.hermes.chat_lines import CHAT_PLATFORMS, STOPPED

SENDING_SECONDS = 3 * MINUTE  # a reply that is still being sent after this has not arrived
_SEND_ERROR_SECONDS = MINUTE  # where Hermes keeps no record of a send, how long to wait for it to log a failure
_SAME_MOMENT_SECONDS = 5
_REVIEW_SILENCE_SECONDS = MINUTE
_REVIEW = "(background review)"  # in place of a platform: it is followed only so that its end is not a message's


class Inbox:
    """The messages that are open, oldest first. Give it the events in order of time, and take those that it closes."""

    def __init__(
        self,
        messages: Iterable[ChatMessage],
        deliveries: Sequence[Delivery],
        source_of: Callable[[int], str],
        active_at: Callable[[int], float],
    ) -> None:
        """Each function is given a chain of sessions. `active_at` covers its subagents too."""
        self.open = [*messages]
        self.closed: list[ChatMessage] = []
        self._deliveries, self._source_of, self._active_at = [*deliveries], source_of, active_at
        self._last_errors: dict[int, ChatEvent] = {}  # by session
        self._last_ends: dict[int, float] = {}
        self._handlers: dict[LogKind, Callable[[ChatEvent], object]] = {
            LogKind.MESSAGE: self._receive,
            LogKind.TURN_START: self._begin_turn,
            LogKind.REVIEW_START: self._note_review,
            LogKind.API_CALL: self._note_progress,
            LogKind.TOOL: self._note_progress,
            LogKind.API_ERROR: self._note_error,
            LogKind.TURN_END: self._end_turn,
            LogKind.REPLY_READY: self._reply_ready,
            LogKind.REPLY_WITHHELD: self._withhold,
            LogKind.GAVE_UP: self._give_up,
            LogKind.SEND_FAILED: self._fail_to_send,
            LogKind.GATEWAY_START: lambda event: self.restart(event.log, event.at),
        }

    def add(self, event: ChatEvent) -> None:
        self.pass_time(event.at)
        self._handlers[event.kind](event)

    def pass_time(self, now: float) -> None:
        for message in [*self.open]:
            if message.ended_at:
                self._check_delivery(message, now)
            elif now > self._deadline(message):
                self._abandon(message)

    def restart(self, log: str, at: float) -> None:
        """The gateway that writes this log began anew then, and so forgot its messages."""
        for message in self._unfinished():
            if message.log == log and max(message.received_at, message.turn.progress_at) < at:
                self._close(message, Outcome.UNANSWERED, Reason.RESTART, at)

    def _receive(self, event: ChatEvent) -> ChatMessage:
        message = ChatMessage(event.log, event.platform, event.at, event.log, event.chat, event.sender, True)
        self.open.append(message)
        return message

    def _begin_turn(self, event: ChatEvent) -> None:
        self._forget_silent_reviews(event)
        turn = ChatTurn(event.session, event.chain, event.model, event.provider, event.at, event.at)
        earlier = next((each for each in self._in_session(event) if each.platform != _REVIEW), None)
        message = self._without_turn(event, event.platform)
        if earlier and earlier.turn.ended_at and not (message and message.chat == earlier.chat):
            message = self._queued_behind(earlier, event)
            if earlier.turn.ending == Ending.INTERRUPTED and earlier.turn.progress_at <= earlier.turn.began_at:
                turn.progress_at = earlier.turn.progress_at  # asking "hello?" does not make a model hang less
        elif message is None:
            if not self._is_chat(event.platform, event.chain):
                return
            message = ChatMessage(event.profile, event.platform, event.at, event.log, sender=event.sender)
            self.open.append(message)
        if earlier:
            self._abandon(earlier)
        message.turn, message.profile, message.sender = turn, event.profile, message.sender or event.sender

    def _forget_silent_reviews(self, start: ChatEvent) -> None:
        """One that died would take the new turn's end for its own, and the turn would then seem to hang."""
        for message in self._in_session(start):
            if message.platform == _REVIEW and start.at - message.turn.progress_at > _REVIEW_SILENCE_SECONDS:
                self.open.remove(message)

    def _queued_behind(self, earlier: ChatMessage, event: ChatEvent) -> ChatMessage:
        """The gateway logs one reply for the two, after the later turn."""
        message = ChatMessage(event.profile, earlier.platform, event.at, earlier.log, earlier.chat, event.sender, True)
        self.open.append(message)
        return message

    def _note_review(self, event: ChatEvent) -> None:
        if event.detail:  # its end
            self.open = [each for each in self.open if each.platform != _REVIEW or not _is_of(each, event)]
        else:
            turn = ChatTurn(event.session, event.chain, progress_at=event.at)
            self.open.append(ChatMessage(event.profile, _REVIEW, event.at, event.log, sender=Sender.HERMES, turn=turn))

    def _note_progress(self, event: ChatEvent) -> None:
        self._last_errors.pop(event.session, None)
        for message in self._in_session(event):
            turn = message.turn
            if not turn.ended_at and event.at >= turn.progress_at:
                turn.progress_at, turn.error = event.at, ""
                turn.has_asked_for_tool = event.kind is LogKind.API_CALL
                if turn.has_asked_for_tool:
                    turn.model, turn.provider = event.model, event.provider

    def _note_error(self, event: ChatEvent) -> None:
        self._last_errors[event.session] = event
        if event.model == UNKNOWN and not event.session:  # before any turn
            messages = [each for each in self._unfinished() if each.log == event.log and not each.turn.session]
        else:
            messages = [each for each in self._in_session(event) if not each.turn.ended_at]
        for message in messages:
            _blame(message.turn, event)

    def _end_turn(self, event: ChatEvent) -> None:
        is_repeat = event.at - self._last_ends.get(event.session, 0) < _SAME_MOMENT_SECONDS
        self._last_ends[event.session] = event.at
        message = next((each for each in self._in_session(event) if not each.turn.ended_at), None)
        if message is None and event.detail == Ending.FAILED:
            message = self._with_unlogged_start(event, may_create=not is_repeat)
        if message is None:
            return
        message.turn.ended_at, message.turn.ending = event.at, event.detail
        if message.platform == _REVIEW:
            self.open.remove(message)
        elif not message.awaits_gateway:
            self._finish(message, event.at)

    def _with_unlogged_start(self, end: ChatEvent, *, may_create: bool) -> ChatMessage | None:
        """The message of a failed turn, where the log's level is WARNING or its start has rotated away."""
        source = self._source_of(end.chain) if end.chain else ""
        if (message := self._without_turn(end, source)) is None:
            if source not in CHAT_PLATFORMS or not may_create or self._in_session(end):
                return None
            message = ChatMessage(end.profile, source, end.at, end.log)
            self.open.append(message)
        message.profile, message.turn = end.profile, ChatTurn(end.session, end.chain)
        if error := self._last_errors.get(end.session):
            _blame(message.turn, error)
        return message

    def _reply_ready(self, event: ChatEvent) -> None:
        received_at = event.at - event.seconds
        if (message := self._in_chat(event, received_at)) is None:
            if self._was_just_finished(event) or event.seconds > QUARTER:  # by then it may have counted as abandoned
                return
            message = self._receive(event)
            message.received_at = received_at
        if not message.turn.ended_at:
            self._mend_pairing(message, event)
        self._finish(message, event.at, event.detail)

    def _mend_pairing(self, message: ChatMessage, ready: ChatEvent) -> None:
        """Two chats' turns may have begun in the other order than their messages came."""
        for other in self._unfinished():
            has_just_ended = ready.at - other.turn.ended_at < _SAME_MOMENT_SECONDS
            if message.turn.session and has_just_ended and (other.platform, other.log) == (ready.platform, message.log):
                message.turn, other.turn = other.turn, message.turn
                message.profile, other.profile = other.profile, message.profile
                return

    def _was_just_finished(self, ready: ChatEvent) -> bool:
        """True if this reply's message has been dealt with by its turn alone."""
        return any(
            each.platform == ready.platform and each.chat == NO_CHAT and ready.at - each.ended_at < _SAME_MOMENT_SECONDS
            for each in (*self.open, *self.closed[-10:])
        )

    def _withhold(self, event: ChatEvent) -> None:
        ready = [each for each in self.open if each.ended_at and (_is_of(each, event) or not each.turn.session)]
        if ready:
            self._close(ready[-1], Outcome.SKIPPED, SkipReason.SILENT)

    def _give_up(self, event: ChatEvent) -> None:
        # Some platforms' chat ids have a colon, and so cannot be told from the rest of a session's key.
        on_platform = [each for each in self._unfinished() if (each.platform, each.log) == (event.platform, event.log)]
        message = self._in_chat(event, 0) or (on_platform[0] if len(on_platform) == 1 else None)
        if message is None:
            return
        if event.detail == ErrorKind.TIMEOUT:  # a reply with the error follows
            message.turn.error, message.turn.ending = event.detail, Ending.FAILED
            message.turn.ended_at = event.at
        elif event.detail == STOPPED:
            # In a group, the line does not say whose turn it was.
            if sum(each.chat == message.chat for each in on_platform) == 1:
                self._close(message, Outcome.SKIPPED, SkipReason.INTERRUPTED, event.at)
        elif event.detail == Ending.INTERRUPTED:
            if message.turn.ending == Ending.INTERRUPTED:
                self._close(message, Outcome.SKIPPED, SkipReason.INTERRUPTED, event.at)
        else:
            self._close(message, Outcome.UNANSWERED, message.turn.error or event.detail, event.at)

    def _fail_to_send(self, event: ChatEvent) -> None:
        sending = [each for each in self.open if each.ended_at and each.platform == event.platform]
        if sending:
            message = max(sending, key=lambda each: (each.log == event.log, each.ended_at))
            self._close(message, Outcome.UNANSWERED, Reason.UNDELIVERED)

    def _finish(self, message: ChatMessage, at: float, flaw: str = "") -> None:
        """The agent is done with it. A good reply must still be delivered."""
        turn = message.turn
        has_replied = turn.ending in (Ending.COMPLETED, Ending.LIMITED)
        # A key that could not be had before the turn is no failure if a fallback then answered.
        has_failed = turn.ending == Ending.FAILED or (turn.error and turn.session) or flaw == Reason.AGENT_ERROR
        if turn.ending == Ending.INTERRUPTED:
            self._close(message, Outcome.SKIPPED, SkipReason.INTERRUPTED, at)
        elif has_failed and not has_replied:
            self._close(message, Outcome.UNANSWERED, turn.error or Reason.AGENT_ERROR, at)
        else:
            message.ended_at = at
            message.reason = flaw if flaw == Reason.EMPTY_REPLY else ""

    def _check_delivery(self, message: ChatMessage, now: float) -> None:
        delivery, waited = self._delivery_of(message), now - message.ended_at
        if delivery is None:
            if waited >= _SEND_ERROR_SECONDS:
                self._close(message, Outcome.UNANSWERED if message.reason else Outcome.ANSWERED, message.reason)
        elif delivery.state is DeliveryState.DELIVERED and not message.reason:
            self._deliveries.remove(delivery)
            self._close(message, Outcome.ANSWERED, "", delivery.updated_at)
        elif waited >= SENDING_SECONDS or (delivery.state is not DeliveryState.SENDING and delivery.updated_at <= now):
            self._deliveries.remove(delivery)
            self._close(message, Outcome.UNANSWERED, message.reason or Reason.UNDELIVERED)

    def _delivery_of(self, message: ChatMessage) -> Delivery | None:
        earliest = max(message.received_at, message.ended_at - _SAME_MOMENT_SECONDS)
        found = [
            each
            for each in self._deliveries
            if earliest <= each.created_at <= message.ended_at + _SEND_ERROR_SECONDS
            and each.platform == message.platform
            and each.profile in (message.profile, message.log)
            and _may_be_same(each.chat, message.chat)
        ]
        return min(found, key=lambda each: abs(each.created_at - message.ended_at), default=None)

    def _deadline(self, message: ChatMessage) -> float:
        """When to stop waiting for more lines about it."""
        turn = message.turn
        if not turn.began_at or turn.ended_at:
            return max(message.received_at, turn.progress_at, turn.ended_at) + QUARTER
        active_at = self._active_at(turn.chain) if turn.chain else 0
        return max(turn.began_at, turn.progress_at, active_at) + TOOL_SILENCE_SECONDS

    def _abandon(self, message: ChatMessage) -> None:
        turn = message.turn
        if turn.ended_at:
            self._finish(message, turn.ended_at)
        else:
            last_at = max(message.received_at, turn.progress_at)
            self._close(message, Outcome.UNANSWERED, turn.error or Reason.ABANDONED, last_at)

    def _close(self, message: ChatMessage, outcome: Outcome, reason: str, at: float = 0) -> None:
        message.outcome, message.reason, message.ended_at = outcome, reason, max(at, message.ended_at)
        self.open = [each for each in self.open if each is not message]
        self.closed.append(message)

    def _is_chat(self, platform: str, chain: int) -> bool:
        """An older Hermes logs a subagent's turn under its parent's platform."""
        return platform in CHAT_PLATFORMS and (not chain or self._source_of(chain) != SUBAGENT)

    def _unfinished(self) -> list[ChatMessage]:
        return [each for each in self.open if not each.ended_at]

    def _in_session(self, event: ChatEvent) -> list[ChatMessage]:
        return [each for each in self._unfinished() if _is_of(each, event)]

    def _without_turn(self, event: ChatEvent, platform: str) -> ChatMessage | None:
        """The oldest message whose turn is yet to begin. One in the same log comes first."""
        waiting = [
            each
            for each in self._unfinished()
            if not (each.turn.session or each.turn.ended_at) and platform in (each.platform, "")
        ]
        return min(waiting, key=lambda each: each.log != event.log, default=None)

    def _in_chat(self, event: ChatEvent, received_at: float) -> ChatMessage | None:
        """A person has one chat id with each of their bots, so a message in another log must fit the time too."""

        def distance(message: ChatMessage) -> float:
            return abs(message.received_at - received_at)

        found = [
            each
            for each in self._unfinished()
            if each.platform == event.platform
            and _may_be_same(each.chat, event.chat)
            and (each.log == event.log or distance(each) < 1)
        ]
        return min(found, key=lambda each: (each.chat != event.chat, distance(each)), default=None)


def _is_of(message: ChatMessage, event: ChatEvent) -> bool:
    """Compression gives a session a new id in the middle of a turn, and its chain stays."""
    turn = message.turn
    return bool((event.session and event.session == turn.session) or (event.chain and event.chain == turn.chain))


def _may_be_same(chat: int, other: int) -> bool:
    return chat == other or NO_CHAT in (chat, other)


def _blame(turn: ChatTurn, error: ChatEvent) -> None:
    turn.error, turn.has_asked_for_tool = error.detail, False
    if error.model not in ("", UNKNOWN):
        turn.model, turn.provider = error.model, error.provider
