"""`lens-exporter session`."""

import click

from lens_exporter.commands.reporting import Printer, page_options, printer_options, profile_option, prompt_option
from lens_exporter.reports.alert_headline import led_by_alerts
from lens_exporter.reports.context import Context
from lens_exporter.reports.prompt import session_prompt
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import Report
from lens_exporter.reports.session import session_report
from lens_exporter.reports.session_lookup import find_session


@click.command()
@click.argument("given", metavar="ID")
@profile_option
@prompt_option
@page_options
@printer_options
def session(printer: Printer, query: Query, given: str, prompt: bool) -> None:
    """Show what a session cost, why, and what it did."""

    def report(context: Context) -> Report:
        return led_by_alerts(context, session_report(context, find_session(context, given, query.profile), query))

    if prompt:
        printer.refuse_format()
        printer.print(lambda context: session_prompt(context, find_session(context, given, query.profile)))
    else:
        printer.print(report)
