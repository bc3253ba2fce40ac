"""`lens-exporter test-alert`."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from lens_exporter.commands.options import home_option, state_dir_option
from lens_exporter.common.errors import ExporterError
from lens_exporter.config.places import Shared, home_root
from lens_exporter.ledger.inspection import inspect
from lens_exporter.runtime.alert_probe import SHOWN_SECONDS, request_file

_START_SECONDS = 4  # for an exporter that was started by the command before this one
_PATIENCE_SECONDS = 70

_RAISED = f"""\
The exporter serves the test for {SHOWN_SECONDS:g} s. Within a minute, your receiver should get LensTestAlert.

If it does not, look for the first of these that is missing:
  1. Prometheus, Status > Targets: the job lens-exporter is up.
  2. Prometheus, Alerts: LensTestAlert is firing. If it is not listed, add lens-exporter.rules.yml to rule_files.
  3. Alertmanager: it shows LensTestAlert. If not, check `alerting` in Prometheus's config.
  4. Alertmanager's log has no error from your receiver."""


@click.command("test-alert")
@home_option
@state_dir_option
def test_alert(home: Path | None, state_dir: Path | None) -> None:
    """Send a harmless alert through Prometheus and Alertmanager.

    Run it beside `serve`, as the same user and with the same --hermes.home and --state.dir.
    """
    state_dir = Shared(home_root(home), state_dir, None, frozenset()).state_dir()
    if not (_happens((state_dir / "ledger.db").exists, _START_SECONDS) and _hand_over(state_dir)):
        raise ExporterError(
            f"no exporter is running with the state folder {state_dir}. "
            "Start `lens-exporter serve`, or name its folder with --state.dir."
        )
    click.echo(_RAISED)


def _hand_over(state_dir: Path) -> bool:
    """Leaves a file for the exporter, which deletes it and raises the alert. False if no exporter is running."""
    request = request_file(state_dir)
    try:
        request.touch()
    except OSError as error:
        raise ExporterError(f"cannot write {request}: {error.strerror}. Run this as the exporter's user.") from error
    try:
        # The ledger's lock is tried last, as holding it would stop an exporter that is just starting.
        if not (_happens(lambda: not request.exists(), _START_SECONDS) or _is_in_use(state_dir)):
            return False
        if not _happens(lambda: not request.exists(), _PATIENCE_SECONDS):
            raise ExporterError(f"the exporter did not poll within {_PATIENCE_SECONDS} s. Look at its log.")
        return True
    finally:
        request.unlink(missing_ok=True)


def _is_in_use(state_dir: Path) -> bool:
    return inspect(state_dir / "ledger.db").is_in_use


def _happens(condition: Callable[[], bool], within: float) -> bool:
    deadline = time.monotonic() + within
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()
