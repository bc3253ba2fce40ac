"""Failure rates with their uncertainty. Below a sample floor there are counts and no rate."""

from collections.abc import Mapping
from math import sqrt
from typing import NamedTuple, Self

from lens_exporter.judge.tasks import TaskStatus

SAMPLE_FLOOR, RULE_SAMPLE_FLOOR = 20, 5
_Z = 1.96
_TOLERANCE = 0.03


def wilson_upper_bound(failures: int, trials: int) -> float | None:
    """The upper end of the 95% interval of a failure rate."""
    if not trials:
        return None
    rate, spread = failures / trials, _Z**2 / trials
    return min(1.0, (rate + spread / 2 + _Z * sqrt((rate * (1 - rate) + spread / 4) / trials)) / (1 + spread))


class Sample(NamedTuple):
    failures: int = 0
    trials: int = 0

    def is_proven(self, floor: int) -> bool:
        return self.trials >= max(floor, 1)

    def rate(self, floor: int) -> float | None:
        return self.failures / self.trials if self.is_proven(floor) else None

    def bound(self, floor: int) -> float | None:
        return wilson_upper_bound(*self) if self.is_proven(floor) else None

    def is_as_reliable_as(self, other: Self, floor: int) -> bool:
        """Both must be proven. A wide bound is easy to match, so the observed rates are compared too."""
        pairs = (self.bound(floor), other.bound(floor)), (self.rate(floor), other.rate(floor))
        return all(mine is not None and theirs is not None and mine <= theirs + _TOLERANCE for mine, theirs in pairs)


class WorkRecord(NamedTuple):
    """One model's tasks by how they ended, without those that say nothing about the model."""

    clean: int = 0
    recovered: int = 0
    completed: int = 0
    abandoned: int = 0

    @classmethod
    def of(cls, counts: Mapping[TaskStatus, int]) -> Self:
        return cls(*(counts.get(TaskStatus(status), 0) for status in cls._fields))

    @property
    def finished(self) -> int:
        return self.clean + self.recovered + self.completed

    @property
    def sample(self) -> Sample:
        """Abandoned tasks, of the eligible ones."""
        return Sample(self.abandoned, self.finished + self.abandoned)

    @property
    def recovery_rate(self) -> float | None:
        troubled = self.recovered + self.abandoned
        return self.recovered / troubled if troubled else None


def rank_models(samples: Mapping[str, Sample], floor: int = SAMPLE_FLOOR) -> list[str]:
    """The proven models, most reliable first."""
    proven = [model for model, sample in samples.items() if sample.is_proven(floor)]
    return sorted(proven, key=lambda m: (samples[m].bound(floor), samples[m].rate(floor), -samples[m].trials, m))


def rank_by_rule(samples: Mapping[str, Sample], floor: int = RULE_SAMPLE_FLOOR) -> list[str]:
    """The models with enough graded turns, most obedient first."""
    proven = [model for model, sample in samples.items() if sample.is_proven(floor)]
    return sorted(proven, key=lambda m: (round(samples[m].bound(floor) or 0, 4), -samples[m].trials, m))
