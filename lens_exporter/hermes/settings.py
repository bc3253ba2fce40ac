"""The few things that we read from a profile's `config.yaml` and `profile.yaml`."""

from pathlib import Path

import yaml

from lens_exporter.errors import SourceError
from lens_exporter.facts import ProfileSettings
from lens_exporter.hermes.cells import name
from lens_exporter.hermes.files import FileState, file_state, unreadable

_SIZE_LIMIT = 4 * 2**20


class SettingsReader:
    """Keeps the last good settings of one profile."""

    def __init__(self, home: Path) -> None:
        self._paths = home / "config.yaml", home / "profile.yaml"
        self._states: list[FileState | None] = []
        self.settings = ProfileSettings()

    def refresh(self) -> None:
        states = [file_state(path) for path in self._paths]
        if states == self._states:
            return
        config, profile = (_load(path, state) for path, state in zip(self._paths, states, strict=True))
        servers = _dig(config, "mcp_servers")
        self.settings = ProfileSettings(
            title=name(_dig(profile, "ui_meta", "hermes-bots", "title")),
            model=name(_dig(config, "model")) or name(_dig(config, "model", "default")),
            mcp_servers=tuple(name(str(server)) for server in servers) if isinstance(servers, dict) else (),
        )
        self._states = states


def _load(path: Path, state: FileState | None) -> object:
    if state is None:
        return None
    if state.size > _SIZE_LIMIT:
        raise SourceError(f"{path} is larger than {_SIZE_LIMIT // 2**20} MiB")
    try:
        return yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise unreadable(path, error) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the file, which may hold secrets.
        mark = getattr(error, "problem_mark", None)
        raise SourceError(f"{path} is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None


def _dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
