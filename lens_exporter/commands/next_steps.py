"""What to do after `lens-exporter install`, as commands to paste."""

import os
import shutil
import stat
from collections.abc import Collection
from pathlib import Path

import platformdirs

from lens_exporter.commands.service_files import LAUNCH_AGENT, STACK, SYSTEM_UNIT, USER_UNIT, WINDOWS_TASK
from lens_exporter.commands.shell import continued, is_powershell, quoted

_DEBIANS_ALERTMANAGER = "prometheus-alertmanager"


def next_steps(folder: Path, files: Collection[str], config: Path, named_home: Path | None, *, has_hermes: bool) -> str:
    def path(name: str) -> str:
        return quoted(folder / name)

    flags = f" --hermes.home {quoted(named_home)}" if named_home else ""
    lines = ["The commands are for PowerShell.", ""] if is_powershell() else []
    lines += [f"1. Say where alerts go, in {path('alerts/alertmanager.yml')}"]
    if os.name == "posix" and folder.stat().st_mode & stat.S_IXOTH:
        lines += [f"   Other users could read a token there. To stop that: chmod 700 {quoted(folder)}"]
    lines += ["", "2. Start the exporter:" if has_hermes else "2. On the machine that has Hermes, start the exporter:"]
    lines += start_commands(folder, files) or [f"     lens-exporter serve{flags}"]
    if not has_hermes:
        lines += [
            "   or try it here with made-up data. Its log has the command for step 4:",
            f"     lens-exporter demo --dir {quoted(Path.home() / 'lens-demo')}",
        ]
    lines += [
        "",
        "3. Add the job and the rules to your Prometheus, or run one with Alertmanager, each in a terminal:",
        *_start_prometheus(folder),
        "",
        "4. Send yourself an alert:",
        f"     lens-exporter test-alert{flags}",
        "",
    ]
    if f"{STACK}/compose.yaml" in files:
        lines += [
            "With Docker, this replaces steps 2 to 4, and adds Grafana at http://127.0.0.1:3030 (admin, admin):",
            f"     cd {path(STACK)}",
            "     docker compose up --build --wait",
            "     docker compose exec lens-exporter lens-exporter test-alert",
            "",
        ]
    example = "" if config.parent == folder else f" (see the example {path('config.yaml')}, which Docker reads)"
    lines += [f"Budgets and thresholds go in {quoted(config)}{example}", "`lens-exporter doctor` checks it."]
    return "\n".join(lines)


def start_commands(folder: Path, files: Collection[str]) -> list[str]:
    """Empty if no service was written."""
    if USER_UNIT in files:
        return [
            f"     systemctl --user enable --now {quoted(folder / USER_UNIT)}",
            "     loginctl enable-linger",
            "   or, on a server, with Hermes's files read-only:",
            f"     sudo cp {quoted(folder / SYSTEM_UNIT)} /etc/systemd/system/",
            "     sudo systemctl enable --now lens-exporter",
        ]
    if LAUNCH_AGENT in files:
        return [
            f"     mkdir -p ~/Library/LaunchAgents && cp {quoted(folder / LAUNCH_AGENT)} ~/Library/LaunchAgents/",
            "     launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/lens-exporter.plist",
        ]
    if WINDOWS_TASK in files:
        return [
            f"     schtasks /Create /F /TN lens-exporter /XML {quoted(folder / WINDOWS_TASK)}",
            "     schtasks /Run /TN lens-exporter",
        ]
    return []


def _start_prometheus(folder: Path) -> list[str]:
    def data_folder(program: str) -> str:
        if is_powershell():  # which expands no ~ for a program
            return quoted(platformdirs.user_state_path(program, appauthor=False))
        return f"~/.local/state/{program}"

    alertmanager = _DEBIANS_ALERTMANAGER if shutil.which(_DEBIANS_ALERTMANAGER) else "alertmanager"
    return [
        *continued(
            f"     prometheus --config.file={quoted(folder / 'deploy/prometheus/prometheus.yml')}",
            f"       --web.listen-address=127.0.0.1:9090 --storage.tsdb.path {data_folder('prometheus')}",
            "       --storage.tsdb.retention.time=2y",
        ),
        *continued(
            f"     {alertmanager} --config.file={quoted(folder / 'alerts/alertmanager.yml')}",
            f"       --web.listen-address=127.0.0.1:9093 --storage.path {data_folder('alertmanager')}",
            "       --data.retention=768h --cluster.listen-address=",  # or it forgets what it has sent after 5 days
        ),
    ]
