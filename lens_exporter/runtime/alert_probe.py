"""How `test-alert` reaches the daemon: a file beside the ledger, as the server takes no commands."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from lens_exporter.common.clock import MINUTE, Clock

SHOWN_SECONDS = 2.5 * MINUTE  # two scrapes, even at Prometheus's default interval


def request_file(state_dir: Path) -> Path:
    return state_dir / "test-alert"


class AlertProbe:
    def __init__(self, state_dir: Path, clock: Clock) -> None:
        self._request, self._clock = request_file(state_dir), clock
        self._taken: tuple[float, str] | None = None

    def raised_at(self) -> str | None:
        """While a test is on. Taking the file away tells the command that it was seen."""
        with suppress(OSError):
            self._request.unlink()
            self._taken = self._clock.monotonic(), f"{datetime.fromtimestamp(self._clock.time(), UTC):%FT%TZ}"
        return self._taken[1] if self._taken and self._clock.monotonic() - self._taken[0] < SHOWN_SECONDS else None
