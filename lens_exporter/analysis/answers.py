"""Whether a profile's bots are answering: runs of messages that got no answer, and of replies that did not arrive."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile

from lens_exporter.analysis.restarts import SETTLED_SECONDS
from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.judge.answers import SENDING_SECONDS
from lens_exporter.ledger import Ledger
from lens_exporter.model.chats import NO_CHAT, ChatMessage, Delivery, DeliveryState, Outcome, Reason, Sender, SkipReason
from lens_exporter.model.turns import Ending

# Only an answer shows that a fault is mended, and nobody may write for days. So a run also ends by itself.
RUN_SECONDS = 6 * HOUR
_MOST_MESSAGES = 100


def recent_messages(ledger: Ledger, profile: str) -> list[ChatMessage]:
    """Newest first, with those that are all but closed. A reply that is still on its way has no outcome."""
    messages = ledger.chats.closed(profile, _MOST_MESSAGES)
    for message in ledger.chats.open_messages():
        turn = message.turn
        if message.profile != profile or message.sender == Sender.HERMES:
            continue
        if turn.ending == Ending.FAILED:
            message.ended_at, message.reason = turn.ended_at, turn.error or Reason.AGENT_ERROR
        elif turn.ending == Ending.COMPLETED:
            message.ended_at = message.ended_at or turn.ended_at
        if message.reason:
            message.outcome = Outcome.UNANSWERED
        if message.ended_at:
            messages.append(message)
    return sorted(messages, key=lambda each: each.ended_at, reverse=True)


def last_failure(messages: Sequence[ChatMessage], deliveries: Sequence[Delivery]) -> float:
    """Or the last reply that may yet prove to be one. 0 if there is none."""
    times = [each.ended_at for each in messages if each.outcome == Outcome.UNANSWERED]
    times += [max(each.created_at, each.updated_at) for each in deliveries if each.state is not DeliveryState.DELIVERED]
    return max(times, default=0)


def last_recovery(messages: Sequence[ChatMessage], shortest_run: float) -> float:
    """The end of the latest run of so many unanswered messages that an answer has followed. 0 if there is none."""
    runs = groupby(_telling(messages, ()), key=lambda each: each.outcome == Outcome.UNANSWERED)
    for position, (is_unanswered, group) in enumerate(runs):
        run = [*group]
        if position and is_unanswered and len(run) >= shortest_run:
            return run[0].ended_at
    return 0


def unanswered_run(
    ledger: Ledger, messages: Sequence[ChatMessage], deliveries: Sequence[Delivery], now: float
) -> list[ChatMessage]:
    """The longest run of unanswered messages that nothing has ended: in the profile, on a platform or in one chat.

    Like `messages`, it is newest first.
    """
    telling = [*_telling(messages, deliveries)]
    runs = [
        [*takewhile(lambda each: each.outcome == Outcome.UNANSWERED, group)]
        for key in (lambda each: each.profile, lambda each: each.platform, _conversation)
        for group in _grouped(telling, key)
    ]
    recent = [_without_cured(ledger, run) for run in runs if run and _is_news(run[0], now)]
    return max(recent, key=len, default=[])


def undelivered_runs(messages: Sequence[ChatMessage], deliveries: Sequence[Delivery], now: float) -> dict[str, int]:
    """For each platform, how many replies in a row have not arrived."""
    results: dict[str, list[tuple[float, bool]]] = defaultdict(list)  # a time, and whether it failed
    for each in deliveries:
        if each.state is DeliveryState.DELIVERED:
            results[each.platform].append((each.updated_at, False))
        elif each.state is DeliveryState.FAILED or now - each.updated_at >= SENDING_SECONDS:
            results[each.platform].append((each.created_at, True))
    for message in messages:
        is_recorded = any(
            each.platform == message.platform and message.received_at <= each.created_at <= message.ended_at + MINUTE
            for each in deliveries
        )
        has_failed = message.reason == Reason.UNDELIVERED
        if not is_recorded and (has_failed or message.outcome == Outcome.ANSWERED):
            results[message.platform].append((message.ended_at, has_failed))
    runs = {}
    for platform, sends in results.items():
        failed_at = [at for at, _ in takewhile(lambda send: send[1], sorted(sends, reverse=True))]
        runs[platform] = len(failed_at) if failed_at and now - failed_at[0] < RUN_SECONDS else 0
    return runs


def _telling(messages: Sequence[ChatMessage], deliveries: Sequence[Delivery]) -> Iterator[ChatMessage]:
    """Without those that say nothing of whether the bot works now."""
    delivered_at = {
        each.platform: each.updated_at
        for each in sorted(deliveries, key=lambda each: each.updated_at)
        if each.state is DeliveryState.DELIVERED
    }
    restarts = set()
    for message in messages:
        if message.reason == Reason.RESTART:
            if message.ended_at in restarts:
                continue  # one restart is one failure, however many chats it cut off
            restarts.add(message.ended_at)
        is_mended = message.reason == Reason.UNDELIVERED and delivered_at.get(message.platform, 0) > message.ended_at
        if not is_mended and message.reason != SkipReason.INTERRUPTED:
            yield message


def _is_news(message: ChatMessage, now: float) -> bool:
    """A loop of restarts has an alert of its own, and the messages that it cut off must not outlast that."""
    seconds = SETTLED_SECONDS - 2 * MINUTE if message.reason == Reason.RESTART else RUN_SECONDS
    return now - message.ended_at < seconds


def _without_cured(ledger: Ledger, run: list[ChatMessage]) -> list[ChatMessage]:
    """At level WARNING the log has the failures alone, and only the store shows the answers between them."""
    newest = run[0]
    if newest.awaits_gateway or newest.turn.began_at:
        return run
    cured_at = ledger.chats.last_completed_turn(newest.profile, newest.platform, run[-1].ended_at)
    return [each for each in run if each.ended_at > cured_at]


def _conversation(message: ChatMessage) -> Hashable:
    return message.platform, message.turn.session if message.chat == NO_CHAT else message.chat


def _grouped(messages: Iterable[ChatMessage], key: Callable[[ChatMessage], Hashable]) -> Iterable[list[ChatMessage]]:
    groups = defaultdict(list)
    for message in messages:
        groups[key(message)].append(message)
    return groups.values()
