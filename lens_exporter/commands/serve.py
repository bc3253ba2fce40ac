"""`lens-exporter serve`."""

import logging
import re
import time
from contextlib import closing
from functools import partial

import click

from lens_exporter import __version__, daemon
from lens_exporter.commands.options import Shared, shared_options
from lens_exporter.commands.progress import ImportProgress
from lens_exporter.durations import parse_duration
from lens_exporter.facts import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.poller import Poller, PollOptions
from lens_exporter.web.server import Address, Server

log = logging.getLogger(__name__)


def _address(text: str) -> Address:
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]*)):([0-9]{1,5})", text, re.ASCII)
    if not match or int(match[3]) > 65_535:
        raise ValueError(f"{text!r} is not an address; write it as in 127.0.0.1:10642, [::1]:10642 or :10642")
    return Address(match[1] or match[2], int(match[3]))


def _interval(text: str) -> float:
    if not 0 < (seconds := parse_duration(text)) <= DAY:
        raise ValueError("it must be above 0, and at most 1d")
    return seconds


@click.command()
@shared_options
@click.option(
    "--web.listen-address", "address", type=_address, metavar="HOST:PORT", default="127.0.0.1:10642", show_default=True
)
@click.option("--poll.interval", "interval", type=_interval, metavar="DURATION", default="5s", show_default=True)
@click.option(
    "--metrics.new-series-hold",
    "hold",
    type=parse_duration,
    metavar="DURATION",
    default="90s",
    show_default=True,
    help="How long a new counter is served at 0. Keep it above your scrape interval.",
)
def serve(shared: Shared, address: Address, interval: float, hold: float) -> None:
    """Watch a Hermes home, and serve its metrics."""
    signals = daemon.catch_signals()
    config, state_dir = shared.load_config(), shared.state_dir()
    with Server(address) as server, closing(Ledger(state_dir)) as ledger, closing(ImportProgress()) as progress:
        log.info("lens-exporter %s watches %s, with the ledger %s", __version__, shared.root, ledger.path)
        poller = Poller(shared.root, ledger, config, time, PollOptions(shared.collectors, interval, hold))
        schedule = daemon.Schedule(partial(poller.poll, progress), interval)
        daemon.run(poller, server, schedule, signals, shared.load_config)
