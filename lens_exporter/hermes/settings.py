"""The few things that we read from a profile's `config.yaml`, `profile.yaml` and cache of MCP tools."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import yaml
from msgspec import Struct

from lens_exporter.errors import SourceError
from lens_exporter.facts import ProfileSettings
from lens_exporter.hermes.cells import name
from lens_exporter.hermes.files import FileState, file_state, unreadable
from lens_exporter.hermes.small_files import SmallFile, from_json

_SIZE_LIMIT = 4 * 2**20


class _Offer(Struct):
    tools: list[object]


class SettingsReader:
    """Keeps the last good settings of one profile."""

    def __init__(self, home: Path) -> None:
        self._config, self._profile = home / "config.yaml", home / "profile.yaml"
        self._states: dict[Path, FileState | None] = {}
        self._offers = SmallFile(home / "cache" / "mcp_schema_cache.json", _count_tools)
        self.settings = ProfileSettings()

    def refresh(self) -> None:
        try:
            self._read_if_changed(self._config, _with_config)
        finally:  # one broken file must not hide the other
            self._read_if_changed(self._profile, _with_profile)
        if (counts := self._offers.read() or ()) is not self.settings.mcp_tool_counts:
            self.settings = replace(self.settings, mcp_tool_counts=counts)

    def _read_if_changed(self, path: Path, update: Callable[[ProfileSettings, object], ProfileSettings]) -> None:
        if (state := file_state(path)) != self._states.get(path) or path not in self._states:
            self.settings = update(self.settings, _load(path, state))
            self._states[path] = state


def _with_config(settings: ProfileSettings, config: object) -> ProfileSettings:
    servers = _dig(config, "mcp_servers")
    return replace(
        settings,
        is_config_read=True,
        model=name(_dig(config, "model")) or name(_dig(config, "model", "default")),
        mcp_servers=tuple(name(str(server)) for server in servers) if isinstance(servers, dict) else (),
        disabled_mcp_servers=frozenset(
            name(str(server))
            for server, entry in (servers.items() if isinstance(servers, dict) else ())
            if str(_dig(entry, "enabled")).strip().lower() in ("false", "0", "no", "off")
        ),
        cost_settings=tuple(_cost_settings(config)),
        plugins=_names(_dig(config, "plugins", "enabled")) - _names(_dig(config, "plugins", "disabled")),
    )


def _cost_settings(config: object) -> Iterator[tuple[str, str]]:
    helpers = _dig(config, "auxiliary")
    keys = [("compression", "threshold_tokens"), ("compression", "proactive_prune_min_result_chars")]
    for key in keys + [("auxiliary", task, "model") for task in (helpers if isinstance(helpers, dict) else ())]:
        if isinstance(value := _dig(config, *key), str | int | float) and value != "":
            yield ".".join(map(str, key)), name(str(value))


def _count_tools(content: bytes) -> tuple[tuple[str, int], ...]:
    return tuple((name(server), len(each.tools)) for server, each in from_json(content, dict[str, _Offer]).items())


def _names(listed: object) -> frozenset[str]:
    return frozenset(map(name, listed) if isinstance(listed, list) else ())


def _with_profile(settings: ProfileSettings, profile: object) -> ProfileSettings:
    listed = _dig(profile, "ui_meta", "hermes-bots-groups", "rooms")
    rooms = [
        (name(_dig(room, "roomId")) or name(key), name(_dig(room, "name")))
        for key, room in (listed.items() if isinstance(listed, dict) else ())
    ]
    return replace(settings, title=name(_dig(profile, "ui_meta", "hermes-bots", "title")), rooms=tuple(rooms))


def _load(path: Path, state: FileState | None) -> object:
    if state is None:
        return None
    if state.size > _SIZE_LIMIT:
        raise SourceError(f"{path} is larger than {_SIZE_LIMIT // 2**20} MiB")
    try:
        return yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise unreadable(path, error) from error
    except Exception as error:  # for a bad value, PyYAML lets its converters' own exceptions through
        # The parser's own message quotes the file, which may hold secrets.
        mark = getattr(error, "problem_mark", None)
        raise SourceError(f"{path} is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None


def _dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
