"""The messages that wait for one receiver."""

from collections.abc import Sequence

import msgspec

from lens_exporter.alerts.alert import Severity
from lens_exporter.notify.message import Kind, Message

_FLOOD = 5  # more incidents than this at once become one summary
_MOST_WAITING = 2_000


class Outbox(msgspec.Struct):
    waiting: list[Message] = []
    last_success: float | None = None

    def add(self, message: Message) -> None:
        """It replaces what it makes stale, so a receiver that is away comes back to the present figure, once."""
        earlier = [each for each in self.waiting if each.topic == message.topic]
        if message.kind is Kind.OVER:
            self.remove([each for each in earlier if each.kind is Kind.REMINDER])
        elif earlier:
            self.remove(earlier)
            if earlier[0].kind is Kind.BEGUN or message.kind is Kind.REMINDER:
                message = msgspec.structs.replace(message, kind=earlier[0].kind)
        self.waiting.append(message)
        if len(self.waiting) > _MOST_WAITING:
            self.remove([min(self.waiting, key=lambda each: each.severity.rank)])

    def remove(self, messages: Sequence[Message]) -> None:
        gone = {*map(id, messages)}
        self.waiting = [each for each in self.waiting if id(each) not in gone]

    def next_batch(self, *, is_quiet: bool, is_flooded: bool) -> list[Message]:
        """One message, or those for one summary. Alerts go before reports."""
        due = [each for each in self.waiting if each.severity is Severity.CRITICAL or not is_quiet]
        alerts = [each for each in due if each.kind is not Kind.REPORT]
        if len({each.topic for each in alerts}) > (1 if is_flooded else _FLOOD):
            return alerts
        return (alerts or due)[:1]
