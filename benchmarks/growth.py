"""How the import and a poll grow from the smaller home to the main one."""

from collections.abc import Iterator
from statistics import median

from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.poll import polls


def measure(homes: Homes) -> Iterator[Figure]:
    both = homes.smaller, homes.main
    before, after = (home.first_import.cpu_seconds for home in both)
    data = homes.main.total("messages") / homes.smaller.total("messages")
    yield Figure("Growth of the import", after / before, "times", data, f"{before:.1f} s, then {after:.1f} s")
    # Every poll looks at each profile, so what an idle one costs is taken off.
    before, after = (1000 * (median(polls(home).after_a_turn) - median(polls(home).idle)) for home in both)
    yield Figure(
        "Growth of what a turn adds to a poll", after / before, "times", None, f"{before:.0f} ms, then {after:.0f} ms"
    )
