"""State that is not in the ledger, such as gateway status, as of the last poll."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from lens_exporter.analysis.account_record import AccountKey, AccountRecord
from lens_exporter.ledger.cron import JobHistory
from lens_exporter.model.chats import Delivery
from lens_exporter.model.profiles import Profile, ProfileSettings, UnreadableFact
from lens_exporter.model.tallies import Early
from lens_exporter.sources.hermes.credentials import ProfileCredentials
from lens_exporter.sources.hermes.cron import CronFiles
from lens_exporter.sources.hermes.gateway import Gateway
from lens_exporter.sources.hermes.observer import ApprovalWait
from lens_exporter.sources.vendors.accounts import Discovery
from lens_exporter.sources.vendors.inventory import Item
from lens_exporter.sources.vendors.standing import Standing

T = TypeVar("T")


class Readings(NamedTuple):
    """Of one profile."""

    profile: Profile
    settings: ProfileSettings
    schema_version: int | None
    gateway: Gateway | None
    cron: CronFiles
    cron_histories: Mapping[str, JobHistory]
    cron_read_at: float
    waits: Sequence[ApprovalWait]
    plugin_version: str | None
    is_store_current: bool
    store_read_at: float | None
    others: Sequence[object]  # the results of the readers that collectors declare
    unreadable: Sequence[UnreadableFact] = ()
    deliveries: Sequence[Delivery] = ()
    hermes_command: str = "hermes"  # what to type to reach its home
    booked_early: Collection[Early] = ()  # while its store's first import is under way

    def of(self, kind: type[T]) -> T | None:
        """The result of a collector's reader. None if it found nothing, is turned off, or has never worked."""
        return next((each for each in self.others if isinstance(each, kind)), None)

    def work_time(self, now: float) -> float:
        """The time at which to judge its turns. While the store cannot be read, silence is no sign of a stuck turn."""
        return now if self.is_store_current else self.store_read_at or now


class VendorView(NamedTuple):
    """The vendor accounts of the whole home."""

    profiles: frozenset[str]
    found: Discovery
    inventory: Mapping[Item, tuple[str, ...]]
    records: Mapping[AccountKey, AccountRecord]
    aliases: Mapping[str, str]
    standings: Sequence[Standing]
    credentials: Sequence[ProfileCredentials]

    def records_of(self, standing: Standing) -> list[AccountRecord]:
        """Those of the credentials behind one account."""
        return [self.records.get((standing.vendor, member), AccountRecord()) for member in standing.members]


def profile_among(readings: Mapping[str, Readings], name: str, main_root: Path) -> Profile:
    """One that is gone gets the first home's folder, for its price lists."""
    if name in readings:
        return readings[name].profile
    return Profile(name, next((each.profile.home for each in readings.values()), main_root))
