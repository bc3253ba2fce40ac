"""`lens-exporter digest`."""

import click

from lens_exporter.commands.reporting import Printer, period_options, printer_options
from lens_exporter.reports.digest import DEFAULT_DAYS, digest_report
from lens_exporter.reports.query import Query


@click.command()
@period_options(str(DEFAULT_DAYS))
@printer_options
def digest(printer: Printer, query: Query) -> None:
    """Sum up a period, against the one before it."""
    printer.print(lambda context: digest_report(context, query))
