"""What `make run` calls: `serve`, or `demo` where the machine has no Hermes home."""

import os
import sys

import click

from lens_exporter.commands import main
from lens_exporter.commands.demo import demo
from lens_exporter.commands.serve import serve
from lens_exporter.common.errors import ExporterError
from lens_exporter.config.places import home_root
from lens_exporter.sources.hermes.home import NoHome

_PARSER = click.Command("serve", params=serve.params, add_help_option=False)


def wants_demo(flags: list[str]) -> bool:
    """Help, a bad flag and a home that is named or unreadable are all left for `serve` to answer."""
    try:
        if _PARSER.make_context("serve", [*flags]).params["home"] is None and not os.getenv("HERMES_HOME", "").strip():
            home_root(None)
    except (click.ClickException, ExporterError) as error:
        return isinstance(error, NoHome)
    return False


def demo_flags(flags: list[str]) -> list[str]:
    """Those that `demo` has too. So made-up data never reaches a ledger that the user keeps."""
    given, _, _ = _PARSER.make_parser(click.Context(_PARSER)).parse_args([*flags])
    return [f"{option.opts[0]}={given[option.name]}" for option in demo.params if option.name in given]


if __name__ == "__main__":
    arguments = ["serve", *sys.argv[1:]]
    if wants_demo(sys.argv[1:]):
        click.echo(
            'No Hermes home was found, so this runs the demo. To watch your own: make run ARGS="--hermes.home DIR"',
            err=True,
        )
        arguments = ["demo", *demo_flags(sys.argv[1:])]
    main(arguments, prog_name="lens-exporter")
