"""From an empty ledger until `serve` is ready."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.processes import MIB


def measure(homes: Homes) -> Iterator[Figure]:
    home, first = homes.main, homes.main.first_import
    yield Figure("Floor", first.floor_seconds, "s of CPU", detail=f"{home.total('messages'):,} messages")
    yield Figure("First import", first.cpu_seconds / first.floor_seconds, "floors", 6, f"{first.cpu_seconds:.1f} s")
    yield Figure("Memory at its peak", first.peak_mib, "MiB", 250)
    yield Figure("Memory at its end", first.resident_mib, "MiB", 150)
    yield Figure("Longest read of a store", first.longest_read_ms, "ms", 50)
    ledger, stores = (sum(path.stat().st_size for path in files) for files in (first.state.iterdir(), home.stores))
    yield Figure("Ledger", 100 * ledger / stores, "% of stores", 8, f"{ledger / MIB:.0f} of {stores / MIB:.0f} MiB")
