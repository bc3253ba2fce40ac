"""`lens-exporter sessions`."""

import click

from lens_exporter.commands.reporting import Printer, page_options, period_options, printer_options
from lens_exporter.reports.query import Query
from lens_exporter.reports.session_filter import from_arguments
from lens_exporter.reports.sessions import DEFAULT_DAYS, ORDERS, sessions_report


@click.command()
@click.argument("terms", metavar="[FILTER]...", nargs=-1)
@period_options(str(DEFAULT_DAYS))
@click.option("--sort", type=click.Choice(ORDERS, case_sensitive=False), default=ORDERS[0], show_default=True)
@page_options
@printer_options
def sessions(printer: Printer, query: Query, terms: tuple[str, ...], sort: str) -> None:
    """List sessions, failures first.

    A FILTER is a word to search for, or one like model:opus, project:api, failed:yes, 'tokens:>500k' or 'cost:>1'.
    """
    printer.print(lambda context: sessions_report(context, query, from_arguments(terms), sort))
