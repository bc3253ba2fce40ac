"""Where alerts go."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import click

from lens_exporter.commands.setup.dialogue import Dialogue
from lens_exporter.commands.setup.draft import Draft
from lens_exporter.common.errors import ExporterError
from lens_exporter.config.notify import HermesTelegram, SecretUrl
from lens_exporter.model.profiles import DEFAULT_PROFILE
from lens_exporter.notify.addresses import URL_EXAMPLES, BadUrl, NoUrl, url_of
from lens_exporter.sources.hermes.secret import Secret

_URL_QUESTION = "A URL for alerts, such as ntfy://TOPIC or tgram://TOKEN/CHAT (not shown; Enter for none)"
_HOW = "--url URL, --url-file FILE or --hermes-telegram"


def choose_receivers(
    dialogue: Dialogue, draft: Draft, urls: Sequence[str], url_files: Sequence[Path], hermes_telegram: bool | None
) -> None:
    if had := [each.name for each in draft.config.notify.receivers]:
        click.echo(f"Alerts already go to {', '.join(had)}.")
    for number, url in enumerate(urls, 1):
        try:
            _add_url(draft, url)
        except BadUrl as error:
            raise ExporterError(f"--url number {number}: {error}. {URL_EXAMPLES}") from None
    for number, path in enumerate(url_files, 1):
        try:
            _add_url(draft, _read(path))
        except (BadUrl, NoUrl) as error:
            raise ExporterError(f"--url-file number {number}: {error}.") from None
    if hermes_telegram is not None:
        _switch_telegram(draft, hermes_telegram)
    if draft.config.notify.receivers:
        return

    if hermes_telegram is None:
        if not (dialogue.can_ask or dialogue.takes_suggestions):
            raise click.UsageError(f"there is no terminal to ask where alerts go. Give {_HOW}.")
        if _profile_with_bot(draft) and dialogue.confirm(
            "Send alerts through Hermes's Telegram bot, to its home channel?"
        ):
            _switch_telegram(draft, is_on=True)
            return
    if not dialogue.ask(_URL_QUESTION, partial(_add_url, draft), is_secret=True):
        dialogue.leave(f"Alerts go nowhere yet. Run `lens-exporter setup` again, with {_HOW}.")


def _read(path: Path) -> str:
    if not path.expanduser().exists():
        raise NoUrl("there is no such file")  # which is not named, as it may be the URL itself
    return url_of(SecretUrl(file=str(path.expanduser().absolute())), profiles=()).reveal()


def _add_url(draft: Draft, text: str) -> str:
    """Gives the kind of receiver. A URL that the config has already is not added again."""
    from lens_exporter.notify.services import Service  # apprise is slow to load, and `--help` imports this

    url = Secret(text.strip().strip("\"'"))
    if not url.reveal().isprintable():
        raise BadUrl("it has a line break or another control character")
    service, notify = Service(url).name, draft.config.notify
    for entry in notify.urls:
        with suppress(NoUrl, BadUrl):
            if url_of(entry, draft.homes.profiles).reveal() == url.reveal():
                return service
    if not draft.is_kept(url):
        stem, taken = re.sub("[^a-z0-9]+", "-", service.lower())[:24], {each.name for each in notify.receivers}
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(each for each in names if each not in taken)
        path = draft.keep_secret(name, url)
        draft.set("notify.urls", [{"name": name, "file": str(path)}], f"added {name}, with its URL in {path}")
    return service


def _switch_telegram(draft: Draft, is_on: bool) -> None:
    if is_on == bool(draft.config.notify.hermes_telegram):
        return
    if not is_on:
        draft.set("notify.hermes_telegram", "false")
    elif (profile := _profile_with_bot(draft)) not in (None, DEFAULT_PROFILE):
        draft.set("notify.hermes_telegram", {"bot_of": str(profile)}, f"the bot of profile {profile}")
    else:
        try:
            url_of(HermesTelegram(), draft.homes.profiles)
        except NoUrl as error:
            raise ExporterError(f"cannot use Hermes's Telegram bot: {error}.") from None
        draft.set("notify.hermes_telegram", "true")


def _profile_with_bot(draft: Draft) -> str | None:
    for profile in draft.homes.profiles:
        with suppress(NoUrl):
            url_of(HermesTelegram(bot_of=profile.name), draft.homes.profiles)
            return profile.name
    return None
