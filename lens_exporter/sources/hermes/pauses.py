"""Whether the owner has paused a profile. The reason that they typed is private, and is never kept."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.fields import Fields, moment
from lens_exporter.sources.hermes.files import file_state
from lens_exporter.sources.hermes.small_files import Document


class PauseFiles(NamedTuple):
    paused_at: float | None  # by `hermes pause`
    pause_ends_at: float | None
    parked_at: float | None  # by `hermes -p NAME gateway stop`, where one gateway serves all profiles
    unreadable: Sequence[UnreadableFact] = ()


def pause_reader(home: Path) -> Callable[[], PauseFiles]:
    stop_path, parked_path = home / "ESTOP", home / "gateway.parked"
    stop_file: Document[tuple[float | None, float | None]] = Document(stop_path, _decode_times, (None, None))

    def read() -> PauseFiles:
        stop, parked = file_state(stop_path), file_state(parked_path)
        paused_at = ends_at = None
        if stop:
            with suppress(SourceError):  # Hermes is paused by an empty or broken file too
                paused_at, ends_at = stop_file.read()
            paused_at = paused_at or stop.modified
        return PauseFiles(paused_at, ends_at, parked.modified if parked else None, stop_file.unreadable if stop else ())

    return read


def _decode_times(file: Fields) -> tuple[float | None, float | None]:
    return file.get("engaged_at", moment), file.get("expires_at", moment)
