"""`lens-exporter demo`."""

import logging
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import click

from lens_exporter.commands.options import given_path, log_options
from lens_exporter.commands.serve import Serving, run_server, serving_options
from lens_exporter.commands.shell import quoted
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config, load_config
from lens_exporter.demo.folder import Folder, demo_folder
from lens_exporter.demo.history import demo_config, play_history
from lens_exporter.demo.world import World
from lens_exporter.runtime.poller import PollOptions

log = logging.getLogger(__name__)


def _full_path(text: str) -> Path:
    try:
        return given_path(text).expanduser().resolve()
    except (RuntimeError, OSError) as error:  # a loop of links, or the ~ of an unknown user
        raise click.BadParameter(str(error)) from error


@click.command()
@click.option(
    "--dir",
    "kept_dir",
    type=_full_path,
    metavar="DIR",
    help="Keep the demo's home, config and ledger in this folder: an empty one, or an earlier demo's.",
)
@click.option(
    "--config.file",
    "config_file",
    type=_full_path,
    metavar="FILE",
    help="Its keys replace those of the demo's own config. Your default config is never read.",
)
@log_options
@serving_options
def demo(kept_dir: Path | None, config_file: Path | None, serving: Serving) -> None:
    """Serve a made-up, living Hermes home. It needs no Hermes, and sends nothing."""

    def changes() -> Config | None:
        return load_config(config_file, required=True) if config_file else None

    if kept_dir and config_file == Folder.at(kept_dir).config:
        raise ExporterError(f"each start of the demo writes {config_file} anew. Give --config.file a copy of it.")
    changes()  # a bad config is refused before an earlier demo is cleared
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGINT", "SIGHUP"):  # so that a stop before the server is up cleans up too
            signal.signal(number, lambda *_: sys.exit())
    with demo_folder(kept_dir) as folder:
        log.warning("DEMO: every session, cost and vendor reading here is made up, and nothing is sent anywhere")
        try:
            world = play_history(folder, time.time())
        except (OSError, sqlite3.Error) as error:
            raise ExporterError(f"cannot write {folder.home}: {error}. Name another folder with --dir.") from error
        if kept_dir:
            _suggest_commands(folder)
        with _living(world):
            options = PollOptions(vendor_transport=world.vendors, is_demo=True)
            run_server(folder.home, folder.state, lambda: demo_config(folder, changes()), serving, options)


def _suggest_commands(folder: Folder) -> None:
    places = f"--hermes.home {quoted(folder.home)} --state.dir {quoted(folder.state)}"
    recently = date.today() - timedelta(days=3)  # all six weeks would take 2 GB
    for command in ("sessions", "digest", f"backfill --from {recently}"):
        log.info("try: lens-exporter %s %s --config.file %s", command, places, quoted(folder.config))
    log.info("try: lens-exporter test-alert %s", places)


@contextmanager
def _living(world: World) -> Iterator[None]:
    """Keeps the made-up Hermes working, on a thread of its own."""
    stopping = threading.Event()

    def live() -> None:
        try:
            while not stopping.wait(1):
                world.live_until(time.time())
        except (OSError, sqlite3.Error) as error:
            log.error("the made-up Hermes has stopped, as it cannot write %s: %s", world.root, error)

    thread = threading.Thread(target=live, name="demo")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
