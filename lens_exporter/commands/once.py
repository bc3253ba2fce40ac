"""`lens-exporter once`."""

import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from lens_exporter.commands.options import Shared, shared_options
from lens_exporter.commands.progress import ImportProgress
from lens_exporter.errors import ExporterError, LedgerError, LedgerInUse
from lens_exporter.hermes.cells import EARLIEST, LATEST
from lens_exporter.ledger import Ledger
from lens_exporter.poller import Poller, PollOptions

log = logging.getLogger(__name__)


class _StoppedClock(NamedTuple):
    at: float

    def time(self) -> float:
        return self.at

    def monotonic(self) -> float:
        return self.at


def _moment(text: str) -> float:
    for parse in (float, lambda iso: datetime.fromisoformat(iso).timestamp()):
        with suppress(ValueError, OverflowError):
            if EARLIEST < (at := float(parse(text))) < LATEST:
                return at
    raise ValueError(f"{text!r} is not a time; write it as in 2026-12-25T18:00:00Z, or in seconds since 1970")


@contextmanager
def _ledger(shared: Shared, *, scratch: bool) -> Iterator[Ledger]:
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory())) if scratch else shared.state_dir()
        try:
            ledger = Ledger(folder)
        except LedgerInUse:
            log.info("another exporter keeps this ledger, so it is only read")
            ledger = Ledger(folder, read_only=True)
        yield resources.enter_context(closing(ledger))


def _print(metrics: bytes) -> None:
    try:
        click.echo(metrics, nl=False)
    except BrokenPipeError:
        raise  # as after `| head`; click ends quietly
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would fail again as it flushes at exit
        raise ExporterError(f"cannot write the metrics: {error.strerror}. Check where the output goes.") from error


@click.command()
@shared_options
@click.option(
    "--at",
    type=_moment,
    metavar="TIME",
    help="Set the clock: ISO 8601, or seconds since 1970. No vendor is asked. "
    "Without --state.dir, a scratch ledger is used.",
)
def once(shared: Shared, at: float | None) -> None:
    """Poll once, and print the metrics."""
    config = shared.load_config()
    with (
        _ledger(shared, scratch=at is not None and shared.given_state_dir is None) as ledger,
        closing(ImportProgress()) as progress,
    ):
        clock = time if at is None else _StoppedClock(at)
        # A scratch ledger would forget the back-off, and a reading must not be dated by a false clock.
        options = PollOptions(shared.collectors, may_ask_vendors=at is None)
        poller = Poller(shared.root, ledger, config, clock, options)
        poller.poll(progress)
        poller.settle_vendors(wait=True)
    _print(poller.snapshot.body())
    if any(isinstance(error, LedgerError) for error in poller.health.errors()):
        raise SystemExit(1)  # the log has said why
