"""A turn: one prompt, and all that the agent did about it."""

from enum import StrEnum

from msgspec import Struct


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
    LIMITED = "limited"  # by Hermes's budget of iterations, by its loop guard, or by the brake
    ABANDONED = "abandoned"  # no end was recorded


class SeenCall(Struct, gc=False, array_like=True):
    """A tool call, with a digest in place of each text."""

    tool: str
    id: int
    request: int
    result: int | None = None


class CallHistory(Struct, gc=False, array_like=True):
    """What it takes to find a loop in a turn."""

    latest: list[SeenCall] = []  # those of the last reply, whose results may yet come
    earlier: list[SeenCall] = []  # the newest first
    # For cycles of 1, 2, 3... calls: how many earlier calls in a row were the same as the call a cycle before.
    matches: list[int] = []


class Turn(Struct, gc=False):
    """What the store says of a turn. `chain` is the first of the sessions that compression chained together."""

    chain: int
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
    call_history: CallHistory | None = None  # only until it has its answer
