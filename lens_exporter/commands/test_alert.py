"""`lens-exporter test-alert`."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import click

from lens_exporter.commands.options import checked_config, config_option, home_option, state_dir_option
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.ledger.inspection import inspect
from lens_exporter.model.profiles import Profile
from lens_exporter.runtime.alert_probe import SHOWN_SECONDS, Outcomes, outcomes_file, request_file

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
@config_option
def test_alert(home: Path | None, state_dir: Path | None, config_file: Path | None) -> None:
    """Send a harmless alert to the receivers under `notify`, and through Prometheus and Alertmanager.

    Run it beside `serve`, as the same user and with the same --hermes.home and --state.dir.
    """
    shared = Shared(Path(), state_dir, config_file, frozenset()).with_home(home)
    state_dir = shared.state_dir()
    if _happens((state_dir / "ledger.db").exists, _START_SECONDS) and _hand_over(state_dir):
        if outcomes := _outcomes(state_dir):
            _report(outcomes)
        else:
            click.echo(_RAISED)
            _warn_of_unloaded_receivers(shared)
        return

    absence = (
        f"no exporter is running with the state folder {state_dir}. "
        "Start `lens-exporter serve`, or name its folder with --state.dir."
    )
    config = checked_config(shared, must_send=True)
    if not config.notify.receivers:
        raise ExporterError(absence)
    click.echo(f"Warning: real alerts are not sent, as {absence}", err=True)
    _report(_send_directly(config, shared.homes(config).profiles))


def _warn_of_unloaded_receivers(shared: Shared) -> None:
    with suppress(ExporterError):  # the exporter may run with another config
        if shared.load_config().notify.receivers:
            advice = f"Nothing went to the receivers in {shared.config_path()}, as the exporter has not loaded them."
            click.echo(f"\n{advice} Restart or reload it.", err=True)


def send_test(shared: Shared, *, through_exporter: bool) -> None:
    """For `setup`. Going through a running exporter also shows that its service can reach the receivers."""
    state_dir = shared.state_dir()
    outcomes = _outcomes(state_dir) if through_exporter and _hand_over(state_dir) else None
    config = shared.load_config()
    _report(outcomes or _send_directly(config, shared.homes(config).profiles))


def _outcomes(state_dir: Path) -> Outcomes:
    """Empty if the exporter has no receivers."""
    path = outcomes_file(state_dir)

    def read() -> Outcomes:
        outcomes: Outcomes = json.loads(path.read_bytes()) if path.exists() else {}
        return outcomes

    _happens(lambda: None not in read().values(), _PATIENCE_SECONDS)
    return read()


def _send_directly(config: Config, profiles: Sequence[Profile]) -> Outcomes:
    from lens_exporter.notify.checks import send_trials  # loads apprise

    return {**send_trials(config, profiles)}


def _report(outcomes: Outcomes) -> None:
    for name, problem in outcomes.items():
        if problem == "":
            click.echo(f"{name}: the test arrived.")
        else:
            click.echo(f"{name}: the test did not arrive: {problem or 'the exporter gave no word of it'}.")
    if failed := [name for name, problem in outcomes.items() if problem != ""]:
        raise ExporterError(f"alerts do not reach {', '.join(failed)}. Check `notify` in the config, and the network.")


def _hand_over(state_dir: Path) -> bool:
    """Leaves a file for the exporter, which deletes it and raises the alert. False if no exporter is running."""
    request = request_file(state_dir)
    try:
        outcomes_file(state_dir).unlink(missing_ok=True)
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
