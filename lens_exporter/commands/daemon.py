"""Run the polls on a schedule and the web server beside them, until a signal says stop."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from queue import Empty, SimpleQueue

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from lens_exporter.commands.status_exchange import answer_if_asked
from lens_exporter.common.allocator import give_back_large_blocks
from lens_exporter.common.errors import ExporterError
from lens_exporter.common.right_of_way import right_of_way
from lens_exporter.config import Config
from lens_exporter.reports.status import Polling
from lens_exporter.runtime.poller import Poller
from lens_exporter.web.access import check_content
from lens_exporter.web.app import create_app
from lens_exporter.web.server import Server
from lens_exporter.web.site import Site

log = logging.getLogger(__name__)

_SWITCH_SECONDS = (
    0.0005  # a scrape waits this long for a busy thread at each of its steps; the default is ten times that
)


class _IntervalFromNow(IntervalTrigger):  # type: ignore[misc]
    """The inherited one has every missed run listed: 6 million for each year that the clock jumps."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + timedelta(seconds=self.interval_length)


class Schedule:
    """APScheduler follows the wall clock. Late runs are allowed, so a sleep or a jump forward costs nothing."""

    def __init__(self, poll: Callable[[], None], interval: float) -> None:
        self.interval = interval
        self._scheduler = BackgroundScheduler(timezone=UTC, executors={"default": ThreadPoolExecutor(1)})
        # Two instances on one thread: a run that is asked for during a poll waits for it, and is not dropped.
        self.job = self._scheduler.add_job(
            right_of_way()(poll),
            _IntervalFromNow(seconds=interval, timezone=UTC),
            max_instances=2,
            misfire_grace_time=None,
            next_run_time=datetime.now(UTC),
        )

    def start(self) -> None:
        self._scheduler.start()

    def run_now(self) -> None:
        self.job.modify(next_run_time=datetime.now(UTC))

    def mend(self) -> None:
        """After a jump backward, the next run is as far away as the jump was long."""
        if self.job.next_run_time - datetime.now(UTC) > timedelta(seconds=self.interval + 1):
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
    check_content(poller.observed.config, server.site)
    sys.setswitchinterval(_SWITCH_SECONDS)
    give_back_large_blocks()
    poller.publish()  # what the ledger has, so that no scrape after a restart finds the totals missing
    server.set_app(create_app(poller, server.site))
    gc.freeze()  # a collection stops every thread, and would take 70 ms to walk all that has been loaded
    threading.Thread(target=server.serve, name="web", daemon=True).start()
    log.info("serving %s://%s/metrics", server.site.scheme, server.site.address)
    schedule.start()
    try:
        while True:
            with suppress(Empty):
                if signals.get(timeout=2) in (signal.SIGTERM, signal.SIGINT):
                    return
                _reload(poller, load, server.site)
                schedule.run_now()
            schedule.mend()
            server.refresh_certificates()
            polling = Polling(poller.ready, schedule.interval)  # first, so that what is observed is no older
            answer_if_asked(poller.observed, polling)
            if poller.must_poll_now():
                schedule.run_now()
    finally:
        poller.stop()
        log.info("stopping")
        schedule.stop()
        poller.settle_vendors(wait=False)
        poller.close()
        server.is_stopping = True


def _reload(poller: Poller, load: Callable[[], Config], site: Site) -> None:
    try:
        config = load()
        check_content(config, site)
        poller.reload(config)
        log.info("config reloaded")
    except ExporterError as error:
        poller.reload(None)
        log.error("%s The config from before stays in use.", error)
