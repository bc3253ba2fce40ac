"""The teams that use is charged to."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from lens_exporter.config.section import Section
from lens_exporter.model.owners import NO_TEAM, Team

_MOST_TEAMS, _MOST_NAME_CHARS = 1_000, 64


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_text(value: object) -> object:
    """With a space after its colon, YAML reads `telegram: 502` as a key and a value."""
    if isinstance(value, dict) and len(value) == 1:
        ((before, after),) = value.items()
        return f"{before}: {after or ''}"
    return value


def _platform_and_id(text: str) -> str:
    if not (match := re.fullmatch(r"([\w.-]+)\s*:\s*(\S.*)", text)):
        raise ValueError("write the platform and then the id, as in telegram:502")
    return f"{match[1].lower()}:{match[2]}"


Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
Ids = Annotated[list[Annotated[Name, AfterValidator(_platform_and_id)]], BeforeValidator(_as_list)]


class Members(Section):
    users: Ids = []
    chats: Ids = []
    profiles: Names = []
    projects: Names = []
    cron_jobs: Names = []

    def team(self, name: str) -> Team:
        return Team(name, self.users, self.chats, self.profiles, self.projects, self.cron_jobs)


def _checked_names(teams: Mapping[str, Members]) -> Mapping[str, Members]:
    for name in teams:
        if name.lower() == NO_TEAM:
            raise ValueError(f"`{NO_TEAM}` stands for the use of no team; choose another name")
        if not (0 < len(name) <= _MOST_NAME_CHARS and name.isprintable()):
            raise ValueError(f"a team's name must be one line of 1 to {_MOST_NAME_CHARS} characters")
    if len({name.lower() for name in teams}) < len(teams):
        raise ValueError("a name is repeated in another case")
    return teams


Teams = Annotated[
    dict[str, Annotated[Members, BeforeValidator(lambda members: members or {})]],
    Field(max_length=_MOST_TEAMS),
    AfterValidator(_checked_names),
]
