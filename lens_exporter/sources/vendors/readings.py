"""What a vendor said, as the ledger keeps it. A figure that it did not give is absent, never zero."""

from enum import StrEnum
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from lens_exporter.sources.vendors.periods import utc_month

USD, CNY, CREDITS = "USD", "CNY", "credits"
NO_PLAN = "none"  # the plan of a valid key that has nothing to measure


class Status(StrEnum):
    OK = "ok"
    EXPIRED = "expired"
    UNAUTHORIZED = "unauthorized"
    RATE_LIMITED = "rate_limited"
    UNREACHABLE = "unreachable"
    BAD_REPLY = "bad_reply"
    OPT_IN_NEEDED = "opt_in_needed"
    UNREADABLE = "unreadable"


class VendorError(Exception):
    """A poll failed. The message quotes no reply, header or address."""

    def __init__(self, status: Status, message: str, *, refused: bool = False, lacks_permission: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.lacks_permission = lacks_permission  # the credential itself is good
        self.refused = refused or lacks_permission  # this route is closed to this credential, and will stay so


class Quota(Struct, frozen=True, omit_defaults=True):
    name: str
    used: float  # as a fraction of the limit; it can be over 1
    span: float | None = None
    resets_at: float | None = None
    limit: float | None = None  # in `unit`, where the vendor names an amount
    unit: str = ""
    model: str = ""  # if set, the quota covers only models whose lower-case name contains this
    inferred: bool = False  # the vendor left the figure out, which as a rule means zero
    of_key: bool = False  # a figure of this key alone, not of its account


class Balance(Struct, frozen=True, omit_defaults=True):
    amount: float
    unit: str
    hand_kept: bool = False
    of_plan: float | None = 0  # the part that a plan or voucher granted, which is not cash; None if unknown


class Spend(Struct, frozen=True, omit_defaults=True):
    window: str  # `today`, `week` or `month` so far in the vendor's calendar, or `lifetime`
    amount: float
    unit: str = USD
    starts_at: float | None = None
    resets_at: float | None = None
    lower_bound: bool = False
    of_key: bool = False


class ExtraUsage(Struct, frozen=True, omit_defaults=True):
    """Use beyond a plan, which is paid in cash."""

    enabled: bool | None = None
    spent: float | None = None
    limit: float | None = None
    unit: str = USD
    resets_at: float | None = None


class Count(Struct, frozen=True, omit_defaults=True):
    """Any other figure, such as messages stored or charges not yet billed."""

    name: str
    value: float
    unit: str = ""
    resets_at: float | None = None
    of_key: bool = False


class Reading(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The answer of one route. Polling fills in `route` and `at`."""

    route: str = ""
    at: float = 0
    owner: str = ""  # the account's id, where the reply tells whose it is
    plan: str = ""
    usable: bool | None = None  # whether the vendor would serve a call now
    quotas: tuple[Quota, ...] = ()
    balances: tuple[Balance, ...] = ()
    spend: tuple[Spend, ...] = ()
    extra_usage: ExtraUsage | None = None
    counts: tuple[Count, ...] = ()

    def has_figures(self) -> bool:
        return bool(self.quotas or self.balances or self.spend or self.extra_usage or self.counts)

    def current(self, now: float) -> "Reading":
        """Leaves out the windows that have reset. One with no reset time is dropped once its length has passed."""

        def running(resets_at: float | None, span: float | None = None) -> bool:
            end = resets_at or (span and self.at + span)
            return not end or now < end

        extra = self.extra_usage
        if extra and not running(extra.resets_at or utc_month(self.at).end):
            extra = replace(extra, spent=None)
        return replace(
            self,
            quotas=tuple(each for each in self.quotas if running(each.resets_at, each.span)),
            spend=tuple(each for each in self.spend if running(each.resets_at)),
            counts=tuple(each for each in self.counts if running(each.resets_at)),
            extra_usage=extra,
        )


def public_id(vendor: str, identity: str) -> str:
    """An account's label: a digest that is the same on any machine. Changing it renames every series."""
    return sha256(f"lens-exporter\0{vendor}\0{identity}".encode(errors="replace")).hexdigest()[:12]
