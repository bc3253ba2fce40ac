"""How long a change in a Hermes home takes to show in /metrics of a real `serve`.

    python -m benchmarks.freshness [--interval 5] [--changes 12] [--invisible]

Each kind of change has a profile and a thread of its own, and is made at a random moment between two polls.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from lens_exporter.sources.hermes.gateway import HEARTBEAT_SECONDS
from tests.support import Clock
from tests.support.hermes import Hermes
from tests.support.process import ANY_PORT, EXPORTER, Process

_SCRAPE_EVERY = 0.05
_PATIENCE = 300
_INVISIBLE_PID = 2**22 + 1  # above Linux's highest


class Trial:
    """One profile, and the delays that were measured in it."""

    def __init__(self, hermes: Hermes, serve: Process, interval: float) -> None:
        self.hermes, self._serve, self._interval = hermes, serve, interval
        self.delays: list[float] = []

    def write(self, file: str, **document: Any) -> None:
        path = self.hermes.home / file
        path.parent.mkdir(exist_ok=True)
        path.with_name("incoming").write_text(json.dumps(document))
        path.with_name("incoming").replace(path)

    def wait_for(self, metric: str, value: float, having: str = "") -> None:
        """Until the profile's series with that text add up to `value`. Parsing whole scrapes would slow `serve`."""
        wanted, deadline = (f'profile="{self.hermes.home.name}"', having), time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            lines = self._serve.get("/metrics").body.decode().splitlines()
            found = [line for line in lines if line.startswith(metric + "{") and all(each in line for each in wanted)]
            if found and sum(float(line.rpartition(" ")[2]) for line in found) == value:
                return
            time.sleep(_SCRAPE_EVERY)
        raise click.ClickException(f"{metric} never became {value}\n{self._serve.log}")

    @contextmanager
    def timed(self) -> Iterator[None]:
        time.sleep(random.uniform(0, self._interval))
        began = time.monotonic()
        self.hermes.clock.now = time.time()
        yield
        self.delays.append(time.monotonic() - began)


def turn(trial: Trial, number: int) -> None:
    with trial.timed():
        trial.hermes.session().turn(usd=1)
        trial.wait_for("lens_cost_usd_total", number + 1)  # one turn was there before the start


def tool(trial: Trial, number: int) -> None:
    with trial.timed():
        session = trial.hermes.session()
        session.prompt()
        session.ask(("terminal", {"command": "sleep 600"}))
        trial.wait_for("lens_tool_start_timestamp_seconds", trial.hermes.clock.now, f'session="{session.id}"')


def cron(trial: Trial, number: int) -> None:
    with trial.timed():
        job = {"id": "report", "last_run_at": _now(), "last_status": "error", "repeat": {"completed": number}}
        trial.write("cron/jobs.json", jobs=[job])
        trial.wait_for("lens_cron_job_failure_streak", number)


def stopped(trial: Trial, _: int) -> None:
    with _gateway(trial) as process, trial.timed():
        trial.write("gateway_state.json", pid=process.pid, gateway_state="stopped")
        trial.wait_for("lens_gateway_up", 0)


def killed(trial: Trial, _: int) -> None:
    with _gateway(trial) as process, trial.timed():
        process.kill()
        trial.wait_for("lens_gateway_up", 0)


def killed_invisibly(trial: Trial, _: int) -> None:
    """The worst case: it dies just after a heartbeat."""
    beat = partial(trial.write, "state/gateway.heartbeat", pid=_INVISIBLE_PID)
    beat(updated_at=_now())
    trial.write("gateway_state.json", pid=_INVISIBLE_PID, gateway_state="running")
    trial.wait_for("lens_gateway_up", 1)
    with trial.timed():
        beat(updated_at=_now())
        trial.wait_for("lens_gateway_up", 0)


@contextmanager
def _gateway(trial: Trial) -> Iterator[subprocess.Popen[bytes]]:
    """Without a fingerprint, which differs by system, so it is known by its command line."""
    command = [sys.executable, "-c", "import sys; sys.stdin.read()", "hermes", "gateway", "run"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        trial.write("gateway_state.json", pid=process.pid, gateway_state="running")
        trial.write("state/gateway.heartbeat", pid=process.pid, updated_at=_now())
        trial.wait_for("lens_gateway_up", 1)
        yield process


def _now() -> str:
    return datetime.now(UTC).isoformat()


def _repeat(change: Callable[[Trial, int], None], trial: Trial, times: int) -> list[float]:
    for number in range(1, times + 1):
        change(trial, number)
    return trial.delays


@click.command(help=__doc__)
@click.option("--interval", default=5, type=click.IntRange(1), help="Seconds between polls.")
@click.option("--changes", default=12, type=click.IntRange(1), help="Of each kind.")
@click.option("--invisible", is_flag=True, help="Also kill a gateway whose process cannot be seen, once.")
def main(interval: int, changes: int, invisible: bool) -> None:
    plan = dict.fromkeys((turn, tool, cron, stopped, killed), (changes, interval + 1))
    if invisible:
        plan[killed_invisibly] = 1, interval + 1 + HEARTBEAT_SECONDS
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        root = Hermes(folder / "hermes", Clock(time.time() - 60))
        profiles = {change: Hermes(root.home / "profiles" / change.__name__, Clock(root.clock.now)) for change in plan}
        profiles[turn].session().turn(usd=1)  # a series that arises later is held at 0 at first
        (folder / "config.yaml").touch()
        places = "--hermes.home", root.home, "--state.dir", folder / "state", "--config.file", folder / "config.yaml"
        command = [*EXPORTER, "serve", *places, *ANY_PORT, "--poll.interval", f"{interval}s"]
        with closing(Process(command, folder)) as serve, ThreadPoolExecutor(len(plan)) as threads:
            serve.ready()
            runs = {
                change: threads.submit(_repeat, change, Trial(profiles[change], serve, interval), times)
                for change, (times, _) in plan.items()
            }
            click.echo(f"{'change':18}{'n':>3}{'median':>9}{'worst':>9}{'target':>9}  (poll interval {interval} s)")
            for change, run in runs.items():
                delays, target = run.result(), plan[change][1]
                figures = "".join(f"{each:7.2f} s" for each in (statistics.median(delays), max(delays), target))
                click.echo(
                    f"{change.__name__:18}{len(delays):3}{figures}  {'met' if max(delays) <= target else 'MISSED'}"
                )


if __name__ == "__main__":
    main()
