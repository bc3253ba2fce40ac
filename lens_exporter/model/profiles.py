"""A Hermes profile, its settings, and how reading it went."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lens_exporter.model.names import room_digest

DEFAULT_PROFILE = "default"
MAIN_HOME = ""  # in place of a name under `homes` in the config

HomeNameOf = Callable[[str], str]  # given a profile's name


class Profile(NamedTuple):
    """In the home `west`, the profiles that Hermes calls `default` and `ops` have the names `west` and `west.ops`."""

    name: str
    home: Path  # its own folder
    home_name: str = MAIN_HOME

    @property
    def hermes_name(self) -> str:
        return DEFAULT_PROFILE if self.is_root else self.name.rpartition(".")[2]

    @property
    def root_name(self) -> str:
        """The name of its home's default profile."""
        return self.home_name or DEFAULT_PROFILE

    @property
    def is_root(self) -> bool:
        return self.name == self.root_name

    def name_for(self, hermes_name: str) -> str:
        """Our name for the profile that this one's Hermes calls so."""
        if hermes_name == DEFAULT_PROFILE:
            return self.root_name
        return f"{self.home_name}.{hermes_name}" if self.home_name else hermes_name


class Folder(NamedTuple):
    """What a profile's folder keeps when it is renamed, and a copy does not get."""

    inode: int
    settings_changed: int  # the oldest ctime of its settings files, in nanoseconds; 0 with none


@dataclass(frozen=True, slots=True)
class ProfileSettings:
    is_config_read: bool = False
    title: str = ""
    model: str = ""
    log_level: str = ""  # empty where it is not set
    mcp_servers: tuple[str, ...] = ()
    has_every_mcp_server: bool = True  # false if their list is unreadable
    disabled_mcp_servers: frozenset[str] = frozenset()
    mcp_tool_counts: tuple[tuple[str, int], ...] = ()
    cost_settings: tuple[tuple[str, str], ...] = ()  # those that findings name, where they are set
    plugins: frozenset[str] | None = frozenset()  # the enabled ones; None if their list is unreadable
    listed_rooms: tuple[tuple[str, str], ...] = ()  # the id and the name of each Group Chat room

    @property
    def rooms(self) -> list[tuple[str, str]]:
        """Each value of a session's `room` that is a real room, and what to call it. Older titles hold its name."""
        return [
            (room_digest(title), name or room_id)
            for room_id, name in self.listed_rooms
            for title in (room_id, name)
            if title
        ]


class UnreadableFact(NamedTuple):
    """Something in one of Hermes's files that is in a format we do not know. It holds none of the file's content."""

    file: Path
    fact: str  # such as `jobs.*.enabled`


class CollectorHealth(NamedTuple):
    error: Exception | None = None
    duration: float = 0
    last_success: float = 0
