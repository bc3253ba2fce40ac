"""The typed records that the layers pass to each other.

The ledger stores the values of the enums, so a value never changes its meaning. A record that is made for
every row is a `Struct`, which takes a fifth of the time of a named tuple.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

MINUTE, QUARTER, HOUR, DAY = 60, 900, 3_600, 86_400
UNKNOWN = "unknown"
MAIN_TASK = "main"
LANES = ("input", "cache_read", "cache_write", "output")


class Clock(Protocol):
    """The `time` module is one."""

    def time(self) -> float: ...
    def monotonic(self) -> float: ...


class Profile(NamedTuple):
    name: str
    home: Path


@dataclass(frozen=True, slots=True)
class ProfileSettings:
    title: str = ""
    model: str = ""
    mcp_servers: tuple[str, ...] = ()


class CollectorHealth(NamedTuple):
    error: Exception | None = None
    duration: float = 0
    last_success: float = 0


# Usage and prices


class Amounts(NamedTuple):
    """What Hermes accounts for. `input` excludes both caches; `reasoning` is part of `output`."""

    calls: float = 0
    input: float = 0
    cache_read: float = 0
    cache_write: float = 0
    output: float = 0
    reasoning: float = 0
    cost: float = 0

    def lanes(self) -> tuple[float, ...]:
        return self[1:5]

    def plus(self, other: "Amounts") -> "Amounts":
        return Amounts._make([mine + theirs for mine, theirs in zip(self, other, strict=True)])


NOTHING = Amounts()


class Recorded(StrEnum):
    """What Hermes says of a cost, before the user's prices and subscription marks."""

    ACTUAL = "actual"
    ESTIMATED = "estimated"
    INCLUDED = "included"
    UNKNOWN = "unknown"


class Billing(StrEnum):
    METERED = "metered"
    INCLUDED = "included"
    UNPRICED = "unpriced"


class Route(NamedTuple):
    model: str
    provider: str
    named_subscription: bool = False  # its provider or address says "subscription"


class Rates(NamedTuple):
    """USD per million tokens, in the order of `LANES`."""

    input: float
    cache_read: float
    cache_write: float
    output: float

    def price(self, used: Amounts) -> float:
        return sum(tokens * rate for tokens, rate in zip(used.lanes(), self, strict=True)) / 1e6


class Charge(NamedTuple):
    """`usd` is cash when metered, otherwise the list price, or None where none is known."""

    billing: Billing
    basis: str
    usd: float | None


class Pricer(Protocol):
    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge: ...


class UsageKind(NamedTuple):
    """All that usage is filed under, apart from its profile, session and time."""

    route: Route
    task: str
    source: str
    project: str
    recorded: Recorded
    billing: Billing
    basis: str


class UsageRow(Struct, gc=False):
    """Running sums in Hermes's store. `used.cost` is the estimate."""

    key: int
    route: Route
    task: str
    in_session_total: bool
    used: Amounts
    actual_cost: float
    status: Recorded  # of the latest call only
    first_seen: float | None
    last_seen: float | None


# Sessions and messages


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


class StoredUsage(Struct, gc=False):
    """A session's running sums: its own row, and its usage rows."""

    totals: UsageRow
    rows: list[UsageRow]
    bad_cells: int


class Origin(StrEnum):
    HUMAN = "human"
    CRON = "cron"
    SUBAGENT = "subagent"
    SYSTEM = "system"


class Verdict(IntEnum):
    OK = 0
    FAILED = 1
    DENIED = 2
    NOT_RUN = 3
    UNKNOWN = 4


class ToolRequest(Struct, gc=False):
    """A call that a model asked for. `tools` has several names only for a batch of connector calls."""

    call_id: str
    tools: tuple[str, ...]
    skills: tuple[str, ...] = ()


class Message(Struct, gc=False):
    id: int
    stamp: float  # as stored, for telling copies; unique to the row where the cell is bad
    at: float | None  # None where the stamp is impossible
    key: int | None  # None for a bare summary
    uid: int | None
    summary: int | None = None
    bad_cells: int = 0


class Prompt(Message):
    starts: Origin | None = None  # HUMAN or SYSTEM where it begins a turn


class Reply(Message):
    from_model: bool = False  # Hermes also writes summaries and notices in this role
    requests: Sequence[ToolRequest] = ()


class ToolResult(Message):
    call_id: str = ""
    tool: str | None = None
    content: bytes = b""
    marked: Verdict | None = None  # a verdict that Hermes stored beside the result


class Landmark(NamedTuple):
    """A message row by which a store is recognised."""

    row: int
    fingerprint: int


# Log lines

NOT_LOGGED = -1  # sqlite3 takes several times as long to bind None


class LogKind(IntEnum):
    API_CALL = 1
    API_ERROR = 2
    FALLBACK = 3
    TOOL = 4
    RECOVERY = 5


class ErrorKind(StrEnum):
    RATE_LIMIT = "rate_limit"
    TIMEOUT = "timeout"
    AUTH = "auth"
    BILLING = "billing"
    SERVER = "server"
    REQUEST = "request"
    CONNECTION = "connection"
    OTHER = "other"


class Recovery(StrEnum):
    CREDENTIAL_ROTATION = "credential_rotation"
    STREAM_RETRY = "stream_retry"


class LogEvent(Struct, gc=False):
    kind: LogKind
    name: str = ""  # the model, or the tool
    provider: str = ""
    detail: str = ""  # an ErrorKind, a Recovery, or the model fallen back to
    seconds: float = NOT_LOGGED
    prompt_tokens: int = NOT_LOGGED  # both caches included
    cache_read_tokens: int = NOT_LOGGED
    cache_write_tokens: int = NOT_LOGGED
    output_tokens: int = NOT_LOGGED
    stamp: int = 0  # the writer's wall clock in milliseconds, read as if it were UTC
    digest: int = 0
    session: str | None = None


# Counters


class Source(StrEnum):
    STORE = "store"
    LOG = "log"


class Tally(StrEnum):
    """An all-time total in the ledger. The metric that serves it names its labels."""

    TOKENS = "store.tokens"
    REASONING_TOKENS = "store.reasoning_tokens"
    MODEL_CALLS = "store.model_calls"
    COST = "store.cost"
    LIST_PRICE = "store.list_price"
    PROJECT_TOKENS = "store.project_tokens"
    PROJECT_COST = "store.project_cost"
    SESSIONS = "store.sessions"
    TURNS = "store.turns"
    COMPRESSIONS = "store.compressions"
    TOOL_CALLS = "store.tool_calls"
    TOOL_FAILURES = "store.tool_failures"
    TOOL_DENIALS = "store.tool_denials"
    SKILLS = "store.skills"
    SKIPPED = "store.skipped"
    FOLDED = "store.folded"
    API_LATENCY = "log.api_latency"
    API_ERRORS = "log.api_errors"
    API_RECOVERIES = "log.api_recoveries"
    FALLBACKS = "log.fallbacks"
    TOOL_DURATION = "log.tool_duration"
    UNREAD_LINES = "log.unread_lines"

    @property
    def source(self) -> Source:
        return Source(self.partition(".")[0])


# Part of the ledger's format: changing a bound needs a migration.
BUCKETS: dict[Tally, tuple[float, ...]] = {
    Tally.API_LATENCY: (0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600),
    Tally.TOOL_DURATION: (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600),
}
