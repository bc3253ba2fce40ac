"""A message that a person sent to a bot, and what came of it. No text, name or chat id is part of it."""

from enum import StrEnum

from msgspec import Struct, field

from lens_exporter.model.logs import ErrorKind, LogKind

NO_CHAT = -1


class Outcome(StrEnum):
    ANSWERED = "answered"
    UNANSWERED = "unanswered"
    SKIPPED = "skipped"  # no answer was owed


class Reason(StrEnum):
    """Why a message got no answer, where no `ErrorKind` of a model's API says it."""

    AGENT_ERROR = "agent_error"
    EMPTY_REPLY = "empty_reply"
    UNDELIVERED = "undelivered"
    RESTART = "restart"  # the gateway ended in the middle of it
    ABANDONED = "abandoned"  # nothing more was heard of it


class SkipReason(StrEnum):
    INTERRUPTED = "interrupted"  # by /stop, a later message or a shutdown
    SILENT = "silent"  # the agent chose to say nothing
    HELD = "held"  # the brake replied in place of the model


UNANSWERED_REASONS = (*ErrorKind, *Reason)


class Sender(StrEnum):
    PERSON = "person"
    HERMES = "hermes"  # it prompts itself through the same path, as when a background process ends
    UNKNOWN = ""  # the message has no text


class ChatEvent(Struct, gc=False, array_like=True):
    """A log line that may bear on a message."""

    at: float
    kind: LogKind
    log: str  # the profile in whose log it stands
    profile: str  # the one that has its session, or else `log`
    session: int  # a digest of the session's id; 0 if the line has none
    chain: int  # 0 if the ledger does not know the session
    platform: str
    chat: int
    sender: str
    model: str
    provider: str
    detail: str
    seconds: float


class ChatTurn(Struct, gc=False, array_like=True):
    """The agent's work on a message. The ledger stores these fields by position, so add new ones at the end."""

    session: int = 0
    chain: int = 0
    model: str = ""
    provider: str = ""
    began_at: float = 0  # 0 if no start was logged
    progress_at: float = 0  # its start, or its latest reply or tool result
    has_asked_for_tool: bool = False  # the last that was logged is the model's reply
    error: str = ""  # the latest ErrorKind, unless a call has worked since
    ended_at: float = 0
    ending: str = ""


class ChatMessage(Struct, gc=False):
    """It is open until it has an outcome."""

    profile: str
    platform: str
    received_at: float
    log: str
    chat: int = NO_CHAT  # a tag that tells chats apart, and is too short to tell whose it is
    sender: str = Sender.PERSON
    awaits_gateway: bool = False  # the gateway will log when the reply is ready
    turn: ChatTurn = field(default_factory=ChatTurn)
    ended_at: float = 0  # when the reply was ready, or it was clear that none would be
    outcome: str = ""
    reason: str = ""

    @property
    def waited(self) -> float:
        return max(0, self.ended_at - self.received_at)


class DeliveryState(StrEnum):
    SENDING = "sending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(Struct, gc=False, frozen=True):
    """Hermes's own record of sending one reply."""

    platform: str
    chat: int
    state: DeliveryState
    created_at: float
    updated_at: float
    profile: str  # empty for the one whose store has the record
