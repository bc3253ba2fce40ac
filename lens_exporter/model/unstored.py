"""Model calls that Hermes logged, and that its store may lack."""

from typing import NamedTuple

from msgspec import Struct

LOG_LAG_SECONDS = 2  # by which a call's log line may follow its write to the store
WRITE_SECONDS = 30  # a call that was logged more recently may still be on its way to the store


class Tokens(NamedTuple):
    prompt: int
    output: int


class LoggedCall(Struct, gc=False):
    id: int
    at: float
    prompt: int  # both caches included
    output: int
    is_review: bool
