"""The rows of `state.db` that describe a session, as they are fetched. A cell can hold anything.

A field has the name of its column, and is None where the store lacks that column.
"""

from typing import Any, NamedTuple

from lens_exporter.sources.hermes.large_cells import Row


class Accounting(NamedTuple):
    """The columns that `sessions` and `session_model_usage` both have."""

    model: Any
    billing_provider: Any
    billing_base_url: Any
    billing_mode: Any
    cost_status: Any
    api_call_count: Any
    input_tokens: Any
    cache_read_tokens: Any
    cache_write_tokens: Any
    output_tokens: Any
    reasoning_tokens: Any
    estimated_cost_usd: Any
    actual_cost_usd: Any


class SessionCells(NamedTuple):
    id: Any
    started_at: Any
    parent_session_id: Any
    ended_at: Any
    end_reason: Any
    session_key: Any  # which chat a gateway routes to it
    model_config: Any
    source: Any
    created_source: Any
    git_repo_root: Any
    cwd: Any
    last_activity_at: Any
    compression_fallback_streak: Any
    compression_ineffective_count: Any
    compression_failure_error: Any
    compression_failure_cooldown_until: Any
    rewind_count: Any
    title: Any
    user_id: Any
    chat_id: Any
    chat_type: Any
    thread_id: Any
    origin_json: Any


class ParentCells(NamedTuple):
    """All are None where the session has no parent, or the parent was deleted."""

    started_at: Any
    ended_at: Any
    end_reason: Any
    session_key: Any


class SessionRows(NamedTuple):
    session: SessionCells
    totals: Accounting
    parent: ParentCells
    cron_request: Any  # of the scheduler's row in `session_admissions`, if there is one
    usage: list[Row]  # each has `USAGE_COLUMNS`

    @property
    def id(self) -> Any:
        return self.session.id


SESSION_COLUMNS = " ".join(SessionCells._fields + Accounting._fields)
PARENT_COLUMNS = " ".join(ParentCells._fields)
USAGE_COLUMNS = " ".join(("session_id", "task", "first_seen", "last_seen", *Accounting._fields))
_TOTALS_START = len(SessionCells._fields)
_PARENT_START = _TOTALS_START + len(Accounting._fields)


def session_rows(row: Row, cron_request: object) -> SessionRows:
    """`row` has `SESSION_COLUMNS` and then `PARENT_COLUMNS`. The caller adds the usage rows."""
    return SessionRows(
        SessionCells._make(row[:_TOTALS_START]),
        Accounting._make(row[_TOTALS_START:_PARENT_START]),
        ParentCells._make(row[_PARENT_START:]),
        cron_request,
        [],
    )
