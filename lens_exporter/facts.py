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
SUBAGENT = "subagent"  # a source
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
    is_config_read: bool = False
    title: str = ""
    model: str = ""
    log_level: str = ""  # empty where it is not set
    mcp_servers: tuple[str, ...] = ()
    disabled_mcp_servers: frozenset[str] = frozenset()
    mcp_tool_counts: tuple[tuple[str, int], ...] = ()
    cost_settings: tuple[tuple[str, str], ...] = ()  # those that findings name, where they are set
    plugins: frozenset[str] = frozenset()  # the enabled ones
    rooms: tuple[tuple[str, str], ...] = ()  # the id and the name of each Group Chat room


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


class Terms(NamedTuple):
    """What a route's tokens cost, whatever Hermes recorded: the user's own rates, or else the list's."""

    rates: Rates | None
    is_plan: bool


class Pricer(Protocol):
    def charge(self, profile: Profile, route: Route, recorded: Recorded, used: Amounts, at: float) -> Charge: ...
    def terms(self, profile: Profile, route: Route, at: float) -> Terms: ...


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


class Distress(NamedTuple):
    """Signs that compressing a session's context does not work. Hermes clears them on recovery."""

    fallback_streak: int
    ineffective_passes: int
    has_error: bool
    cooldown_until: float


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
    room: str | None
    distress: Distress | None
    was_rewound: bool
    is_on_plan: bool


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


class Ending(StrEnum):
    """How a turn ended."""

    COMPLETED = "completed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    LIMITED = "limited"  # by Hermes's budget of iterations, or by its loop guard
    ABANDONED = "abandoned"  # no end was recorded


class Decision(StrEnum):
    """The answer to a request for approval."""

    APPROVED = "approved"
    DENIED = "denied"
    TIMED_OUT = "timed_out"
    AUTO_APPROVED = "auto_approved"
    AUTO_DENIED = "auto_denied"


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
    arguments: object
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
    text: str = ""


class Reply(Message):
    from_model: bool = False  # Hermes also writes summaries and notices in this role
    requests: Sequence[ToolRequest] = ()
    ends: Ending | None = None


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
    TURN_START = 6
    TURN_END = 7
    REVIEW_START = 8  # a background review, which runs under its session's id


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
    detail: str = ""  # an ErrorKind, a Recovery, an Ending, or the model fallen back to
    seconds: float = NOT_LOGGED
    prompt_tokens: int = NOT_LOGGED  # both caches included
    cache_read_tokens: int = NOT_LOGGED
    cache_write_tokens: int = NOT_LOGGED
    output_tokens: int = NOT_LOGGED
    stamp: int = 0  # the writer's wall clock in milliseconds, read as if it were UTC
    digest: int = 0
    session: str | None = None


# Turns


class Turn(Struct, gc=False):
    """What the store says of a turn. It belongs to its thread: the first session of a chain of compressions."""

    thread: int
    at: float
    message: int
    origin: Origin
    last_at: float  # of its latest row
    last_reply: int = 0  # a message id
    replies: int = 0
    tool_calls: int = 0
    repeats: int = 0  # the present run of identical calls
    repeated: int = 0  # a digest of that call
    stored_ending: Ending | None = None
    # Set once it is settled, with the log's help:
    started_at: float = 0
    ended_at: float = 0
    ending: Ending | None = None
    is_counted: bool = False


class TurnMark(Struct, gc=False):
    """A log line about a turn that is not settled yet."""

    at: float
    kind: LogKind
    ending: Ending | None
