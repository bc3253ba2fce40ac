"""`lens-exporter models`."""

import click

from lens_exporter.commands.reporting import Printer, page_options, period_options, printer_options
from lens_exporter.reports.models import TASK_TYPES, models_report
from lens_exporter.reports.query import Query


@click.command()
@period_options("the config's reliability window")
@click.option("--compare", metavar="MODEL", multiple=True, help="Up to five. Default: the five busiest.")
@click.option("--type", "kind", type=click.Choice([*TASK_TYPES], case_sensitive=False), help="Only this type of task.")
@page_options
@printer_options
def models(printer: Printer, query: Query, compare: tuple[str, ...], kind: str | None) -> None:
    """Rank and compare models, and find cheaper routes."""
    printer.print(lambda context: models_report(context, query, compare, kind))
