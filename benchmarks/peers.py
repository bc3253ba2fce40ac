"""Two other readers of a Hermes home, in a network namespace with only loopback. Hermes writes to the home."""

import json
import math
import re
import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import click

from benchmarks.figures import Figure
from benchmarks.homes import Home, Homes
from benchmarks.make_home import TEMPLATE
from benchmarks.processes import ROOT, Run, run
from tests_hermes.namespace import unshare_command

HERMES = ROOT / ".venv-hermes/bin/hermes"
TOKSCALE = ROOT / ".venv-tokscale/node_modules/@tokscale/cli-linux-x64-gnu/bin/tokscale"
# By their keys in truth.json.
_INSIGHTS_TOTALS = {
    "sessions": "Sessions",
    "turns": "User messages",
    "tool_calls": "Tool calls",
    "input_tokens": "Input tokens",
    "output_tokens": "Output tokens",
}
_TOKSCALE_TOTALS = {
    "messages": "totalMessages",
    "input_tokens": "totalInput",
    "cache_read_tokens": "totalCacheRead",
    "output_tokens": "totalOutput",
    "cost_usd": "totalCost",
}


def check_set_up() -> None:
    if not (HERMES.exists() and TOKSCALE.exists()):
        raise click.ClickException("the peers are not installed. `make bench` installs them.")
    if not unshare_command():
        raise click.ClickException("unshare cannot make a network namespace here, so the peers cannot be measured.")


def measure(homes: Homes) -> Iterator[Figure]:
    home = homes.main
    tokscale = _isolated(home, home.root, TOKSCALE, "models", "--json", "--client", "hermes")
    report = json.loads(tokscale.output)
    yield _figure("tokscale", home, [tokscale], {key: report[field] for key, field in _TOKSCALE_TOTALS.items()})

    for store in home.stores:
        _add_empty_search_index(store)
    runs = [_isolated(home, store.parent, HERMES, "insights", "--days", "365") for store in home.stores]
    totals = {
        key: sum(int(re.search(rf"{label}: +([\d,]+)", each.output)[1].replace(",", "")) for each in runs)
        for key, label in _INSIGHTS_TOTALS.items()
    }
    yield _figure("hermes insights, once for each profile", home, runs, totals)


def _isolated(home: Home, profile: Path, *command: object) -> Run:
    user = home.folder / "user"
    user.mkdir(exist_ok=True)
    env = {"PATH": "/usr/bin:/bin", "HOME": str(user), "HERMES_HOME": str(profile)}
    return run(*unshare_command(), sys.executable, "-m", "tests_hermes.namespace", *command, env=env)


def _add_empty_search_index(store: Path) -> None:
    """Hermes would otherwise index every message first, which it need not do in a real home."""
    with closing(sqlite3.connect(f"{TEMPLATE.as_uri()}?immutable=1", uri=True)) as template:
        query = "SELECT sql FROM sqlite_master WHERE name LIKE 'messages_fts%' AND (type = 'trigger' OR NOT rootpage)"
        statements = [sql for (sql,) in template.execute(query)]
    with closing(sqlite3.connect(store)) as db:
        db.executescript(";".join(statements))


def _figure(name: str, home: Home, runs: Sequence[Run], totals: Mapping[str, float]) -> Figure:
    verdicts = [
        f"{key} right" if math.isclose(found, home.total(key)) else f"{key} {found:,} instead of {home.total(key):,}"
        for key, found in totals.items()
    ]
    seconds, peak_mib = sum(each.seconds for each in runs), max(each.peak_mib for each in runs)
    detail = f"{seconds:.1f} s in all, {peak_mib:.0f} MiB; {', '.join(verdicts)}"
    return Figure(name, sum(each.cpu_seconds for each in runs), "s of CPU", detail=detail)
