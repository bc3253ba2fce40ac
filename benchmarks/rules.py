"""The first import with all twelve rule presets, until each turn in the window is graded."""

import re
from collections.abc import Iterator

import click

from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.processes import ROOT, longest_read_ms


def measure(homes: Homes) -> Iterator[Figure]:
    home, floor = homes.main, homes.main.floor_seconds
    result = home.once(home.folder / "state with rules", ROOT / "benchmarks" / "presets.yaml")
    verdicts, waiting = (
        sum(map(float, re.findall(rf"^{metric}{{.*}} (\S+)$", result.output, re.MULTILINE)))
        for metric in ("lens_rule_verdicts", "lens_rule_waiting_turns")
    )
    if waiting or not verdicts:
        raise click.ClickException(f"{waiting:.0f} turns were left ungraded, and there are {verdicts:.0f} verdicts")
    detail = (
        f"{result.cpu_seconds:.1f} s, {result.peak_mib:.0f} MiB, {verdicts:,.0f} verdicts, "
        f"longest read {longest_read_ms(result.log):.0f} ms"
    )
    yield Figure("First import with twelve rules", result.cpu_seconds / floor, "floors", detail=detail)
