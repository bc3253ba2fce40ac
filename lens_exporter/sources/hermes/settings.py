"""A profile's settings, from its `config.yaml`, its `profile.yaml` and its cache of MCP tools."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.config_file import config_file
from lens_exporter.sources.hermes.small_files import (
    TEXT_SIZE_LIMIT,
    SmallFile,
    dig,
    entries,
    from_json,
    from_yaml,
    refresh_all,
)


class _Offer(Struct):
    tools: list[object]


class _Bot(NamedTuple):
    title: str = ""
    rooms: tuple[tuple[str, str], ...] = ()


class SettingsReader:
    """Keeps the last good settings of one profile."""

    def __init__(self, home: Path) -> None:
        self._config = config_file(home)
        self._bot = SmallFile(home / "profile.yaml", _parse_bot, _Bot(), TEXT_SIZE_LIMIT)
        self._offers = SmallFile(home / "cache" / "mcp_schema_cache.json", _count_tools, None)
        self.settings = ProfileSettings()

    def refresh(self) -> None:
        refresh_all([self._config, self._bot, self._offers], self._take)

    def _take(self) -> None:
        self.settings = replace(
            self._config.content.settings,
            is_config_read=self._config.known,
            title=self._bot.content.title,
            listed_rooms=self._bot.content.rooms,
            mcp_tool_counts=self._offers.content or (),
        )


def _parse_bot(content: bytes) -> _Bot:
    meta = dig(from_yaml(content), "ui_meta")
    rooms = [
        (name(dig(room, "roomId")) or name(key), name(dig(room, "name")))
        for key, room in entries(meta, "hermes-bots-groups", "rooms")
    ]
    return _Bot(name(dig(meta, "hermes-bots", "title")), tuple(rooms))


def _count_tools(content: bytes) -> tuple[tuple[str, int], ...]:
    return tuple((name(server), len(each.tools)) for server, each in from_json(content, dict[str, _Offer]).items())
