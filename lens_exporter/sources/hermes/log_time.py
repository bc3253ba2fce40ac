"""Log stamps are the writer's local time, with no offset."""

from datetime import UTC, datetime, tzinfo
from functools import lru_cache

from lens_exporter.common.clock import HOUR, MINUTE, QUARTER


def log_time(stamp: int, zone: tzinfo | None, not_before: float, not_after: float) -> float:
    """Epoch seconds. The bounds choose between the two readings of the hour that autumn repeats."""
    wall = stamp / 1000
    first, second = _offsets(stamp // 1000 // QUARTER, zone)
    if first != second and wall - first < not_before - MINUTE and wall - second <= not_after + MINUTE:
        return wall - second
    return wall - first


def zone_error(stamped_at: float, written_at: float) -> float:
    """The difference between a line's stamp and its write, if only a wrong zone explains it; otherwise 0."""
    offset = round((stamped_at - written_at) / QUARTER) * QUARTER
    return offset if abs(stamped_at - written_at - offset) < 2 and abs(offset) <= 26 * HOUR else 0


@lru_cache(maxsize=1024)
def _offsets(quarter: int, zone: tzinfo | None) -> tuple[float, float]:
    """Without a zone, `timestamp` uses the system's."""
    wall = quarter * QUARTER
    local = datetime.fromtimestamp(wall, UTC).replace(tzinfo=zone)
    return wall - local.timestamp(), wall - local.replace(fold=1).timestamp()
