"""One `serve` for 50 small homes, which a pattern finds."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks import idle
from benchmarks.figures import Figure
from benchmarks.homes import Homes
from benchmarks.processes import run_module, serving

_HOMES = 50
_HOMES_BY_SIZE = {"tiny": 3}


def measure(homes: Homes) -> Iterator[Figure]:
    folder, count = homes.main.folder / "many", _HOMES_BY_SIZE.get(homes.main.size, _HOMES)
    for number in range(count):
        run_module("benchmarks.make_home", folder / "volumes" / f"home{number}", "--size", "tiny", "--seed", number)
    config = folder / "config.yaml"
    config.write_text('homes: {"*": volumes/*}')
    (folder / "main").mkdir()
    (folder / "main" / "config.yaml").touch()  # or the user's own home would be read too
    flags = "--hermes.home", folder / "main", "--config.file", config, "--state.dir", folder / "state"
    with serving(folder / "serve.log", *flags) as daemon:
        scrape = gzip.decompress(daemon.scrape()).decode()
        _check_cost(scrape, folder / "volumes")
        yield Figure(f"{count} homes, idle", idle.share_of_a_core(daemon), "% of a core")
        yield Figure(f"{count} homes, memory", daemon.resident_mib, "MiB")


def _check_cost(scrape: str, volumes: Path) -> None:
    truths = [json.loads(path.read_text()) for path in volumes.glob("*/truth.json")]
    expected = sum(totals["cost_usd"] for truth in truths for totals in truth.values())
    served = sum(float(line.split()[-1]) for line in scrape.splitlines() if line.startswith("lens_cost_usd_total"))
    if abs(served - expected) > 0.005:
        raise click.ClickException(f"the homes cost {expected}, but {served} is served")
