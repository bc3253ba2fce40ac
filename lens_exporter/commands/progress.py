"""Show how far a long read has come: a bar on a terminal, log lines otherwise."""

import logging
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger(__name__)
_LINE_EVERY_SECONDS = 5


class ImportProgress:
    """Called with the number of records that are left to read. A short poll shows nothing."""

    def __init__(self) -> None:
        self._total = 0
        self._began = self._next_line_at = 0.0
        self._bar: Progress | None = None

    def __call__(self, remaining: int) -> None:
        now = time.monotonic()
        if not remaining:
            if self._total:
                self.close()
                log.info("read Hermes's history in %.0f s", now - self._began + 1)
            return
        if not self._total:
            self._began = self._next_line_at = now
        self._total = max(self._total, remaining)
        share = 1 - remaining / self._total
        if sys.stderr.isatty() or self._bar:
            self._bar = self._bar or _start_bar()
            self._bar.update(self._bar.task_ids[0], completed=share)
        elif now >= self._next_line_at:
            log.info("reading Hermes's history: %.0f%% done, about %d records to go", 100 * share, remaining)
            self._next_line_at = now + _LINE_EVERY_SECONDS

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._total = None, 0


def _start_bar() -> "Progress":
    # Imported here, as a daemon seldom has a terminal.
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=2)
    bar.add_task("Reading Hermes's history", total=1)
    bar.start()
    return bar
