"""From an empty ledger until `serve` is ready."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.processes import MIB


def measure(homes: Homes) -> Iterator[Figure]:
    home, first = homes.main, homes.main.first_import
    yield Figure("Floor", first.floor_seconds, "s of CPU", detail=f"{home.total('messages'):,} messages")
    for name, seconds, most in [
        ("First start: a runaway shows", first.runaway_seconds, 0.5),
        ("First start: windows and budgets are right", first.windows_seconds, 2),
        ("First import", first.cpu_seconds, 5),
    ]:
        yield Figure(name, seconds / first.floor_seconds, "floors", most, f"{seconds:.1f} s")
    yield Figure("Memory at its peak", first.peak_mib, "MiB", 200)
    yield Figure("Memory at its end", first.resident_mib, "MiB", 130)
    yield Figure("Longest read of a store", first.longest_read_ms, "ms", 50)
    ledger, stores = (sum(path.stat().st_size for path in files) for files in (first.state.iterdir(), home.stores))
    yield Figure("Ledger", 100 * ledger / stores, "% of stores", 8, f"{ledger / MIB:.0f} of {stores / MIB:.0f} MiB")
