"""The flags that commands share, and the places that they default to."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import Any

import click
import platformdirs

from lens_exporter.commands.logs import LEVELS, configure_logging
from lens_exporter.config import Config, load_config
from lens_exporter.errors import ExporterError
from lens_exporter.hermes.home import find_root
from lens_exporter.poller import COLLECTORS

_APP = "lens-exporter"
_COLLECTOR_HELP = {
    "store": "Read state.db: tokens, cost, sessions, turns and tool calls.",
    "log": "Read agent.log: latency, API errors and tool durations.",
    "profile": "Read config.yaml and profile.yaml: the title, the model and MCP servers.",
    "gateway": "Read the gateway's state and heartbeat, and look for its process.",
    "cron": "Read the cron jobs and their runs.",
    "plugin": "Read the observer plugin's records: waits for approval.",
    "vendors": "Ask vendors for quotas, balances and spend. Off, nothing is sent anywhere.",
}


@dataclass(frozen=True)
class Shared:
    root: Path
    given_state_dir: Path | None
    config_file: Path | None
    collectors: frozenset[str]

    def load_config(self) -> Config:
        return load_config(self.config_path(), required=self.config_file is not None)

    def config_path(self) -> Path:
        default = platformdirs.user_config_path(_APP, appauthor=False) / "config.yaml"
        with _following("--config.file"):
            return (self.config_file or default).expanduser()

    def state_dir(self) -> Path:
        """Each home has its own by default, so that looking at a copy never adds to the real totals."""
        own = platformdirs.user_state_path(_APP, appauthor=False) / sha256(os.fsencode(self.root)).hexdigest()[:12]
        with _following("--state.dir"):
            folder = (self.given_state_dir or own).expanduser().resolve()
        if folder.is_relative_to(self.root):
            raise ExporterError(
                f"the state folder {folder} is inside the Hermes home, where the exporter never writes. "
                "Choose another with --state.dir."
            )
        return folder


def home_root(given: Path | None) -> Path:
    with _following("--hermes.home or HERMES_HOME"):
        return find_root(given)


@contextmanager
def _following(flag: str) -> Iterator[None]:
    """pathlib raises RuntimeError for a loop of links, and for the ~ of an unknown user."""
    try:
        yield
    except (RuntimeError, OSError) as error:
        raise ExporterError(f"cannot follow the path: {str(error).rstrip('.')}. Check {flag}.") from error


def given_path(text: str) -> Path:
    if not text:  # an unset shell variable, which would otherwise mean the working folder
        raise click.BadParameter("it is empty; name a path, or leave the flag out")
    return Path(text)


def with_options(command: Callable[..., None], *options: Callable[..., Any]) -> Callable[..., None]:
    for option in reversed(options):
        command = option(command)
    return command


home_option = click.option(
    "--hermes.home", "home", type=given_path, metavar="DIR", help="Default: $HERMES_HOME, or else ~/.hermes."
)
state_dir_option = click.option(
    "--state.dir",
    "state_dir",
    type=given_path,
    metavar="DIR",
    help="Where the ledger is kept. Default: a folder for this home in your state folder.",
)
config_option = click.option(
    "--config.file",
    "config_file",
    type=given_path,
    metavar="FILE",
    help="Default: lens-exporter/config.yaml in your config folder, if it is there.",
)
web_config_option = click.option(
    "--web.config.file",
    "web_config_file",
    type=given_path,
    metavar="FILE",
    help="TLS and auth, in the format of Prometheus's exporter toolkit.",
)


def log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Sets the log up before the command runs."""

    @wraps(command)
    def with_log(*arguments: Any, log_level: str, log_format: str, **own: Any) -> None:
        configure_logging(log_level, log_format)
        command(*arguments, **own)

    return with_options(
        with_log,
        click.option("--log.level", "log_level", type=click.Choice(LEVELS, False), default="info", show_default=True),
        click.option(
            "--log.format", "log_format", type=click.Choice(["logfmt", "json"]), default="logfmt", show_default=True
        ),
    )


def collector_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes those that are on to the command as `collectors`."""

    @wraps(command)
    def with_collectors(**own: Any) -> None:
        enabled = frozenset(name for name in COLLECTORS if own.pop(f"collector_{name}"))
        command(collectors=enabled, **own)

    options = (
        click.option(f"--collector.{name}/--no-collector.{name}", f"collector_{name}", default=True, help=text)
        for name, text in _COLLECTOR_HELP.items()
    )
    return with_options(with_collectors, *options)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes them to the command as its first argument."""

    @collector_options
    @log_options
    @wraps(command)
    def with_shared(
        home: Path | None, state_dir: Path | None, config_file: Path | None, collectors: frozenset[str], **own: Any
    ) -> None:
        command(Shared(home_root(home), state_dir, config_file, collectors), **own)

    return with_options(with_shared, home_option, state_dir_option, config_option)
