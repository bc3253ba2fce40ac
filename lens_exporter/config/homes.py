"""The homes that are watched beside the main one."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from lens_exporter.config.section import Section
from lens_exporter.config.zones import Zone
from lens_exporter.sources.hermes.home import is_profile_name
from lens_exporter.sources.hermes.homes import WILDCARD, Place


class HomeEntry(Section):
    path: Annotated[str, Field(min_length=1)]
    log_timezone: Zone | None = None
    command: str = ""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: object) -> object:
        return {"path": value} if value is None or isinstance(value, str) else value

    @field_validator("path")
    @classmethod
    def _from_the_configs_folder(cls, path: str, info: ValidationInfo) -> str:
        if path.count(WILDCARD) > 1:
            raise ValueError("a pattern has one *, as in /srv/*/.hermes")
        if "\0" in path:
            raise ValueError("a path cannot hold a NUL")
        return str(Path(info.context or "", os.path.expanduser(path)).absolute())  # noqa: PTH111 (pathlib's may raise)

    def place(self, key: str) -> Place:
        name = key.strip().lower()
        if WILDCARD in self.path and WILDCARD not in name:
            name += f"-{WILDCARD}"
        return Place(name, Path(self.path), self.log_timezone, self.command)


def _with_usable_names(entries: dict[str, HomeEntry]) -> dict[str, HomeEntry]:
    keys: dict[str, str] = {}
    for key, entry in entries.items():
        name = entry.place(key).name
        if WILDCARD in name and WILDCARD not in entry.path:
            raise ValueError(f"the name {key!r} has a *, so its path needs one too, as in /srv/*/.hermes")
        if not is_profile_name(name.replace(WILDCARD, "x", 1)):
            raise ValueError(
                f"a home cannot be called {key!r}; write up to 64 letters, digits, - and _, and not `default`, "
                "which is the main home's profile"
            )
        if keys.setdefault(name, key) != key:
            raise ValueError(f"{keys[name]!r} and {key!r} would both be called {name}")
    return entries


Homes = Annotated[dict[str, HomeEntry], AfterValidator(_with_usable_names)]
