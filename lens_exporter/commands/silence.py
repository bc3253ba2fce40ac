"""`lens-exporter silence`."""

import time
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import click

from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.commands.options import config_option, home_option, state_dir_option
from lens_exporter.common.clock import DAY
from lens_exporter.common.durations import parse_duration
from lens_exporter.common.errors import ExporterError
from lens_exporter.config.places import Shared
from lens_exporter.notify.silences import Silence, Silences


def _length(text: str) -> float:
    if text.lower() == "off":
        return 0
    if (seconds := parse_duration(text)) > 365 * DAY:
        raise ValueError("it can be at most 1y. To turn an alert off for good, set its threshold to off")
    return seconds


@click.command()
@click.argument("seconds", metavar="[DURATION|off]", type=_length, required=False)
@click.option("--alert", "alerts", multiple=True, metavar="NAME", help="Only this alert. It can be repeated.")
@click.option("--profile", metavar="NAME", help="Only this profile's alerts.")
@home_option
@state_dir_option
@config_option
def silence(
    seconds: float | None,
    alerts: tuple[str, ...],
    profile: str | None,
    home: Path | None,
    state_dir: Path | None,
    config_file: Path | None,
) -> None:
    """Send no alerts to the receivers under `notify` for a while, as in `silence 2h`.

    `off` ends it, and with no argument it shows what is silenced. What still fires at the end is sent then.
    """
    shared = Shared(Path(), state_dir, config_file, frozenset()).with_home(home)
    state_dir, config, now = shared.state_dir(), shared.load_config(), time.time()
    if not (state_dir / "ledger.db").exists():
        raise ExporterError(f"no exporter has run with the state folder {state_dir}. Name its folder with --state.dir.")
    names = [_known("--alert", each, {alert.name for alert in ALERTS}) for each in alerts] or [""]
    profile = (
        "" if profile is None else _known("--profile", profile, [each.name for each in shared.homes(config).profiles])
    )

    file = Silences(state_dir)
    ends_all = seconds == 0 and not (alerts or profile)
    silences = [] if ends_all else file.in_force(now)
    if seconds is not None:
        asked = [Silence(now + seconds, name, profile) for name in names]
        if seconds:
            silences = [each for each in silences if not (each.alert in names and each.profile == profile)] + asked
        else:
            silences = [each for each in silences if not any(end.covers(each.alert, each.profile) for end in asked)]
        try:
            file.save(silences)
        except OSError as error:
            raise ExporterError(
                f"cannot write {file.path}: {error.strerror}. Run this as the exporter's user."
            ) from error
    click.echo("\n".join(each.describe(config.timezone) for each in silences) or "Nothing is silenced.")
    if silences:
        click.echo("To end that sooner, run `lens-exporter silence off`. Alertmanager has silences of its own.")


def _known(flag: str, given: str, known: Collection[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    if name := by_lower.get(given.strip().lower()):
        return name
    close = get_close_matches(given.lower(), by_lower, n=1)
    hint = f" Did you mean {by_lower[close[0]]}?" if close else ""
    raise click.BadParameter(f"there is no {given!r}.{hint}", param_hint=flag)
