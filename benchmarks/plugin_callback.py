#!/usr/bin/env python3
"""What one callback of the observer plugin costs Hermes, rotations included. The target is 0.1 ms at the median."""

import argparse
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from lens_exporter import plugin

HOOK = {
    "command": "rm -rf ./build",
    "description": "recursive delete",
    "pattern_key": "recursive delete",
    "session_key": "20260615_120000_a1b2c3",
    "surface": "cli",
    "turn_id": "20260615_120000_a1b2c3:20260615_120000_a1b2c3:0f1e2d3c",
    "tool_call_id": "call_0123456789abcdef01234567",
}


def measure(home: str, waits: int, pause: float) -> list[float]:
    """Milliseconds for each callback. Like Hermes's own, the stand-in builds a path each time."""
    sys.modules["hermes_constants"] = SimpleNamespace(get_hermes_home=lambda: Path(home))
    Path(home, "logs").mkdir()
    costs = []
    for callback in [plugin.on_request, plugin.on_response] * waits:
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        callback(**HOOK)
        costs.append((time.perf_counter() - start) * 1000)
    if not any(Path(home, "logs").iterdir()):
        sys.exit("the plugin wrote nothing, so the times mean nothing")
    return costs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waits", type=int, default=10_000, help="each is a request and a response")
    parser.add_argument("--pause", type=float, default=0, help="seconds between callbacks, to let caches go cold")
    parser.add_argument("--folder", help="a folder on the disk to measure; default: the temporary folder")
    args = parser.parse_args()
    with TemporaryDirectory(dir=args.folder) as scratch:
        costs = measure(scratch, args.waits, args.pause)
    median, p99 = statistics.median(costs), statistics.quantiles(costs, n=100)[-1]
    print(f"{len(costs)} callbacks: median {median:.3f} ms, 99th percentile {p99:.3f} ms, slowest {max(costs):.3f} ms")
