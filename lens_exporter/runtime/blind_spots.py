"""Which figures cannot be trusted now, so that no alert begins or ends only because they are absent or stand still."""

from collections.abc import Collection

from lens_exporter.alerts.evaluation import Raised
from lens_exporter.collectors.catalogue import COLLECTORS
from lens_exporter.runtime.observed import Observed

# By family: the names in the `collector` label that must be up for it.
_NEEDS = {
    family.name: {name, *collector.rests_on, "home"} if collector.rests_on else {name}
    for name, collector in COLLECTORS.items()
    for family in collector.families
}


class BlindSpots:
    def __init__(self, observed: Observed, turned_off: Collection[str]) -> None:
        self._down = {
            profile: {name for name, health in collectors.items() if health.error}
            for profile, collectors in observed.health.items()
        }
        self._turned_off = {*turned_off}

    def hide(self, family: str, raised: Raised, *, is_holding: bool) -> bool:
        """A figure of the whole home, such as a budget's, can be too low while any one profile is unread."""
        profiles = [raised.profile, ""] if raised.profile or is_holding else [*self._down]
        failing = [self._down.get(profile, set()) for profile in profiles]
        if not is_holding:
            failing.append(self._turned_off)
        return any(_NEEDS[family] & names for names in failing)
