"""The Telegram bot and home channel of a profile, found as Hermes finds them."""

import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.env_file import as_text, decode_env, expand
from lens_exporter.sources.hermes.fields import Fields, scalar
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret
from lens_exporter.sources.hermes.small_files import TEXT_SIZE_LIMIT, Document, from_json, from_yaml

_TOKEN, _CHAT, _THREAD = "TELEGRAM_BOT_TOKEN", "TELEGRAM_HOME_CHANNEL", "TELEGRAM_HOME_CHANNEL_THREAD_ID"
_GENERAL_TOPIC = "1"  # Telegram refuses this id, and takes a message with none for that topic
_INSTEAD = "If Hermes gets it from elsewhere, put tgram://TOKEN/CHAT under notify.urls"


class TelegramBot(NamedTuple):
    token: Secret
    chat: Secret
    thread: str


def read_telegram_bot(home: Path) -> TelegramBot:
    """Raises SourceError, with what to do, if there is none."""
    decode = partial(decode_env, environ=os.environ)
    env = Document[dict[str, Secret]](
        home / ".env", decode, {}, load=as_text, shapes=(str,), size_limit=TEXT_SIZE_LIMIT
    ).read()
    values = {name: value for name, value in env.items() if value}
    # The others are read only if needed: a broken config may be the very thing that has killed Hermes.
    for name, load in (("config.yaml", from_yaml), ("gateway.json", from_json)):
        if _TOKEN not in values or _CHAT not in values:
            written = Document[dict[str, str]](home / name, _settings, {}, load=load, size_limit=TEXT_SIZE_LIMIT).read()
            values = {key: expand(text, env, os.environ) for key, text in written.items()} | values

    token, chat = values.get(_TOKEN, NO_SECRET).as_key(), values.get(_CHAT, NO_SECRET)
    if not re.fullmatch(r"[0-9]+:[\w-]+", token.reveal(), re.ASCII):
        raise SourceError(f"{home / '.env'} has no usable {_TOKEN}. {_INSTEAD}")
    if not (target := re.fullmatch(r"(-?[0-9]+|@\w+)(?::([0-9]+))?", chat.reveal(), re.ASCII)):
        raise SourceError(f"{home / '.env'} has no usable {_CHAT}. Send /sethome to the bot, in the chat for alerts")
    thread = values.get(_THREAD, NO_SECRET).reveal() or target[2] or ""
    return TelegramBot(token, Secret(target[1]), thread if thread.isdecimal() and thread != _GENERAL_TOPIC else "")


def _settings(config: Fields) -> dict[str, str]:
    """Under the names of the variables that outrank them. Of the places in one file, a later one wins."""
    places = []
    for section in (config.child("gateway"), config):
        telegram = section.child("platforms").child("telegram")
        channel = telegram.child("home_channel")
        places += [(_TOKEN, telegram, "token"), (_CHAT, channel, "chat_id"), (_THREAD, channel, "thread_id")]
    places += [(name, config, name) for name in (_TOKEN, _CHAT, _THREAD)]
    return {name: value for name, section, key in places if (value := section.get(key, scalar))}
