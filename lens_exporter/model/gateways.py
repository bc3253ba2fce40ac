"""What is remembered of a gateway's starts and stops, and of its platforms' connections."""

from enum import IntEnum, StrEnum
from typing import NamedTuple


class GatewayEventKind(IntEnum):
    LOGGED_START = 1
    LOGGED_STOP = 2  # someone asked for it, by a command or a signal
    FIRST_PROCESS = 3  # the first that the exporter found in the gateway's files, which may have run for months
    NEW_PROCESS = 4


class GatewayEvent(NamedTuple):
    at: float
    kind: GatewayEventKind
    pid: int | None = None
    fingerprint: float | None = None


class ConnectionCause(StrEnum):
    CONFLICT = "conflict"  # another program polls with the same token
    AUTH = "auth"
    SERVER = "server"
    NETWORK = "network"
    OTHER = "other"


class Outage(NamedTuple):
    """A platform's latest run of failures to connect."""

    first_at: float
    last_at: float
    over_at: float  # unless another failure comes before
    cause: str
    retried_at: float | None = None  # when it began to poll again, after the last failure
