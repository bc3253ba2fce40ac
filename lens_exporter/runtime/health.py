"""Run each collector so that its failure touches no other, and keep how it went."""

import logging
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from lens_exporter.common.clock import Clock
from lens_exporter.common.errors import OUT_OF_MEMORY, ExporterError
from lens_exporter.model.profiles import CollectorHealth

log = logging.getLogger(__name__)


class Health:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        # By profile, then collector. The profile is empty for a collector of the whole home.
        self.by_profile: dict[str, dict[str, CollectorHealth]] = defaultdict(dict)

    @contextmanager
    def running(self, collector: str, profile: str = "") -> Iterator[None]:
        """Logs a failure when it begins and ends, not on every poll."""
        before = self.by_profile[profile].get(collector) or CollectorHealth()
        fields = {"collector": collector} | ({"profile": profile} if profile else {})
        began = time.perf_counter()
        try:
            yield
        except Exception as raised:
            error = raised if isinstance(raised, ExporterError) else _unexpected(raised)
            if str(error) != str(before.error):
                log.error("%s", error, extra=fields)
            # Their frames would keep all that was being read, and leave the next attempt less memory.
            error.__traceback__ = error.__cause__ = error.__context__ = None
            after = CollectorHealth(error, time.perf_counter() - began, before.last_success)
        else:
            if before.error:
                log.info("the collector works again", extra=fields)
            after = CollectorHealth(None, time.perf_counter() - began, self._clock.time())
        self.by_profile[profile][collector] = after

    def works(self, collector: str, profile: str) -> bool:
        """True also before its first run."""
        health = self.by_profile[profile].get(collector)
        return health is None or health.error is None

    def all_work(self, profile: str) -> bool:
        return not any(each.error for each in self.by_profile[profile].values())

    def confirm(self, profile: str) -> None:
        """For a profile whose files have not changed: that check stands for a run of each of its collectors."""
        now, health = self._clock.time(), self.by_profile[profile]
        health |= {name: CollectorHealth(None, each.duration, now) for name, each in health.items()}

    def errors(self) -> list[Exception]:
        return [each.error for health in self.by_profile.values() for each in health.values() if each.error]


def _unexpected(error: Exception) -> ExporterError:
    """Where it happened, but not its message, which may quote a conversation."""
    if isinstance(error, MemoryError):
        return ExporterError(OUT_OF_MEMORY)
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " > ".join(f"{frame.name}:{frame.lineno}" for frame in frames)
    return ExporterError(f"a bug in lens-exporter, please report it: {type(error).__name__} in {places}")
