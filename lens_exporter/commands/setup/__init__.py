"""`lens-exporter setup`. Each file here is one of its steps."""

from collections.abc import Sequence
from pathlib import Path

import click

from lens_exporter.commands.options import given_path, shared_options
from lens_exporter.commands.setup.brake import brake_mode, install_brake, offer_brake
from lens_exporter.commands.setup.dialogue import Dialogue
from lens_exporter.commands.setup.draft import Draft
from lens_exporter.commands.setup.receivers import choose_receivers
from lens_exporter.commands.setup.service import start_service
from lens_exporter.commands.setup.spending import budget_amount, choose_budget, fit_thresholds, look_back
from lens_exporter.commands.test_alert import send_test
from lens_exporter.common.errors import ExporterError
from lens_exporter.config.digest import digest_time
from lens_exporter.config.places import Shared
from lens_exporter.reports.wording import listed
from lens_exporter.sources.hermes.homes import Found

_USUAL_DIGEST = "daily 09:00"


def _schedule(text: str) -> str:
    return str(digest_time(text) or "off")


@click.command()
@click.option(
    "--url", "urls", multiple=True, metavar="URL", help="Send alerts here, as in ntfy://TOPIC. Can be repeated."
)
@click.option(
    "--url-file",
    "url_files",
    multiple=True,
    type=given_path,
    metavar="FILE",
    help="The same from a file, which keeps the URL out of your shell's history.",
)
@click.option(
    "--hermes-telegram/--no-hermes-telegram", default=None, help="Send alerts through Hermes's own Telegram bot."
)
@click.option("--budget", type=budget_amount, metavar="USD", help="For a month, in cash. `none` leaves it as it is.")
@click.option("--digest", type=_schedule, metavar="WHEN", help='As in "daily 09:00" or "weekly monday 09:00", or off.')
@click.option(
    "--fit-thresholds/--no-fit-thresholds", "fit", default=None, help="Raise the spending thresholds to fit your use."
)
@click.option(
    "--brake",
    type=brake_mode,
    metavar="on|dry-run|no",
    help="Stop runaways, with a plugin in Hermes. Never on by default.",
)
@click.option("--service/--no-service", default=True, help="Install and start the user's service. On by default.")
@click.option("--test/--no-test", default=True, help="Send a test to each receiver. On by default.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and take each answer that would be suggested.")
@shared_options
def setup(
    shared: Shared,
    *,
    urls: Sequence[str],
    url_files: Sequence[Path],
    hermes_telegram: bool | None,
    budget: str | None,
    digest: str | None,
    fit: bool | None,
    brake: str | None,
    service: bool,
    test: bool,
    yes: bool,
) -> None:
    """Get alerts on your phone: write the config, start the service, and send a test.

    Run it as the user that runs Hermes. It can be run again, and keeps what the config has. It asks what no flag
    answers; with no terminal, it leaves that as it is.
    """
    dialogue, draft = Dialogue(takes_suggestions=yes), Draft(shared)
    _show_homes(draft.homes)
    choose_receivers(dialogue, draft, urls, url_files, hermes_telegram)
    choose_budget(dialogue, draft, budget)
    _choose_digest(dialogue, draft, digest)
    if replay := look_back(draft):
        fit_thresholds(dialogue, draft, replay, fit)
    needs_plugin = offer_brake(dialogue, draft, replay, brake)

    click.echo()
    try:
        draft.save()
        if needs_plugin:
            install_brake(dialogue, draft)
        is_serving = service and start_service(dialogue, shared)
        if not service:
            dialogue.leave("Start `lens-exporter serve`, or restart it. Alerts are sent only while it runs.")
        if test and draft.config.notify.receivers:
            send_test(shared, through_exporter=is_serving)
    except OSError as error:
        path = error.filename2 or error.filename
        raise ExporterError(f"cannot write {path}: {error.strerror}. Check it, and run this again.") from error
    finally:
        dialogue.show_what_is_left()
    if not dialogue.left:
        click.echo("\nAll is set up. `lens-exporter status` says what is wrong now.")


def _show_homes(found: Found) -> None:
    for home in found.homes:
        if home.error:
            click.echo(f"Warning: {home.error}", err=True)
        else:
            profiles = listed(profile.name for profile in home.profiles)
            click.echo(f"Found Hermes in {home.place.root}. Its profiles: {profiles}.")
    for error in found.errors:
        click.echo(f"Warning: {error}", err=True)


def _choose_digest(dialogue: Dialogue, draft: Draft, schedule: str | None) -> None:
    notify = draft.config.notify
    if schedule is None and notify.receivers and "digest" not in notify.model_fields_set:
        schedule = dialogue.ask("A short digest: daily TIME, weekly DAY TIME, or off", _schedule, _USUAL_DIGEST)
    if schedule and not ("digest" in notify.model_fields_set and digest_time(schedule) == notify.digest):
        draft.set("notify.digest", schedule)
