"""Decide what there is to tell: that an incident has begun, has got worse, still goes on, or is over."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import msgspec

from lens_exporter.alerts.alert import Incident, Severity
from lens_exporter.alerts.climbing import STEP
from lens_exporter.alerts.evaluation import Raised
from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.common.durations import parse_duration
from lens_exporter.notify.message import Kind, Message

# How long an incident must stay away to be over, by how often it has come back. One that flaps is thus one incident.
_CALM_SECONDS = (0, 30 * MINUTE, HOUR, 2 * HOUR)
_REMEMBERED_SECONDS = 2 * HOUR
# An alert that has been away this long is news again, as when a budget is raised and then exceeded once more.
_FORGOTTEN_SECONDS = 30 * MINUTE
_MOST_SENTENCES = 3
_LEAST_SHARED_WORDS = 6


class Member(msgspec.Struct):
    """An alert that has fired in an incident."""

    name: str
    severity: Severity
    figure: float  # when it began
    gone_at: float | None = None


class Told(msgspec.Struct):
    """What people were told of one incident. Its times count only while the exporter watches."""

    severity: Severity  # the worst
    profile: str
    about_receiver: str
    at: float = 0
    members: dict[str, Member] = {}  # by key
    alerts: list[str] = []  # those in the last message
    over: list[str] = []
    returns: int = 0
    calm_since: float | None = None
    is_over: bool = False


class Incidents:
    def __init__(self, told: dict[str, Told], is_silenced: Callable[[str, str], bool]) -> None:
        """It keeps `told` up to date. `is_silenced` is given an alert's name and its profile."""
        self._told, self._is_silenced = told, is_silenced

    def news(
        self, firing: Sequence[Raised], audible: Sequence[Raised], watched: float, now: float
    ) -> Iterator[Message]:
        """`audible` are those of `firing` that are not muted, and whose condition is seen to hold right now."""
        self._forget_members({*map(_key, firing)}, watched)
        members = defaultdict(list)
        for each in audible:
            if not self._is_silenced(each.alert.name, each.profile):
                members[_topic(each)].append(each)
        for topic, raised in members.items():
            if message := self._about(topic, raised, watched, now):
                yield message

        lasting = {*map(_topic, firing)}
        for topic, told in [*self._told.items()]:
            if told.is_over:
                if watched - told.at > _REMEMBERED_SECONDS:
                    del self._told[topic]
            elif topic in lasting:
                told.calm_since = None
            elif message := self._ending(topic, told, watched, now):
                yield message

    def _forget_members(self, firing: set[str], watched: float) -> None:
        for told in self._told.values():
            for key, member in [*told.members.items()]:
                if key in firing:
                    member.gone_at = None
                elif member.gone_at is None:
                    member.gone_at = watched
                elif watched - member.gone_at > _FORGOTTEN_SECONDS and not told.returns:
                    del told.members[key]

    def _about(self, topic: str, raised: list[Raised], watched: float, now: float) -> Message | None:
        raised = _worst_first(raised)
        lead, told = raised[0], self._told.get(topic)
        if told is None or told.is_over:
            kind, returns = Kind.BEGUN, told.returns + 1 if told else 0
            told = Told(lead.alert.severity, lead.profile, lead.series.labels.get("receiver", ""), returns=returns)
        elif worse := [each for each in raised if _is_worse(each, told)]:
            kind, raised = Kind.WORSE, [*worse, *(each for each in raised if each not in worse)]
        elif lead.alert.severity is not Severity.INFO and watched - told.at >= _reminder_seconds(lead):
            kind = Kind.REMINDER
        else:
            _add_members(told, raised)
            return None

        shown = _shown(raised)
        message = _message(kind, topic, shown, told, now)
        told.severity = max(told.severity, message.severity, key=lambda each: each.rank)
        told.at, told.alerts = watched, [each.alert.name for each in shown]
        _add_members(told, raised)
        told.over = [*dict.fromkeys(each.words(each.alert.over) for each in shown)]
        self._told[topic] = told
        return message

    def _ending(self, topic: str, told: Told, watched: float, now: float) -> Message | None:
        if told.calm_since is None:
            told.calm_since = watched
        if watched - told.calm_since < _CALM_SECONDS[min(told.returns, len(_CALM_SECONDS) - 1)]:
            return None
        if all(self._is_silenced(alert, told.profile) for alert in told.alerts):
            return None
        told.is_over, told.at = True, watched
        return Message(
            Kind.OVER, told.severity, topic, told.over, now, profile=told.profile, about_receiver=told.about_receiver
        )


