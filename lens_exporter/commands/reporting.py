"""What the commands that print a report have in common."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from lens_exporter.commands.ledger_access import at_option, clock_at, open_ledger, print_output
from lens_exporter.commands.options import shared_options, with_options
from lens_exporter.commands.progress import ImportProgress
from lens_exporter.common.errors import LedgerError
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.reports.context import Context
from lens_exporter.reports.formats import FORMATS
from lens_exporter.reports.query import Query
from lens_exporter.reports.report import Report
from lens_exporter.reports.terminal import as_table
from lens_exporter.runtime.poller import Poller, PollOptions

Command = Callable[..., None]

profile_option = click.option("--profile", metavar="NAME", help="Only this profile.")
prompt_option = click.option("--prompt", is_flag=True, help="Print a prompt that asks Hermes to analyse it.")


@contextmanager
def polled(
    shared: Shared, at: float | None = None, *, config: Config | None = None, with_content: bool = False
) -> Iterator[Context]:
    """Polls first, unless another exporter keeps the ledger up to date. No vendor is asked."""
    config, clock = config or shared.load_config(), clock_at(at)
    options = PollOptions(shared.collectors, may_ask_vendors=False, renders=False)
    with open_ledger(shared, at) as ledger:
        poller = Poller(shared.root, ledger, config, clock, options)
        with closing(ImportProgress()) as progress:
            poller.poll(progress)
        with ledger.reading():
            yield Context(ledger, poller.observed, clock.time(), with_content=with_content)


@dataclass(frozen=True)
class Printer:
    shared: Shared
    at: float | None
    output_format: str
    with_content: bool

    def print(self, make: Callable[[Context], Report | str]) -> None:
        with polled(self.shared, self.at, with_content=self.with_content) as context:
            made = make(context)
        render = FORMATS[self.output_format].render if self.output_format in FORMATS else as_table
        print_output((made if isinstance(made, str) else render(made)).encode(errors="replace"), "report")
        errors = (each.error for collectors in context.observed.health.values() for each in collectors.values())
        if any(isinstance(error, LedgerError) for error in errors):
            raise SystemExit(1)  # the log has said why

    def refuse_format(self, flag: str = "--prompt") -> None:
        if self.output_format != "table":
            raise click.UsageError(f"{flag} prints plain text, and takes no --format.")


def printer_options(command: Command) -> Command:
    """Adds the flags of a report. The command gets a `Printer` as its first argument, and a `Query` as `query`."""

    @wraps(command)
    def with_printer(shared: Shared, at: float | None, output_format: str, with_content: bool, **own: Any) -> None:
        query = Query(*(own.pop(name, None) for name in Query._fields))
        if output_format != "table":
            query = query.whole()
        command(Printer(shared, at, output_format, with_content), query=query, **own)

    formats = click.Choice(["table", *FORMATS], case_sensitive=False)
    return with_options(
        with_printer,
        click.option("--format", "output_format", type=formats, default="table", show_default=True),
        click.option(
            "--content/--no-content",
            "with_content",
            default=True,
            help="Show titles, arguments, results and replies, redacted. On by default.",
        ),
        at_option,
        shared_options,
    )


def period_options(default: str) -> Callable[[Command], Command]:
    return lambda command: with_options(
        command,
        click.option("--days", metavar="N", help=f"The last N days; 0 is all time. Default: {default}."),
        click.option("--month", metavar="MONTH", help="A calendar month: 2026-12, this or last."),
        click.option("--from", "start", metavar="TIME", help="From this date or time, as in 2026-12-01, or today."),
        click.option("--to", "end", metavar="TIME", help="Up to this time, or through this date."),
        profile_option,
        click.option("--source", metavar="NAME", help="Only sessions from this source, such as cli or cron."),
    )


def page_options(command: Command) -> Command:
    return with_options(
        command,
        click.option("--page", metavar="N", help="Which page of a long list: a number, or last."),
        click.option("--limit", metavar="N", help="Rows on a page, up to 10000. A --format has all rows by default."),
    )
