"""What `lens-exporter silence` has asked for. It is a file of its own, as only the daemon may write the ledger."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path

import msgspec

from lens_exporter.sources.hermes.small_files import SmallFile


class Silence(msgspec.Struct, frozen=True):
    until: float
    alert: str = ""  # empty for all
    profile: str = ""

    def covers(self, alert: str, profile: str) -> bool:
        return self.alert in ("", alert) and self.profile in ("", profile)

    def describe(self, zone: tzinfo | None) -> str:
        whose = f" of profile {self.profile}" if self.profile else ""
        until = datetime.fromtimestamp(self.until, zone).astimezone(zone)
        return f"{self.alert or 'Every alert'}{whose} is silenced until {until:%a %d %b %H:%M %Z}."


class Silences:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "silences.json"
        self._file = SmallFile[list[Silence]](self.path, msgspec.json.Decoder(list[Silence]).decode, [])

    def in_force(self, now: float) -> list[Silence]:
        """Raises SourceError if the file cannot be read."""
        return [each for each in self._file.read() if each.until > now]

    def save(self, silences: Sequence[Silence]) -> None:
        draft = self.path.with_suffix(".new")
        draft.write_bytes(msgspec.json.encode(silences))
        draft.replace(self.path)
