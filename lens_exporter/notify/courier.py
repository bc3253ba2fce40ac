"""A thread for each receiver, so that one that hangs delays neither a poll nor another receiver."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from lens_exporter.common.clock import Clock
from lens_exporter.common.errors import ExporterError

log = logging.getLogger(__name__)

# Together they keep the next attempt within a minute of the start of the last.
ATTEMPT_SECONDS = 30
_RETRY_SECONDS = (2, 5, 10, 20)
_MOST_HANGING = 10


class Courier:
    """`work` sends what is due through `attempt`. It is called after each `wake`, and again while it returns true."""

    def __init__(self, name: str, clock: Clock, work: Callable[["Courier"], bool]) -> None:
        self.name, self._clock, self._work = name, clock, work
        self.problem = ""
        self.failing_since: float | None = None
        self._failures, self._failed_at = 0, 0.0
        self._attempts = threading.Semaphore(_MOST_HANGING)
        self._changed = threading.Condition()
        self._is_awake = self._is_busy = self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name=f"notify-{name}", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        with self._changed:
            self._is_awake = True
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_busy and (self._is_stopping or not self._is_awake), seconds)

    @property
    def may_retry(self) -> bool:
        return not self._failures or self._clock.monotonic() - self._failed_at >= self._pause

    def attempt(self, send: Callable[[], None]) -> bool:
        """True if it was sent. Otherwise `problem` says why not."""
        problem = self._outcome(send)
        if problem and problem != self.problem:
            log.error("cannot send to the receiver %s: %s. Its alerts wait, and are tried again.", self.name, problem)
        elif self.problem and not problem:
            log.info("the receiver %s works again", self.name)
        self.problem = problem
        if problem:
            self._failures, self._failed_at = self._failures + 1, self._clock.monotonic()
            self.failing_since = self.failing_since or self._failed_at
        else:
            self._failures, self.failing_since = 0, None
        return not problem

    @property
    def _pause(self) -> float:
        return _RETRY_SECONDS[min(self._failures, len(_RETRY_SECONDS)) - 1]

    def _outcome(self, send: Callable[[], None]) -> str:
        """On one more thread, which can be left behind: no socket's timeout ends an answer that trickles in."""
        outcome: Future[str] = Future()

        def run() -> None:
            try:
                send()
                outcome.set_result("")
            except ExporterError as error:
                outcome.set_result(str(error))
            except Exception as error:  # its message may quote the URL
                outcome.set_result(f"a bug in lens-exporter, please report it: {type(error).__name__}")
            finally:
                self._attempts.release()

        if not self._attempts.acquire(blocking=False):
            return self.problem
        threading.Thread(target=run, name=f"send-{self.name}", daemon=True).start()
        try:
            return outcome.result(ATTEMPT_SECONDS)
        except TimeoutError:
            return f"it did not answer within {ATTEMPT_SECONDS} s"

    def _run(self) -> None:
        while True:
            with self._changed:
                self._is_busy = False
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: self._is_awake or self._is_stopping, self._pause if self._failures else None
                )
                if self._is_stopping:
                    return
                self._is_awake, self._is_busy = False, True
            while not self._is_stopping and self._work(self):
                pass
