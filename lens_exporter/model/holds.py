"""The brake's records. A hold stops model calls, and a release lifts a hold for a time or an amount."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

LOOP_LIMIT, BUDGET_LIMIT = "repeated_calls", "budget_spent_ratio"  # keys in the config


class HoldKind(StrEnum):
    SESSION = "session"
    CRON_JOB = "cron_job"
    PROFILE = "profile"
    BUDGET = "budget"


class BrakeFault(StrEnum):
    """Why a profile's limits stop nothing."""

    NOT_INSTALLED = "not_installed"
    OTHER_STATE_DIR = "other_state_dir"
    CLOSED = "closed"
    NOT_ENABLED = "not_enabled"
    NOT_LOADED = "not_loaded"
    NOT_IN_GATEWAY = "not_in_gateway"
    UNWRITABLE = "unwritable"
    NOT_RENEWED = "not_renewed"  # only a command that prints a report can find this
    IGNORED = "ignored"


class Subject(Struct, frozen=True):
    """What is held. A field that does not apply to its kind is empty."""

    kind: HoldKind
    profile: str
    session: str = ""  # Hermes's id
    cron_job: str = ""  # also of a session that is a job's run
    scope: str = ""  # these three name a budget
    name: str = ""
    period: str = ""


class Cover(Struct, frozen=True):
    """The calls that the plugin stops: those that match any field."""

    everything: bool = False
    sessions: tuple[str, ...] = ()
    cron_job: str = ""
    providers: tuple[str, ...] = ()


class Hold(Struct, frozen=True):
    id: str  # the same in each profile that a budget holds
    subject: Subject
    key: str  # of the limit in the config
    limit: float  # for a budget, in dollars
    used: float
    since: float
    ends_at: float
    cover: Cover = Cover()
    is_dry_run: bool = False
    enforced_since: float = 0  # since when a plugin has been in place to obey it without a break; 0 if none is
    reply: str = ""  # what the plugin answers with


class Release(Struct, frozen=True):
    hold: str
    at: float
    until: float
    key: str  # these two are the hold's
    used: float
    amount: float | None  # how much more of `key` may be used; None for any amount


class BrakeState(NamedTuple):
    holds: tuple[Hold, ...] = ()
    faults: tuple[tuple[str, BrakeFault | None], ...] = ()  # for each profile that has limits, outside a dry run
