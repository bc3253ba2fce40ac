"""`lens-exporter digest`."""

import click

from lens_exporter.commands.reporting import Printer, period_options, printer_options
from lens_exporter.reports.context import Context
from lens_exporter.reports.digest import DEFAULT_DAYS, digest_report
from lens_exporter.reports.query import Query
from lens_exporter.reports.short_digest import short_digest


@click.command()
@period_options(str(DEFAULT_DAYS))
@click.option(
    "--short", is_flag=True, help="About ten lines, as notify.digest sends them, and for its period if it is set."
)
@printer_options
def digest(printer: Printer, query: Query, short: bool) -> None:
    """Sum up a period, against the one before it."""
    if short:
        printer.refuse_format("--short")
        printer.print(lambda context: _short(context, query))
    else:
        printer.print(lambda context: digest_report(context, query))


def _short(context: Context, query: Query) -> str:
    schedule = context.config.notify.digest
    return "".join(f"{line}\n" for line in short_digest(context, query, schedule.days if schedule else DEFAULT_DAYS))
