"""What `make run` calls: `serve`, but on a copy of a recorded home where the machine has none of its own."""

import os
import shutil
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lens_exporter.commands import main
from lens_exporter.commands.options import home_root
from lens_exporter.commands.serve import serve
from lens_exporter.errors import ExporterError
from lens_exporter.hermes.home import NoHome

SAMPLE = Path(__file__).resolve().parents[1] / "tests" / "homes" / "hermes-0.19"


def wants_sample(flags: list[str]) -> bool:
    """Help, a bad flag and a home that is named or unreadable are all left for `serve` to answer."""
    parser = click.Command("serve", params=serve.params, add_help_option=False)
    try:
        if parser.make_context("serve", [*flags]).params["home"] is None and not os.getenv("HERMES_HOME", "").strip():
            home_root(None)
    except (click.ClickException, ExporterError) as error:
        return isinstance(error, NoHome)
    return False


def run_serve(flags: list[str]) -> None:
    main(["serve", *flags], prog_name="lens-exporter")


def serve_sample(flags: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that a stop before `serve` is up cleans up too
    with TemporaryDirectory(prefix="lens-exporter-sample-") as folder:
        home = shutil.copytree(SAMPLE, Path(folder, "hermes"))
        click.echo(
            "No Hermes home was found, so this serves SAMPLE DATA: a temporary copy of a recorded home, with a "
            'temporary ledger.\nTo watch your own: make run ARGS="--hermes.home DIR"',
            err=True,
        )
        # Last, so that they win: sample data must never reach a ledger that the user keeps.
        run_serve([*flags, "--hermes.home", str(home), "--state.dir", str(Path(folder, "state"))])


if __name__ == "__main__":
    (serve_sample if wants_sample(sys.argv[1:]) else run_serve)(sys.argv[1:])
