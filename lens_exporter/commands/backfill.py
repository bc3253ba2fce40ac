"""`lens-exporter backfill`."""

import logging
import re
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime
from math import ceil, inf
from pathlib import Path

import click
from rich.filesize import decimal

from lens_exporter.commands.ledger_access import at_option, clock_at, moment, open_ledger, print_output
from lens_exporter.commands.options import shared_options
from lens_exporter.commands.progress import ImportProgress
from lens_exporter.commands.shell import quoted
from lens_exporter.common.clock import DAY, HOUR, QUARTER
from lens_exporter.common.durations import parse_duration
from lens_exporter.common.errors import ExporterError, LedgerError
from lens_exporter.config.places import Shared
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.tallies import Source
from lens_exporter.runtime.history import first_served, recall
from lens_exporter.runtime.history_text import HistoryText
from lens_exporter.runtime.poller import Poller, PollOptions

log = logging.getLogger(__name__)

_TARGET = {"job": "lens-exporter", "instance": "127.0.0.1:10642"}
# At its next start, Prometheus drops every job's samples in memory that are older than the newest block's end.
_HEAD_SECONDS = 3 * HOUR
_WIDEST_STEP_FOR_RATES = 150  # two samples in every five minutes
_SMALLER = "Write less with --from, a longer --step or `preset: lean`."


def _label(text: str) -> tuple[str, str]:
    match = re.fullmatch(r'\s*((?!__)[A-Za-z_][A-Za-z0-9_]*)\s*=\s*(?:"([^"]*)"|([^"=]*?|[^",]*?))\s*', text)
    if not match or not text.isprintable():
        raise ValueError(f"{text!r} is not one label; write it as in instance=laptop, and repeat the flag for each")
    return match[1], match[2] or match[3] or ""


def _step(text: str) -> int:
    if not 15 <= (seconds := parse_duration(text)) <= HOUR or seconds % 1:
        raise ValueError("it must be whole seconds, from 15s to 1h")
    return int(seconds)


@click.command()
@shared_options
@at_option
@click.option(
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="lens-history.om",
    show_default=True,
    help="The file to make, or - for standard output.",
)
@click.option(
    "--label",
    "labels",
    type=_label,
    multiple=True,
    metavar="NAME=VALUE",
    help="A label that Prometheus gives this exporter, as the query `up` shows it. Repeat it for each. "
    f"Default: {' and '.join(map('='.join, _TARGET.items()))}.",
)
@click.option("--from", "start", type=moment, metavar="TIME", help="Default: where the ledger's history begins.")
@click.option("--to", "until", type=moment, metavar="TIME", help="Default: as late as is safe.")
@click.option(
    "--first-scrape",
    type=moment,
    metavar="TIME",
    help="When Prometheus first scraped this exporter. Default: when the ledger first had counters to serve.",
)
@click.option(
    "--step", type=_step, metavar="DURATION", default="2m30s", show_default=True, help="The time between two samples."
)
def backfill(
    shared: Shared,
    at: float | None,
    output: Path,
    labels: tuple[tuple[str, str], ...],
    start: float | None,
    until: float | None,
    first_scrape: float | None,
    step: int,
) -> None:
    """Write the counters' history, for promtool to load into Prometheus."""
    config, clock = shared.load_config(), clock_at(at)
    target = {name: value for name, value in (_TARGET | dict(labels)).items() if value}
    file = None if output == Path("-") else _new_file(output)
    if file:
        shared.refuse_inside_a_home(config, file, "--output")
    # The ledger is let go before the long part, so that an exporter can start meanwhile.
    with open_ledger(shared, at) as ledger, closing(ImportProgress()) as progress, ledger.reading():
        poller = Poller(shared.root, ledger, config, clock, PollOptions(shared.collectors, may_ask_vendors=False))
        poller.poll(progress)
        if failure := next((error for error in poller.health.errors() if isinstance(error, LedgerError)), None):
            raise failure
        imports, now = _imports(ledger, shared, shared.homes(config).profiles), min(clock.time(), time.time())
        live_from = _live_from(ledger, first_scrape)
        end = min(live_from, _whole_quarter(min(now - _HEAD_SECONDS, until or inf)))
        if start and start >= end:
            raise ExporterError(
                f"--from is not before {_iso(end)}, where the history ends: at --to, before the first scrape, "
                "and at least three hours ago."
            )
        pasts = recall(ledger, imports, end, is_lean=config.preset == "lean")
    if not pasts:
        where = "any of its homes" if config.homes else shared.root
        raise ExporterError(f"Hermes has recorded nothing in {where} yet, so there is no history to write.")

    text = HistoryText(pasts, target, _whole_quarter(start or 0), end, step)
    samples, size = text.size()
    if step > _WIDEST_STEP_FOR_RATES:
        log.warning("with a step above 2m30s, rate(...[5m]) has holes; graphs need a range of two steps or more")
    if file:
        _write(text, file, size)
    else:
        for chunk in text.chunks():
            print_output(chunk, "history")
    summary = (
        f"Wrote {samples:,} samples of {len(pasts):,} series, from {_iso(text.times[0])} to {_iso(end)}.\n"
        f"Their target labels must be those that the query `up` shows: {', '.join(map('='.join, target.items()))}\n"
    )
    gap = _gap_advice(end, live_from, now) if end < live_from and until is None else ""
    click.echo(f"{summary}\n{_next_steps(file, now - text.times[0])}{gap}", err=file is None)