def _topic(raised: Raised) -> str:
    return " ".join(raised.incident)


def _key(raised: Raised) -> str:
    return " ".join(raised.key)


def _worst_first(raised: list[Raised]) -> list[Raised]:
    """Within a severity, alerts keep their order, and the highest figure of each comes first."""
    names = [*dict.fromkeys(each.alert.name for each in raised)]

    def badness(each: Raised) -> tuple[float, ...]:
        return each.alert.severity.rank, -names.index(each.alert.name), each.series.value

    return sorted(raised, key=badness, reverse=True)


def _add_members(told: Told, raised: Sequence[Raised]) -> None:
    for each in raised:
        told.members.setdefault(_key(each), Member(each.alert.name, each.alert.severity, each.series.value))


def _is_worse(raised: Raised, told: Told) -> bool:
    """A higher severity, a further step, or one more subject. One more threshold for the same trouble is none."""
    if _key(raised) in told.members:
        return False
    level = max((each.severity.rank for each in told.members.values()), default=told.severity.rank)
    if raised.alert.severity.rank != level:
        return raised.alert.severity.rank > level
    figures = [each.figure for each in told.members.values() if each.name == raised.alert.name]
    return STEP in raised.series.labels or (bool(figures) and raised.series.value >= max(figures))


def _shown(raised: Sequence[Raised]) -> list[Raised]:
    """The first, and those of the others that add something. A step only restates a figure."""
    lead = raised[0]
    by_name = {lead.alert.name: lead}
    for each in raised:
        if STEP not in lead.series.labels and STEP not in each.series.labels:
            by_name.setdefault(each.alert.name, each)
    return [*by_name.values()][:_MOST_SENTENCES]


def _reminder_seconds(raised: Raised) -> float:
    return parse_duration((raised.alert.incident or Incident("", ())).reminder)


def _message(kind: Kind, topic: str, shown: Sequence[Raised], told: Told, now: float) -> Message:
    lead = shown[0]
    first, *others = dict.fromkeys(each.words(each.alert.summary) for each in shown)
    footer = f"Alert: {', '.join(each.alert.name for each in shown)}"
    if kind is Kind.REMINDER:
        whose = f" --profile {lead.profile}" if lead.profile else ""
        names = "".join(f" --alert {each.alert.name}" for each in shown)
        footer = f"To mute this: `lens-exporter silence 1d{names}{whose}`"
    elif kind is Kind.BEGUN and told.returns:
        footer = f"It has come back, so it will count as over only once it stays away. {footer}"
    return Message(
        kind,
        lead.alert.severity,
        topic,
        [first, *(f"Also: {_without_shared_start(each, first)}" for each in others)],
        now,
        action=lead.words(lead.alert.action),
        footer=footer,
        page=lead.words(lead.alert.link),
        profile=told.profile,
        about_receiver=told.about_receiver,
    )


def _without_shared_start(sentence: str, first: str) -> str:
    """The alerts of one incident often open with the same long description of their subject."""
    words = sentence.split(" ")
    pairs = enumerate(zip(words, first.split(" "), strict=False))
    shared = next((place for place, (ours, theirs) in pairs if ours != theirs), 0)
    return " ".join(words[shared:]) if shared >= _LEAST_SHARED_WORDS else sentence
