"""`lens-exporter install`."""

from pathlib import Path

import click

from lens_exporter.commands.options import home_option, home_root
from lens_exporter.commands.plugin_files import add_plugin, remove_plugin
from lens_exporter.errors import ExporterError
from lens_exporter.facts import Profile
from lens_exporter.hermes.home import find_profiles
from lens_exporter.hermes.observer import PLUGIN_FOLDER, PLUGIN_NAME

_AFTER_REMOVAL = (
    "\nA running Hermes keeps the plugin loaded until you restart it.\n"
    f"The name {PLUGIN_NAME} may stay under plugins.enabled in config.yaml: Hermes ignores it."
)


@click.group()
def install() -> None:
    """Set up the optional parts."""


@install.command()
@home_option
@click.option("--profile", "only", metavar="NAME", help="Default: every profile.")
@click.option("--remove", is_flag=True, help="Take the plugin and its records out again.")
def plugin(home: Path | None, only: str | None, remove: bool) -> None:
    """Add the plugin that shows waits for approval.

    It records ids and times only. Hermes's config is never edited: you enable the plugin yourself.
    """
    profiles = _chosen(find_profiles(home_root(home)), only)
    done = [profile for profile in profiles if _apply(profile, remove)]
    if done:
        click.echo(_AFTER_REMOVAL if remove else _how_to_enable(done))
    if len(done) < len(profiles):
        raise SystemExit(1)


def _chosen(profiles: list[Profile], only: str | None) -> list[Profile]:
    if chosen := [profile for profile in profiles if only in (None, profile.name)]:
        return chosen
    raise ExporterError(f"there is no profile {only!r}. The profiles are: {', '.join(p.name for p in profiles)}.")


def _apply(profile: Profile, remove: bool) -> bool:
    """One profile's trouble does not hold up the others."""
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


def _how_to_enable(profiles: list[Profile]) -> str:
    commands = "".join(f"  hermes -p {profile.name} plugins enable {PLUGIN_NAME}\n" for profile in profiles)
    return (
        f"\nHermes loads it only where it is enabled:\n\n{commands}\n"
        "If Hermes asks whether it may replace built-in tools, answer no.\n"
        "Then restart Hermes, its gateways and open chats alike."
    )
