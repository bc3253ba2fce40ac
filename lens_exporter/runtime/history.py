"""The past of the live counters. Each is walked back from its present value, so that the two meet.

Prometheus takes any fall for a restart from 0, and would show all that was ever spent as a spike. So where the past
is in doubt, it errs low.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.collectors.family import Family
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.counters import LabelValues
from lens_exporter.ledger.history import DATED
from lens_exporter.ledger.labels import OTHER
from lens_exporter.model.names import UNKNOWN
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.sources.hermes.tools import tool_group

_FAMILIES = {family.tally: family for family in FAMILIES if family.tally}


class Past(NamedTuple):
    """One series: what it stood at first, and by how much it rose in each of some quarter-hours, oldest first."""

    family: Family
    labels: dict[str, str]
    base: float
    quarters: Sequence[int]
    amounts: Sequence[float]


class _Walk:
    """Back through one of the ledger's counters. What is `left` at the end is older than the ledger's detail."""

    def __init__(self, value: float, ceiling: float) -> None:
        self.left, self._ceiling = value, ceiling
        self._quarters, self._amounts = array("q"), array("d")

    @property
    def base(self) -> float:
        return min(self.left, self._ceiling)

    def take(self, quarter: int, amount: float) -> float:
        """Dates as much of `amount` as this counter has left, and returns the rest."""
        if taken := min(amount, self.left):
            self.left -= taken
            self._quarters.append(quarter)
            self._amounts.append(taken)
        return amount - taken

    def rises(self, end: int) -> Iterator[tuple[int, float]]:
        room = self._ceiling - self.base
        for quarter, amount in zip(reversed(self._quarters), reversed(self._amounts), strict=True):
            if quarter >= end or room <= 0:
                return
            yield quarter, min(amount, room)
            room -= amount


_Walks = dict[tuple[Tally, LabelValues], _Walk]


def first_served(ledger: Ledger) -> float | None:
    """No scrape has had a counter before then. None where the ledger does not say."""
    firsts = [ledger.history.first_totals(*each) for each in ledger.profiles.imported()]
    return min((first.at for first in firsts if first), default=None) if all(firsts) else None


def recall(ledger: Ledger, imports: Collection[tuple[str, Source]], end: int, *, is_lean: bool) -> list[Past]:
    """Every live series of the families whose rises the ledger can date, in the order in which they are served."""
    pasts = []
    by_profile = {
        profile: _begin_walks(ledger, profile, [source for name, source in imports if name == profile], end)
        for profile in sorted({profile for profile, _ in imports})
    }
    new_names = ledger.renames.new_names()
    for profile, walks in by_profile.items():
        under_old_names = [each for name, each in by_profile.items() if new_names.get(name) == profile]
        _walk_back(ledger, profile, [walks, *under_old_names])
    for profile, walks in by_profile.items():
        served: dict[tuple[Family, tuple[tuple[str, str], ...]], list[_Walk]] = defaultdict(list)
        for (tally, values), walk in sorted(walks.items()):
            family = _FAMILIES[tally]
            if (names := family.lean_labels if is_lean else family.labels) is not None:
                served[family, tuple((name, values[family.labels.index(name)]) for name in names)].append(walk)
        pasts += [_sum(family, dict(labels, profile=profile), parts, end) for (family, labels), parts in served.items()]
    return sorted(pasts, key=lambda past: FAMILIES.index(past.family))


def _begin_walks(ledger: Ledger, profile: str, sources: Iterable[Source], end: int) -> _Walks:
    walks = {}
    for source in sources:
        # What was booked after the first import can be dated before it, as when a backup is restored.
        first = ledger.history.first_totals(profile, source)
        ceilings = {(tally, labels): value for tally, labels, value in first.values} if first else {}
        for tally in [tally for tally in DATED if tally.source is source]:
            for labels, (value,) in ledger.counters.series(profile, tally).items():
                ceiling = ceilings.get((tally, labels), 0) if first and end <= first.at else value
                walks[tally, labels] = _Walk(value, ceiling)
    return walks


def _walk_back(ledger: Ledger, profile: str, by_name: Sequence[_Walks]) -> None:
    """`by_name` has the counters under the profile's name, and then those under its old names."""
    groups = {labels[1] for walks in by_name for tally, labels in walks if tally is Tally.TOOL_CALLS}
    servers = [group.removeprefix("mcp:") for group in groups if group.startswith("mcp:")]

    @cache
    def candidates(tally: Tally, labels: LabelValues) -> list[_Walk]:
        """The counters that it can have gone to, least folded first. A limit that was raised leaves more than one."""
        if "group" in _FAMILIES[tally].labels:
            labels += (tool_group(labels[0], servers),)
        folded = sorted(product(*[(value or UNKNOWN, OTHER) for value in labels]), key=lambda each: each.count(OTHER))
        return [walks[tally, each] for walks in by_name for each in folded if (tally, each) in walks]

    for quarter, tally, labels, amount in ledger.history.rises(profile):
        if amount:
            for walk in candidates(tally, labels):
                if not (amount := walk.take(quarter, amount)):
                    break


def _sum(family: Family, labels: dict[str, str], walks: Collection[_Walk], end: int) -> Past:
    rises: dict[int, float] = defaultdict(float)
    for walk in walks:
        for quarter, amount in walk.rises(end):
            rises[quarter] += amount
    quarters = array("q", sorted(rises))
    return Past(family, labels, sum(walk.base for walk in walks), quarters, array("d", [rises[at] for at in quarters]))
