"""Which alerts hold now, by their Python conditions; and which fire, by their waits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lens_exporter.alerts.alert import Alert, Severity
from lens_exporter.alerts.catalogue import ALERTS, WITH_TWO_LEVELS
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.text import Words, as_text
from lens_exporter.common.clock import MINUTE
from lens_exporter.common.durations import parse_duration

WAKING_SECONDS = 10 * MINUTE
LAST_WAKE = "lens_exporter_last_wake_timestamp_seconds"

_Key = tuple[str, ...]


class Raised(NamedTuple):
    """An alert whose condition holds for one subject."""

    alert: Alert
    series: Series
    metrics: Metrics

    @property
    def key(self) -> _Key:
        return self.alert.name, self.alert.severity, *_pairs(self.series, sorted(self.series.labels))

    @property
    def incident(self) -> _Key:
        if incident := self.alert.incident:
            return incident.name, *_pairs(self.series, incident.labels)
        return self.alert.name, *_pairs(self.series, sorted(self.series.labels))

    def words(self, text: Words) -> str:
        return as_text(text).render(self.series, self.metrics)


def holding(metrics: Metrics, alerts: Iterable[Alert] = ALERTS) -> list[Raised]:
    """The worst first."""
    found = [Raised(each, series, metrics) for each in alerts if each.condition for series in each.condition(metrics)]
    return sorted(found, key=lambda each: [*Severity].index(each.alert.severity))


def unmuted(raised: Sequence[Raised]) -> list[Raised]:
    """Without those that another explains, and without the warning level of an incident that is critical."""
    return [each for each in raised if not any(_mutes(other, each) for other in raised)]


def _mutes(source: Raised, target: Raised) -> bool:
    is_worse = source.alert.severity is Severity.CRITICAL and target.alert.severity is Severity.WARNING
    if is_worse and target.alert.name in WITH_TWO_LEVELS and source.incident == target.incident:
        return True
    if (equal := target.alert.muted_by.get(source.alert.name)) is None:
        return False
    return _pairs(source.series, equal.split()) == _pairs(target.series, equal.split())


def _pairs(series: Series, names: Iterable[str]) -> list[str]:
    return [f"{name}={series.labels.get(name, '')}" for name in names]


@dataclass
class _State:
    raised: Raised
    since: float
    is_firing: bool = False
    ended_at: float | None = None


class Tracker:
    """Applies each alert's `wait` and `keep` from poll to poll, as Prometheus does."""

    def __init__(self, alerts: Sequence[Alert] = ALERTS) -> None:
        self._alerts = alerts
        self._states: dict[_Key, _State] = {}

    def firing(self, metrics: Metrics) -> list[Raised]:
        now = metrics.now
        has_just_woken = any(age.value < WAKING_SECONDS for age in metrics.ages(LAST_WAKE))
        states = {}
        for raised in holding(metrics, self._alerts):
            state = self._states.get(raised.key) or _State(raised, now)
            if state.is_firing or not (has_just_woken and raised.alert.rests_after_waking):
                is_due = now - state.since >= parse_duration(raised.alert.wait or "0")
                states[raised.key] = _State(raised, state.since, state.is_firing or is_due)
        for key, state in self._states.items():
            if key not in states and state.is_firing:
                state.ended_at = now if state.ended_at is None else state.ended_at
                if now - state.ended_at < parse_duration(state.raised.alert.keep):
                    states[key] = state
        self._states = states
        return [state.raised for state in states.values() if state.is_firing]
