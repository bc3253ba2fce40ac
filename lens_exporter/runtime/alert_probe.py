"""How `test-alert` and the daemon talk: through files beside the ledger, as the server takes no commands."""

import json
import os
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from lens_exporter.common.clock import MINUTE, Clock

if TYPE_CHECKING:
    from lens_exporter.notify.notifier import Notifier

SHOWN_SECONDS = 2.5 * MINUTE  # two scrapes, even at Prometheus's default interval

Outcomes = dict[str, str | None]  # by receiver: its problem, an empty text if it took the test, or None until then


def request_file(state_dir: Path) -> Path:
    return state_dir / "test-alert"


def outcomes_file(state_dir: Path) -> Path:
    return state_dir / "test-alert.json"


class AlertProbe:
    def __init__(self, state_dir: Path, clock: Clock) -> None:
        self._request, self._outcomes_file, self._clock = request_file(state_dir), outcomes_file(state_dir), clock
        self._taken: tuple[float, str] | None = None
        self._outcomes: Outcomes = {}
        self._lock = threading.Lock()

    def raised_at(self, notifier: "Notifier | None") -> str | None:
        """While a test is on. Taking the file away tells the command that it was seen."""
        with suppress(OSError):
            self._request.stat()  # raises if there is none
            if notifier and os.access(self._request.parent, os.W_OK):  # or the test would be sent at every poll
                with self._lock:
                    self._outcomes = dict.fromkeys(notifier.test(self._note))
                    self._write()
            self._request.unlink()
            self._taken = self._clock.monotonic(), f"{datetime.fromtimestamp(self._clock.time(), UTC):%FT%TZ}"
        return self._taken[1] if self._taken and self._clock.monotonic() - self._taken[0] < SHOWN_SECONDS else None

    def _note(self, receiver: str, problem: str) -> None:
        with self._lock:
            self._outcomes[receiver] = problem
            self._write()

    def _write(self) -> None:
        with suppress(OSError):
            draft = self._outcomes_file.with_suffix(".new")
            draft.write_text(json.dumps(self._outcomes), encoding="utf-8")
            draft.replace(self._outcomes_file)