def _new_file(given: Path) -> Path:
    try:
        path = given.expanduser().resolve()
        is_taken = path.exists()
        shutil.disk_usage(path.parent)
    except (OSError, RuntimeError) as error:
        raise ExporterError(f"cannot write {given}: {error}. Choose another --output.") from error
    if is_taken:
        raise ExporterError(f"{path} exists, and was left as it is. Delete it, or choose another --output.")
    return path


def _imports(ledger: Ledger, shared: Shared, profiles: list[Profile]) -> set[tuple[str, Source]]:
    """Those that an exporter with these flags serves."""
    served = shared.collectors | ({Source.TURNS} if Source.STORE in shared.collectors else set())
    imported = ledger.profiles.imported()
    for profile in profiles:
        if ledger.profiles.cursor(profile.name) and (profile.name, Source.STORE) not in imported:
            log.warning("its first import is not whole yet, so its usage is left out", extra={"profile": profile.name})
    if not imported and ledger.read_only:
        raise ExporterError("the running exporter is still reading Hermes's history. Try again when it is ready.")
    return {(profile, source) for profile, source in imported if source in served}


def _live_from(ledger: Ledger, first_scrape: float | None) -> int:
    """The latest end that is sure to be before the first live sample."""
    served = first_served(ledger)
    if first_scrape is None:
        if served is None:
            raise ExporterError(
                f"the ledger {ledger.path} does not say when it was first served. Give the time of Prometheus's first "
                "scrape with --first-scrape, or the present time if there was none."
            )
        return int(served)
    # Only for that one moment are the totals known within a quarter-hour.
    return max(_whole_quarter(first_scrape - 1), int(served) if served and served <= first_scrape else 0)


def _write(text: HistoryText, path: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(path.parent).free):
        raise ExporterError(f"{path} would take about {decimal(size)}, and its disk has {decimal(free)}. {_SMALLER}")
    log.info("writing about %s to %s", decimal(size), path)
    try:
        with path.open("xb") as file:
            try:
                file.writelines(text.chunks())
                file.flush()
            except BaseException:
                path.unlink()
                raise
    except OSError as error:
        raise ExporterError(f"cannot write {path}: {error.strerror}. Choose another --output.") from error


def _next_steps(file: Path | None, age: float) -> str:
    name = quoted(file or "FILE")
    years = ceil((age + 90 * DAY) / (365 * DAY))
    return f"""\
1. By default, Prometheus deletes all but 15 days. Unless it keeps more than this already, restart it with:

     --storage.tsdb.retention.time={years}y

2. While it runs, and as its user, add the history to its data folder (--storage.tsdb.path):

     promtool tsdb create-blocks-from openmetrics --max-block-duration=500h {name} DATA_FOLDER

   Graphs show it within a minute. You can then delete the file."""


def _gap_advice(end: int, live_from: int, now: float) -> str:
    ready = max(now, _whole_quarter(live_from) + QUARTER + _HEAD_SECONDS)
    return f"""

3. Newer blocks would erase other jobs' samples, so graphs have a gap before the first scrape. Totals across it are
   right. To close it, run this command and step 2 again after {_iso(ready)}, adding:

     --from {_iso(end)}"""


def _whole_quarter(at: float) -> int:
    return int(at // QUARTER * QUARTER)


def _iso(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"
