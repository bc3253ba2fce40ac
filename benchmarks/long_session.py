"""One session of 50,000 messages: its import, and the poll after one more turn in it."""

from collections.abc import Iterator
from statistics import median

from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.poll import polls


def measure(homes: Homes) -> Iterator[Figure]:
    home, first = homes.long_session, homes.long_session.first_import
    detail = (
        f"{home.total('messages'):,} messages, {first.peak_mib:.0f} MiB, longest read {first.longest_read_ms:.0f} ms"
    )
    yield Figure("One long session, first import", first.cpu_seconds, "s of CPU", detail=detail)
    costs = polls(home).after_a_turn
    yield Figure(
        "One long session, a poll after a turn",
        1000 * median(costs),
        "ms of CPU",
        None,
        f"worst {1000 * max(costs):.0f} ms",
    )
