"""What the lines of Hermes's log say."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from lens_exporter.model.turns import Ending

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
    MESSAGE = 10  # the gateway took up a chat message
    REPLY_READY = 11
    REPLY_WITHHELD = 12  # the agent chose silence
    GAVE_UP = 13  # the gateway stopped waiting for a message's turn
    SEND_FAILED = 14
    GATEWAY_START = 20
    GATEWAY_STOP = 21  # it was told to
    PLATFORM_FAILURE = 22  # to poll or connect. Its `seconds` are the longest time until the next, if it goes on
    PLATFORM_FIRST_FAILURE = 23  # the same, where the adapter says that it is attempt 1
    PLATFORM_RETRY = 24  # polling began again, which does not show that it works
    PLATFORM_CONNECTED = 25

    STORE_FAILURE = 40  # Hermes could not open or write `state.db`


class StoreFault(StrEnum):
    LOCKED = "locked"
    FULL = "full"
    CORRUPT = "corrupt"
    READ_ONLY = "read_only"
    UNKNOWN = "unknown"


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
    detail: str = ""  # an ErrorKind, a Recovery, an Ending, a StoreFault, or the model fallen back to
    seconds: float = NOT_LOGGED
    prompt_tokens: int = NOT_LOGGED  # both caches included
    cache_read_tokens: int = NOT_LOGGED
    cache_write_tokens: int = NOT_LOGGED
    output_tokens: int = NOT_LOGGED
    stamp: int = 0  # the writer's wall clock in milliseconds, read as if it were UTC
    digest: int = 0
    session: str | None = None
    # Of a chat message or its turn:
    platform: str = ""
    chat: int = NOT_LOGGED
    sender: str = ""


class TurnEvent(Struct, gc=False):
    """A log line about a turn that is not settled yet."""

    at: float
    kind: LogKind
    ending: Ending | None
