"""When a vendor may be asked again."""

from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from lens_exporter.common.clock import DAY, HOUR, MINUTE

BACK_OFF_FLOOR, BACK_OFF_CEILING = 5 * MINUTE, HOUR
LONGEST_RETRY_AFTER = DAY
JITTER = 0.1


def next_due(now: float, interval: float, failures: int, asked_to_wait: float, chance: float) -> float:
    """When the next poll is due, after `failures` failed ones in a row. `chance`, from 0 to 1, adds a random delay."""
    back_off = 0.0
    if failures:
        back_off = min(max(interval, BACK_OFF_FLOOR) * 2 ** min(failures - 1, 16), BACK_OFF_CEILING)
    return now + max(interval, back_off, min(asked_to_wait, LONGEST_RETRY_AFTER)) * (1 + JITTER * chance)


def retry_after(header: str, now: float) -> float:
    """The wait that a Retry-After header asks for, in seconds; 0 if it is missing or unusable."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now)
    return 0.0
