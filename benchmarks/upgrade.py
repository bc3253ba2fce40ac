"""How long a ledger of an older format takes to upgrade: `python -m benchmarks.upgrade STATE_FOLDER`.

The older release must have written the folder, so `make bench` leaves this out. It works on copies.
"""

import resource
import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.figures import Figure
from benchmarks.processes import MIB
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.connection import checked_format
from lens_exporter.ledger.migrations import CURRENT_FORMAT


def _open_a_copy(ledger: Path, *, read_only: bool) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    with TemporaryDirectory() as scratch:
        shutil.copyfile(ledger, Path(scratch, ledger.name))
        began, cpu_began = time.perf_counter(), time.process_time()
        Ledger(Path(scratch), read_only=read_only).close()
        return time.perf_counter() - began, time.process_time() - cpu_began


@click.command(help=__doc__)
@click.argument("state", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(state: Path) -> None:
    ledger = state / "ledger.db"
    if not (ledger.exists() and 0 < checked_format(ledger) < CURRENT_FORMAT):
        raise click.ClickException(f"{state} has no ledger of an older format.")
    size = f"{ledger.stat().st_size / MIB:.0f} MiB"
    for name, read_only in ("Upgrade, with backup and compaction", False), ("A reader's upgraded copy", True):
        runs = [_open_a_copy(ledger, read_only=read_only) for _ in range(3)]
        seconds, cpu_seconds = map(statistics.median, zip(*runs, strict=True))
        click.echo(Figure(name, seconds, "s", detail=f"{cpu_seconds:.1f} s of CPU, {size}"))
    click.echo(Figure("Memory at its peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "MiB"))


if __name__ == "__main__":
    main()
