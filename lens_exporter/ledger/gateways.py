"""The recent starts and stops of gateways, and their platforms' failures to connect."""

import sqlite3

from lens_exporter.common.clock import DAY
from lens_exporter.ledger.names import Names
from lens_exporter.model.gateways import GatewayEvent, GatewayEventKind, Outage

KEPT_SECONDS = DAY


class Gateways:
    def __init__(self, db: sqlite3.Connection, names: Names) -> None:
        self._db, self._names = db, names

    def events(self, profile: str, since: float) -> list[GatewayEvent]:
        """Oldest first."""
        query = "SELECT at, kind, pid, fingerprint FROM gateway_events WHERE profile = ? AND at >= ? ORDER BY at"
        rows = self._db.execute(query, [self._names.find(profile), since])
        return [GatewayEvent(at, GatewayEventKind(kind), pid, fingerprint) for at, kind, pid, fingerprint in rows]

    def add_event(self, profile: str, event: GatewayEvent) -> None:
        self._db.execute("REPLACE INTO gateway_events VALUES (?, ?, ?, ?, ?)", [self._names.id(profile), *event])

    def outages(self, profile: str) -> dict[str, Outage]:
        query = "SELECT platform, first_at, last_at, over_at, cause, retried_at FROM platform_outages WHERE profile = ?"
        return {platform: Outage(*row) for platform, *row in self._db.execute(query, [self._names.find(profile)])}

    def save_outage(self, profile: str, platform: str, outage: Outage) -> None:
        row = [self._names.id(profile), platform, *outage]
        self._db.execute("REPLACE INTO platform_outages VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def expire(db: sqlite3.Connection, now: float) -> None:
    db.execute("DELETE FROM gateway_events WHERE at < ?", [now - KEPT_SECONDS])
    db.execute("DELETE FROM platform_outages WHERE over_at < ?", [now - KEPT_SECONDS])
