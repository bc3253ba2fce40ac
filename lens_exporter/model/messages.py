"""The rows of a conversation: prompts, replies and tool results."""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.model.turns import Ending, Origin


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
    key: int | None  # None for a row that only compaction wrote: a summary, or a restated prompt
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
