"""Which home each profile is in."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.model.profiles import MAIN_HOME

collector = Collector("Homes", rests_on="")

HOME_INFO = collector.gauge(
    "lens_profile_home_info",
    "home hermes_profile command",
    "Always 1. A profile of a home under `homes`, with what its own Hermes calls it, and the command that runs that.",
    lean=WHOLE,
)


@collector.for_each_profile(lambda home, profile: (home.profile(profile), home.readings[profile].hermes_command))
def collect(home: Home, name: str) -> Iterator[Sample]:
    profile, command = home.profile(name), home.readings[name].hermes_command
    if profile.home_name != MAIN_HOME:
        yield HOME_INFO.sample(1, home=profile.home_name, hermes_profile=profile.hermes_name, command=command)
