"""Fill in the systemd units, the launchd agent, the Windows task and the Compose stack for this machine."""

import os
import platform
import plistlib
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfoNotFoundError

import psutil
import tzlocal

from lens_exporter.commands.shipped_files import PACKAGE, shipped, template
from lens_exporter.common.errors import ExporterError

USER_UNIT = "deploy/systemd/user/lens-exporter.service"
SYSTEM_UNIT = "deploy/systemd/system/lens-exporter.service"
LAUNCH_AGENT = "deploy/launchd/lens-exporter.plist"
WINDOWS_TASK = "deploy/windows/lens-exporter.xml"
STACK = "deploy/compose"

# With these, a service finds the same package, config, time zone and vendor programs as the user's commands.
_INHERITED = "HOME", "PATH", "PYTHONPATH", "TZ", "XDG_CONFIG_HOME"
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Service:
    """The exporter as the present user would run it."""

    home: Path | None  # None where the config names all homes
    state_dir: Path
    flags: Sequence[str] = ()

    def command(self) -> list[str]:
        home = ["--hermes.home", str(self.home)] if self.home else []
        places = *home, "--state.dir", str(self.state_dir)
        return [sys.executable, "-P", "-m", "lens_exporter", "serve", *places, *self.flags]

    def environment(self) -> dict[str, str]:
        return {name: os.environ[name] for name in _INHERITED if name in os.environ}


def refuse_root(home: Path | None) -> None:
    if home and platform.system() != "Windows" and os.getuid() == 0 and (owner := home.stat().st_uid):
        raise ExporterError(f"the service would run as root, but {home} belongs to uid {owner}. Run this as that user.")


def service_files(service: Service, config_home: Path) -> dict[str, str]:
    """Those for this system."""
    refuse_root(service.home)
    if platform.system() == "Windows":
        return windows_task(service)
    if platform.system() == "Darwin":
        return launch_agent(service)
    files = systemd_units(service, config_home)
    service.state_dir.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # the system unit cannot make it
    return files


def systemd_units(service: Service, config_home: Path) -> dict[str, str]:
    command = service.command()
    if re.search(r"""["'\\$]""", command[0]):  # systemd takes these in an argument, but not in a program's path
        command.insert(0, "/usr/bin/env")
    homes = [service.home] if service.home else []  # the unit makes all others read-only too
    settings = {
        "ExecStart": _unit_words(command).replace("$", "$$") + " $ARGS",
        "Environment": _unit_words(f"{name}={value}" for name, value in service.environment().items()),
        "EnvironmentFile": "-" + _checked(config_home / "lens-exporter" / "secrets.env").replace("%", "%%"),
        "User": psutil.Process().username(),
        "RequiresMountsFor": _unit_words([*homes, service.state_dir]),
        "ReadOnlyPaths": _unit_words(homes),
        # The parent, so that the service still starts after a damaged ledger's folder is moved aside.
        "ReadWritePaths": _unit_words([service.state_dir.parent, f"-{config_home / 'monid'}"]),
    }
    return {name: _with_settings(template(name), settings) for name in (USER_UNIT, SYSTEM_UNIT)}


def launch_agent(service: Service) -> dict[str, str]:
    agent = plistlib.loads(template(LAUNCH_AGENT).encode()) | {
        "ProgramArguments": [*map(_checked, service.command())],
        "EnvironmentVariables": {name: _checked(value) for name, value in service.environment().items()},
        "StandardErrorPath": _checked(Path.home() / "Library" / "Logs" / "lens-exporter.log"),
    }
    return {LAUNCH_AGENT: plistlib.dumps(agent).decode()}


def windows_task(service: Service) -> dict[str, str]:
    python, *arguments = service.command()
    # With no console, the log has nowhere else to go.
    arguments += ["--log.file", str(service.state_dir.parent / "lens-exporter.log")]
    elements = {
        "UserId": psutil.Process().username(),
        "Command": subprocess.list2cmdline([Path(python).with_name("pythonw.exe")]),
        "Arguments": subprocess.list2cmdline(arguments),
    }

    def fill_in(element: re.Match[str]) -> str:
        name = element[1]
        return f"<{name}>{escape(_checked(elements[name]))}</{name}>"

    task = re.sub(rf"<({'|'.join(elements)})>.*</\1>", fill_in, template(WINDOWS_TASK))
    return {WINDOWS_TASK: f'<?xml version="1.0" encoding="UTF-16"?>\n{task}'}


def compose_stack(service: Service) -> dict[str, str]:
    """It mounts the main home, so without one there is no stack."""
    if service.home is None:
        return {}
    settings = {
        "HERMES_DIR": service.home,
        "HERMES_UID": os.getuid(),
        "HERMES_GID": os.getgid(),
        "TZ": _zone_name(),
        "LENS_CONFIG_DIR": "../..",
        "LENS_PACKAGE_DIR": PACKAGE,
    }
    quoted = {name: _quoted(value).replace("$", "$$") for name, value in settings.items()}
    _, _, example = template(f"{STACK}/.env.example").partition("\n\n")  # without the advice to copy it
    files = shipped(f"{STACK}/compose.yaml", f"{STACK}/Dockerfile", "requirements.txt")
    return files | {f"{STACK}/.env": _with_settings(example, quoted)}


def _zone_name() -> str:
    """Empty if it is unknown, which makes Compose ask for it."""
    try:
        return os.environ.get("TZ") or tzlocal.get_localzone_name() or ""
    except ZoneInfoNotFoundError:
        return ""


def _with_settings(text: str, settings: dict[str, str]) -> str:
    """Replaces the value in each `NAME=value` line whose name is among the settings."""
    return re.sub(r"^(\w+)=(.*)", lambda line: f"{line[1]}={settings.get(line[1], line[2])}", text, flags=re.MULTILINE)


def _unit_words(words: Iterable[object]) -> str:
    return " ".join(map(_quoted, words)).replace("%", "%%")


def _quoted(value: object) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", _checked(value)) + '"'


def _checked(value: object) -> str:
    if _UNWRITABLE.search(text := str(value)):
        raise ExporterError(f"a service cannot be given {text!r}, which has a control character or is not UTF-8.")
    return text
