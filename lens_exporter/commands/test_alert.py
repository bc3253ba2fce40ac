"""`lens-exporter test-alert`."""

import time
from pathlib import Path

import click

from lens_exporter.alert_probe import SHOWN_SECONDS, request_file
from lens_exporter.commands.options import shared_options
from lens_exporter.errors import ExporterError, LedgerInUse
from lens_exporter.ledger import Ledger
from lens_exporter.places import Shared

_PATIENCE_SECONDS = 70

_RAISED = f"""\
The exporter serves the test for {SHOWN_SECONDS:g} s. Within a minute, your receiver should get LensTestAlert.

If it does not, look for the first of these that is missing:
  1. Prometheus, Status > Targets: the job lens-exporter is up.
  2. Prometheus, Alerts: LensTestAlert is firing. If it is not listed, add lens-exporter.rules.yml to rule_files.
  3. Alertmanager: it shows LensTestAlert. If not, check `alerting` in Prometheus's config.
  4. Alertmanager's log has no error from your receiver."""


@click.command("test-alert")
@shared_options
def test_alert(shared: Shared) -> None:
    """Send a harmless alert through Prometheus and Alertmanager.

    Run it beside `serve`, as the same user and with the same --hermes.home and --state.dir.
    """
    state_dir = shared.state_dir()
    if not _is_kept(state_dir):
        raise ExporterError(
            f"no exporter is running with the state folder {state_dir}. "
            "Start `lens-exporter serve`, or name its folder with --state.dir."
        )
    _hand_over(request_file(state_dir))
    click.echo(_RAISED)


def _is_kept(state_dir: Path) -> bool:
    try:
        if (state_dir / "ledger.db").exists():
            Ledger(state_dir).close()
    except LedgerInUse:
        return True
    return False


def _hand_over(request: Path) -> None:
    try:
        request.touch()
    except OSError as error:
        raise ExporterError(f"cannot write {request}: {error.strerror}. Run this as the exporter's user.") from error
    deadline = time.monotonic() + _PATIENCE_SECONDS
    try:
        while request.exists():
            if time.monotonic() > deadline:
                raise ExporterError(f"the exporter did not poll within {_PATIENCE_SECONDS} s. Look at its log.")
            time.sleep(0.1)
    finally:
        request.unlink(missing_ok=True)
