"""The poll after one new turn in the largest profile, while Hermes holds the store open.

The polls run in a process of their own, on a clock that skips the waits between them.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.homes import Home, Homes
from benchmarks.new_turns import Chat
from benchmarks.processes import run_module

_TURNS, _POLLS_A_TURN, _INTERVAL = 24, 3, 5


class Polls(NamedTuple):
    """Seconds of CPU."""

    idle: list[float]
    after_a_turn: list[float]


def measure(homes: Homes) -> Iterator[Figure]:
    costs, floor = polls(homes.main).after_a_turn, homes.main.floor_seconds
    for name, seconds, most in ("median", statistics.median(costs), 1 / 200), ("worst", max(costs), 1 / 100):
        yield Figure(f"A poll after one new turn, {name}", seconds / floor, "floors", most, f"{1000 * seconds:.0f} ms")


@cache
def polls(home: Home) -> Polls:
    output = run_module("benchmarks.poll", home.root, home.first_import.state).output
    home.once(home.first_import.state)
    return Polls(*json.loads(output))


class _SkippingClock:
    skipped = 0.0

    def time(self) -> float:
        return time.time() + self.skipped

    def monotonic(self) -> float:
        return time.monotonic() + self.skipped


def _run_polls(root: Path, state: Path) -> Polls:
    # Imported here, as the process that starts the measurements must stay small.
    from lens_exporter.commands import GARBAGE_THRESHOLD
    from lens_exporter.config import Config
    from lens_exporter.ledger import Ledger
    from lens_exporter.runtime.poller import Poller, PollOptions

    def poll() -> float:
        clock.skipped += _INTERVAL
        began = time.process_time()
        poller.poll()
        return time.process_time() - began

    clock, costs = _SkippingClock(), Polls([], [])
    with closing(Ledger(state)) as ledger, closing(Chat(root)) as chat:
        poller = Poller(root, ledger, Config(), clock, PollOptions(interval=_INTERVAL))
        gc.set_threshold(GARBAGE_THRESHOLD)  # both as in `serve`
        gc.freeze()
        poller.poll()
        costs.idle.extend(poll() for _ in range(_TURNS))
        for _ in range(_TURNS):
            chat.add_turn(clock.time())
            costs.after_a_turn.append(poll())
            for _ in range(_POLLS_A_TURN - 1):
                poll()
    return costs


if __name__ == "__main__":
    print(json.dumps(_run_polls(*map(Path, sys.argv[1:]))))
