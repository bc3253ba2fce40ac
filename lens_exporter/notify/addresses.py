"""Find each receiver's URL. It is read again for every message, so that a changed file or token needs no reload."""

import os
from collections.abc import Sequence

from lens_exporter.common.errors import ExporterError, SourceError
from lens_exporter.config.notify import HermesTelegram, SecretUrl
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.env_file import as_text
from lens_exporter.sources.hermes.secret import Secret
from lens_exporter.sources.hermes.small_files import SmallFile
from lens_exporter.sources.hermes.telegram_bot import read_telegram_bot


class NoUrl(ExporterError):
    """The file, the variable or Hermes's bot is not there."""


URL_EXAMPLES = "A receiver's URL looks like ntfy://TOPIC, tgram://TOKEN/CHAT or json://HOST:PORT/PATH."


class BadUrl(ExporterError):
    """Its message never quotes the URL."""


def url_of(entry: SecretUrl | HermesTelegram, profiles: Sequence[Profile]) -> Secret:
    try:
        return _telegram_url(entry, profiles) if isinstance(entry, HermesTelegram) else _written_url(entry)
    except SourceError as error:
        raise NoUrl(str(error).rstrip(".")) from None


def _written_url(entry: SecretUrl) -> Secret:
    if entry.url:
        return Secret(entry.url.get_secret_value())
    if entry.path:
        text = SmallFile(entry.path, as_text, "").read()
        absence = f"the file {entry.path} is missing or empty"
    else:
        text = os.environ.get(entry.variable, "")
        absence = f"the variable {entry.variable} is not set"
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    if not lines:
        raise NoUrl(absence)
    if len(lines) > 1:
        raise BadUrl("it holds several lines; give each URL an entry of its own")
    return Secret(lines[0].strip("\"'"))


def _telegram_url(entry: HermesTelegram, profiles: Sequence[Profile]) -> Secret:
    """Always Telegram's own host, whatever server Hermes is set to use."""
    homes = {profile.name: profile.home for profile in profiles}
    if (home := homes.get(entry.bot_of.lower())) is None:
        raise NoUrl(f"`bot_of` names no profile; the profiles are {', '.join(homes)}")
    bot = read_telegram_bot(home)
    topic = f"?topic={bot.thread}" if bot.thread else ""
    return Secret(f"tgram://{bot.token.reveal()}/{bot.chat.reveal()}/{topic}")
