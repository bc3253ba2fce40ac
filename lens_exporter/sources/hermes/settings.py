"""A profile's settings, from its `config.yaml`, its `profile.yaml` and its cache of MCP tools."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lens_exporter.model.profiles import ProfileSettings, UnreadableFact
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.config_file import config_file
from lens_exporter.sources.hermes.fields import Fields, scalar
from lens_exporter.sources.hermes.small_files import TEXT_SIZE_LIMIT, Document, from_yaml, refresh_all, unreadable_in


class _Bot(NamedTuple):
    title: str = ""
    rooms: tuple[tuple[str, str], ...] = ()


class SettingsReader:
    """Keeps the last good settings of one profile."""

    def __init__(self, home: Path) -> None:
        self._config = config_file(home)
        self._bot = Document(home / "profile.yaml", _decode_bot, _Bot(), load=from_yaml, size_limit=TEXT_SIZE_LIMIT)
        self._tool_counts = Document[tuple[tuple[str, int], ...]](
            home / "cache" / "mcp_schema_cache.json", _count_tools, ()
        )
        self.settings = ProfileSettings()

    @property
    def unreadable(self) -> list[UnreadableFact]:
        return unreadable_in(self._config, self._bot, self._tool_counts)

    def refresh(self) -> None:
        refresh_all([self._config, self._bot, self._tool_counts], self._take)

    def _take(self) -> None:
        self.settings = replace(
            self._config.content.settings,
            is_config_read=self._config.known,
            title=self._bot.content.title,
            listed_rooms=self._bot.content.rooms,
            mcp_tool_counts=self._tool_counts.content,
        )


def _decode_bot(file: Fields) -> _Bot:
    meta = file.child("ui_meta")
    rooms = [
        (name(room.get("roomId", scalar)) or name(key), name(room.get("name", scalar)))
        for key, room in meta.child("hermes-bots-groups").child("rooms").entries()
    ]
    return _Bot(name(meta.child("hermes-bots").get("title", scalar)), tuple(rooms))


def _count_tools(file: Fields) -> tuple[tuple[str, int], ...]:
    counts = [(name(server), entry.need("tools", _length)) for server, entry in file.entries()]
    return tuple((server, count) for server, count in counts if count is not None)


def _length(tools: object) -> int:
    if not isinstance(tools, list):
        raise TypeError
    return len(tools)
