"""`lens-exporter once`."""

from contextlib import closing

import click

from lens_exporter.commands.ledger_access import at_option, clock_at, open_ledger, print_output
from lens_exporter.commands.options import checked_config, shared_options
from lens_exporter.commands.progress import ImportProgress
from lens_exporter.common.errors import SourceError
from lens_exporter.config.places import Shared
from lens_exporter.runtime.poller import Poller, PollOptions


@click.command()
@shared_options
@at_option
def once(shared: Shared, at: float | None) -> None:
    """Poll once, and print the metrics."""
    config = checked_config(shared, must_send=False)
    with open_ledger(shared, at) as ledger, closing(ImportProgress()) as progress:
        # A scratch ledger would forget the back-off, and a reading must not be dated by a false clock.
        options = PollOptions(shared.collectors, may_ask_vendors=at is None)
        poller = Poller(shared.root, ledger, config, clock_at(at), options)
        poller.poll(progress)
        poller.settle_vendors(wait=True)
    print_output(poller.snapshot.body(), "metrics")
    # A file of Hermes that cannot be read is news about Hermes, which the metrics carry. Any other failure is ours.
    if any(not isinstance(error, SourceError) for error in poller.health.errors()):
        raise SystemExit(1)  # the log has said why
