"""The declaration of a metric family, from which both the scrape and the reference page are made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from lens_exporter.model.tallies import Tally

# By label values, without the profile. A histogram's value is its buckets, not cumulated, and then its sum.
Samples = Mapping[tuple[str, ...], float | Sequence[float]]


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    type: Literal["counter", "gauge", "histogram"]
    labels: tuple[str, ...]
    help: str
    by_profile: bool = True
    tally: Tally | None = None  # set where the ledger holds the values
    is_sparse: bool = False  # its empty labels are left out


def counter(name: str, tally: Tally, labels: str, help: str) -> Family:
    return Family(name, "counter", tuple(labels.split()), help, tally=tally)


def histogram(name: str, tally: Tally, labels: str, help: str) -> Family:
    return Family(name, "histogram", tuple(labels.split()), help, tally=tally)


def gauge(name: str, labels: str, help: str, *, by_profile: bool = True) -> Family:
    return Family(name, "gauge", tuple(labels.split()), help, by_profile)


def one_of(states: Iterable[str], present: str) -> Samples:
    return {(str(state),): state == present for state in states}
