"""Whose a session is."""

from collections.abc import Sequence
from typing import NamedTuple

SHARED = "shared"  # in place of the user, for a session that several people write in
NO_TEAM = "other"
WHOLE_HOME = ".*"  # in a team's profiles, after the name of a home


class Sender(NamedTuple):
    """Who a gateway's session is with, by the platform's own ids. It is never stored or logged."""

    platform: str
    user: str  # empty if unknown
    chat: str  # empty if unknown. A thread has that of its channel
    is_shared: bool


class Member(NamedTuple):
    """An entry in one of a team's lists."""

    key: str  # of the list, such as `users`
    entry: str


class Team(NamedTuple):
    """A session is the team's if any one entry matches. Users and chats are written as in `telegram:502`."""

    name: str
    users: Sequence[str] = ()
    chats: Sequence[str] = ()
    profiles: Sequence[str] = ()
    projects: Sequence[str] = ()
    cron_jobs: Sequence[str] = ()  # names or ids
