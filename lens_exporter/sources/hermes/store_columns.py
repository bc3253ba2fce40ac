"""Notice a column that a store of its schema should have, and lacks. The queries read such a column as NULL."""

import sqlite3
from contextlib import suppress
from math import inf
from pathlib import Path

from lens_exporter.common.clock import MINUTE
from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.sources.hermes.database import DatabaseState, database_state, read_database
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.tables import columns_of

_SECONDS_BETWEEN_CHECKS = 5 * MINUTE
_ACCOUNTING = (
    "model billing_provider billing_base_url billing_mode cost_status api_call_count input_tokens "
    "cache_read_tokens cache_write_tokens output_tokens reasoning_tokens estimated_cost_usd actual_cost_usd"
)
# The schema from which a table is sure to have these columns. Hermes adds some without raising the schema.
_EXPECTED = (
    (0, "sessions", f"source ended_at end_reason model_config title {_ACCOUNTING}"),
    (0, "messages", "tool_calls tool_call_id tool_name finish_reason"),
    (14, "messages", "observed"),
    (16, "sessions", "cwd"),
    (19, "sessions", "git_repo_root session_key compression_failure_error compression_failure_cooldown_until"),
    (20, "session_model_usage", f"session_id first_seen last_seen {_ACCOUNTING}"),
    (22, "session_model_usage", "task"),
    (26, "sessions", "compression_fallback_streak"),
    (26, "messages", "effect_disposition"),
    (31, "sessions", "last_activity_at compression_ineffective_count"),
    (31, "messages", "display_kind _compressed_summary"),
    (32, "messages", "message_uid"),
)


class StoreColumns:
    """Columns change only when Hermes is upgraded, so a busy store is not opened for them on every poll."""

    def __init__(self, home: Path) -> None:
        self._path = store_path(home)
        self._checked_state: DatabaseState | None = None
        self._checked_at = -inf
        self.unreadable: list[UnreadableFact] = []

    def refresh(self, now: float) -> None:
        if abs(now - self._checked_at) < _SECONDS_BETWEEN_CHECKS:
            return
        with suppress(SourceError):  # the store's own collector reports that
            if (state := database_state(self._path)) != self._checked_state:
                missing = read_database(self._path, _missing) if state else []
                self.unreadable = [UnreadableFact(self._path, place) for place in missing]
                self._checked_state, self._checked_at = state, now


def _missing(db: sqlite3.Connection, _: DatabaseState) -> list[str]:
    if not columns_of(db, "sessions"):
        return []  # it is no store yet
    missing, schema = set(), None
    if "version" in columns_of(db, "schema_version"):
        (schema,) = db.execute("SELECT max(version) FROM schema_version").fetchone()
    if not isinstance(schema, int):
        missing, schema = {"schema_version.version"}, 0
    for since, table, columns in _EXPECTED:
        if schema < since:
            continue
        if present := columns_of(db, table):
            missing |= {f"{table}.{column}" for column in columns.split() if column not in present}
        else:
            missing.add(table)
    return sorted(missing)
