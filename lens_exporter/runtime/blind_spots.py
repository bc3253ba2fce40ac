"""Which figures cannot be trusted now, so that no alert begins or ends only because they are absent or stand still."""

from collections.abc import Collection

from lens_exporter.alerts.evaluation import Raised
from lens_exporter.collectors.catalogue import COLLECTORS
from lens_exporter.collectors.exporter import UP
from lens_exporter.model.profiles import MAIN_HOME
from lens_exporter.runtime.observed import Observed

# By family: the names in the `collector` label that must be up for it.
_NEEDS = {
    family.name: {name, *collector.rests_on} for name, collector in COLLECTORS.items() for family in collector.families
}
_OF_HERMES = {family.name for each in COLLECTORS.values() if each.rests_on for family in each.families}


class BlindSpots:
    def __init__(self, observed: Observed, turned_off: Collection[str], *, is_behind: bool) -> None:
        self._down = {
            profile: {name for name, health in collectors.items() if health.error}
            for profile, collectors in observed.health.items()
        }
        self._named_homes = {profile for profile, collectors in observed.health.items() if "home" in collectors}
        self._turned_off, self._metrics, self._is_behind = {*turned_off}, observed.metrics, is_behind

    def hide(self, family: str, raised: Raised, *, is_holding: bool) -> bool:
        """A home that is gone, or a reader that is turned off or behind, can end a condition but not make one hold."""
        profiles = [raised.profile, ""]
        if "account" in raised.series.labels and not self._metrics.related("lens_vendor_status", raised.series):
            profiles = [*self._down]  # the account is gone, and any profile whose keys are unread may hold it
        failing = [self._down.get(profile, set()) for profile in profiles]
        if not is_holding:
            if family in _OF_HERMES and (self._is_behind or self._is_home_down(raised.profile)):
                return True
            if family == UP.name and raised.profile and self._is_home_down(raised.profile):
                return True  # the collector does not work again: its home's alert has taken its place
            failing.append(self._turned_off)
        return any(_NEEDS[family] & names for names in failing)

    def _is_home_down(self, profile: str) -> bool:
        """A named home's health stands under its name, and the main home's under none."""
        home = profile.partition(".")[0]
        return "home" in self._down.get(home if home in self._named_homes else MAIN_HOME, ())
