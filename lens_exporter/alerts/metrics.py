"""One poll's metrics, as the Python conditions read them. They are the very figures that Prometheus scrapes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

THRESHOLDS = "lens_alert_threshold"


class Series(NamedTuple):
    labels: Mapping[str, str]  # without the empty ones, as in Prometheus
    value: float

    def with_value(self, value: float) -> "Series":
        return Series(self.labels, value)

    def with_labels(self, **labels: str) -> "Series":
        return Series({**self.labels, **labels}, self.value)


class Metrics:
    def __init__(self, now: float, host: str, series_of: Callable[[str], Sequence[Series]]) -> None:
        """`host` stands in texts where Prometheus would put the `instance` label."""
        self.now, self.host, self._series_of = now, host, cache(series_of)

    def series(self, name: str, /, **labels: str) -> list[Series]:
        return [each for each in self._series_of(name) if labels.items() <= each.labels.items()]

    def where(self, name: str, value: float, /, **labels: str) -> list[Series]:
        return [each for each in self.series(name, **labels) if each.value == value]

    def ages(self, name: str, /, **labels: str) -> list[Series]:
        """For a timestamp: how long ago it was."""
        return [each.with_value(self.now - each.value) for each in self.series(name, **labels)]

    def related(self, name: str, subject: Series, /, **labels: str) -> list[Series]:
        """The series about the same subject: those that agree with it in every label that both have."""
        wanted = subject.labels
        return [
            each
            for each in self.series(name, **labels)
            if all(key in labels or wanted.get(key, value) == value for key, value in each.labels.items())
        ]

    def value(self, name: str, subject: Series, /, **labels: str) -> float | None:
        """That of the first related series."""
        return next((each.value for each in self.related(name, subject, **labels)), None)

    def threshold(self, key: str, subject: Series) -> float | None:
        """The one for the subject's job, account, profile or host. None if it is off."""
        profile, job, vendor, account = _scope(subject)
        exact = self._thresholds.get((key, profile, job, vendor, account))
        return self._thresholds.get((key, profile, "", "", "")) if exact is None else exact

    def reaching(self, key: str, series: Iterable[Series], times: float = 1) -> list[Series]:
        return [each for each in series if (limit := self.threshold(key, each)) and each.value >= times * limit]

    def switched_on(self, key: str, series: Iterable[Series]) -> list[Series]:
        return [each for each in series if self.threshold(key, each)]

    @cached_property
    def _thresholds(self) -> dict[tuple[str, ...], float]:
        return {(each.labels["threshold"], *_scope(each)): each.value for each in self.series(THRESHOLDS)}


def summed(series: Iterable[Series], *without: str) -> list[Series]:
    sums: dict[frozenset[tuple[str, str]], float] = defaultdict(float)
    for labels, value in series:
        sums[frozenset(pair for pair in labels.items() if pair[0] not in without)] += value
    return [Series(dict(labels), value) for labels, value in sums.items()]


def _scope(series: Series) -> list[str]:
    return [series.labels.get(name, "") for name in ("profile", "cron_job", "vendor", "account")]
