"""The tables of `state.db` at each schema version, with the columns that releases added."""

_AMOUNTS = "api_call_count input_tokens output_tokens cache_read_tokens cache_write_tokens reasoning_tokens"
_COUNTS = ", ".join(f"{column} INTEGER DEFAULT 0" for column in _AMOUNTS.split())

_TABLES = {
    11: f"""
        CREATE TABLE schema_version (version INTEGER NOT NULL);
        INSERT INTO schema_version VALUES (11);
        CREATE TABLE sessions (
            id TEXT PRIMARY KEY, source TEXT NOT NULL, user_id TEXT, model TEXT, model_config TEXT, system_prompt TEXT,
            parent_session_id TEXT, started_at REAL NOT NULL, ended_at REAL, end_reason TEXT, {_COUNTS},
            billing_provider TEXT, billing_base_url TEXT, billing_mode TEXT, estimated_cost_usd REAL,
            actual_cost_usd REAL, cost_status TEXT, title TEXT);
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, role TEXT NOT NULL, content TEXT,
            tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, timestamp REAL NOT NULL, finish_reason TEXT);
        CREATE INDEX idx_sessions_parent ON sessions (parent_session_id);
        CREATE INDEX idx_messages_session ON messages (session_id, timestamp);""",
    20: f"""
        CREATE TABLE session_model_usage (
            session_id TEXT NOT NULL, model TEXT NOT NULL, billing_provider TEXT NOT NULL DEFAULT '',
            billing_base_url TEXT NOT NULL DEFAULT '', billing_mode TEXT NOT NULL DEFAULT '', {_COUNTS},
            estimated_cost_usd REAL NOT NULL DEFAULT 0, actual_cost_usd REAL NOT NULL DEFAULT 0, cost_status TEXT,
            first_seen REAL, last_seen REAL);
        CREATE INDEX idx_usage_session ON session_model_usage (session_id);
        INSERT INTO session_model_usage
        SELECT id, ifnull(model, 'unknown'), ifnull(billing_provider, ''), ifnull(billing_base_url, ''),
               ifnull(billing_mode, ''), {", ".join(_AMOUNTS.split())}, ifnull(estimated_cost_usd, 0),
               ifnull(actual_cost_usd, 0), cost_status, started_at, ifnull(ended_at, started_at)
        FROM sessions WHERE api_call_count > 0;""",
    32: """
        CREATE TABLE session_admissions (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, request_id TEXT, principal_id TEXT, target_session_id TEXT,
            payload_json TEXT, status TEXT, UNIQUE (principal_id, target_session_id, request_id));""",
}
_COLUMNS = {
    13: ["messages observed INTEGER DEFAULT 0"],
    14: ["sessions cwd TEXT", "sessions archived INTEGER DEFAULT 0", "messages active INTEGER DEFAULT 1"],
    17: [
        "sessions git_repo_root TEXT",
        "sessions session_key TEXT",
        *(f"sessions {name} TEXT" for name in ("chat_id", "chat_type", "thread_id", "display_name", "origin_json")),
        "sessions compression_failure_cooldown_until REAL",
        "sessions compression_failure_error TEXT",
        "messages compacted INTEGER DEFAULT 0",
    ],
    22: [
        "session_model_usage task TEXT NOT NULL DEFAULT ''",
        "sessions compression_fallback_streak INTEGER DEFAULT 0",
        "messages effect_disposition TEXT",
    ],
    26: [
        "sessions last_activity_at REAL",
        "sessions hidden INTEGER DEFAULT 0",
        "sessions compression_ineffective_count INTEGER DEFAULT 0",
        "messages display_kind TEXT",
        "messages _compressed_summary INTEGER",
    ],
    31: ["messages message_uid TEXT"],
    33: ["sessions created_source TEXT"],
}


def upgrade_script(old, new):
    steps = []
    for version in range(old + 1, new + 1):
        steps.append(_TABLES.get(version, ""))
        steps += ["ALTER TABLE {} ADD {};".format(*each.split(" ", 1)) for each in _COLUMNS.get(version, ())]
    return "\n".join([*steps, f"UPDATE schema_version SET version = {new};"])
