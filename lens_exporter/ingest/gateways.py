"""Book a gateway's starts and stops, and its platforms' failures to connect. Booking one twice changes nothing."""

from collections.abc import Sequence

from lens_exporter.common.clock import MINUTE, Clock
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.gateways import KEPT_SECONDS
from lens_exporter.model.chats import Sender
from lens_exporter.model.gateways import ConnectionCause, GatewayEvent, GatewayEventKind, Outage
from lens_exporter.model.logs import LogEvent, LogKind
from lens_exporter.model.profiles import Profile
from lens_exporter.sources.hermes.gateway import Gateway, GatewayReader
from lens_exporter.sources.hermes.gateway_lines import platform_key
from lens_exporter.sources.hermes.processes import ProcessId, is_same_process

_EVENT_KINDS = {
    LogKind.GATEWAY_START: GatewayEventKind.LOGGED_START,
    LogKind.GATEWAY_STOP: GatewayEventKind.LOGGED_STOP,
}
_FAILURES = (LogKind.PLATFORM_FAILURE, LogKind.PLATFORM_FIRST_FAILURE)
GATEWAY_KINDS = frozenset([*_EVENT_KINDS, *_FAILURES, LogKind.PLATFORM_RETRY, LogKind.PLATFORM_CONNECTED])
_LONG_POLL_SECONDS = 10


class GatewayFollower:
    """Reads a gateway's files, and notes each new process in them: releases before 0.19 keep no list of starts."""

    def __init__(self, ledger: Ledger, clock: Clock, profile: Profile) -> None:
        self._ledger, self._clock, self._profile = ledger, clock, profile.name
        self.reader = GatewayReader(profile.home)
        self._noted: ProcessId | None = None

    def poll(self) -> None:
        now = self._clock.time()
        self.reader.refresh(now)
        if (gateway := self.reader.gateway) and gateway.process and gateway.process != self._noted:
            self._note(gateway, gateway.process, now)
            self._noted = gateway.process

    def _note(self, gateway: Gateway, process: ProcessId, now: float) -> None:
        known = [each for each in self._ledger.gateways.events(self._profile, now - KEPT_SECONDS) if each.pid]
        if any(is_same_process(process, ProcessId(each.pid or 0, each.fingerprint)) for each in known):
            return
        kind, at = GatewayEventKind.FIRST_PROCESS, now
        if known:
            # The start's time may be unknown, or on a clock that has been set since.
            times = (gateway.started_at or 0, gateway.updated_at)
            kind, at = GatewayEventKind.NEW_PROCESS, next((each for each in times if known[-1].at < each <= now), now)
        with self._ledger.batch():
            self._ledger.gateways.add_event(self._profile, GatewayEvent(at, kind, process.pid, process.fingerprint))


def book_gateway_lines(ledger: Ledger, profile: str, lines: Sequence[tuple[LogEvent, float]], now: float) -> None:
    """Each line comes with its time. One from the future was read in the wrong zone."""
    recent = [(event, at) for event, at in lines if now - KEPT_SECONDS < at <= now + MINUTE]
    if not recent:
        return
    saved = ledger.gateways.outages(profile)
    outages = dict(saved)
    for event, at in recent:
        if event.kind in _EVENT_KINDS:
            ledger.gateways.add_event(profile, GatewayEvent(at, _EVENT_KINDS[event.kind]))
        elif event.kind is not LogKind.MESSAGE or event.sender is Sender.PERSON:
            # A person's message shows that the platform is back, which most platforms do not log.
            platform = platform_key(event.platform)
            if outage := _outage_after(outages.get(platform), event, at):
                outages[platform] = outage
    for platform, outage in outages.items() - saved.items():
        ledger.gateways.save_outage(profile, platform, outage)


def _outage_after(outage: Outage | None, event: LogEvent, at: float) -> Outage | None:
    if outage and at < outage.last_at:  # a line that is read again
        return outage
    if event.kind in _FAILURES:
        if outage is None or at >= outage.over_at or _has_polled_since(outage, event, at):
            return Outage(at, at, at + event.seconds, event.detail)
        cause = outage.cause if event.detail == ConnectionCause.OTHER else event.detail
        return Outage(outage.first_at, at, at + event.seconds, cause)
    if outage is None or at >= outage.over_at:
        return outage
    return outage._replace(retried_at=at) if event.kind is LogKind.PLATFORM_RETRY else outage._replace(over_at=at)


def _has_polled_since(outage: Outage, failure: LogEvent, at: float) -> bool:
    """Telegram's adapter counts its attempts from 1 again after a good poll. Old releases do so after any retry."""
    if failure.kind is not LogKind.PLATFORM_FIRST_FAILURE or outage.retried_at is None:
        return False
    return at - outage.retried_at > _LONG_POLL_SECONDS
