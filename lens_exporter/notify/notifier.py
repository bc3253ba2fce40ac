"""The notifier: after each poll it works out what is news, records that, and hands it to the receivers' threads."""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from math import inf
from pathlib import Path
from typing import Protocol

import msgspec

from lens_exporter.alerts.alert import Severity
from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.conditions import Conditions
from lens_exporter.alerts.evaluation import WAKING_SECONDS, Raised, Tracked, Tracker, unmuted
from lens_exporter.alerts.metrics import HOST, Metrics
from lens_exporter.common.clock import MINUTE, Clock
from lens_exporter.common.errors import LedgerError, SourceError
from lens_exporter.config import Config
from lens_exporter.config.notify import DEAD_MANS_SWITCH, Receiver
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.receivers import ReceiverStatus
from lens_exporter.notify.addresses import url_of
from lens_exporter.notify.checks import check_receivers
from lens_exporter.notify.courier import Courier
from lens_exporter.notify.dead_mans_switch import ping
from lens_exporter.notify.incidents import Incidents, Told
from lens_exporter.notify.message import Kind, Message, Writer, trial_message
from lens_exporter.notify.outbox import Outbox
from lens_exporter.notify.services import Service
from lens_exporter.notify.silences import Silence, Silences
from lens_exporter.sources.hermes.homes import find_homes

log = logging.getLogger(__name__)

_TEST_ALERT = "LensTestAlert"  # `test` sends that one, past every route and silence
_PING_SECONDS = MINUTE
_UNREACHABLE_SECONDS = 10 * MINUTE
_LAST_SEND_SECONDS = 5
# After so many messages in that time, a receiver gets one summary after each pause.
_FLOOD_MESSAGES, _FLOOD_SECONDS, _FLOOD_PAUSE = 40, 10 * MINUTE, 2 * MINUTE
# How much watched time a kill may lose: while an alert's wait runs, and while only a reminder's does.
_WAIT_SAVE_SECONDS, _REMINDER_SAVE_SECONDS = 10, 5 * MINUTE


class IsUnknown(Protocol):
    def __call__(self, family: str, raised: Raised, *, is_holding: bool) -> bool:
        """Whether the family's figures for the alert's subject are absent or stand still."""


class _Record(msgspec.Struct):
    """All that a restart must not forget."""

    alerts: list[Tracked] = []
    incidents: dict[str, Told] = {}
    outboxes: dict[str, Outbox] = {}
    occasions: dict[str, str | None] = {}  # the last of each topic that was posted
    # Waits are measured on a clock that stands still during a sleep, a long stop or a jump of the real one.
    watched: float = 0
    polled_at: float | None = None


