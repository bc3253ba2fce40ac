"""The declaration of a metric family, from which both the scrape and the reference page are made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lens_exporter.model.tallies import Tally

# By label values, without the profile. A histogram's value is its buckets, not cumulated, and then its sum.
Samples = Mapping[tuple[str, ...], float | Sequence[float]]
# A family, its label values, and a value. A value that is unknown is None, and gets no series.
Sample = tuple["Family", tuple[str, ...], float | None]


class Lean(NamedTuple):
    """What the `lean` preset serves of a family. It has what the alerts and the Overview dashboard need."""

    labels: tuple[str, ...] | None = None  # None for all of them
    drops_zeros: bool = False


WHOLE = Lean()
NONZERO = Lean(drops_zeros=True)


def summed_by(labels: str) -> Lean:
    """Only these labels stay, beside `profile`."""
    return Lean(tuple(labels.split()))


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    type: Literal["counter", "gauge", "histogram"]
    labels: tuple[str, ...]
    help: str
    by_profile: bool = True
    lean: Lean | None = None
    tally: Tally | None = None  # set where the ledger holds the values
    is_sparse: bool = False  # its empty labels are left out

    def sample(self, value: float | None, /, **labels: str) -> Sample:
        if len(labels) != len(self.labels):
            raise TypeError(f"{self.name} has the labels {self.labels}")
        return self, tuple([str(labels[name]) for name in self.labels]), value

    def one_of(self, states: Iterable[str], present: str, /, **labels: str) -> Iterator[Sample]:
        """1 for the present state, and 0 for each other. The state is the family's last label."""
        for state in states:
            yield self.sample(state == present, **labels, **{self.labels[-1]: state})

    @property
    def lean_labels(self) -> tuple[str, ...] | None:
        """None if the `lean` preset leaves the family out."""
        if self.lean is None:
            return None
        return self.labels if self.lean.labels is None else self.lean.labels

    def lean_samples(self, samples: Samples) -> Samples:
        """By the values of `lean_labels`."""
        if self.lean is None:
            return {}
        if self.lean.drops_zeros:
            return {labels: value for labels, value in samples.items() if value}
        if self.lean.labels is None:
            return samples
        places = [self.labels.index(name) for name in self.lean.labels]
        sums: dict[tuple[str, ...], float] = defaultdict(float)
        # In a fixed order, or rounding could make a counter fall after a restart.
        for labels, value in sorted(samples.items()):
            assert isinstance(value, int | float)
            sums[tuple(labels[place] for place in places)] += value
        return sums
