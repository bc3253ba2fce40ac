"""The command line: one module a command."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from lens_exporter import __version__
from lens_exporter.common.errors import ExporterError

COMMANDS = (
    "setup", "serve", "status", "once", "demo", "doctor", "install", "test-alert", "silence", "release", "backfill",
    "digest", "spend", "sessions", "session", "failures", "models",
)  # fmt: skip
GARBAGE_THRESHOLD = 50_000  # a batch has this many objects, so the default would collect far too often


class _Group(click.Group):
    """Imports only the command that is run, as the libraries of the others would slow its start."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
        return command

    def main(self, *args: Any, **options: Any) -> Any:
        if sys.platform == "win32":
            # Redirected output is otherwise in a legacy code page, and fails on a name that it cannot spell.
            for stream in (sys.stdout, sys.stderr):
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> object:
        gc.set_threshold(GARBAGE_THRESHOLD)
        atexit.register(gc.freeze)  # skips the garbage collection at exit, which takes a tenth of a report's time
        try:
            return super().invoke(ctx)
        except ExporterError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lens-exporter")
def main() -> None:
    """A read-only Prometheus exporter for Hermes Agent."""
