"""The config's `notify` section. No error quotes a value, as a receiver's URL is a secret."""

import os
import re
from collections import Counter
from datetime import time
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, SecretStr, field_validator, model_validator

from lens_exporter.alerts.alert import Severity
from lens_exporter.analysis.billing import matches_glob
from lens_exporter.config.digest import DigestTime, digest_time
from lens_exporter.config.section import Glob, Section
from lens_exporter.model.profiles import DEFAULT_PROFILE

DEAD_MANS_SWITCH = "dead-mans-switch"  # its name among the receivers
_HERMES_TELEGRAM = "hermes-telegram"


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _severity(value: object) -> Severity:
    if (word := str(value).strip().lower()) not in [*Severity]:
        raise ValueError("write critical, warning or info")
    return Severity(word)


class QuietHours(NamedTuple):
    start: time
    end: time

    def cover(self, moment: time) -> bool:
        if self.start < self.end:
            return self.start <= moment < self.end
        return moment >= self.start or moment < self.end


def _quiet_hours(value: object) -> QuietHours:
    clock = r"([01]?[0-9]|2[0-4])(?::([0-5][0-9]))?"
    if match := re.fullmatch(rf"{clock}\s*(?:-|\N{{EN DASH}}|to)\s*{clock}", str(value).strip()):
        start_hour, start_minute, end_hour, end_minute = map(int, match.groups("0"))
        hours = QuietHours(time(start_hour % 24, start_minute), time(end_hour % 24, end_minute))
        if hours.start != hours.end:
            return hours
    raise ValueError("write two different times of day, as in 23:00-07:00")


class _WithSecrets(Section):
    @model_validator(mode="before")
    @classmethod
    def _no_url_as_a_key(cls, value: object) -> object:
        """An unknown key is quoted in its error."""
        if isinstance(value, dict) and not all(re.fullmatch(r"[\w -]{1,24}", str(key)) for key in value):
            raise ValueError("put the URL in quotes, in the list under `urls`")
        return value


class SecretUrl(_WithSecrets):
    """A URL, or where to find it."""

    url: SecretStr | None = None
    file: str = ""
    variable: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"url": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.url, self.file, self.variable))) != 1:
            raise ValueError("give one of `url`, `file` and `variable`")
        if self.url and self.url.get_secret_value().startswith("$"):
            raise ValueError("to take the URL from the environment, write `variable: NAME`")
        if self.variable and not re.fullmatch(r"[A-Za-z_]\w*", self.variable, re.ASCII):
            raise ValueError("`variable` must be the name of an environment variable, with no $, and not the URL")
        if self.path and not (self.path.is_absolute() and self.file.isprintable()):
            raise ValueError("`file` must be a full path, as a service has no working folder of yours")
        return self

    @property
    def path(self) -> Path | None:
        return Path(os.path.expanduser(self.file)) if self.file else None  # noqa: PTH111 (pathlib's raises)


class Routing(Section):
    """What a receiver is called, and which alerts it gets."""

    never_blank = ("profiles",)

    name: str = ""
    min_severity: Annotated[Severity, BeforeValidator(_severity)] = Severity.INFO
    profiles: Annotated[list[Glob], BeforeValidator(_as_list)] = []

    @field_validator("name")
    @classmethod
    def _is_a_plain_word(cls, name: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,32}", name):
            raise ValueError("write up to 32 letters, digits and dashes")
        return name

    def takes(self, severity: Severity, profile: str) -> bool:
        """An alert of no one profile concerns them all."""
        if severity.rank < self.min_severity.rank:
            return False
        return not (profile and self.profiles) or any(matches_glob(profile, each) for each in self.profiles)


class UrlReceiver(SecretUrl, Routing):
    never_blank = Routing.never_blank


class HermesTelegram(Routing):
    bot_of: str = DEFAULT_PROFILE


def _switch_or_section(value: object) -> object:
    if isinstance(value, dict):
        return value
    if (word := str(value).strip().lower()) not in ("true", "on", "yes", "false", "off", "no"):
        raise ValueError("write true or false; for another profile's bot, write {bot_of: NAME}")
    return {} if word in ("true", "on", "yes") else None


class Receiver(NamedTuple):
    name: str  # in labels, pages and the log
    place: str  # in the config
    entry: UrlReceiver | HermesTelegram


class Notify(_WithSecrets):
    urls: Annotated[list[UrlReceiver], BeforeValidator(_as_list)] = []
    hermes_telegram: Annotated[HermesTelegram | None, BeforeValidator(_switch_or_section)] = None
    advisory: bool = False
    quiet_hours: Annotated[QuietHours | None, BeforeValidator(_quiet_hours)] = None
    digest: Annotated[DigestTime | None, BeforeValidator(digest_time)] = None
    dead_mans_switch: SecretUrl | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [DEAD_MANS_SWITCH, *(each.name for each in self.receivers)]
        if len({*names}) < len(names):
            raise ValueError("two receivers have the same `name`")
        return self

    @property
    def is_on(self) -> bool:
        return bool(self.urls or self.hermes_telegram or self.dead_mans_switch)

    @property
    def receivers(self) -> list[Receiver]:
        found, uses = [], Counter[str]()
        for number, entry in enumerate(self.urls, 1):
            name = entry.name
            if not name:
                scheme = re.match(r"([a-z0-9]{1,20})://", entry.url.get_secret_value().lower() if entry.url else "")
                stem = scheme[1] if scheme else "url"
                uses[stem] += 1
                name = stem if uses[stem] == 1 else f"{stem}-{uses[stem]}"
            found.append(Receiver(name, f"notify.urls[{number}]", entry))
        if telegram := self.hermes_telegram:
            found.append(Receiver(telegram.name or _HERMES_TELEGRAM, "notify.hermes_telegram", telegram))
        return found
