"""Whether the owner has paused a profile. The reason that they typed is private, and is never kept."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.files import file_state
from lens_exporter.sources.hermes.small_files import SmallFile, dig, from_json, iso_time


class PauseFiles(NamedTuple):
    paused_at: float | None  # by `hermes pause`
    pause_ends_at: float | None
    parked_at: float | None  # by `hermes -p NAME gateway stop`, where one gateway serves all profiles


def pause_reader(home: Path) -> Callable[[], PauseFiles]:
    stop_path, parked_path = home / "ESTOP", home / "gateway.parked"
    stop_file: SmallFile[tuple[float | None, float | None]] = SmallFile(stop_path, _parse_times, (None, None))

    def read() -> PauseFiles:
        stop, parked = file_state(stop_path), file_state(parked_path)
        paused_at = ends_at = None
        if stop:
            with suppress(SourceError):  # Hermes is paused by an empty or broken file too
                paused_at, ends_at = stop_file.read()
            paused_at = paused_at or stop.modified
        return PauseFiles(paused_at, ends_at, parked.modified if parked else None)

    return read


def _parse_times(content: bytes) -> tuple[float | None, float | None]:
    document = from_json(content, object)
    return _time(dig(document, "engaged_at")), _time(dig(document, "expires_at"))


def _time(value: object) -> float | None:
    with suppress(ValueError):
        return iso_time(value) if isinstance(value, str) else None
    return None
