"""Profiles that the owner has paused. Their late jobs and silent bots are no fault."""

from collections.abc import Iterator

from lens_exporter.analysis.pauses import PauseReason, pauses
from lens_exporter.collectors.collector import Collector, Reader
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.hermes.pauses import PauseFiles, pause_reader

collector = Collector("Pauses", Reader("pause", "Look for `hermes pause` and parked profiles.", pause_reader))

PAUSED = collector.gauge(
    "lens_profile_paused",
    "reason",
    "1 if the owner has stopped its new work: `estop` is `hermes pause`, of this profile or of all; `parked` is "
    "`hermes -p NAME gateway stop`, where one gateway serves all.",
    lean=NONZERO,
)
START = collector.gauge("lens_profile_pause_start_timestamp_seconds", "reason", "Since when.", lean=WHOLE)


def _pauses(home: Home, profile: str) -> dict[PauseReason, float] | None:
    return pauses(profile, home.readings, home.now) if home.readings[profile].of(PauseFiles) else None


@collector.for_each_profile(_pauses)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    if (starts := _pauses(home, profile)) is not None:
        for reason in PauseReason:
            yield PAUSED.sample(reason in starts, reason=reason)
            yield START.sample(starts.get(reason), reason=reason)
