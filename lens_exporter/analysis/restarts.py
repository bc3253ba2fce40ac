"""Whether a gateway keeps restarting, and whether one that is gone is about to come back."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.model.gateways import GatewayEvent, GatewayEventKind
from lens_exporter.sources.hermes.gateway import Gateway, GatewayState

WINDOW_SECONDS = HOUR
SETTLED_SECONDS = 15 * MINUTE  # a gateway that has not started anew for so long has left its earlier starts behind
# With the wait of LensGatewayDown, a gateway that was told to stop has three minutes to be back.
_RESTART_SECONDS = 160
_LOADING_SECONDS = 30  # from the line in `gateway-starts.log` to the first write of the state file
_ONE_STOP_SECONDS = 2  # a stop is logged in several lines


class Start(NamedTuple):
    at: float
    was_asked_for: bool  # the gateway before it was told to stop, by a command or a signal


def recent_starts(gateway: Gateway, events: Sequence[GatewayEvent], now: float) -> list[Start]:
    """The starts of the last hour since the gateway last settled, oldest first."""
    return _starts(gateway, events, lambda times: _unsettled(times, now))


def starts_since(gateway: Gateway, events: Sequence[GatewayEvent], since: float) -> list[Start]:
    """Oldest first."""
    return _starts(gateway, events, lambda times: sorted(at for at in times if at >= since))


def _starts(
    gateway: Gateway, events: Sequence[GatewayEvent], chosen: Callable[[Sequence[float]], list[float]]
) -> list[Start]:
    """Three records tell of starts, each with gaps. Only the fullest is used, so that no start counts twice."""
    records = (
        gateway.listed_starts,
        _times(events, GatewayEventKind.LOGGED_START),
        _times(events, GatewayEventKind.NEW_PROCESS),
    )
    starts = max(map(chosen, records), key=len)
    if not starts:
        return []
    stops = _times(events, GatewayEventKind.LOGGED_STOP)
    # With `--replace`, a start is listed before the new gateway tells the old one to stop.
    lead = _LOADING_SECONDS if starts[-1] in gateway.listed_starts else 0
    found = []
    for previous, at in pairwise([starts[0] - SETTLED_SECONDS, *starts]):
        stop = next((each for each in stops if previous < each <= at + lead), None)
        if stop is not None:
            stops = [each for each in stops if each > stop + _ONE_STOP_SECONDS]
        found.append(Start(at, was_asked_for=stop is not None))
    return found


def is_restart_expected(gateway: Gateway, events: Sequence[GatewayEvent], now: float, booted_at: float) -> bool:
    """Hermes leaves the files of a crash after `systemctl restart`, `docker restart` and a reboot."""
    if gateway.state is not GatewayState.CRASHED:
        return False
    last_write = max(gateway.updated_at, gateway.heartbeat_at or 0)
    if last_write < booted_at <= now < booted_at + _RESTART_SECONDS:
        return True
    successor_at = min((at for at in gateway.listed_starts if last_write < at <= now), default=None)
    if successor_at and now < successor_at + _LOADING_SECONDS:
        return True
    began_at = max([gateway.started_at or 0, *_times(events, GatewayEventKind.LOGGED_START)])
    stops = [at for at in _times(events, GatewayEventKind.LOGGED_STOP) if at > began_at]
    # It may drain for minutes after it was told, and writes its state last.
    return bool(stops) and now < max(stops[-1], gateway.updated_at) + _RESTART_SECONDS


def _times(events: Sequence[GatewayEvent], kind: GatewayEventKind) -> list[float]:
    return [each.at for each in events if each.kind is kind]


def _unsettled(times: Sequence[float], now: float) -> list[float]:
    starts: list[float] = []
    later = now
    for at in sorted((at for at in times if now - WINDOW_SECONDS < at <= now + MINUTE), reverse=True):
        if later - at > SETTLED_SECONDS:
            break
        starts.append(at)
        later = at
    return starts[::-1]
