"""`lens-exporter status`."""

import click

from lens_exporter.commands.ledger_access import at_option, print_output
from lens_exporter.commands.options import shared_options
from lens_exporter.commands.reporting import polled
from lens_exporter.commands.status_exchange import Answer, as_answer, ask
from lens_exporter.config.places import Shared
from lens_exporter.ledger.inspection import inspect
from lens_exporter.reports.status import Status, Verdict
from lens_exporter.runtime.home_check import open_for_home

# 1 is also what every command ends with when it cannot work at all, and 2 is for a bad command line.
_EXIT_CODES = {Verdict.OK: 0, Verdict.UNKNOWN: 1, Verdict.WARNING: 3, Verdict.CRITICAL: 4}
PATIENCE_SECONDS = 15


@click.command()
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json"], False), default="text", show_default=True
)
@at_option
@shared_options
def status(shared: Shared, at: float | None, output_format: str) -> None:
    """Say what is wrong now, and what was spent today and this month.

    It exits with 0 if all is well, 3 for a warning, 4 for a critical problem, and 1 if it cannot tell.
    """
    answer = _from_running_exporter(shared) if at is None else None
    if answer is None:
        with polled(shared, at) as context:
            answer = as_answer(Status(context, polling=None))
    print_output((answer.json if output_format == "json" else answer.text).encode(), "status")
    raise SystemExit(_EXIT_CODES[answer.verdict])


def _from_running_exporter(shared: Shared) -> Answer | None:
    """A report or `once` may be what has the ledger. It does not answer, but soon ends."""
    folder = shared.state_dir()

    def is_free() -> bool:
        return not inspect(folder / "ledger.db").is_in_use

    if is_free():
        return None
    open_for_home(shared.root, folder, read_only=True, adopt=shared.adopt_home).close()  # refuses another home's
    return ask(folder, PATIENCE_SECONDS, is_free)
