#!/usr/bin/env python3
"""What the brake's plugin adds to a model call that is not held. The target is 0.2 ms at the median."""

import argparse
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from lens_exporter import brake_plugin
from lens_exporter.brake.files import BrakeFiles, HoldList, ProfileHolds
from lens_exporter.commands.plugin_files import add_plugin, brake_for
from lens_exporter.model.holds import Cover, Hold, HoldKind, Subject
from lens_exporter.sources.hermes.brake import InstalledBrake


def hold_another_session(home: Path, state_dir: Path) -> None:
    sys.modules["hermes_constants"] = SimpleNamespace(get_hermes_home=lambda: Path(home))
    add_plugin(brake_for(state_dir), home)
    now, subject = time.time(), Subject(HoldKind.SESSION, "default", "held")
    hold = Hold(
        "3fa1c09e", subject, "repeated_calls", 5, 5, now, now + 3600, Cover(sessions=("held",)), reply="x" * 300
    )
    own = ProfileHolds(InstalledBrake(home).settings().key, "", (hold,))
    BrakeFiles(state_dir).save_holds(HoldList(now, now + 3600, (own,)))


def is_let_through(session: str) -> bool:
    return brake_plugin.on_model_call({}, lambda _: True, session_id=session, turn_id=f"{session}:a:b") is True


def measure(calls: int, pause: float) -> list[float]:
    """Milliseconds for each call."""
    costs = []
    for _ in range(calls):
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        is_let_through("free")
        costs.append((time.perf_counter() - start) * 1000)
    return costs


def show(case: str, costs: list[float]) -> float:
    median, p99 = statistics.median(costs), statistics.quantiles(costs, n=100)[-1]
    print(f"{case}: median {median:.3f} ms, 99th percentile {p99:.3f} ms, in {len(costs)} calls")
    return median


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--pause", type=float, default=0, help="seconds between calls, to let caches go cold")
    args = parser.parse_args()
    with TemporaryDirectory() as home, TemporaryDirectory() as state_dir:
        hold_another_session(Path(home), Path(state_dir))
        if is_let_through("held") or not is_let_through("free"):
            sys.exit("the plugin does not obey the file, so the times would mean nothing")
        show("another session held", measure(args.calls, args.pause))
        BrakeFiles(Path(state_dir)).save_holds(HoldList(time.time(), time.time() + 3600))
        sys.exit(show("no hold", measure(args.calls, args.pause)) >= 0.2)
