"""Read what the observer plugin left in a profile: its manifest, and the waits for approval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import yaml

from lens_exporter import plugin
from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.cells import EARLIEST, LATEST, name
from lens_exporter.sources.hermes.files import FileState, file_state, read_bytes, require_regular, unreadable

PLUGIN_NAME = "lens-exporter"
PLUGIN_FOLDER = Path("plugins", PLUGIN_NAME)
MANIFEST = "plugin.yaml"


@dataclass(frozen=True)
class ApprovalWait:
    """A request with no response. A killed Hermes never writes one, so it counts only while its tool call is open.

    Both ids are empty where Hermes gives none, as for a command inside an `execute_code` script.
    """

    call_id: str
    since: float
    turn_id: str = ""

    def began_in(self, session_id: str) -> bool:
        """Tells apart sessions whose model reuses call ids. A turn's id starts with its session's."""
        return self.turn_id.startswith(f"{session_id}:")


class _Record(msgspec.Struct):
    format: int
    event: Literal["request", "response"]
    at: Annotated[float, msgspec.Meta(gt=EARLIEST, lt=LATEST)]
    pid: int
    turn_id: str
    call_id: str


class ObserverReader:
    """Keeps the last good reading of one profile. The files are small, so a change rereads them whole."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._record_states: list[FileState | None] = [None, None]
        self._manifest_state: FileState | None = None
        self.waits: Sequence[ApprovalWait] = ()
        self.installed_version: str | None = None

    def refresh(self) -> None:
        paths = self._home / plugin.RECORDS, self._home / plugin.OLDER_RECORDS
        states = [file_state(path) for path in paths]
        if states != self._record_states:
            # Newer first: a rotation in between then shows records twice, which is harmless, and hides none.
            newer, older = (_read_end(path) for path in paths)
            self.waits = _unanswered([*older.splitlines(), *newer.splitlines()])
            self._record_states = states

        state = file_state(self._home / PLUGIN_FOLDER / MANIFEST)
        if state != self._manifest_state:
            self.installed_version = plugin_version(self._home / PLUGIN_FOLDER)
            self._manifest_state = state


def plugin_version(folder: Path) -> str | None:
    """None unless the folder holds our plugin."""
    try:
        manifest = yaml.load(_read_end(folder / MANIFEST), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise SourceError(f"{folder / MANIFEST} is not valid YAML") from None
    if isinstance(manifest, dict) and manifest.get("name") == manifest.get("author") == PLUGIN_NAME:
        return name(manifest.get("version"))
    return None


def _unanswered(lines: Iterable[bytes]) -> tuple[ApprovalWait, ...]:
    waits: dict[tuple[int, str, str], ApprovalWait] = {}
    for line in filter(None, lines):
        try:
            record = msgspec.json.decode(line, type=_Record)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            continue
        if record.format != plugin.FORMAT:
            continue
        key = record.pid, record.turn_id, record.call_id
        waits.pop(key, None)
        if record.event == "request":
            waits[key] = ApprovalWait(record.call_id, record.at, record.turn_id)
    return tuple(waits.values())


def _read_end(path: Path) -> bytes:
    """All of any file that the plugin wrote, and nothing of a missing one."""
    state = file_state(path)
    if state is None:
        return b""
    require_regular(path, state)
    try:
        return read_bytes(path, start=max(0, state.size - plugin.SIZE_LIMIT), limit=plugin.SIZE_LIMIT)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise unreadable(path, error) from error
