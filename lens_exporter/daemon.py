"""Run the polls on a schedule and the web server beside them, until a signal says stop."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from queue import Empty, SimpleQueue

from apscheduler.schedulers.background import BackgroundScheduler

from lens_exporter.config import Config
from lens_exporter.errors import ExporterError
from lens_exporter.poller import Poller
from lens_exporter.web.app import create_app
from lens_exporter.web.server import Server

log = logging.getLogger(__name__)


class Schedule:
    """APScheduler follows the wall clock. Late runs are allowed, so a sleep or a jump forward costs nothing."""

    def __init__(self, poll: Callable[[], None], interval: float) -> None:
        self._interval = interval
        self._scheduler = BackgroundScheduler(timezone=UTC)
        self.job = self._scheduler.add_job(
            poll, "interval", seconds=interval, coalesce=True, misfire_grace_time=None, next_run_time=datetime.now(UTC)
        )

    def start(self) -> None:
        self._scheduler.start()

    def run_now(self) -> None:
        self.job.modify(next_run_time=datetime.now(UTC))

    def mend(self) -> None:
        """After a jump backward, the next run is as far away as the jump was long."""
        if self.job.next_run_time - datetime.now(UTC) > timedelta(seconds=self._interval + 1):
            log.warning("the clock went back, so polling starts again from now")
            self.run_now()

    def stop(self) -> None:
        self._scheduler.shutdown()


def catch_signals() -> "SimpleQueue[int]":
    """Call it early: until then, SIGHUP would end the process."""
    signals: SimpleQueue[int] = SimpleQueue()
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signals.put(number))
    return signals


def run(
    poller: Poller, server: Server, schedule: Schedule, signals: "SimpleQueue[int]", load: Callable[[], Config]
) -> None:
    poller.publish()  # what the ledger has, so that no scrape after a restart finds the totals missing
    server.set_app(create_app(poller))
    threading.Thread(target=server.serve_forever, name="web", daemon=True).start()
    log.info("serving http://%s/metrics", server.address)
    schedule.start()
    try:
        while True:
            with suppress(Empty):
                if signals.get(timeout=2) in (signal.SIGTERM, signal.SIGINT):
                    return
                _reload(poller, load)
                schedule.run_now()
            schedule.mend()
    finally:
        poller.stop()
        schedule.stop()
        server.shutdown()
        log.info("stopped")


def _reload(poller: Poller, load: Callable[[], Config]) -> None:
    try:
        poller.reload(load())
        log.info("config reloaded")
    except ExporterError as error:
        poller.reload(None)
        log.error("%s The config from before stays in use.", error)
