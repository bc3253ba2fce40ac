"""Read what the observer plugin left in a profile: its manifest, and the waits for approval."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml

from lens_exporter import plugin
from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.fields import Fields, count, moment, one_of, text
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


class ObserverReader:
    """Keeps the last good reading of one profile. The files are small, so a change rereads them whole."""

    def __init__(self, home: Path) -> None:
        self._record_paths = home / plugin.RECORDS, home / plugin.OLDER_RECORDS
        self._manifest = home / PLUGIN_FOLDER / MANIFEST
        self._record_states: list[FileState | None] = [None, None]
        self._manifest_state: FileState | None = None
        self.waits: Sequence[ApprovalWait] = ()
        self.installed_version: str | None = None
        self.unreadable: list[UnreadableFact] = []

    def refresh(self) -> None:
        try:
            self._read_waits()
        finally:  # one broken file must not hide the other
            self._read_manifest()

    def _read_waits(self) -> None:
        paths = self._record_paths
        states = [file_state(path) for path in paths]
        if states != self._record_states:
            # Newer first: a rotation in between then shows records twice, which is harmless, and hides none.
            newer, older = (_read_end(path) for path in paths)
            records = Fields([*_parse_lines(older), *_parse_lines(newer)])
            self.waits = _unanswered(records.elements())
            self.unreadable = [UnreadableFact(paths[0], each) for each in sorted(records.unreadable)]
            self._record_states = states

    def _read_manifest(self) -> None:
        state = file_state(self._manifest)
        if state != self._manifest_state:
            self.installed_version = plugin_version(self._manifest.parent)
            self._manifest_state = state


def plugin_version(folder: Path, plugin_name: str = PLUGIN_NAME) -> str | None:
    """None unless the folder holds our plugin of that name."""
    try:
        manifest = yaml.load(_read_end(folder / MANIFEST), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise SourceError(f"{folder / MANIFEST} is not valid YAML") from None
    if isinstance(manifest, dict) and (manifest.get("name"), manifest.get("author")) == (plugin_name, PLUGIN_NAME):
        return name(manifest.get("version"))
    return None


def _parse_lines(content: bytes) -> Iterator[object]:
    for line in content.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # it is empty, or was cut short
            yield msgspec.json.decode(line)


def _unanswered(records: Iterable[Fields]) -> tuple[ApprovalWait, ...]:
    waits: dict[tuple[int | None, str, str], ApprovalWait] = {}
    for record in records:
        if record.need("format", count) != plugin.FORMAT:
            record.note("format")
            continue
        is_request = record.need("event", one_of({"request": True, "response": False}))
        turn_id, call_id = record.need("turn_id", text), record.need("call_id", text)
        if is_request is None or turn_id is None or call_id is None:
            continue
        key = record.need("pid", count), turn_id, call_id
        waits.pop(key, None)
        if is_request and (since := record.need("at", moment)):
            waits[key] = ApprovalWait(call_id, since, turn_id)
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
