"""Sessions, as Hermes's store has them."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.model.owners import Sender
from lens_exporter.model.usage import UsageRow


class SessionKey(NamedTuple):
    """API clients choose ids and may reuse them, so the start time is part of the identity."""

    hermes_id: str
    started_at: float


class Link(IntEnum):
    """How a session came from its parent."""

    NONE = 0
    SUBAGENT = 1
    BRANCH = 2
    RESET = 3
    COMPRESSION = 4


class Outcome(StrEnum):
    OPEN = "open"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    CLOSED = "closed"


DISTRESSES = ("fallback", "ineffective", "error", "cooldown")


class Distress(NamedTuple):
    """Signs that compressing a session's context does not work. Hermes clears them on recovery."""

    fallback_streak: int
    ineffective_passes: int
    has_error: bool
    cooldown_until: float

    def reasons(self, now: float) -> list[str]:
        present = self.fallback_streak, self.ineffective_passes, self.has_error, self.cooldown_until > now
        return [reason for reason, sign in zip(DISTRESSES, present, strict=True) if sign]


class StoredSession(Struct, gc=False):
    """A session as Hermes's store has it now."""

    key: SessionKey
    source: str
    project: str | None
    parent: SessionKey | None
    link: Link
    model: str
    provider: str
    active_at: float | None
    ended_at: float | None
    end_reason: str | None
    cron_job: str | None
    room: str | None  # a `room_digest`
    sender: Sender | None
    distress: Distress | None
    was_rewound: bool
    is_on_plan: bool


class StoredUsage(Struct, gc=False):
    """A session's running sums: its own row, and its usage rows."""

    totals: UsageRow
    rows: list[UsageRow]
    bad_cells: int
