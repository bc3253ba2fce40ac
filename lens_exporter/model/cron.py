"""A cron job's runs, and why one failed."""

from enum import StrEnum
from typing import NamedTuple


class CronError(StrEnum):
    """The class of a run's error. It has every value of the log's `ErrorKind`."""

    AUTH = "auth"
    BILLING = "billing"
    RATE_LIMIT = "rate_limit"
    TIMEOUT = "timeout"
    SERVER = "server"
    REQUEST = "request"
    CONNECTION = "connection"
    SCRIPT = "script"
    CONFIG = "config"
    EMPTY_REPLY = "empty_reply"
    LIMITED = "limited"
    INTERRUPTED = "interrupted"
    CRASHED = "crashed"
    OTHER = "other"


class CronRun(NamedTuple):
    job: str
    started_at: float  # equals `finished_at` where only its end is known
    finished_at: float | None
    failed: bool | None
    error: CronError | None = None
    session: int | None = None  # the ledger's id

    @property
    def crashed(self) -> bool:
        """It was found dead later, so `finished_at` is not its end."""
        return self.error is CronError.CRASHED

    @property
    def seconds(self) -> float | None:
        if self.finished_at and self.finished_at > self.started_at and not self.crashed:
            return self.finished_at - self.started_at
        return None
