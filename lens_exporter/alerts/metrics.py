"""One poll's metrics, as the Python conditions read them. They are the very figures that Prometheus scrapes."""

import platform
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

THRESHOLDS = "lens_alert_threshold"
HOST = platform.node()

_NARROWER = ("cron_job", "vendor", "account")  # than a profile, as what a threshold is set for


class Series(NamedTuple):
    labels: Mapping[str, str]  # without the empty ones, as in Prometheus
    value: float

    def with_value(self, value: float) -> "Series":
        return Series(self.labels, value)

    def with_labels(self, **labels: str) -> "Series":
        return Series({**self.labels, **labels}, self.value)


class IndexedSeries(list[Series]):
    """One family's series, with indexes that are built when first needed. It must not be changed."""

    def __init__(self, series: Iterable[Series]) -> None:
        super().__init__(series)
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[Series]]] = {}

    def having(self, labels: Mapping[str, str]) -> Sequence[Series]:
        """An empty value matches a series that lacks the label."""
        names = tuple(labels)
        if names not in self._indexes:
            index = defaultdict(list)
            for each in self:
                index[tuple([each.labels.get(name, "") for name in names])].append(each)
            self._indexes[names] = index
        return self._indexes[names].get(tuple(labels.values()), ())

    @cached_property
    def common_labels(self) -> frozenset[str]:
        """Those that every series has."""
        return frozenset(self[0].labels if self else ()).intersection(*(each.labels for each in self))


class Metrics:
    def __init__(self, now: float, host: str, series_of: Callable[[str], Sequence[Series]]) -> None:
        """`host` stands in texts where Prometheus would put the `instance` label."""
        self._now, self.host, self._series_of = now, host, series_of
        self._families: dict[str, IndexedSeries] = {}

    @property
    def now(self) -> float:
        return self._now

    def family(self, name: str) -> IndexedSeries:
        if name not in self._families:
            series = self._series_of(name)
            self._families[name] = series if isinstance(series, IndexedSeries) else IndexedSeries(series)
        return self._families[name]

    def series(self, name: str, /, **labels: str) -> list[Series]:
        return [*self.family(name).having(labels)]

    def where(self, name: str, value: float, /, **labels: str) -> list[Series]:
        return [each for each in self.series(name, **labels) if each.value == value]

    def ages(self, name: str, /, **labels: str) -> list[Series]:
        """For a timestamp: how long ago it was."""
        return [each.with_value(self.now - each.value) for each in self.series(name, **labels)]

    def related(self, name: str, subject: Series, /, **labels: str) -> list[Series]:
        """The series about the same subject: those that agree with it in every label that both have."""
        wanted, family = subject.labels, self.family(name)
        shared = {key: value for key, value in wanted.items() if key in family.common_labels}
        return [
            each
            for each in family.having(shared | labels)
            if all(key in labels or wanted.get(key, value) == value for key, value in each.labels.items())
        ]

    def value(self, name: str, subject: Series, /, **labels: str) -> float | None:
        """That of the first related series."""
        return next((each.value for each in self.related(name, subject, **labels)), None)

    def threshold(self, key: str, subject: Series) -> float | None:
        """The one for the subject's job, account, profile or host. None if it is off."""
        thresholds, labels = self.family(THRESHOLDS), subject.labels
        of_profile = {"threshold": key, "profile": labels.get("profile", ""), **dict.fromkeys(_NARROWER, "")}
        narrowest = of_profile | {name: labels.get(name, "") for name in _NARROWER}
        found = thresholds.having(narrowest) or thresholds.having(of_profile)
        return found[0].value if found else None

    def reaching(self, key: str, series: Iterable[Series], times: float = 1) -> list[Series]:
        return [each for each in series if (limit := self.threshold(key, each)) and each.value >= times * limit]

    def switched_on(self, key: str, series: Iterable[Series]) -> list[Series]:
        return [each for each in series if self.threshold(key, each)]


def summed(series: Iterable[Series], *without: str) -> list[Series]:
    sums: dict[frozenset[tuple[str, str]], float] = defaultdict(float)
    for labels, value in series:
        sums[frozenset(pair for pair in labels.items() if pair[0] not in without)] += value
    return [Series(dict(labels), value) for labels, value in sums.items()]
