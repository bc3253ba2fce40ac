"""The flags that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lens_exporter.commands.logs import LEVELS, configure_logging, redirect_stderr
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.runtime.reader import COLLECTORS


def given_path(text: str) -> Path:
    if not text:  # an unset shell variable, which would otherwise mean the working folder
        raise click.BadParameter("it is empty; name a path, or leave the flag out")
    return Path(text)


def checked_config(shared: Shared, *, must_send: bool) -> Config:
    """With the URLs under `notify` checked too. Reports do without that, as apprise is slow to load."""
    config = shared.load_config()
    if config.notify.is_on:
        from lens_exporter.notify.checks import refuse_bad_urls

        refuse_bad_urls(config.notify, shared.homes(config).profiles, shared.config_path(), must_send=must_send)
    return config


def config_or_default(shared: Shared) -> Config:
    """A bad config must not keep anyone from the example of a good one, or from lifting a hold."""
    try:
        return shared.read_config()
    except ExporterError as error:
        click.echo(f"Warning: {error}", err=True)
        return Config()


def with_options(command: Callable[..., None], *options: Callable[..., Any]) -> Callable[..., None]:
    for option in reversed(options):
        command = option(command)
    return command


def _last_home(_context: click.Context, _option: click.Parameter, homes: tuple[Path, ...]) -> Path | None:
    if len(homes) > 1:
        click.echo(
            f"Warning: --hermes.home is repeated, and only the last counts: {homes[-1]}. "
            "To watch several, list them under `homes` in the config.",
            err=True,
        )
    return homes[-1] if homes else None


home_option = click.option(
    "--hermes.home",
    "home",
    type=given_path,
    multiple=True,
    callback=_last_home,
    metavar="DIR",
    help="Default: $HERMES_HOME, or else ~/.hermes.",
)
state_dir_option = click.option(
    "--state.dir",
    "state_dir",
    type=given_path,
    metavar="DIR",
    help="Where the ledger is kept. Default: a folder for this home in your state folder.",
)
_adopt_home_option = click.option(
    "--state.adopt-home",
    "adopt_home",
    is_flag=True,
    help="Let this home carry on the totals of a ledger that belongs to another. It is needed only once.",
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
    """Adds the --log.* flags, and sets the log up before the command runs."""

    @wraps(command)
    def with_log(*arguments: Any, log_level: str, log_format: str, log_file: Path | None, **own: Any) -> None:
        if log_file:
            redirect_stderr(log_file)
        configure_logging(log_level, log_format)
        command(*arguments, **own)

    return with_options(
        with_log,
        click.option("--log.level", "log_level", type=click.Choice(LEVELS, False), default="info", show_default=True),
        click.option(
            "--log.format", "log_format", type=click.Choice(["logfmt", "json"]), default="logfmt", show_default=True
        ),
        click.option("--log.file", "log_file", type=given_path, metavar="FILE", help="Default: standard error."),
    )


def collector_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the --collector.* flags. The command gets the names of the enabled ones as `collectors`."""

    @wraps(command)
    def with_collectors(**own: Any) -> None:
        enabled = frozenset(name for name in COLLECTORS if own.pop(f"collector_{name}"))
        command(collectors=enabled, **own)

    options = (
        click.option(f"--collector.{name}/--no-collector.{name}", f"collector_{name}", default=True, help=text)
        for name, text in COLLECTORS.items()
    )
    return with_options(with_collectors, *options)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that most commands share. The command gets them as its first argument, a `Shared`."""

    @collector_options
    @log_options
    @wraps(command)
    def with_shared(
        home: Path | None,
        state_dir: Path | None,
        config_file: Path | None,
        collectors: frozenset[str],
        adopt_home: bool,
        **own: Any,
    ) -> None:
        command(Shared(Path(), state_dir, config_file, collectors, adopt_home).with_home(home), **own)

    return with_options(with_shared, home_option, state_dir_option, _adopt_home_option, config_option)
