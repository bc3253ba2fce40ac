"""The brake's two files in the state folder. Releases have their own, as only the daemon may write the ledger."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lens_exporter import brake_plugin
from lens_exporter.common.errors import SourceError
from lens_exporter.model.holds import Hold, Release
from lens_exporter.sources.hermes.small_files import SmallFile


class ProfileHolds(msgspec.Struct, frozen=True):
    key: str  # that of its plugin; empty where it has none
    stamp: str  # tells it from a copy with the same key
    holds: tuple[Hold, ...]


class HoldList(msgspec.Struct, frozen=True):
    """The plugin reads these fields by name, and may be older than the exporter."""

    written_at: float = 0
    lapses_at: float = 0
    profiles: tuple[ProfileHolds, ...] = ()
    format: int = brake_plugin.FORMAT

    @property
    def holds(self) -> list[Hold]:
        return [hold for profile in self.profiles for hold in profile.holds]


class BrakeFiles:
    """A file that cannot be read counts as empty."""

    def __init__(self, state_dir: Path) -> None:
        self.holds_path, self._releases_path = state_dir / brake_plugin.HOLDS, state_dir / "releases.json"
        self._holds = SmallFile(self.holds_path, msgspec.json.Decoder(HoldList).decode, HoldList())
        self._releases = SmallFile[list[Release]](self._releases_path, msgspec.json.Decoder(list[Release]).decode, [])

    def hold_list(self) -> HoldList:
        with suppress(SourceError):
            return self._holds.read()
        return HoldList()

    def releases(self) -> list[Release]:
        with suppress(SourceError):
            return self._releases.read()
        return []

    def save_holds(self, holds: HoldList) -> None:
        _replace(self.holds_path, holds)

    def save_releases(self, releases: Sequence[Release]) -> None:
        _replace(self._releases_path, releases)


def _replace(path: Path, content: object) -> None:
    draft = path.with_suffix(f".{os.getpid()}.new")  # the daemon and `release` may write at once
    try:
        draft.write_bytes(msgspec.json.encode(content))
        draft.chmod(0o644)  # whatever the umask, and after sudo; the folder decides who may come in
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
