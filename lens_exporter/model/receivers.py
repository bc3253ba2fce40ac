"""How the notifier's receivers are doing."""

from typing import NamedTuple


class ReceiverStatus(NamedTuple):
    name: str
    service: str  # such as Telegram; empty while its URL cannot be read
    problem: str = ""  # why the last attempt failed; it never quotes the URL
    waiting: int = 0
    last_success: float | None = None
