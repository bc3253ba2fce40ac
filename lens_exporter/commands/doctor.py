"""`lens-exporter doctor`."""

import json
import time
from dataclasses import asdict
from pathlib import Path

import click

from lens_exporter.commands import options
from lens_exporter.commands.ledger_access import print_output
from lens_exporter.config.places import Shared
from lens_exporter.doctor.examination import examine
from lens_exporter.doctor.text import as_text


@click.command()
@options.home_option
@options.state_dir_option
@options.config_option
@options.web_config_option
@options.collector_options
@options.log_options
@click.option("--format", "form", type=click.Choice(["text", "json"], False), default="text", show_default=True)
def doctor(
    home: Path | None,
    state_dir: Path | None,
    config_file: Path | None,
    web_config_file: Path | None,
    collectors: frozenset[str],
    form: str,
) -> None:
    """Check the set-up, and say what to fix.

    It contacts nothing and changes nothing. It exits with 1 if the exporter could not start, or could not read
    something.
    """
    report = examine(home, Shared(Path(), state_dir, config_file, collectors), web_config_file, time.time())
    text = json.dumps({"ok": report.ok, **asdict(report)}, indent=2) + "\n" if form == "json" else as_text(report)
    print_output(text.encode(), "report")
    if not report.ok:
        raise SystemExit(1)
