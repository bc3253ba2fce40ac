"""Measure the first import of a made-up home against floor.py, and check its totals. Needs Linux or macOS.

Exits 1 if a total is wrong or, on the large home, if a target is missed.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

HERE = Path(__file__).parent
MOST_FLOORS, MOST_MIB, MOST_LEDGER_SHARE = 5, 200, 0.06
TRUTH_KEYS = {
    "lens_cost_usd_total": "cost_usd",
    "lens_model_calls_total": "api_call_count",
    "lens_sessions_started_total": "sessions",
    "lens_turns_total": "turns",
    "lens_tool_calls_total": "tool_calls",
    "lens_tool_failures_total": "tool_failures",
}


class Run(NamedTuple):
    cpu_seconds: float
    peak_mib: float
    output: str


def run(*arguments: object) -> Run:
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(usage.ru_utime + usage.ru_stime, peak_bytes / 2**20, output)


def wrong_totals(scrape: str, truth: dict[str, dict[str, float]]) -> list[str]:
    found: Counter[tuple[str, str]] = Counter()
    for family in text_string_to_metric_families(scrape):
        for name, labels, value, *_ in family.samples:
            key = f"{labels['lane']}_tokens" if name == "lens_tokens_total" else TRUTH_KEYS.get(name)
            if key:
                found[labels["profile"], key] += value
    return [
        f"{profile} {key}: {found[profile, key]} instead of {expected}"
        for profile, totals in truth.items()
        for key, expected in totals.items()
        if key != "messages" and not math.isclose(found[profile, key], expected, rel_tol=0, abs_tol=1e-6)
    ]


def measure(home: Path, scratch: Path, runs: int) -> tuple[float, float, float]:
    truth = json.loads((home / "truth.json").read_text())
    store_bytes = sum(path.stat().st_size for path in home.rglob("state.db"))
    (scratch / "config.yaml").touch()
    run(HERE / "floor.py", home)  # fills the page cache, which would otherwise slow the floor alone
    ratios, peak_mib = [], 0.0
    for number in range(runs):
        state = scratch / f"state{number}"
        flags = ["--hermes.home", home, "--state.dir", state, "--config.file", scratch / "config.yaml"]
        floor = run(HERE / "floor.py", home)
        first = run("-m", "lens_exporter", "once", "--log.level", "error", *flags)
        again = run("-m", "lens_exporter", "once", "--log.level", "error", *flags)
        if wrong := wrong_totals(first.output, truth) + wrong_totals(again.output, truth):
            sys.exit("\n".join(wrong))
        ledger_bytes = sum(path.stat().st_size for path in state.iterdir())
        ratios.append(first.cpu_seconds / floor.cpu_seconds)
        peak_mib = max(peak_mib, first.peak_mib)
        print(
            f"floor {floor.cpu_seconds:.1f} s, import {first.cpu_seconds:.1f} s, second run {again.cpu_seconds:.1f} s, "
            f"ledger {ledger_bytes / 2**20:.0f} MiB of {store_bytes / 2**20:.0f} MiB; totals exact"
        )
    return statistics.median(ratios), peak_mib, ledger_bytes / store_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=["tiny", "usual", "large"], default="large")
    parser.add_argument("--home", type=Path, help="a home that make_home.py has written, of that size")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = args.home or Path(scratch, "home")
        if not args.home:
            run(HERE / "make_home.py", home, "--size", args.size)
        floors, peak_mib, share = measure(home, Path(scratch), args.runs)
    print(f"median {floors:.2f} floors, peak memory {peak_mib:.0f} MiB, ledger {share:.1%} of the stores")
    if args.size == "large" and (floors > MOST_FLOORS or peak_mib >= MOST_MIB or share >= MOST_LEDGER_SHARE):
        sys.exit(f"a target is missed: {MOST_FLOORS} floors, {MOST_MIB} MiB, {MOST_LEDGER_SHARE:.0%}")


if __name__ == "__main__":
    main()
