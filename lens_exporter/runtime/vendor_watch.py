"""The vendors' side of a poll: follow each profile's credentials, and have their accounts asked."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Sequence

from lens_exporter.analysis.readings import VendorView
from lens_exporter.common.clock import Clock
from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile, UnreadableFact
from lens_exporter.model.usage import PaidBy
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.vendor_polls import VendorPolls
from lens_exporter.sources.hermes.credentials import CredentialsReader, ProfileCredentials
from lens_exporter.sources.vendors.accounts import Discovery, discover
from lens_exporter.sources.vendors.client import Client
from lens_exporter.sources.vendors.inventory import Item, inventory
from lens_exporter.sources.vendors.readings import Status
from lens_exporter.sources.vendors.standing import Standing, standings
from lens_exporter.sources.vendors.subscriptions import anthropic_payers

log = logging.getLogger(__name__)

DEMO_MARK = "lens-exporter-demo"  # a file in a home whose keys are made up, and so never go to a real vendor
_INTENDED = (Status.OK, Status.EXPIRED, Status.OPT_IN_NEEDED)


class VendorWatch:
    """Credentials are read even while it is not `enabled`, as they tell subscription use from cash."""

    def __init__(
        self, ledger: Ledger, clock: Clock, health: Health, client: Client, *, enabled: bool, may_ask: bool
    ) -> None:
        self._ledger, self._clock, self._health = ledger, clock, health
        self._enabled, self._may_ask = enabled, may_ask and not ledger.read_only
        self._uses_network, self._is_demo = client.transport is None, False
        self._config = Config()
        self._readers: dict[Profile, CredentialsReader] = {}
        self._credentials: Sequence[ProfileCredentials] | None = None  # what the accounts were found in
        self._found = Discovery([], [])
        self._inventory: dict[Item, tuple[str, ...]] = {}
        self._statuses: dict[tuple[str, str], Status] = {}
        self._saved_payers: dict[str, PaidBy] = {}
        self._warnings: set[str] = set()
        with ledger.reading():
            self._polls = VendorPolls(ledger, client)

    def configure(self, config: Config) -> None:
        if config.vendors.keys != self._config.vendors.keys:
            self._readers = {}
        if config.vendors != self._config.vendors:
            self._credentials = None
        self._config = config

    def watch(self, profiles: Collection[Profile]) -> None:
        self._readers = {
            each: self._readers.get(each)
            or CredentialsReader(each, [key.named_key() for key in self._config.vendors.keys])
            for each in profiles
        }

    def read_credentials(self, profile: Profile) -> None:
        self._readers[profile].refresh()

    def poll(self) -> None:
        """Never waits for a vendor."""
        credentials = [reader.credentials for reader in self._readers.values()]
        with self._health.running("vendors" if self._enabled else "credentials"):
            if credentials != self._credentials:
                self._save_payers(credentials)
                self._find_accounts(credentials)
            self._polls.book_finished(self._config.timezone)
            if self._may_ask and not (self._is_demo and self._uses_network):
                self._polls.start_due(self._found.accounts, self._clock.time())

    def settle(self, *, wait: bool) -> bool:
        """True if there is anything new to publish."""
        if not self._found.accounts:
            return False
        with self._health.running("vendors"):
            if wait:
                self._polls.wait()
            self._polls.book_finished(self._config.timezone)
        return True

    def view(self) -> VendorView | None:
        """None until the credentials have been read."""
        if self._credentials is None:
            return None
        aliases, polls = self._config.vendors.aliases, self._polls
        shown = standings(
            ((each, polls.record(each).state) for each in self._found.accounts), aliases, self._clock.time()
        )
        if self._may_ask:  # or the statuses are another run's news
            self._log_changes(shown)
        profiles = frozenset(each.name for each in self._readers)
        records = polls.records if self._enabled else {}
        return VendorView(profiles, self._found, self._inventory, records, aliases, shown, self._credentials)

    def unreadable(self, profile: Profile) -> list[UnreadableFact]:
        return self._readers[profile].unreadable if profile in self._readers else []

    def _save_payers(self, credentials: Sequence[ProfileCredentials]) -> None:
        payers = anthropic_payers(credentials)
        if payers != self._saved_payers and not self._ledger.read_only:
            with self._ledger.batch():
                for profile, payer in payers.items():
                    self._ledger.vendors.save_payer(profile, payer, self._clock.time())
            self._saved_payers = payers

    def _find_accounts(self, credentials: Sequence[ProfileCredentials]) -> None:
        self._is_demo = any(os.path.exists(each.profile.home / DEMO_MARK) for each in credentials)  # noqa: PTH110
        if self._enabled:
            self._found = Discovery([], [])  # if the search fails, no key goes where it may no longer go
            self._found = discover(credentials, self._config.vendors.options())
            self._inventory = inventory(credentials, self._found)
        self._credentials = credentials

    def _log_changes(self, shown: Sequence[Standing]) -> None:
        by_balance = defaultdict(list)
        for each in shown:
            key = each.vendor, each.account
            if each.status and each.status is not self._statuses.get(key, Status.OK):
                self._statuses[key] = each.status
                level = logging.INFO if each.status in _INTENDED else logging.WARNING
                reason = f": {each.detail}" if each.detail else ""
                log.log(level, "%s account %s is %s%s", *key, each.status, reason, extra={"collector": "vendors"})
            for balance in (balance for reading in each.readings for balance in reading.balances):
                if balance.amount % 1:  # a round one is likely a grant, and proves nothing
                    by_balance[each.vendor, balance].append(each.account)
        for (vendor, _), accounts in by_balance.items():
            if len(accounts) > 1:
                self._warn_once(
                    f"the {vendor} accounts {', '.join(accounts)} have the same balance. If they are one account, "
                    "give them one name under vendors.aliases in the config, or its balance counts twice."
                )

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            log.warning("%s", message)
