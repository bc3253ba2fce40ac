"""The steps from format 1 to format 2, in order. Each subject has one file here, and one line below."""

from lens_exporter.ledger.migrations.format_2 import (
    chats,
    cron_runs,
    cron_sessions,
    gateways,
    impossible_prices,
    kanban,
    loops,
    owners,
    store_checks,
    subscriptions,
    upkeep,
)
from lens_exporter.ledger.migrations.format_2.dated_sessions import date_sessions
from lens_exporter.ledger.migrations.format_2.named_labels import name_the_labels
from lens_exporter.ledger.migrations.format_2.room_titles import hide_room_titles
from lens_exporter.ledger.migrations.format_2.secrets import redact_stored_names
from lens_exporter.ledger.migrations.steps import Step

STEPS: list[Step] = [
    # A step may rely on those above it.
    redact_stored_names,
    hide_room_titles,
    name_the_labels,
    date_sessions,
    owners.SCRIPT,
    upkeep.SCHEMA,
    chats.SCHEMA,
    cron_sessions.SCHEMA,
    cron_runs.SCHEMA,
    gateways.SCHEMA,
    subscriptions.SCRIPT,
    loops.SCHEMA,
    kanban.SCHEMA,
    impossible_prices.SCRIPT,
    store_checks.SCRIPT,
]
