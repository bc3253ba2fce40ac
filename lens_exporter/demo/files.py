"""Write a profile's store, log and approval records as Hermes and the observer plugin do."""

import json
import sqlite3
import time
from collections import deque
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from lens_exporter import plugin

Row = dict[str, Any]
AMOUNTS = (
    *("api_call_count", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"),
    *("reasoning_tokens", "estimated_cost_usd"),
)
_LOG_BYTES, _LOG_BACKUPS = 5 * 2**20, 3
_APPROVAL_RECORDS = 100
_REPLACE_RETRIES = 100
_BILLING = (
    f"model, billing_provider, billing_base_url, billing_mode, cost_status, actual_cost_usd, {', '.join(AMOUNTS)}"
)
# The store stays in rollback mode: in one process, WAL would give this writer the exporter's read-only memory map.
_SCHEMA = f"""
    CREATE TABLE schema_version AS SELECT 26 AS version;
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, source, title, cwd, parent_session_id, model_config, started_at, last_activity_at,
        ended_at, end_reason, rewind_count, session_key, git_repo_root, compression_fallback_streak,
        compression_failure_error, compression_failure_cooldown_until, user_id, chat_id, chat_type, thread_id,
        display_name, origin_json, {_BILLING});
    CREATE TABLE session_model_usage (
        session_id TEXT, task, first_seen, last_seen, {_BILLING}, PRIMARY KEY (session_id, model, task));
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, timestamp REAL, role, content, finish_reason,
        tool_calls, tool_call_id, tool_name, effect_disposition, observed);
    CREATE TABLE state_meta (key TEXT PRIMARY KEY, value);
    CREATE INDEX idx_sessions_parent ON sessions (parent_session_id);
    CREATE INDEX idx_messages_session ON messages (session_id, timestamp);
"""


class Message(NamedTuple):
    session_id: str
    timestamp: float
    role: str
    content: str | None
    finish_reason: str | None = None
    tool_calls: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None


class ProfileFiles:
    """Changes gather in memory until `flush`."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.messages: list[Message] = []
        self._sessions: dict[str, tuple[Row, dict[tuple[str, str], Row]]] = {}
        self._lines: list[str] = []
        self._approvals: deque[str] = deque(maxlen=_APPROVAL_RECORDS)
        self._has_new_approvals = False
        (home / "logs").mkdir(parents=True)
        with closing(connect(home / "state.db")) as db:
            db.executescript(_SCHEMA)

    def changed(self, session: Row, usage: dict[tuple[str, str], Row]) -> None:
        self._sessions[session["id"]] = session, usage

    def log(self, at: float, level: str, session_id: str, message: str) -> None:
        stamp = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(at))},{int(at % 1 * 1000):03}"
        self._lines.append(f"{stamp} {level} [{session_id}] agent.conversation_loop: {message}\n")

    def note_approval(self, at: float, event: str, session_id: str, call_id: str) -> None:
        ids = {"pid": 1, "turn_id": f"{session_id}:1", "call_id": call_id}
        self._approvals.append(json.dumps({"format": plugin.FORMAT, "event": event, "at": at, **ids}))
        self._has_new_approvals = True

    def flush(self) -> None:
        if self._sessions:
            self._flush_store()
        if self._lines:
            self._flush_log()
        if self._has_new_approvals:
            replace_file(self.home / plugin.RECORDS, "\n".join(self._approvals))
            self._has_new_approvals = False

    def prune(self, before: float) -> None:
        old = "(SELECT id FROM sessions WHERE last_activity_at < ?)"
        with closing(connect(self.home / "state.db")) as db, db:
            for table, key in (("messages", "session_id"), ("session_model_usage", "session_id"), ("sessions", "id")):
                db.execute(f"DELETE FROM {table} WHERE {key} IN {old}", [before])

    def _flush_store(self) -> None:
        with closing(connect(self.home / "state.db")) as db, db:
            for session, usage in self._sessions.values():
                _save(db, "sessions", session)
                for row in usage.values():
                    _save(db, "session_model_usage", row)
            columns, marks = ", ".join(Message._fields), ", ".join("?" * len(Message._fields))
            db.executemany(f"INSERT INTO messages ({columns}) VALUES ({marks})", self.messages)
        self._sessions, self.messages = {}, []

    def _flush_log(self) -> None:
        path = self.home / "logs" / "agent.log"
        if path.exists() and path.stat().st_size > _LOG_BYTES:
            names = [path, *(path.with_name(f"agent.log.{age + 1}") for age in range(_LOG_BACKUPS))]
            for age in reversed(range(_LOG_BACKUPS)):
                if names[age].exists():
                    names[age].replace(names[age + 1])
        with path.open("a", encoding="utf-8") as file:
            file.write("".join(self._lines))
        self._lines = []


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=60)
    db.execute("PRAGMA synchronous = OFF")
    return db


def replace_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    for _ in range(_REPLACE_RETRIES):
        with suppress(PermissionError):  # on Windows, while the exporter reads the file
            draft.replace(path)
            return
        time.sleep(0.01)
    draft.replace(path)


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat()


def _save(db: sqlite3.Connection, table: str, row: Row) -> None:
    columns, marks = ", ".join(row), ", ".join("?" * len(row))
    upsert = f"INSERT INTO {table} ({columns}) VALUES ({marks}) ON CONFLICT DO UPDATE SET ({columns}) = ({marks})"
    db.execute(upsert, [*row.values()] * 2)