class Notifier:
    """The record is kept in memory too, so that alerts go out even while a full disk keeps the ledger from saving."""

    def __init__(self, root: Path, ledger: Ledger, clock: Clock, interval: float, pages_url: str | None) -> None:
        self._root, self._ledger, self._clock = root, ledger, clock
        self._interval, self._pages_url = interval, pages_url
        self._lock = threading.RLock()  # guards the record; it is never held while sending
        self._record = self._load()
        self._saved, self._saved_at = b"", self._record.watched
        self._tracker, self._conditions = Tracker(saved=self._record.alerts), Conditions()
        self._settled_at = self._record.watched + MINUTE  # some figures take a few polls to come back after a start
        self._silences = Silences(ledger.path.parent)
        self.silences: list[Silence] = []
        self._config = Config()
        self._receivers: dict[str, Receiver] = {}
        self._services: dict[str, str] = {}
        self._unusable: dict[str, str] = {}  # why a receiver has no URL
        self._checked_at = -inf
        self._couriers: dict[str, Courier] = {}
        self._sent_at: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_FLOOD_MESSAGES))
        self._tests: dict[str, Callable[[str], None]] = {}
        self._is_ping_due, self._ping_asked_at = False, -inf
        self._pinged_at: float | None = None
        self._is_closed = False

    def _profiles(self) -> list[Profile]:
        return find_homes(self._root, self._config.home_places()).profiles

    def configure(self, config: Config) -> None:
        """A receiver that keeps its name keeps its waiting messages, so a mended URL gets them."""
        with self._lock:
            self._config, self._receivers = config, {each.name: each for each in config.notify.receivers}
            self._check_urls()
            self._record.outboxes = {name: self._record.outboxes.get(name) or Outbox() for name in self._receivers}
            for name in self._couriers.keys() - self._services.keys():
                self._couriers.pop(name).stop()
            for name in self._services.keys() - self._couriers.keys():
                self._couriers[name] = Courier(
                    name, self._clock, self._ping if name == DEAD_MANS_SWITCH else self._send
                )
        for name, problem in self._unusable.items():
            log.error("cannot send to the receiver %s: %s.", name, problem)
        log.info("alerts go to %s", ", ".join(self._receivers) or "no receiver")

    def after_poll(self, metrics: Metrics, is_unknown: IsUnknown) -> None:
        failures: list[Exception] = []
        try:
            self.silences = self._silences.in_force(metrics.now)
        except SourceError as error:
            self.silences = []
            failures.append(error)
        try:
            if self._receivers:
                self._evaluate(metrics, is_unknown)
            self._ask_for_ping()
            if self._unusable and self._clock.monotonic() - self._checked_at >= MINUTE:
                self._check_urls()
        finally:
            self._wake()
        if failures := [*failures, *self._conditions.failures.values()]:
            raise failures[0]

    def post(self, topic: str, occasion: str, title: str, lines: Sequence[str], page: str = "") -> None:
        """Queues a report, such as a digest, unless `occasion` is the topic's last. Any thread may call it.

        Like an alert, it outlasts a restart, is tried until it arrives, and waits for the end of the quiet hours.
        It covers the whole home, so a receiver that is limited to some profiles does not get it.
        """
        message = Message(Kind.REPORT, Severity.INFO, topic, [*lines], self._clock.time(), title=title, page=page)
        with self._lock:
            if self.last_occasion(topic) == occasion:
                return
            self._record.occasions[topic] = occasion
            for name, receiver in self._receivers.items():
                if not receiver.entry.profiles:
                    self._record.outboxes[name].add(message)
            with suppress(LedgerError):  # the next poll tries again, and reports it
                self._save()
        self._wake()

    def skip(self, topic: str, occasion: str | None) -> None:
        """Makes it the topic's last occasion, and sends nothing."""
        with self._lock, suppress(LedgerError):
            if self.last_occasion(topic) != occasion:
                self._record.occasions[topic] = occasion
                self._save()

    def last_occasion(self, topic: str) -> str | None:
        return self._record.occasions.get(topic)

    def test(self, report: Callable[[str, str], None]) -> list[str]:
        """Tries each receiver once, and returns their names. `report` gets each, with its problem or an empty text."""
        with self._lock:
            self._tests = {name: partial(report, name) for name in self._receivers}
        self._wake()
        return [*self._receivers]

    def statuses(self) -> list[ReceiverStatus]:
        with self._lock:
            found = []
            for name, service in self._services.items():
                outbox = self._record.outboxes.get(name) or Outbox(last_success=self._pinged_at)
                problem = self._couriers[name].problem or self._unusable.get(name, "")
                found.append(ReceiverStatus(name, service, problem, len(outbox.waiting), outbox.last_success))
            return found

    def wait_until_idle(self, seconds: float) -> None:
        for courier in [*self._couriers.values()]:
            courier.wait_until_idle(seconds)

    def close(self) -> None:
        """A message that is on its way gets a moment to arrive and be recorded, or it would be sent again."""
        for courier in self._couriers.values():
            courier.stop()
        self.wait_until_idle(_LAST_SEND_SECONDS)
        with self._lock, suppress(LedgerError):
            self._saved = b""
            try:
                self._save()
            finally:
                self._is_closed = True

    def _check_urls(self) -> None:
        """So that a missing token shows before an alert needs it."""
        checked = [*check_receivers(self._config.notify, self._profiles())]
        self._services = {each.name: each.service for each in checked}
        self._unusable = {each.name: str(each.error) for each in checked if each.error}
        self._checked_at = self._clock.monotonic()

    def _evaluate(self, metrics: Metrics, is_unknown: IsUnknown) -> None:
        advisory = self._config.notify.advisory
        alerts = [each for each in ALERTS if each.name != _TEST_ALERT and (advisory or not each.is_advisory)]
        holding = self._conditions.holding(metrics, alerts)
        seen = {each.key for each in holding}

        def is_blind(raised: Raised) -> bool:
            if raised.alert in self._conditions.failures:
                return True
            families, is_holding = self._conditions.families_read(raised.alert), raised.key in seen
            return any(is_unknown(family, raised, is_holding=is_holding) for family in families)

        def is_silenced(alert: str, profile: str) -> bool:
            return any(each.covers(alert, profile) for each in self.silences)

        with self._lock:
            record = self._record
            self._advance_clock(metrics.now)
            may_end = record.watched >= self._settled_at
            firing = self._tracker.watch(metrics, holding, record.watched, is_blind, may_end=may_end)
            record.alerts = self._tracker.saved()
            audible = [each for each in unmuted(firing) if each.key in seen and not is_blind(each)]
            for message in Incidents(record.incidents, is_silenced).news(firing, audible, record.watched, metrics.now):
                for name, receiver in self._receivers.items():
                    if receiver.entry.takes(message.severity, message.profile) and name != message.about_receiver:
                        record.outboxes[name].add(message)
            self._save()

    def _advance_clock(self, now: float) -> None:
        record = self._record
        passed = 0 if record.polled_at is None else now - record.polled_at
        if 0 <= passed <= self._interval + MINUTE:
            record.watched += passed
        elif passed < -1 or passed > 0:  # a correction of under a second is no jump
            self._settled_at = record.watched + WAKING_SECONDS
        record.polled_at = now

    def _load(self) -> _Record:
        with self._ledger.reading():
            saved = self._ledger.notifier.load()
        try:
            return msgspec.json.decode(saved or "{}", type=_Record)
        except msgspec.DecodeError:
            log.warning("the ledger's record of sent alerts cannot be read, so those that still fire are sent again")
            return _Record()

    def _save(self) -> None:
        """When more than the time has changed, and now and then while something waits on the time."""
        record = self._record
        content = msgspec.json.encode(msgspec.structs.replace(record, watched=0, polled_at=None))
        is_waiting = any(not each.is_firing or each.ended_at is not None for each in record.alerts)
        patience = _WAIT_SAVE_SECONDS if is_waiting else _REMINDER_SAVE_SECONDS
        is_time_due = (is_waiting or record.incidents) and record.watched - self._saved_at >= patience
        if not self._is_closed and (content != self._saved or is_time_due):
            with self._ledger.reading():
                self._ledger.notifier.save(msgspec.json.encode(record).decode())
            self._saved, self._saved_at = content, record.watched

    def _wake(self) -> None:
        for courier in [*self._couriers.values()]:
            courier.wake()

    def _send(self, courier: Courier) -> bool:
        """Sends one message, on the courier's thread. True if there may be more."""
        name = courier.name
        with self._lock:
            if name not in self._receivers:
                return False
            entry, outbox = self._receivers[name].entry, self._record.outboxes[name]
            report = self._tests.pop(name, None)
            batch = [trial_message(self._clock.time())] if report else self._due(courier, outbox)
        if not batch:
            return False

        def send() -> None:
            service, now = Service(url_of(entry, self._profiles())), self._clock.time()
            writer = Writer(HOST, self._pages_url, self._config.timezone)
            service.send(writer.summary(batch, now, service.fits) if len(batch) > 1 else writer.single(batch[0], now))

        if is_sent := courier.attempt(send):
            with self._lock, suppress(LedgerError):
                outbox.remove(batch)
                outbox.last_success = self._clock.time()
                self._sent_at[name].append(self._clock.monotonic())
                self._unusable.pop(name, None)
                self._save()
        if report:
            report(courier.problem)
        return is_sent

    def _due(self, courier: Courier, outbox: Outbox) -> list[Message]:
        sent_at, now = self._sent_at[courier.name], self._clock.monotonic()
        is_flooded = len(sent_at) == _FLOOD_MESSAGES and now - sent_at[0] < _FLOOD_SECONDS
        if not courier.may_retry or (is_flooded and now - sent_at[-1] < _FLOOD_PAUSE):
            return []
        hours = self._config.notify.quiet_hours
        time_of_day = datetime.fromtimestamp(self._clock.time(), self._config.timezone).time()
        return outbox.next_batch(is_quiet=bool(hours and hours.cover(time_of_day)), is_flooded=is_flooded)

    def _ask_for_ping(self) -> None:
        """Only a poll asks, so the pings stop if polling hangs. They also stop while no alert could reach anyone."""
        now = self._clock.monotonic()

        def is_stuck(name: str) -> bool:
            since = self._couriers[name].failing_since
            return (
                since is not None and now - since > _UNREACHABLE_SECONDS and bool(self._record.outboxes[name].waiting)
            )

        is_cut_off = self._receivers and all(map(is_stuck, self._receivers))
        if now - self._ping_asked_at >= _PING_SECONDS and not is_cut_off:
            self._is_ping_due, self._ping_asked_at = True, now

    def _ping(self, courier: Courier) -> bool:
        if self._is_ping_due and (entry := self._config.notify.dead_mans_switch):
            self._is_ping_due = False
            if courier.attempt(partial(ping, entry, self._profiles())):
                self._pinged_at = self._clock.time()
                self._unusable.pop(courier.name, None)
        return False
