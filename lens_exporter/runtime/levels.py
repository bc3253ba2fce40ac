"""Note the figures whose pace matters in the ledger, so that a restart forgets nothing."""

from collections.abc import Sequence
from functools import cached_property

from lens_exporter.analysis.readings import Readings
from lens_exporter.analysis.trends import Level, disks, free_level, unreadable_levels, wal_level
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.sources.hermes.storage import Storage


class LevelKeeper:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._inputs: object = None

    @cached_property
    def _noted(self) -> dict[str, tuple[float, float]]:
        return self._ledger.levels.latest()

    def note(self, readings: Sequence[Readings], now: float) -> None:
        ledger = self._ledger
        inputs = now // MINUTE, ledger.commits, [each.others for each in readings]
        if ledger.read_only or inputs == self._inputs:
            return
        levels = [free_level(name, disk) for name, disk in disks(ledger, readings).items()]
        for each in readings:
            levels += unreadable_levels(ledger, each.profile.name)
            if storage := each.of(Storage):
                levels.append(wal_level(each.profile.name, storage))
        if due := [level for level in levels if self._is_due(level, now)]:
            with ledger.batch():
                for level in due:
                    ledger.levels.note(level.figure, now, level.value)
            self._noted.update({level.figure: (now, level.value) for level in due})
        self._inputs = inputs

    def _is_due(self, level: Level, now: float) -> bool:
        if level.figure not in self._noted:
            return True
        at, value = self._noted[level.figure]
        return abs(now - at) >= level.least_seconds and abs(level.value - value) >= level.least_change
