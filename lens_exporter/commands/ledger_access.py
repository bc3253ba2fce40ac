"""What the commands that run once have in common: `--at`, a ledger that is brought up to date, and their output."""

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

from lens_exporter.common.clock import Clock
from lens_exporter.common.errors import ExporterError, LedgerInUse
from lens_exporter.config.places import Shared
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.home_check import open_for_home
from lens_exporter.sources.hermes.cells import EARLIEST, LATEST

log = logging.getLogger(__name__)

_LOCK_WAIT_SECONDS = 0.05  # every report beside a running exporter waits this long in vain


class _StoppedClock(NamedTuple):
    at: float

    def time(self) -> float:
        return self.at

    def monotonic(self) -> float:
        return self.at


def clock_at(at: float | None) -> Clock:
    return time if at is None else _StoppedClock(at)


def moment(text: str) -> float:
    for parse in (float, lambda iso: datetime.fromisoformat(iso).timestamp()):
        with suppress(ValueError, OverflowError):
            if EARLIEST < (at := float(parse(text))) < LATEST:
                return at
    raise ValueError(f"{text!r} is not a time; write it as in 2026-12-25T18:00:00Z, or in seconds since 1970")


at_option = click.option(
    "--at",
    type=moment,
    metavar="TIME",
    help="Set the clock: ISO 8601, or seconds since 1970. No vendor is asked. "
    "Without --state.dir, a scratch ledger is used.",
)


@contextmanager
def open_ledger(shared: Shared, at: float | None = None) -> Iterator[Ledger]:
    """Read-only if another exporter has it open. With `--at` and no `--state.dir`, it is a temporary ledger."""
    with ExitStack() as resources:
        scratch = at is not None and shared.given_state_dir is None
        folder = Path(resources.enter_context(TemporaryDirectory())) if scratch else shared.state_dir()
        try:
            ledger = open_for_home(shared.root, folder, adopt=shared.adopt_home, lock_wait=_LOCK_WAIT_SECONDS)
        except LedgerInUse:
            log.debug("another exporter keeps this ledger, so it is only read")
            ledger = open_for_home(shared.root, folder, read_only=True, adopt=shared.adopt_home)
        yield resources.enter_context(closing(ledger))


def print_output(output: bytes, what: str) -> None:
    try:
        click.echo(output, nl=False)
    except BrokenPipeError:
        raise  # as after `| head`; click ends quietly
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would fail again as it flushes at exit
        raise ExporterError(f"cannot write the {what}: {error.strerror}. Check where the output goes.") from error
