"""What is kept of each vendor account, and of what pays for Anthropic use."""

import sqlite3

from lens_exporter.ledger.names import Names
from lens_exporter.model.usage import PaidBy, Route


class Vendors:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def records(self) -> dict[tuple[str, str], str]:
        rows = self._db.execute("SELECT vendor, account, record FROM vendor_accounts")
        return {(vendor, account): record for vendor, account, record in rows}

    def save(self, vendor: str, account: str, asked_at: float, record: str) -> None:
        self._db.execute("REPLACE INTO vendor_accounts VALUES (?, ?, ?, ?)", [vendor, account, asked_at, record])

    def payers(self, profile: str) -> list[tuple[float, PaidBy]]:
        """What has paid for its Anthropic use, and since when, oldest first. Empty until its credentials were read."""
        query = "SELECT since, paid_by FROM anthropic_payers WHERE profile = ? ORDER BY since"
        return [(since, PaidBy(payer)) for since, payer in self._db.execute(query, [self._names.find(profile)])]

    def save_payer(self, profile: str, payer: PaidBy, now: float) -> None:
        """It counts from now, or from as far back as the profile had no credentials. Booked use never changes."""
        since, latest = (self.payers(profile) or [(0, PaidBy.NO_CREDENTIAL)])[-1]
        if latest is not PaidBy.NO_CREDENTIAL:
            if latest is payer:
                return
            since = now
        profile_id = self._names.id(profile)
        # There are later ones only if the clock was set back.
        self._db.execute("DELETE FROM anthropic_payers WHERE profile = ? AND since >= ?", [profile_id, since])
        self._db.execute("INSERT INTO anthropic_payers VALUES (?, ?, ?)", [profile_id, since, payer])

    def routes(self) -> set[Route]:
        """Every model and provider that any use was ever booked under."""
        rows = self._db.execute("SELECT DISTINCT model, provider FROM usage_kinds").fetchall()
        return {Route(self._names.text(model), self._names.text(provider)) for model, provider in rows}
