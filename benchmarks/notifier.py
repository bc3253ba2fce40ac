"""How long a runaway takes from Hermes's store to a receiver under `notify`, and what the notifier adds to a poll.

python -m benchmarks.notifier [--runaways 20]

Exits 1 if a runaway takes over 10 s.
"""

import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import click

from tests.support import Clock
from tests.support.exporter import Exporter
from tests.support.hermes import Hermes
from tests.support.inbox import Inbox
from tests.support.process import ANY_PORT, EXPORTER, Processes, eventually
from tests.support.services import Services

_TARGET_SECONDS = 10
_PROFILES, _JOBS, _POLLS = 15, 200, 24


@click.command()
@click.option("--runaways", default=20, show_default=True, help="0 measures the poll alone.")
def main(runaways: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Inbox()) as inbox:
        cost = _poll_cost(Path(scratch, "crowd"), inbox)
        click.echo(f"{_PROFILES} profiles of {_JOBS} jobs: {cost * 1000:.1f} ms of CPU a poll, on average")
        if runaways:
            delays = _delays(Path(scratch), inbox, runaways)
            click.echo(f"{runaways} runaways: median {statistics.median(delays):.1f} s, worst {max(delays):.1f} s")
            sys.exit(max(delays) > _TARGET_SECONDS)


def _delays(scratch: Path, inbox: Inbox, runaways: int) -> list[float]:
    """With every shipped setting."""
    (config := scratch / "config.yaml").write_text(f"notify: {{urls: ['{inbox.url}']}}")
    hermes, written_at = Hermes(scratch / "hermes", Clock(time.time())), {}
    with Processes(SimpleNamespace(mktemp=lambda name: Path(tempfile.mkdtemp(dir=scratch)))) as processes:
        places = "--hermes.home", hermes.home, "--state.dir", scratch / "state", "--config.file", config
        processes.start(*EXPORTER, "serve", *places, *ANY_PORT).ready()
        for number in range(runaways):
            time.sleep(random.uniform(0, 5))  # so that they fall anywhere between two polls
            hermes.clock.now = time.time()
            (session := hermes.session(f"run{number:04}")).turn(2)
            written_at[session.id] = time.time()
        eventually(lambda: all(map(inbox.naming, written_at)))
    return [inbox.naming(session)[0].at - at for session, at in written_at.items()]


def _poll_cost(scratch: Path, inbox: Inbox) -> float:
    clock = Clock()
    root = Hermes(scratch / "hermes", clock)
    crowd = [Services(each) for each in (root, *(root.profile(f"p{number}") for number in range(1, _PROFILES)))]
    for place, services in enumerate(crowd):
        for number in range(_JOBS):
            services.add_job(f"j{place}-{number}", f"Job {number}", minutes=600)
        services.beat()
    exporter = Exporter(root.home, scratch / "state", clock, notify={"urls": [inbox.url], "advisory": "true"})
    exporter.start()
    exporter.poller.poll()
    after_poll, seconds = exporter.poller.notifier.after_poll, []

    def timed(*arguments: object) -> None:
        began = time.thread_time()
        after_poll(*arguments)
        seconds.append(time.thread_time() - began)

    with patch.object(exporter.poller.notifier, "after_poll", timed):
        for number in range(_POLLS):
            clock.advance(5)
            for services in crowd if number % 6 == 0 else ():
                services.beat()
            exporter.poller.poll()
    errors = exporter.poller.health.errors()
    exporter.stop()
    if errors:
        raise click.ClickException(str(errors[0]))
    return statistics.mean(seconds)


if __name__ == "__main__":
    main()
