"""`lens-exporter release`."""

import time
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import click
from msgspec.structs import replace

from lens_exporter.alerts.alert import Kind
from lens_exporter.brake import words
from lens_exporter.brake.files import BrakeFiles, HoldList
from lens_exporter.commands.options import config_option, config_or_default, home_option, state_dir_option
from lens_exporter.common.clock import DAY
from lens_exporter.common.durations import parse_duration
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.config.thresholds import PARSERS
from lens_exporter.model.holds import Hold, HoldKind, Release
from lens_exporter.model.names import short_id
from lens_exporter.sources.hermes.brake import InstalledBrake

_SHARE_OF_A_MONTH = 0.1  # a whole month's budget again would be too much for a default


def _length(text: str) -> float:
    if not 0 < (seconds := parse_duration(text)) <= 31 * DAY:
        raise ValueError("it must be above 0, and at most 31d")
    return seconds


def _amount(text: str) -> float:
    try:
        if isinstance(amount := PARSERS[Kind.NUMBER](text.removeprefix("$")), float):
            return amount
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not an amount; write a number above 0, as in 5, 7.50 or 2M")


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "is_all", is_flag=True, help="Every hold.")
@click.option("--for", "seconds", type=_length, metavar="DURATION", help="For so long, as in 2h.")
@click.option("--amount", type=_amount, metavar="NUMBER", help="For so many more dollars, tokens or rounds of a loop.")
@home_option
@state_dir_option
@config_option
def release(
    ids: tuple[str, ...],
    is_all: bool,
    seconds: float | None,
    amount: float | None,
    home: Path | None,
    state_dir: Path | None,
    config_file: Path | None,
) -> None:
    """Let work that the brake holds go on. With no ID, list the holds.

    ID is that of a hold, or the held session, cron job or profile. By default it may use its limit once more,
    or a tenth of a month's budget.
    """
    if ids and is_all:
        raise click.UsageError("give an ID or --all, not both")
    if (seconds or amount) and not (ids or is_all):
        raise click.UsageError("give an ID, or --all")
    shared = Shared(Path(), state_dir, config_file, frozenset()).with_home(home)
    config = config_or_default(shared)
    files, zone, now = _files(shared, config), config.timezone, time.time()
    listed = files.hold_list()
    holds = [*{hold.id: hold for hold in listed.holds if now < hold.ends_at}.values()]
    chosen = {hold.id: hold for hold in (holds if is_all else [each for given in ids for each in _named(given, holds)])}
    if amount and len({words.unit(hold.key) for hold in chosen.values()}) > 1:
        raise click.UsageError("these limits have different units, so release them one at a time")

    releases = [_release(hold, seconds, amount, now) for hold in chosen.values()]
    if releases:
        _save(files, listed, releases, now)
    for each in releases:
        click.echo(_describe(each, chosen[each.hold], zone))
    if releases:
        click.echo("Nothing resumes by itself: send a message, or wait for the job's next run.")
    for hold in holds:
        if hold.id not in chosen:
            state = "Dry run" if hold.is_dry_run else "Held"
            where = f" in profile {hold.subject.profile}" if hold.subject.session or hold.subject.cron_job else ""
            click.echo(f"{state}: {hold.id}{where}, until {words.moment(hold.ends_at, zone)}. {words.cause(hold)}")
    if not holds:
        click.echo("Nothing is held.")
    elif now >= listed.lapses_at:
        click.echo("The exporter has stopped renewing its holds, so nothing is stopped until it runs again.")


def _files(shared: Shared, config: Config) -> BrakeFiles:
    """The command in a reply has no flags, so the plugin's settings can name the folder too."""
    folders = [shared.state_dir()]
    if shared.given_state_dir is None:
        installed = [InstalledBrake(profile.home).settings() for profile in shared.homes(config).profiles]
        folders = [*(Path(each.state_dir) for each in installed if each), *folders]
    try:
        return BrakeFiles(next(folder for folder in folders if (folder / "ledger.db").exists()))
    except (StopIteration, OSError):
        raise ExporterError(
            f"found no ledger in the state folder {folders[0]}. Run this as the exporter's user, with its --state.dir."
        ) from None


def _named(given: str, holds: Sequence[Hold]) -> list[Hold]:
    def names(hold: Hold) -> set[str]:
        subject = hold.subject
        profile = subject.profile if subject.kind is HoldKind.PROFILE else ""
        return {hold.id, subject.session, short_id(subject.session), subject.cron_job, profile} - {""}

    if found := [hold for hold in holds if given.strip() in names(hold)]:
        return found
    present = f"The holds are: {', '.join(hold.id for hold in holds)}." if holds else "Nothing is held."
    raise ExporterError(f"there is no hold {given!r}. It may have ended. {present}")


def _release(hold: Hold, seconds: float | None, amount: float | None, now: float) -> Release:
    # A session's single calls, by which an amount is measured, are kept for a day.
    latest = now + DAY if hold.subject.kind is HoldKind.SESSION else hold.ends_at
    if seconds and not amount:
        return Release(hold.id, now, now + seconds, hold.key, hold.used, None)
    usual = hold.limit * _SHARE_OF_A_MONTH if hold.subject.period == "month" else hold.limit
    return Release(
        hold.id, now, min(now + seconds, latest) if seconds else latest, hold.key, hold.used, amount or usual
    )


def _save(files: BrakeFiles, listed: HoldList, releases: list[Release], now: float) -> None:
    """The holds leave their file at once, so that a message need not wait for the next poll."""
    lifted = {each.hold for each in releases}
    # One that is over is kept a while, so that an exporter that was down still learns of it.
    others = [each for each in files.releases() if each.hold not in lifted and now < each.until + DAY]
    profiles = [
        replace(each, holds=tuple(hold for hold in each.holds if hold.id not in lifted)) for each in listed.profiles
    ]
    try:
        files.save_releases([*others, *releases])
        files.save_holds(replace(listed, profiles=tuple(profiles)))
    except OSError as error:
        folder = files.holds_path.parent
        raise ExporterError(f"cannot write in {folder}: {error.strerror}. Run this as the exporter's user.") from error


def _describe(release: Release, hold: Hold, zone: tzinfo | None) -> str:
    allowed = "any amount" if release.amount is None else f"another {words.amount(hold.key, release.amount)}"
    until = words.moment(release.until, zone)
    return f"Released {hold.id}: the {words.named(hold.subject)} may use {allowed} until {until}."
