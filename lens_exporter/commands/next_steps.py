"""What to do after `lens-exporter install`, as commands to paste."""

import os
import shlex
import shutil
import stat
from collections.abc import Collection
from pathlib import Path

from lens_exporter.commands.service_files import LAUNCH_AGENT, STACK, SYSTEM_UNIT, USER_UNIT

_DEMO = "lens-exporter demo --dir ~/lens-demo"
_DEBIANS_NAME = "prometheus-alertmanager"


def next_steps(folder: Path, files: Collection[str], config: Path, named_home: Path | None, *, has_hermes: bool) -> str:
    def path(name: str) -> str:
        return shlex.quote(str(folder / name))

    alertmanager = _DEBIANS_NAME if shutil.which(_DEBIANS_NAME) else "alertmanager"
    flags = f" --hermes.home {shlex.quote(str(named_home))}" if named_home else ""
    lines = [f"1. Say where alerts go, in {path('alerts/alertmanager.yml')}"]
    if os.name == "posix" and folder.stat().st_mode & stat.S_IXOTH:
        lines += [f"   Other users could read a token there. To stop that: chmod 700 {path('')}"]
    lines += ["", "2. Start the exporter:" if has_hermes else "2. On the machine that has Hermes, start the exporter:"]
    if USER_UNIT in files:
        lines += [
            f"     systemctl --user enable --now {path(USER_UNIT)}",
            "     loginctl enable-linger",
            "   or, on a server, with Hermes's files read-only:",
            f"     sudo cp {path(SYSTEM_UNIT)} /etc/systemd/system/",
            "     sudo systemctl enable --now lens-exporter",
        ]
    elif LAUNCH_AGENT in files:
        lines += [
            f"     mkdir -p ~/Library/LaunchAgents && cp {path(LAUNCH_AGENT)} ~/Library/LaunchAgents/",
            "     launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/lens-exporter.plist",
        ]
    else:
        lines += [f"     lens-exporter serve{flags}"]
    if not has_hermes:
        lines += ["   or try it here with made-up data. Its log has the command for step 4:", f"     {_DEMO}"]
    lines += [
        "",
        "3. Add the job and the rules to your Prometheus, or run one with Alertmanager, each in a terminal:",
        f"     prometheus --config.file={path('deploy/prometheus/prometheus.yml')} \\",
        "       --web.listen-address=127.0.0.1:9090 --storage.tsdb.path ~/.local/state/prometheus \\",
        "       --storage.tsdb.retention.time=2y",
        f"     {alertmanager} --config.file={path('alerts/alertmanager.yml')} \\",
        "       --web.listen-address=127.0.0.1:9093 --storage.path ~/.local/state/alertmanager \\",
        "       --cluster.listen-address=",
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
    lines += [f"Budgets and thresholds go in {shlex.quote(str(config))}{example}", "docs/deployment.md has the rest."]
    return "\n".join(lines)
