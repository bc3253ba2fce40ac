"""`lens-exporter spend`."""

import click

from lens_exporter.commands.reporting import Printer, page_options, period_options, printer_options
from lens_exporter.reports.query import Query
from lens_exporter.reports.spend import DEFAULT_DAYS, SPLITS, spend_report


@click.command()
@click.option(
    "--by",
    metavar="WHAT",
    multiple=True,
    help=f"One or two of {', '.join(SPLITS)}, as in team,user. Default: team if there are teams, or else profile.",
)
@period_options(str(DEFAULT_DAYS))
@page_options
@printer_options
def spend(printer: Printer, query: Query, by: tuple[str, ...]) -> None:
    """Show what a period cost, by team, person, model and more."""
    printer.print(lambda context: spend_report(context, query, by))
