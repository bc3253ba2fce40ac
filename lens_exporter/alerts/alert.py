"""The declaration of an alert, and of the thresholds that it compares with."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from lens_exporter.alerts.metrics import THRESHOLDS, Metrics, Series
from lens_exporter.alerts.text import Text, Words, as_text


class Severity(StrEnum):
    """The worst first."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"

    @property
    def rank(self) -> int:
        """Higher is worse."""
        return -[*Severity].index(self)


class Scope(Enum):
    """What a threshold can be set for, beside the general setting."""

    PROFILE = auto()
    JOB = auto()  # or its profile
    ACCOUNT = auto()  # or its vendor
    HOST = auto()  # nothing narrower
    HOST_AND_PROFILE = auto()


class Kind(Enum):
    """How a threshold is written in the config."""

    NUMBER = auto()
    SECONDS = auto()
    WAIT_BOUND = auto()  # seconds, and a bound of the histogram of waits for an answer
    SHARE = auto()  # at most 100%
    RATIO = auto()
    STEPS = auto()  # a ratio, or a list of them
    SWITCH = auto()


class Threshold(NamedTuple):
    """A key under `thresholds` in the config. Its methods give pieces of PromQL.

    Their joins name the labels to ignore, so that a user's own target labels stay on the alert and keep hosts apart.
    """

    key: str
    default: str  # as it would be written in the config
    kind: Kind = Kind.NUMBER
    scope: Scope = Scope.PROFILE
    follows: tuple[int, str] | None = None  # unless it is set, it is so many times the threshold with that key

    @property
    def series(self) -> str:
        return f'{THRESHOLDS}{{threshold="{self.key}"}}'

    def reached(self, *subject: str, times: int = 1) -> str:
        """Follows a figure that has the threshold's labels, and those of `subject`."""
        factor = f"{times} * " if times > 1 else ""
        return f">= ignoring ({', '.join(['threshold', *subject])}) group_left () {factor}{self.series}"

    def is_on(self, *subject: str) -> str:
        return f"and ignoring ({', '.join(['threshold', *subject])}) {self.series}"


def switch(key: str, scope: Scope = Scope.PROFILE) -> Threshold:
    return Threshold(key, "on", Kind.SWITCH, scope)


def multiple(key: str, times: int, of: Threshold) -> Threshold:
    return Threshold(key, f"{times} times `{of.key}`", of.kind, of.scope, (times, of.key))


class Cause(NamedTuple):
    """An incident's main condition. Alerts that last while it holds end together, so the end is told once."""

    expr: str
    condition: Callable[[Metrics], Iterable[Series]]
    summary: Words = ""  # for an alert that only this keeps firing, if its own words have a `value`


class Symptom(NamedTuple):
    """Other alerts explain this one, but only for some subjects: a lack of credit fails a job, and not its script."""

    of: Sequence[str]  # alerts of the same profile
    metric: str  # those subjects have a series of it
    subject: str  # the labels that name one
    errors: Sequence[str] = ()  # if there are any, the series's `error` label must be one of them


class Incident(NamedTuple):
    """Alerts that have one incident's name, and the same values of its labels, are told of in one message."""

    name: str
    labels: tuple[str, ...]
    reminder: str = "12h"


@dataclass(frozen=True, kw_only=True, eq=False)
class Alert:
    name: str
    severity: Severity = Severity.WARNING
    is_advisory: bool = False  # worth knowing, but it would nag, so it is opt-in
    is_service_level: bool = False  # opt-in too, in one file with the recording rules that it reads
    thresholds: Sequence[Threshold] = ()

    expr: str
    condition: Callable[[Metrics], Iterable[Series]] | None  # the same in Python; None if only Prometheus can tell
    wait: str = ""  # how long the condition must hold first
    keep: str = "5m"  # how long it goes on after that has ended, so that a restart of the exporter does not repeat it
    holds_while_unseen: bool = False  # it also goes on while the exporter is away, so `keep` can be short
    rests_after_waking: bool = False  # Hermes and the exporter need a while to catch up after the machine has slept
    incident: Incident | None = None
    lasts_while: Cause | None = None
    # Other alerts, with the labels that must be equal. Its `wait` begins only after they end, so it has time to heal.
    muted_by: Mapping[str, str] = field(default_factory=dict)
    symptoms: Sequence[Symptom] = ()  # these only hold back the `wait`, as Alertmanager cannot tell the subjects apart

    subject: Words  # a word or two that name the session, job or account
    summary: Words  # what happened, where, how much, and the likely cause
    action: Words  # the one thing to do
    over: Words  # said when it ends. It has no figure, which would read as news
    page: Words = "/"  # the address that shows its subject. The front page is for the exporter and the host

    meaning: str  # for the docs: when it fires
    runbook: str = ""  # Markdown: where to look, and more that can be done

    @property
    def link(self) -> Words:
        """Its page, which is told the alert's name. It can then lead with this alert, or say that it has ended."""
        page, parameters = as_text(self.page), f"alert={self.name}"
        if (labels := self.reported_labels) is not None:
            parameters = ",".join(["said={value:number}", *(f"{{{name}:url}}" for name in labels)]) + f"&{parameters}"
        return Text(f"{{page}}{'&' if '?' in page.template() else '?'}{parameters}", page=page)

    @property
    def reported_labels(self) -> list[str] | None:
        """Where only Prometheus knows the figure, the link carries it, and these labels that its words need."""
        template = "" if self.condition else as_text(self.summary).template()
        return sorted({*re.findall(r"\$labels\.(\w+)", template)} - {"instance"}) if "$value" in template else None

    @property
    def is_of_an_account(self) -> bool:
        """Such an alert has no label of any host, as many may share the account."""
        return any(each.scope is Scope.ACCOUNT for each in self.thresholds)
