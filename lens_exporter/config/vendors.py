"""The config's `vendors` section."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from lens_exporter.config.section import Glob, Section
from lens_exporter.sources.hermes.credentials import NamedKey
from lens_exporter.sources.vendors.adapter import Options
from lens_exporter.sources.vendors.adapters import ADAPTERS, OPT_INS

_KEY_NAMES = [name for each in ADAPTERS for name in (*each.variables, *each.companions, *each.overrides)]
_HOST_CHOICES = {each.vendor: each.hosts for each in ADAPTERS if len(each.hosts) > 1}


def _opt_in(name: str) -> str:
    if name not in OPT_INS:
        raise ValueError(f"{name!r} is not an opt-in; they are {', '.join(OPT_INS)}")
    return name


class KeySource(Section):
    """Where to find a vendor's key. No error quotes a value, as someone may paste the key itself here."""

    never_blank = ("profile",)

    name: str
    file: str = ""
    variable: str = ""
    profile: str = ""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.name not in _KEY_NAMES:
            close = get_close_matches(self.name.upper(), _KEY_NAMES, n=1)
            hint = f"did you mean {close[0]}?" if close else "write it as in .env, such as OPENROUTER_API_KEY"
            raise ValueError(f"`name` is not one that a vendor's adapter reads ({hint})")
        if bool(self.file) == bool(self.variable):
            raise ValueError("give either `file` or `variable`")
        if self.variable and not re.fullmatch(r"[A-Za-z_]\w*", self.variable, re.ASCII):
            raise ValueError(
                "`variable` must be the name of an environment variable, with no $, and not the key itself"
            )
        if (path := self._path()) and not (path.is_absolute() and self.file.isprintable()):
            raise ValueError("`file` must be a full path, as a service has no working folder of yours")
        return self

    def named_key(self) -> NamedKey:
        return NamedKey(self.name, self._path(), self.variable, self.profile.lower())

    def _path(self) -> Path | None:
        return Path(os.path.expanduser(self.file)) if self.file else None  # noqa: PTH111 (pathlib's raises)


class Vendors(Section):
    opt_ins: list[Annotated[str, AfterValidator(_opt_in)]] = Field(default=[])
    aliases: dict[str, str] = Field(default={})
    keys: list[KeySource] = Field(default=[])
    hosts: dict[str, str] = Field(default={})
    anthropic_probe_model: Annotated[str, Field(min_length=1)] = Options().probe_model
    anthropic_cash_profiles: list[Glob] = Field(default=[])

    @field_validator("aliases")
    @classmethod
    def _check_aliases(cls, aliases: dict[str, str]) -> dict[str, str]:
        for account, alias in aliases.items():
            if not re.fullmatch(r"[0-9a-f]{12}", account):
                raise ValueError("each key must be an account's id: the 12 characters of its `account` label")
            if not (alias.isprintable() and 0 < len(alias) <= 64):
                raise ValueError(f"the alias of {account} must be one line of 1 to 64 characters")
        return aliases

    @field_validator("hosts")
    @classmethod
    def _only_official_hosts(cls, hosts: dict[str, str]) -> dict[str, str]:
        for vendor, host in hosts.items():
            if vendor not in _HOST_CHOICES:
                raise ValueError(f"only {', '.join(_HOST_CHOICES)} have hosts to choose from, not {vendor!r}")
            if host not in _HOST_CHOICES[vendor]:
                raise ValueError(f"the host of {vendor} must be {' or '.join(_HOST_CHOICES[vendor])}")
        return hosts

    def options(self) -> Options:
        return Options(frozenset(self.opt_ins), self.anthropic_probe_model, self.hosts)
