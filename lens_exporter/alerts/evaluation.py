"""Which alerts hold now, by their Python conditions; and which fire, by their waits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from lens_exporter.alerts.alert import Alert, Severity, Symptom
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

    @property
    def profile(self) -> str:
        """Empty for an alert of no one profile."""
        labels = self.series.labels
        return labels.get("name", "") if labels.get("scope") == "profile" else labels.get("profile", "")

    def words(self, text: Words) -> str:
        return as_text(text).render(self.series, self.metrics)


def holding(metrics: Metrics, alerts: Iterable[Alert] = ALERTS) -> list[Raised]:
    """The worst first."""
    found = [Raised(each, series, metrics) for each in alerts if each.condition for series in each.condition(metrics)]
    return sorted(found, key=lambda each: -each.alert.severity.rank)


def unmuted(raised: Sequence[Raised]) -> list[Raised]:
    """Without those that another explains, and without the warning level of an incident that is critical."""
    muting = _Muting(raised)
    return [each for each in raised if not muting.mutes(each)]


def has_just_woken(metrics: Metrics) -> bool:
    return any(abs(age.value) < WAKING_SECONDS for age in metrics.ages(LAST_WAKE))


class _Muting:
    def __init__(self, sources: Iterable[Raised]) -> None:
        self._by_name: dict[str, list[Raised]] = defaultdict(list)
        self._critical: set[_Key] = set()
        self._subjects: dict[tuple[str, str], set[_Key]] = {}
        for each in sources:
            self._by_name[each.alert.name].append(each)
            if each.alert.severity is Severity.CRITICAL:
                self._critical.add(each.incident)

    def mutes(self, target: Raised) -> bool:
        alert = target.alert
        if alert.severity is Severity.WARNING and alert.name in WITH_TWO_LEVELS and target.incident in self._critical:
            return True
        return self.explains(target)

    def explains(self, target: Raised) -> bool:
        return any(self._has(name, equal, target) for name, equal in target.alert.muted_by.items())

    def has_cause_of(self, target: Raised) -> bool:
        return any(
            any(self._has(name, "profile", target) for name in symptom.of) and _shows(target, symptom)
            for symptom in target.alert.symptoms
        )

    def _has(self, name: str, equal: str, target: Raised) -> bool:
        return (*_pairs(target.series, equal.split()),) in self._subjects_of(name, equal)

    def _subjects_of(self, name: str, equal: str) -> set[_Key]:
        if (name, equal) not in self._subjects:
            self._subjects[name, equal] = {(*_pairs(each.series, equal.split()),) for each in self._by_name[name]}
        return self._subjects[name, equal]


def _shows(raised: Raised, symptom: Symptom) -> bool:
    subject = {name: raised.series.labels.get(name, "") for name in symptom.subject.split()}
    found = raised.metrics.series(symptom.metric, **subject)
    return any(not symptom.errors or each.labels.get("error") in symptom.errors for each in found)


def _lasting(raised: Iterable[Raised], metrics: Metrics) -> set[_Key]:
    """The keys of those that their incident's cause keeps firing. Each cause is looked for once."""
    subjects = cache(lambda condition: [*condition(metrics)])

    def lasts(each: Raised) -> bool:
        cause = each.alert.lasts_while
        if not cause or not all(metrics.threshold(limit.key, each.series) for limit in each.alert.thresholds):
            return False
        return any(each._replace(series=series).incident == each.incident for series in subjects(cause.condition))

    return {each.key for each in raised if lasts(each)}


def _pairs(series: Series, names: Iterable[str]) -> list[str]:
    return [f"{name}={series.labels.get(name, '')}" for name in names]


class Tracked(NamedTuple):
    """An alert that waits or fires, in a form that can be saved."""

    name: str
    severity: Severity
    labels: dict[str, str]
    since: float
    is_firing: bool = False
    ended_at: float | None = None


class Tracker:
    """Applies each alert's `wait` and `keep` from poll to poll."""

    def __init__(self, alerts: Sequence[Alert] = ALERTS, saved: Iterable[Tracked] = ()) -> None:
        self._alerts = alerts
        self._states = {raised.key: (raised, state) for raised, state in _restored(alerts, saved)}
        self._last_time: float | None = None

    def saved(self) -> list[Tracked]:
        return [state for _, state in self._states.values()]

    def firing(self, metrics: Metrics) -> list[Raised]:
        """Exactly as Prometheus would."""
        return self._advance(metrics, holding(metrics, self._alerts), metrics.now, lambda raised: False, may_end=True)

    def watch(
        self, metrics: Metrics, held: Sequence[Raised], now: float, is_blind: Callable[[Raised], bool], *, may_end: bool
    ) -> list[Raised]:
        """With more care, and on the caller's own clock.

        An alert stays as it is while `is_blind` says that its figures are unknown. Nor does it end while another
        explains it: a platform is not back just because its whole gateway has died.
        """
        muting, keys = _Muting(held), {each.key for each in held}

        def is_frozen(raised: Raised) -> bool:
            return is_blind(raised) or (raised.key not in keys and muting.explains(raised))

        return self._advance(metrics, held, now, is_frozen, may_end=may_end)

    def _advance(
        self,
        metrics: Metrics,
        held: Sequence[Raised],
        now: float,
        is_frozen: Callable[[Raised], bool],
        *,
        may_end: bool,
    ) -> list[Raised]:
        is_waking = has_just_woken(metrics)
        passed, self._last_time = now - (now if self._last_time is None else self._last_time), now
        present = {each.key: each for each in held}
        absent = {key: raised for key, (raised, _) in self._states.items() if key not in present}
        lasting, states = _lasting(absent.values(), metrics), {}
        causes = _Muting(raised for raised, state in self._states.values() if state.is_firing)
        for key, raised in (present | absent).items():
            alert, is_known = raised.alert, key in self._states
            state = (
                self._states[key][1] if is_known else Tracked(alert.name, alert.severity, {**raised.series.labels}, now)
            )
            if is_frozen(raised):
                if not is_known:
                    continue
                state = state._replace(ended_at=None) if state.is_firing else state._replace(since=state.since + passed)
            elif key in present:
                is_explained = alert.wait and (causes.explains(raised) or causes.has_cause_of(raised))
                if not state.is_firing and (is_explained or (is_waking and alert.rests_after_waking)):
                    continue
                is_due = now - state.since >= parse_duration(alert.wait or "0")
                state = state._replace(is_firing=state.is_firing or is_due, ended_at=None)
            elif state.is_firing and key in lasting:
                state = state._replace(ended_at=None)
            else:
                ended_at = now if state.ended_at is None else state.ended_at
                if not state.is_firing or (may_end and now - ended_at >= parse_duration(alert.keep)):
                    continue
                state = state._replace(ended_at=ended_at)
            states[key] = raised, state
        self._states = states
        return [raised for raised, state in states.values() if state.is_firing]


def _restored(alerts: Sequence[Alert], saved: Iterable[Tracked]) -> Iterator[tuple[Raised, Tracked]]:
    """They have no figures until their conditions hold again."""
    by_name = {(each.name, each.severity): each for each in alerts}
    for state in saved:
        if alert := by_name.get((state.name, state.severity)):
            yield Raised(alert, Series(state.labels, 0), Metrics(0, "", lambda name: ())), state
