"""Local use since the start of a vendor's window: who used it, and how much of the vendor's figure it explains."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import inf, nextafter

from lens_exporter.analysis.spend import Line, PricedUsage
from lens_exporter.common.clock import DAY, MINUTE, QUARTER
from lens_exporter.common.memo import Memo
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.changes import Topic
from lens_exporter.ledger.labels import OTHER
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Pricer

_NAMED = 5


class Consumption:
    """Finished quarter-hours are summed once a quarter, and the running one when something is booked."""

    def __init__(
        self, ledger: Ledger, pricer: Pricer, profiles: Mapping[str, Profile], by: Sequence[Dimension] = ("project",)
    ) -> None:
        self._ledger, self._pricer, self._profiles, self._by = ledger, pricer, profiles, by
        self._quarter = 0.0
        self._kept: Memo[tuple[str, float, float], list[Line]] = Memo()

    def since(
        self, start: float, profiles: Iterable[str], providers: Collection[str], now: float, *, is_exact: bool = False
    ) -> list[Line]:
        """Within the last day to the minute, or with `is_exact` the calls after it. Else to the quarter-hour."""
        quarter, changes = now // QUARTER * QUARTER, self._ledger.changes
        if quarter != self._quarter:
            self._quarter, self._kept = quarter, Memo()
        by_call = start > quarter + QUARTER - DAY
        step = MINUTE if by_call else QUARTER
        start = nextafter(start, inf) if by_call and is_exact else start // step * step
        return [
            use
            for name in profiles
            if providers and name in self._profiles
            for use in (
                *self._between(name, start, quarter, by_call, changes.usage_version(name, before=quarter)),
                *self._between(name, max(start, quarter), inf, True, changes.version(name, Topic.USAGE)),
            )
            if use.provider.lower() in providers
        ]

    def _between(self, name: str, start: float, end: float, by_call: bool, version: object) -> list[Line]:
        usage, period = (
            PricedUsage(self._ledger, self._pricer, [self._profiles[name]]),
            Selection([name], None, start, end),
        )
        return self._kept.get((name, start, end), version, lambda: usage.in_period(period, self._by, by_call=by_call))


def cash_of(uses: Iterable[Line]) -> float:
    return sum(use.cash for use in uses)


def token_shares(uses: Iterable[Line], name_of: Callable[[Line], str]) -> dict[str, float]:
    return shares(uses, name_of, lambda use: use.tokens)


def shares(uses: Iterable[Line], name_of: Callable[[Line], str], size_of: Callable[[Line], float]) -> dict[str, float]:
    """Each name's share: the five largest, and `other` for the rest."""
    sizes: dict[str, float] = defaultdict(float)
    for use in uses:
        sizes[name_of(use)] += size_of(use)
    total, folded = sum(sizes.values()), sizes.pop(OTHER, 0)
    ranked = sorted(sizes, key=lambda name: (-sizes[name], name))
    shown = {name: sizes[name] for name in ranked[:_NAMED]}
    shown[OTHER] = folded + sum(sizes[name] for name in ranked[_NAMED:])
    return {name: count / total for name, count in shown.items() if count > 0}


def explained_share(local: float, reported: float) -> float | None:
    return min(1, local / reported) if reported > 0 else None
