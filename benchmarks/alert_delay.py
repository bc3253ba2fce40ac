"""How long a runaway takes from Hermes's store to a webhook, with every shipped setting.

python -m benchmarks.alert_delay [--runaways 12] [--until-resolved] [--one-climbing]
"""

import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import click

from tests.support import Clock
from tests.support.alerting import Receiver, start_alertmanager, start_ruling_prometheus
from tests.support.hermes import Hermes
from tests.support.live import begin, finish
from tests.support.process import ANY_PORT, EXPORTER, Processes


@click.command()
@click.option("--runaways", default=12, show_default=True)
@click.option("--until-resolved", is_flag=True, help="Also wait for them to resolve, which takes over 10 minutes.")
@click.option("--one-climbing", is_flag=True, help="Instead, print the messages about one runaway (13 minutes).")
def main(runaways: int, until_resolved: bool, one_climbing: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Receiver()) as receiver:
        folders = SimpleNamespace(mktemp=lambda name: Path(tempfile.mkdtemp(dir=scratch)))
        with Processes(folders) as processes:
            hermes = Hermes(Path(scratch, "hermes"), Clock(time.time()))
            places = "--hermes.home", hermes.home, "--state.dir", Path(scratch, "state")
            exporter = processes.start(*EXPORTER, "serve", *places, *ANY_PORT).ready()
            alertmanager = start_alertmanager(
                processes, receiver, quick=False, to="telegram" if one_climbing else "webhook"
            )
            prometheus = start_ruling_prometheus(processes, [exporter], alertmanager, quick=False)
            prometheus.scraped("up", 1)
            if one_climbing:
                _follow_one(hermes, receiver)
                return

            written_at = {}
            for _ in range(runaways):
                time.sleep(random.uniform(0, 15))  # so that they fall anywhere between two scrapes
                hermes.clock.now = time.time()
                (session := hermes.session()).turn(2)
                written_at[session.id] = time.time()
            for status in ("firing", "resolved") if until_resolved else ("firing",):
                _report(receiver, status, written_at)


def _follow_one(hermes: Hermes, receiver: Receiver) -> None:
    """It loops, and its spend passes the warning, the critical level and a doubling."""
    began = time.time()
    hermes.clock.now = began
    begin(session := hermes.session("hot"))
    for _ in range(5):
        session.tool(arguments={"command": "again"})
    events, spent = [], 0
    for usd in (2, 4, 6):
        hermes.clock.now = time.time()
        session.spend(usd)
        spent += usd
        events.append((time.time(), f"Hermes has spent ${spent}"))
        time.sleep(40)
    finish(session, 0)  # before the session counts as stopped, so the loop's own end comes first
    while time.time() < began + 900 and not any("RESOLVED" in body["text"] for _, body in receiver.received):
        time.sleep(1)
    time.sleep(30)  # for a second message about the end, if there is one
    for at, text in sorted(events + [(at, body["text"]) for at, body in receiver.received]):
        click.echo(f"{at - began:4.0f} s: {text.strip()}")


def _report(receiver: Receiver, status: str, written_at: dict[str, float]) -> None:
    deadline = time.monotonic() + 900
    while not all(arrivals := [receiver.alerts(status, session=session) for session in written_at]):
        if time.monotonic() > deadline:
            raise click.ClickException(f"not every alert was {status} within 15 minutes")
        time.sleep(1)
    delays = [first["received_at"] - at for (first, *_), at in zip(arrivals, written_at.values(), strict=True)]
    click.echo(f"{status}: median {statistics.median(delays):.1f} s, worst {max(delays):.1f} s, of {len(delays)}")


if __name__ == "__main__":
    main()
