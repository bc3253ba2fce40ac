"""Install and start the user's service, or say how."""

import subprocess
from pathlib import Path

import click
import psutil

from lens_exporter.commands.next_steps import start_commands
from lens_exporter.commands.service_files import SYSTEM_UNIT, USER_UNIT, Service, service_files
from lens_exporter.commands.setup.dialogue import Dialogue
from lens_exporter.commands.shell import quoted
from lens_exporter.commands.shipped_files import Outcome, write_out
from lens_exporter.commands.status_exchange import ask
from lens_exporter.common.errors import ExporterError
from lens_exporter.config.places import Shared
from lens_exporter.ledger.inspection import inspect
from lens_exporter.runtime.reader import COLLECTORS

_UNIT = "lens-exporter"
_COMMAND_SECONDS, _START_SECONDS = 120, 60
_SEE_LOG = f"journalctl --user -u {_UNIT}"


def start_service(dialogue: Dialogue, shared: Shared) -> bool:
    """True if the exporter now runs with the new config."""
    folder = Shared(shared.root, None, None, frozenset()).config_path().parent  # where `install` writes too
    service = _service(shared)
    files = service_files(service, folder.parent)
    _write(files, folder)
    has_systemd = USER_UNIT in files and Path("/run/systemd/system").is_dir()
    is_ours = USER_UNIT in files and _succeeds("systemctl", "--user", "is-active", _UNIT)
    if has_systemd and not is_ours and _succeeds("systemctl", "is-enabled", _UNIT):
        dialogue.leave(
            "The system's unit runs the exporter. To load the config:", f"     sudo systemctl restart {_UNIT}"
        )
    elif not is_ours and inspect(service.state_dir / "ledger.db").is_in_use:
        dialogue.leave("An exporter is running already. Restart it, so that it loads the config.")
    elif USER_UNIT not in files:
        dialogue.leave("Start the service. Alerts are sent only while it runs:", *start_commands(folder, files))
    elif _succeeds("systemctl", "--user", "show-environment"):
        _start_user_unit(folder / USER_UNIT, service)
        _linger(dialogue)
        return True
    elif has_systemd:
        dialogue.leave(
            "Start the service. Your user's systemd cannot be reached, as happens after su or sudo.",
            "  Log in as this user and run this again, or use the system's unit:",
            f"     sudo cp {quoted(folder / SYSTEM_UNIT)} /etc/systemd/system/",
            f"     sudo systemctl enable --now {_UNIT}",
        )
    else:
        dialogue.leave(
            "Start the exporter and keep it running, as there is no systemd here. Alerts are sent only while it runs:",
            f"     {' '.join(map(quoted, service.command()))}",
        )
    return False


def _service(shared: Shared) -> Service:
    flags = [f"--no-collector.{name}" for name in COLLECTORS if name not in shared.collectors]
    if shared.config_file:
        flags += ["--config.file", str(shared.config_path().absolute())]
    return Service(shared.main_home, shared.state_dir(), flags)


def _write(files: dict[str, str], folder: Path) -> None:
    """A file that differs may have the user's edits, so it is kept beside the new one."""
    for name, outcome in write_out(files, folder, update=False).items():
        if outcome is Outcome.DIFFERS:
            old = folder / f"{name}.old"
            old.write_bytes((folder / name).read_bytes())
            write_out({name: files[name]}, folder, update=True)
            click.echo(f"Replaced {folder / name}, and kept the one before as {old.name}")
        elif outcome is Outcome.WRITTEN and name != SYSTEM_UNIT:
            click.echo(f"Wrote {folder / name}")


def _start_user_unit(unit: Path, service: Service) -> None:
    for words in (("enable", "--force", str(unit)), ("daemon-reload",), ("restart", _UNIT)):
        if (result := _run("systemctl", "--user", *words)).returncode:
            raise ExporterError(f"`systemctl --user {words[0]}` failed: {result.stderr.strip()}")

    def has_died() -> bool:
        return not _succeeds("systemctl", "--user", "is-active", _UNIT)

    if ask(service.state_dir, _START_SECONDS, has_died) is None:
        log = _run(*_SEE_LOG.split(), "--output=cat", "--lines=5", "--no-pager").stdout.strip()
        raise ExporterError(f"the service does not start, so no alert is sent. See `{_SEE_LOG}`.\n{log}")
    click.echo(f"Started the service {_UNIT}. Its log: {_SEE_LOG}")


def _linger(dialogue: Dialogue) -> None:
    user = psutil.Process().username()
    if _run("loginctl", "show-user", user, "--property=Linger", "--value").stdout.strip() == "yes":
        return
    if _succeeds("loginctl", "--no-ask-password", "enable-linger", user):
        click.echo("Turned on lingering, so that it runs at boot and after you log out.")
    else:
        dialogue.leave(
            "The service stops when you log out. To keep it:", f"     sudo loginctl enable-linger {quoted(user)}"
        )


def _succeeds(*command: str) -> bool:
    return _run(*command).returncode == 0


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, input="", capture_output=True, errors="replace", timeout=_COMMAND_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
