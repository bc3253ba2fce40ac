"""`lens-exporter install`."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path

import click
import yaml

from lens_exporter.commands.next_steps import next_steps
from lens_exporter.commands.options import config_option, config_or_default, given_path, home_option, state_dir_option
from lens_exporter.commands.plugin_files import OBSERVER, Plugin, add_plugin, brake_for, remove_plugin
from lens_exporter.commands.service_files import Service, compose_stack, service_files
from lens_exporter.commands.shipped_files import Outcome, portable_files, write_out
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.home import NoHome
from lens_exporter.sources.hermes.homes import Found

IN_A_CONTAINER = "If Hermes runs in a container, mount that folder there, read-only, at the same path."

_ALERTMANAGER = "alerts/alertmanager.yml"
_profile_option = click.option("--profile", "only", metavar="NAME", help="Default: every profile.")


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
        found.refuse_inside_a_home(config_or_default(found), folder, "--output.dir")
    root = found.main_home if found else None
    try:
        files = portable_files()
        if found:
            service = Service(root, found.state_dir())
            files |= service_files(service, config.parents[1])
            if platform.system() != "Windows":
                files |= compose_stack(service)
        _report(write_out(files, folder, update=update), folder)
        _note_old_routes(folder, files)
    except OSError as error:
        path = error.filename2 or error.filename or folder
        raise ExporterError(f"cannot write {path}: {error.strerror}. Check it, and run this again.") from error
    click.echo(next_steps(folder, files, config, root if home else None, has_hermes=found is not None))


def _homes_if_any(home: Path | None) -> Shared | None:
    """A machine that runs only Prometheus has no Hermes home, and still wants the rules."""
    try:
        shared = Shared(Path(), None, None, frozenset()).with_home(home)
        if shared.no_main_home:
            shared.check_homes(config_or_default(shared))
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


def _note_old_routes(folder: Path, files: Mapping[str, str]) -> None:
    """Alertmanager's config holds the user's receivers, so it is never replaced."""
    try:
        kept = yaml.safe_load((folder / _ALERTMANAGER).read_bytes())["inhibit_rules"] or []
    except (OSError, yaml.YAMLError, LookupError, TypeError):
        return  # it is no longer a copy of ours
    if any(rule not in kept for rule in yaml.safe_load(files[_ALERTMANAGER])["inhibit_rules"]):
        click.echo(
            f"{_ALERTMANAGER} was kept, but lacks some of this release's inhibit_rules, so one incident can send "
            "several messages. Write the new one with `lens-exporter install --output.dir FOLDER`, and take its "
            "route, inhibit_rules and Telegram message.\n"
        )


@install.command()
@home_option
@config_option
@_profile_option
@click.option("--remove", is_flag=True, help="Take the plugin and its records out again.")
def plugin(home: Path | None, config_file: Path | None, only: str | None, remove: bool) -> None:
    """Add the plugin that shows waits for approval.

    It records ids and times only. Hermes's config is never edited: you enable the plugin yourself.
    """
    shared = Shared(Path(), None, config_file, frozenset()).with_home(home)
    _change_homes(OBSERVER, shared, config_or_default(shared), only, remove)


@install.command()
@home_option
@state_dir_option
@config_option
@_profile_option
@click.option("--remove", is_flag=True, help="Take the plugin out again.")
def brake(home: Path | None, state_dir: Path | None, config_file: Path | None, only: str | None, remove: bool) -> None:
    """Add the plugin that stops work which passes a limit.

    The limits go under `brake` in the exporter's config. Hermes's config is never edited: you enable the plugin
    yourself.
    """
    shared = Shared(Path(), state_dir, config_file, frozenset()).with_home(home)
    config = config_or_default(shared)
    _change_homes(brake_for(shared.state_dir()), shared, config, only, remove)
    if not remove:
        click.echo(f"\nIt obeys the exporter whose state folder is {shared.state_dir()}\n{IN_A_CONTAINER}")
        if not config.brake.is_on:
            click.echo(f"It stops nothing yet: set limits under `brake` in {shared.config_path()}")
        click.echo("`lens-exporter doctor` checks it all.")
    elif config.brake.is_on:
        click.echo("Take its limits out of the exporter's config too, or it will warn that they stop nothing.")


def _change_homes(which: Plugin, shared: Shared, config: Config, only: str | None, remove: bool) -> None:
    shared.check_homes(config)
    homes, name = shared.homes(config), which.folder.name
    profiles = _chosen([profile for each in homes.homes if not each.error for profile in each.profiles], only)
    errors = [] if only else [*homes.errors, *(each.error for each in homes.homes if each.error)]
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    done = [profile for profile in profiles if change_profile(which, profile, remove=remove)]
    if done:
        click.echo(_after_removal(name) if remove else _how_to_enable(name, done, homes))
    if errors or len(done) < len(profiles):
        raise SystemExit(1)


def _chosen(profiles: list[Profile], only: str | None) -> list[Profile]:
    chosen = [profile for profile in profiles if only in (None, profile.name)]
    if chosen or only is None:
        return chosen
    raise ExporterError(f"there is no profile {only!r}. The profiles are: {', '.join(p.name for p in profiles)}.")


def change_profile(which: Plugin, profile: Profile, *, remove: bool = False) -> bool:
    """Whether it succeeded. A failure is printed and not raised, so that the other profiles are still done."""
    folder = profile.home / which.folder
    try:
        result = remove_plugin(which, profile.home) if remove else add_plugin(which, profile.home)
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


def _after_removal(name: str) -> str:
    return (
        "\nA running Hermes keeps the plugin loaded until you restart it.\n"
        f"The name {name} may stay under plugins.enabled in config.yaml: Hermes ignores it."
    )


def _how_to_enable(name: str, profiles: list[Profile], homes: Found) -> str:
    commands = "".join(f"  {homes.hermes_for(profile)} plugins enable {name}\n" for profile in profiles)
    return (
        f"\nHermes loads it only where it is enabled:\n\n{commands}\n"
        "If Hermes asks whether it may replace built-in tools, answer no.\n"
        "Then restart Hermes, its gateways and open chats alike."
    )
