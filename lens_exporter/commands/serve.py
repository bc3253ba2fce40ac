"""`lens-exporter serve`."""

import logging
import re
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from lens_exporter import __version__
from lens_exporter.commands import daemon
from lens_exporter.commands.options import checked_config, shared_options, web_config_option, with_options
from lens_exporter.commands.progress import ImportProgress
from lens_exporter.commands.scheduled_digest import send_digest_if_due
from lens_exporter.common.clock import DAY
from lens_exporter.common.durations import parse_duration
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.config.web import load_web_config
from lens_exporter.runtime.home_check import open_for_home
from lens_exporter.runtime.poller import Poller, PollOptions
from lens_exporter.sources.hermes.homes import find_homes
from lens_exporter.web.server import Server
from lens_exporter.web.site import Address

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Serving:
    address: Address
    external_url: str | None
    web_config_file: Path | None
    interval: float
    hold: float


def _address(text: str) -> Address:
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]*)):([0-9]{1,5})", text, re.ASCII)
    if not match or int(match[3]) > 65_535:
        raise ValueError(f"{text!r} is not an address; write it as in 127.0.0.1:10642, [::1]:10642 or :10642")
    return Address(match[1] or match[2], int(match[3]))


def _external_url(text: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:[0-9]{1,5})?(/[\w.~-]+)*/?", text, re.ASCII):
        raise ValueError("write a scheme, a host and at most a port and a path, as in https://example.org/lens")
    return text.rstrip("/")


def _interval(text: str) -> float:
    if not 0 < (seconds := parse_duration(text)) <= DAY:
        raise ValueError("it must be above 0, and at most 1d")
    return seconds


def serving_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes them to the command as `serving`."""

    @wraps(command)
    def with_serving(*arguments: Any, **own: Any) -> None:
        serving = Serving(*map(own.pop, Serving.__match_args__))
        command(*arguments, serving=serving, **own)

    option = partial(click.option, show_default=True)
    return with_options(
        with_serving,
        option("--web.listen-address", "address", type=_address, metavar="HOST:PORT", default="127.0.0.1:10642"),
        option(
            "--web.external-url",
            "external_url",
            type=_external_url,
            metavar="URL",
            help="Where people reach the pages, for links in alerts and dashboards. Default: the listen address.",
        ),
        web_config_option,
        option("--poll.interval", "interval", type=_interval, metavar="DURATION", default="5s"),
        option(
            "--metrics.new-series-hold",
            "hold",
            type=parse_duration,
            metavar="DURATION",
            default="90s",
            help="How long a new counter is served at 0. Keep it above your scrape interval.",
        ),
    )


def run_server(
    root: Path,
    state_dir: Path,
    load_config: Callable[[], Config],
    serving: Serving,
    options: PollOptions,
    *,
    adopt_home: bool = False,
) -> None:
    """Until a signal says stop."""
    signals = daemon.catch_signals()
    config, web_config = load_config(), load_web_config(serving.web_config_file)
    with (
        Server(serving.address, web_config, serving.external_url) as server,
        closing(open_for_home(root, state_dir, adopt=adopt_home)) as ledger,
        closing(ImportProgress()) as progress,
    ):
        watched = ", ".join(str(home.place.root) for home in find_homes(root, config.home_places()).homes)
        log.info("lens-exporter %s watches %s, with the ledger %s", __version__, watched or "no home yet", ledger.path)
        if not (server.site.is_loopback or server.site.has_auth):
            log.warning(
                "anyone who can reach %s can read the metrics and pages. --web.config.file adds TLS and auth.",
                server.site.address,
            )
        options = replace(
            options,
            interval=serving.interval,
            hold=serving.hold,
            pages_url=server.site.external_url,
            url_from_elsewhere=server.site.url_from_elsewhere,
        )
        poller = Poller(root, ledger, config, time, options)

        def poll() -> None:
            poller.poll(progress)
            send_digest_if_due(poller, ledger)

        schedule = daemon.Schedule(poll, serving.interval)
        daemon.run(poller, server, schedule, signals, load_config)


@click.command()
@shared_options
@serving_options
def serve(shared: Shared, serving: Serving) -> None:
    """Watch a Hermes home, and serve its metrics and pages."""
    options = PollOptions(shared.collectors)
    load_config = partial(checked_config, shared, must_send=True)
    run_server(shared.root, shared.state_dir(), load_config, serving, options, adopt_home=shared.adopt_home)
