"""`lens-exporter install`."""

import os
import platform
from pathlib import Path

import click

from lens_exporter.commands.next_steps import next_steps
from lens_exporter.commands.options import config_option, given_path, home_option
from lens_exporter.commands.plugin_files import add_plugin, remove_plugin
from lens_exporter.commands.service_files import Service, compose_stack, service_files
from lens_exporter.commands.shipped_files import Outcome, portable_files, write_out
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.home import NoHome
from lens_exporter.sources.hermes.homes import Found
from lens_exporter.sources.hermes.observer import PLUGIN_FOLDER, PLUGIN_NAME

_AFTER_REMOVAL = (
    "\nA running Hermes keeps the plugin loaded until you restart it.\n"
    f"The name {PLUGIN_NAME} may stay under plugins.enabled in config.yaml: Hermes ignores it."
)


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND]")
@home_option
@click.option("--output.dir", "output", type=given_path, metavar="DIR", help="Default: the config file's folder.")
@click.option("--update", is_flag=True, help="Replace the rules, dashboards and service files. Your settings stay.")
@click.pass_context
def install(context: click.Context, home: Path | None, output: Path | None, update: bool) -> None:
    """Write out a service, alert rules, dashboards and configs.

    It starts nothing, and prints the commands that do. Run it as the user that runs Hermes.
    """
    if context.invoked_subcommand:
        if home or output or update:
            raise click.UsageError(f"put the flags of `{context.invoked_subcommand}` after it")
        return
    found = _homes_if_any(home)
    config = Shared(Path(), None, None, frozenset()).config_path()
    folder = Path(os.path.expanduser(output or config.parent)).absolute()  # noqa: PTH111 (pathlib's may raise)
    if found:
        found.refuse_inside_a_home(_config_or_default(found), folder, "--output.dir")
    root = found.main_home if found else None
    try:
        files = portable_files()
        if found:
            service = Service(root, found.state_dir())
            files |= service_files(service, config.parents[1])
            if platform.system() != "Windows":
                files |= compose_stack(service)
        _report(write_out(files, folder, update=update), folder)
    except OSError as error:
        path = error.filename2 or error.filename or folder
        raise ExporterError(f"cannot write {path}: {error.strerror}. Check it, and run this again.") from error
    click.echo(next_steps(folder, files, config, root if home else None, has_hermes=found is not None))


def _config_or_default(shared: Shared) -> Config:
    """A bad config must not keep anyone from the example of a good one."""
    try:
        return shared.read_config()
    except ExporterError as error:
        click.echo(f"Warning: {error}", err=True)
        return Config()


def _homes_if_any(home: Path | None) -> Shared | None:
    """A machine that runs only Prometheus has no Hermes home, and still wants the rules."""
    try:
        shared = Shared(Path(), None, None, frozenset()).with_home(home)
        if shared.no_main_home:
            shared.check_homes(_config_or_default(shared))
        return shared
    except NoHome as error:
        if home:
            raise
        click.echo(f"No service is written, as there is {error}", err=True)
        return None


def _report(outcomes: dict[str, Outcome], folder: Path) -> None:
    written = list(outcomes.values()).count(Outcome.WRITTEN)
    click.echo(f"Wrote {written} of {len(outcomes)} files in {folder}\n")
    if kept := "".join(f"  {name}\n" for name, outcome in outcomes.items() if outcome is Outcome.DIFFERS):
        click.echo(f"These differ from what would be written, and were kept. --update replaces them:\n{kept}")


@install.command()
@home_option
@config_option
@click.option("--profile", "only", metavar="NAME", help="Default: every profile.")
@click.option("--remove", is_flag=True, help="Take the plugin and its records out again.")
def plugin(home: Path | None, config_file: Path | None, only: str | None, remove: bool) -> None:
    """Add the plugin that shows waits for approval.

    It records ids and times only. Hermes's config is never edited: you enable the plugin yourself.
    """
    shared = Shared(Path(), None, config_file, frozenset()).with_home(home)
    config = _config_or_default(shared)
    shared.check_homes(config)
    homes = shared.homes(config)
    profiles = _chosen([profile for each in homes.homes if not each.error for profile in each.profiles], only)
    errors = [] if only else [*homes.errors, *(each.error for each in homes.homes if each.error)]
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    done = [profile for profile in profiles if _apply(profile, remove)]
    if done:
        click.echo(_AFTER_REMOVAL if remove else _how_to_enable(done, homes))
    if errors or len(done) < len(profiles):
        raise SystemExit(1)


def _chosen(profiles: list[Profile], only: str | None) -> list[Profile]:
    chosen = [profile for profile in profiles if only in (None, profile.name)]
    if chosen or only is None:
        return chosen
    raise ExporterError(f"there is no profile {only!r}. The profiles are: {', '.join(p.name for p in profiles)}.")


def _apply(profile: Profile, remove: bool) -> bool:
    """Whether it succeeded. A failure is printed and not raised, so that the other profiles are still done."""
    folder = profile.home / PLUGIN_FOLDER
    try:
        result = remove_plugin(profile.home) if remove else add_plugin(profile.home)
    except OSError as error:
        remedy = " Run this as the user that runs Hermes." if isinstance(error, PermissionError) else ""
        problem = f"cannot change {error.filename or folder}: {error.strerror or error}.{remedy}"
    except ExporterError as error:
        problem = str(error)
    else:
        click.echo(f"{profile.name}: {result} ({folder})")
        return True
    click.echo(f"Error: {profile.name}: {problem}", err=True)
    return False


def _how_to_enable(profiles: list[Profile], homes: Found) -> str:
    commands = "".join(f"  {homes.hermes_for(profile)} plugins enable {PLUGIN_NAME}\n" for profile in profiles)
    return (
        f"\nHermes loads it only where it is enabled:\n\n{commands}\n"
        "If Hermes asks whether it may replace built-in tools, answer no.\n"
        "Then restart Hermes, its gateways and open chats alike."
    )
