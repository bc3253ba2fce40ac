"""Measure the exporter on made-up homes: all MEASUREMENTS, or those named. Needs Linux.

Exits 1 if a total is wrong or, on the large home, if a target is missed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import first_import, growth, idle, long_session, many_homes, pages, peers, poll, restart, rules, scrape
from benchmarks.homes import Home, Homes
from benchmarks.processes import run_module

# Those that change the home come last.
_IN_ORDER = first_import, restart, idle, many_homes, scrape, rules, long_session, pages, poll, growth, peers
_MEASUREMENTS = {module.__name__.rpartition(".")[2].replace("_", "-"): module for module in _IN_ORDER}
_SMALLER = {"large": "usual", "usual": "tiny", "tiny": "tiny"}
_MADE_HOME = click.Path(exists=True, file_okay=False, path_type=Path)


def _made_home(context: click.Context, option: click.Parameter, folder: Path | None) -> Path | None:
    if folder and not (folder / "truth.json").exists():
        raise click.BadParameter(f"{folder} has no truth.json. Write a home with `python -m benchmarks.make_home`.")
    return folder


@click.command(help=f"{__doc__}\nThe measurements: {', '.join(_MEASUREMENTS)}.")
@click.argument("names", metavar="[MEASUREMENTS]...", nargs=-1, type=click.Choice([*_MEASUREMENTS]))
@click.option("--size", type=click.Choice([*_SMALLER]), default="large", show_default=True)
@click.option("--home", type=_MADE_HOME, callback=_made_home, help="Copy this home of that size, and write none.")
@click.option("--smaller-home", type=_MADE_HOME, callback=_made_home, help="The same for the next smaller size.")
def main(names: tuple[str, ...], size: str, home: Path | None, smaller_home: Path | None) -> None:
    chosen = [module for name, module in _MEASUREMENTS.items() if name in names or not names]
    if peers in chosen:
        peers.check_set_up()
    run_module("compileall", "-q", "lens_exporter")  # as an install does, so that no start has to
    is_missed = False
    with TemporaryDirectory() as scratch:
        homes = Homes(
            Home(Path(scratch, "main"), size, home),
            Home(Path(scratch, "smaller"), _SMALLER[size], smaller_home),
            Home(Path(scratch, "long"), "long"),
        )
        for module in chosen:
            for figure in module.measure(homes):
                figure = figure if size == "large" else figure._replace(most=None)
                is_missed |= figure.is_missed
                click.echo(figure)
    sys.exit(is_missed)


if __name__ == "__main__":
    main()
