"""When the figures that people need first appear during a first import, and whether they are right by then."""

import gzip
import math
import time
from contextlib import closing
from pathlib import Path

import click

from benchmarks.new_turns import TOKENS_A_TURN, Chat
from benchmarks.processes import Daemon

_TURNS, _TURN_SECONDS = 20, 5


class EarlyFigures:
    def __init__(self, root: Path) -> None:
        """Has an old chat burn tokens, up to now."""
        with closing(Chat(root)) as chat:
            for turns_left in range(_TURNS, 0, -1):
                chat.add_turn(time.time() - turns_left * _TURN_SECONDS)
        self._session = chat.id
        self._runaway_seconds = self._windows_seconds = None
        self._windows: dict[str, float] = {}

    def look(self, daemon: Daemon) -> None:
        if self._runaway_seconds and self._windows_seconds:
            return
        lines, seconds = _scrape(daemon), daemon.cpu_seconds
        burned = _values(lines, "lens_session_hourly_tokens", f'session="{self._session}"')
        if not self._runaway_seconds and sum(burned.values()) >= _TURNS * TOKENS_A_TURN:
            self._runaway_seconds = seconds
        if not self._windows_seconds and _values(lines, "lens_budget_spent_usd", ""):
            self._windows_seconds, self._windows = seconds, _calendar_figures(lines)

    def seconds(self, daemon: Daemon) -> tuple[float, float]:
        """Of CPU, until the runaway showed and until the windows did. Call it once the daemon is ready."""
        self.look(daemon)
        final = _calendar_figures(_scrape(daemon))
        if not self._runaway_seconds or not final or final.keys() != self._windows.keys():
            raise click.ClickException("the runaway or a window did not show")
        if wrong := [series for series, value in final.items() if not math.isclose(value, self._windows[series])]:
            raise click.ClickException(f"{wrong[0]} changed after it first showed. Has a month just begun?")
        return self._runaway_seconds, self._windows_seconds


def _scrape(daemon: Daemon) -> list[str]:
    return gzip.decompress(daemon.scrape()).decode().splitlines()


def _calendar_figures(lines: list[str]) -> dict[str, float]:
    """Those that do not slide while the import runs."""
    return _values(lines, ("lens_window_", "lens_budget_spent_usd"), 'month"')


def _values(lines: list[str], names: str | tuple[str, ...], label: str) -> dict[str, float]:
    found = [line.rpartition(" ") for line in lines if line.startswith(names) and label in line]
    return {series: float(value) for series, _, value in found}
