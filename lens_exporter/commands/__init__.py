"""The command line: one module a command."""

import click

from lens_exporter import __version__
from lens_exporter.commands.install import install
from lens_exporter.commands.once import once
from lens_exporter.commands.serve import serve
from lens_exporter.errors import ExporterError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ExporterError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Group, commands=[serve, once, install], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lens-exporter")
def main() -> None:
    """A read-only Prometheus exporter for Hermes Agent."""
