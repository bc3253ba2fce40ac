"""The interface of a collector: its families, the file that it reads, and the functions that give their values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lens_exporter.collectors.family import Family, Lean, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.model.tallies import Early, Source, Tally

WHOLE_HOME = ""  # in place of a profile's name

OfProfile = Callable[[Home, str], Iterable[Sample]]
OfHome = Callable[[Home], Iterable[Sample]]


class Reader(NamedTuple):
    """Reads something in each profile's folder, unless the profile rests. `Readings.of` has its last good result.

    A result with an `unreadable` list of facts has them logged and counted.
    """

    name: str  # of its `--collector.NAME` flag, and in the `collector` label
    help: str
    start: Callable[[Path], Callable[[], object]]  # given the folder, it returns the function that reads


@dataclass(frozen=True, eq=False)
class Part:
    """A function that gives samples, and when to call it. Series that it no longer gives are dropped."""

    collect: OfProfile
    subjects: Callable[[Home], Iterable[str]]  # the profiles that it is called for
    depends_on: Callable[[Home, str], object]  # it is called again only when this has changed
    is_ready: Callable[[Home], bool] = lambda home: True  # while it is not, the last values stay
    least_seconds: float = 0  # between two calls for one profile


class Collector:
    """`title` heads its families in the reference. Its name in the `collector` label is that of its file."""

    def __init__(self, title: str, reader: Reader | None = None, *, rests_on: str | None = None) -> None:
        """`rests_on` names the readers without which its figures stand still: by default its own, or the store's."""
        self.title, self.reader = title, reader
        default = reader.name if reader else "store"
        self.rests_on = (default if rests_on is None else rests_on).split()
        self.families: list[Family] = []
        self.parts: list[Part] = []

    def gauge(
        self,
        name: str,
        labels: str,
        help: str,
        *,
        by_profile: bool = True,
        lean: Lean | None = None,
        is_sparse: bool = False,
    ) -> Family:
        return self._declare(Family(name, "gauge", tuple(labels.split()), help, by_profile, lean, is_sparse=is_sparse))

    def account_gauge(self, name: str, labels: str, help: str, *, lean: Lean | None = None) -> Family:
        """A gauge of a vendor account, which several profiles may hold."""
        return self.gauge(name, f"vendor account {labels}", help, by_profile=False, lean=lean)

    def counter(self, name: str, tally: Tally, help: str, *, lean: Lean | None = None) -> Family:
        """Its values are the ledger's totals, so it needs no function."""
        return self._declare(Family(name, "counter", tally.labels, help, lean=lean, tally=tally))

    def derived_counter(self, name: str, labels: str, help: str, *, lean: Lean | None = None) -> Family:
        """A function works its values out from the ledger's totals."""
        return self._declare(Family(name, "counter", tuple(labels.split()), help, lean=lean))

    def histogram(self, name: str, tally: Tally, help: str, *, lean: Lean | None = None) -> Family:
        return self._declare(Family(name, "histogram", tally.labels, help, lean=lean, tally=tally))

    def for_each_profile(
        self,
        depends_on: Callable[[Home, str], object],
        *,
        after_import: Source | Early | None = None,
        vanished_too: bool = False,
        least_seconds: float = 0,
    ) -> Callable[[OfProfile], OfProfile]:
        """With `after_import`, a profile has no series until its history has been read from that source."""

        def subjects(home: Home) -> Iterable[str]:
            if after_import is None:
                return home.readings
            return [name for name in home.imported(after_import) if vanished_too or name in home.readings]

        def register(collect: OfProfile) -> OfProfile:
            self.parts.append(Part(collect, subjects, depends_on, least_seconds=least_seconds))
            return collect

        return register

    def for_home(
        self, depends_on: Callable[[Home], object], *, is_ready: Callable[[Home], bool] = lambda home: True
    ) -> Callable[[OfHome], OfHome]:
        """For series that have no profile."""

        def register(collect: OfHome) -> OfHome:
            self.parts.append(
                Part(lambda home, _: collect(home), lambda _: [WHOLE_HOME], lambda home, _: depends_on(home), is_ready)
            )
            return collect

        return register

    def _declare(self, family: Family) -> Family:
        self.families.append(family)
        return family
