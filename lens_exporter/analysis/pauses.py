"""What the owner has stopped on purpose."""

from collections.abc import Mapping
from enum import StrEnum
from math import inf

from lens_exporter.analysis.readings import Readings
from lens_exporter.model.profiles import DEFAULT_PROFILE
from lens_exporter.sources.hermes.pauses import PauseFiles


class PauseReason(StrEnum):
    ESTOP = "estop"
    PARKED = "parked"


def pauses(profile: str, readings: Mapping[str, Readings], now: float) -> dict[PauseReason, float]:
    """Since when each holds. A pause of a default profile is one of its whole home."""
    root = readings[profile].profile.root_name if profile in readings else DEFAULT_PROFILE
    own, of_all = (readings[name].of(PauseFiles) if name in readings else None for name in (profile, root))
    found = {}
    if starts := [
        each.paused_at for each in (own, of_all) if each and each.paused_at and now < (each.pause_ends_at or inf)
    ]:
        found[PauseReason.ESTOP] = min(starts)
    if own and own.parked_at and profile != root:  # which Hermes never parks
        found[PauseReason.PARKED] = own.parked_at
    return found
