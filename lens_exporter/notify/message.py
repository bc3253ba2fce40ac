"""A message for the receivers, and the text that one or many of them become."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from enum import StrEnum, auto
from typing import NamedTuple

import msgspec

from lens_exporter.alerts.alert import Severity
from lens_exporter.common.clock import HOUR, MINUTE

_LATE_SECONDS = 3 * MINUTE
_MOST_SUMMARY_LINES = 25


class Kind(StrEnum):
    BEGUN = auto()
    WORSE = auto()
    REMINDER = auto()
    OVER = auto()
    REPORT = auto()  # no alert, but a digest or a test


class Message(msgspec.Struct, frozen=True):
    kind: Kind
    severity: Severity
    topic: str  # the incident, or the kind of report
    lines: Sequence[str]  # the first one can stand alone
    at: float
    action: str = ""
    footer: str = ""
    page: str = ""
    title: str = ""  # of a report
    profile: str = ""
    about_receiver: str = ""


class Text(NamedTuple):
    """What is sent. The title has no recorded name in it, as few receivers escape a title."""

    title: str
    lines: Sequence[str]
    link: str = ""
    severity: Severity = Severity.INFO
    is_good_news: bool = False


class Writer(NamedTuple):
    host: str
    pages_url: str | None  # None where a phone could not open the pages
    zone: tzinfo | None

    def single(self, message: Message, now: float) -> Text:
        lines = [*message.lines, message.action, message.footer]
        if self._is_late(message, now):
            lines[0] = f"As of {self._time(message, now)}: {lines[0]}"
        title = f"{_heading(message)}: Hermes on {self.host}"
        link = self._link(message.page)
        return Text(title, [*filter(None, lines)], link, message.severity, message.kind is Kind.OVER)

    def summary(self, messages: Sequence[Message], now: float, fits: Callable[[Text], bool]) -> Text:
        """One line an incident, the worst first, for as many as the receiver has room for."""
        latest = {each.topic: each for each in messages}
        news = {each.topic: each for each in messages if each.kind is not Kind.OVER}
        ordered = sorted(latest.values(), key=lambda each: (each.kind is Kind.OVER, -each.severity.rank))
        states = ["over" if each.kind is Kind.OVER else each.severity.value for each in ordered]
        counts = ", ".join(f"{count} {state}" for state, count in Counter(states).items())
        worst = ordered[0]

        entries = []
        for state, last in zip(states, ordered, strict=True):
            told = news.get(last.topic, last)  # of one that came and went unheard, what happened matters most
            when = f" (as of {self._time(told, now)})" if self._is_late(told, now) else ""
            entries.append(f"{state.capitalize()}{when}: {told.lines[0]}")
        advice = [f"For the first: {worst.action}"] if worst.action else []

        def with_first(shown: int) -> Text:
            rest = [f"And {len(entries) - shown} more, which the exporter's front page lists while they last."]
            lines = [*entries[:shown], *(rest if shown < len(entries) else []), *advice]
            title = f"{len(entries)} alerts ({counts}): Hermes on {self.host}"
            return Text(title, lines, self._link("/"), worst.severity, worst.kind is Kind.OVER)

        longest_first = map(with_first, range(min(len(entries), _MOST_SUMMARY_LINES), 1, -1))
        return next(filter(fits, longest_first), with_first(1))

    def _link(self, page: str) -> str:
        return f"{self.pages_url}{page}" if self.pages_url and page else ""

    def _is_late(self, message: Message, now: float) -> bool:
        return message.kind is not Kind.REPORT and now - message.at > _LATE_SECONDS

    def _time(self, message: Message, now: float) -> str:
        form = "%H:%M" if now - message.at < 12 * HOUR else "%d %b %H:%M"
        return datetime.fromtimestamp(message.at, self.zone).strftime(form)


def _heading(message: Message) -> str:
    severity = message.severity.capitalize()
    return {
        Kind.BEGUN: severity,
        Kind.WORSE: f"{severity}, getting worse",
        Kind.REMINDER: f"{severity}, still going on",
        Kind.OVER: "Over",
        Kind.REPORT: message.title,
    }[message.kind]


def trial_message(now: float) -> Message:
    lines = ["This is the test that you asked for. Alerts reach you here, and nothing needs doing."]
    return Message(
        Kind.REPORT, Severity.INFO, "test", lines, now, footer="Alert: LensTestAlert", title="Test", page="/"
    )
