"""`lens-exporter failures`."""

import click

from lens_exporter.commands.reporting import Printer, page_options, period_options, printer_options, prompt_option
from lens_exporter.reports.faults import DEFAULT_DAYS, failures_report, fault_report
from lens_exporter.reports.prompt import fault_prompt
from lens_exporter.reports.query import Query


@click.command()
@click.argument("fault", required=False)
@period_options(str(DEFAULT_DAYS))
@prompt_option
@page_options
@printer_options
def failures(printer: Printer, query: Query, fault: str | None, prompt: bool) -> None:
    """List the faults behind failed tool calls, or show one."""
    if fault is None:
        if prompt:
            raise click.UsageError("--prompt needs a FAULT. Run the command without it to list them.")
        printer.print(lambda context: failures_report(context, query))
    elif prompt:
        printer.refuse_format()
        printer.print(lambda context: fault_prompt(context, fault, query))
    else:
        printer.print(lambda context: fault_report(context, fault, query))
