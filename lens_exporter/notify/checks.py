"""Check the config's receivers, for the commands."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lens_exporter.alerts.metrics import HOST
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.notify import DEAD_MANS_SWITCH, HermesTelegram, Notify, SecretUrl
from lens_exporter.model.profiles import Profile
from lens_exporter.notify.addresses import URL_EXAMPLES, BadUrl, NoUrl, url_of
from lens_exporter.notify.dead_mans_switch import SERVICE, ping_url
from lens_exporter.notify.message import Writer, trial_message
from lens_exporter.notify.services import Service


class Checked(NamedTuple):
    name: str
    place: str
    entry: SecretUrl | HermesTelegram
    service: str
    error: BadUrl | NoUrl | None


def check_receivers(section: Notify, profiles: Sequence[Profile]) -> Iterator[Checked]:
    """It sends nothing."""
    for name, place, entry in section.receivers:
        try:
            yield Checked(name, place, entry, Service(url_of(entry, profiles)).name, None)
        except (BadUrl, NoUrl) as error:
            yield Checked(name, place, entry, "Telegram" if isinstance(entry, HermesTelegram) else "", error)
    if switch := section.dead_mans_switch:
        checked = Checked(DEAD_MANS_SWITCH, "notify.dead_mans_switch", switch, SERVICE, None)
        try:
            ping_url(switch, profiles)
        except (BadUrl, NoUrl) as error:
            checked = checked._replace(error=error)
        yield checked


def refuse_bad_urls(section: Notify, profiles: Sequence[Profile], config_path: Path, *, must_send: bool) -> None:
    """What Hermes's own files lack is no error of the config. That receiver fails until they have it."""
    for each in check_receivers(section, profiles):
        is_missing = must_send and each.error and not isinstance(each.entry, HermesTelegram)
        if isinstance(each.error, BadUrl) or is_missing:
            examples = URL_EXAMPLES if isinstance(each.error, BadUrl) and each.name != DEAD_MANS_SWITCH else ""
            raise ExporterError(f"bad config {config_path}: {each.place}: {each.error}. {examples}".rstrip())


def send_trials(config: Config, profiles: Sequence[Profile]) -> dict[str, str]:
    """Without a running exporter. By receiver: its problem, or an empty text."""
    now, problems = time.time(), {}
    text = Writer(HOST, None, config.timezone).single(trial_message(now), now)
    for name, _, entry in config.notify.receivers:
        try:
            Service(url_of(entry, profiles)).send(text)
            problems[name] = ""
        except ExporterError as error:
            problems[name] = str(error)
    return problems
