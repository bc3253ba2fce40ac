"""Ask the accounts that are due. Each request has a thread, and only the caller's thread touches the ledger."""

import random
import threading
from collections.abc import Iterable, Mapping
from datetime import tzinfo

import msgspec
from msgspec.structs import replace

from lens_exporter.analysis.account_record import AccountKey, AccountRecord, after_poll
from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.common.errors import LedgerError
from lens_exporter.ledger import Ledger
from lens_exporter.sources.vendors.accounts import Account
from lens_exporter.sources.vendors.client import Client
from lens_exporter.sources.vendors.polling import AccountState, claim, is_due, poll

_MOST_AT_ONCE = 128
_NEW = AccountRecord()


class _Asking(threading.Thread):
    """A daemon thread, as a pool's workers would be waited for at exit."""

    def __init__(self, account: Account, state: AccountState, client: Client, now: float) -> None:
        super().__init__(name=f"vendor {account.vendor}", daemon=True)
        self._account, self._client, self._now, self.state = account, client, now, state

    def run(self) -> None:
        self.state = poll(self._account, self.state, self._client, self._now, random.random())


def stored_records(ledger: Ledger) -> dict[AccountKey, AccountRecord]:
    try:
        return {key: msgspec.json.decode(text, type=AccountRecord) for key, text in ledger.vendors.records().items()}
    except msgspec.DecodeError as error:
        raise LedgerError(
            f"the ledger {ledger.path} has a damaged record of a vendor account, and was left as it is. "
            "Restore it from a backup, or choose another --state.dir."
        ) from error


class VendorPolls:
    def __init__(self, ledger: Ledger, client: Client) -> None:
        self._ledger, self._client = ledger, client
        self._asking: dict[AccountKey, _Asking] = {}
        # Replaced as a whole, so that a reader can keep one to compare with.
        self.records: Mapping[AccountKey, AccountRecord] = stored_records(ledger)

    def record(self, account: Account) -> AccountRecord:
        return self.records.get((account.vendor, account.id), _NEW)

    def start_due(self, accounts: Iterable[Account], now: float) -> None:
        due = {
            (each.vendor, each.id): each
            for each in accounts
            if (each.vendor, each.id) not in self._asking and is_due(each, self.record(each).state, now)
        }
        claims = {
            key: replace(self.record(each), state=claim(each, self.record(each).state, now), profiles=each.profiles)
            for key, each in [*due.items()][: _MOST_AT_ONCE - len(self._asking)]
        }
        self._save(claims)  # first, so that a crash cannot repeat a request
        for key, record in claims.items():
            asking = _Asking(due[key], record.state, self._client, now)
            asking.start()
            self._asking[key] = asking

    def wait(self) -> None:
        for asking in self._asking.values():
            asking.join()

    def book_finished(self, zone: tzinfo | None) -> bool:
        """True if there were any. If the ledger fails, they are kept for the next time."""
        finished = {key: each.state for key, each in self._asking.items() if not each.is_alive()}
        self._save(
            {
                key: after_poll(self.records[key], state, calendar_periods(state.asked_at, zone))
                for key, state in finished.items()
            }
        )
        for key in finished:
            del self._asking[key]
        return bool(finished)

    def _save(self, records: Mapping[AccountKey, AccountRecord]) -> None:
        if records:
            with self._ledger.batch():
                for key, record in records.items():
                    self._ledger.vendors.save(*key, record.state.asked_at, msgspec.json.encode(record).decode())
            self.records = {**self.records, **records}
