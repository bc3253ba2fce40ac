"""Format 1, as it was released. Never edit the text: a test pins its digest.

A column that holds a profile or another name holds its id in `names`. Times are seconds since 1970.
"""

# ruff: noqa: E501

SCHEMA = """
CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- The sources whose first import is whole.
CREATE TABLE imports (profile INTEGER, source TEXT, PRIMARY KEY (profile, source)) WITHOUT ROWID;
CREATE TABLE store_cursors (
    profile INTEGER PRIMARY KEY,
    inode TEXT NOT NULL,
    generation INTEGER NOT NULL,  -- rises whenever the store is replaced
    landmarks TEXT NOT NULL,      -- JSON: the last row read, then those abandoned by restores
    swept_at REAL,
    schema_version INTEGER
);
CREATE TABLE log_cursors (profile INTEGER PRIMARY KEY, files TEXT NOT NULL);

-- A counter's value is a JSON list: one number, or a histogram's buckets and then its sum.
CREATE TABLE counters (
    profile INTEGER, tally TEXT, labels TEXT, value TEXT NOT NULL, held INTEGER NOT NULL,
    PRIMARY KEY (profile, tally, labels)
) WITHOUT ROWID;
CREATE TABLE admitted_labels (
    profile INTEGER, label TEXT, value INTEGER, PRIMARY KEY (profile, label, value)
) WITHOUT ROWID;

-- Kept for good: once Hermes has dropped a session, these three tables are its tombstone.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    hermes_id TEXT NOT NULL,
    started_at REAL NOT NULL,
    profile INTEGER NOT NULL,  -- where it last did anything
    source INTEGER NOT NULL,
    project INTEGER,
    model INTEGER NOT NULL,
    provider INTEGER NOT NULL,
    parent INTEGER,
    link INTEGER NOT NULL,
    ended_at REAL,
    end_reason INTEGER,
    outcome INTEGER NOT NULL,
    active_at REAL NOT NULL,
    messages INTEGER NOT NULL,
    last_stamp REAL,
    newest_stamp REAL NOT NULL,
    opening INTEGER NOT NULL,
    sealed_until REAL,  -- its copy keys up to this stamp were dropped
    high BLOB,          -- MessagePack: the all-time high of each amount; NULL with no usage
    thread INTEGER NOT NULL,  -- the first session of its chain of compressions
    cron_job INTEGER,
    room INTEGER,
    distress BLOB,      -- MessagePack
    task_type INTEGER NOT NULL,
    was_retried INTEGER NOT NULL,
    is_on_plan INTEGER NOT NULL,
    context BLOB,       -- MessagePack: the bytes of each tool's results that the prompt now carries
    tokens INTEGER NOT NULL,
    UNIQUE (hermes_id, started_at)
);
CREATE INDEX sessions_by_activity ON sessions (profile, active_at);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent NOT NULL;
CREATE INDEX large_sessions ON sessions (profile) WHERE tokens >= 5000000;
CREATE TABLE holdings (
    session INTEGER,
    profile INTEGER,
    generation INTEGER,  -- of the store that the marks came from; NULL until measured there
    gone_at REAL,
    digest INTEGER,
    marks BLOB,          -- MessagePack: the baseline, and each usage row as last read
    PRIMARY KEY (session, profile)
) WITHOUT ROWID;
CREATE INDEX holdings_present ON holdings (profile) WHERE gone_at IS NULL;
CREATE TABLE session_usage (
    session INTEGER, kind INTEGER, calls INTEGER NOT NULL, input INTEGER NOT NULL, cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL, output INTEGER NOT NULL, reasoning INTEGER NOT NULL, cost REAL NOT NULL, charged REAL NOT NULL, PRIMARY KEY (session, kind)
) WITHOUT ROWID;

CREATE TABLE session_counts (
    profile INTEGER, source INTEGER, outcome INTEGER, unmetered INTEGER, sessions INTEGER NOT NULL,
    PRIMARY KEY (profile, source, outcome, unmetered)
) WITHOUT ROWID;
CREATE TRIGGER count_new_session AFTER INSERT ON sessions BEGIN
    INSERT INTO session_counts
    VALUES (new.profile, new.source, new.outcome, new.messages > 0 AND new.high IS NULL, 1)
    ON CONFLICT (profile, source, outcome, unmetered) DO UPDATE SET sessions = sessions + 1;
END;
CREATE TRIGGER recount_session AFTER UPDATE ON sessions
WHEN (old.profile, old.source, old.outcome, old.messages > 0 AND old.high IS NULL)
  != (new.profile, new.source, new.outcome, new.messages > 0 AND new.high IS NULL) BEGIN
    UPDATE session_counts SET sessions = sessions - 1
    WHERE (profile, source, outcome, unmetered)
        = (old.profile, old.source, old.outcome, old.messages > 0 AND old.high IS NULL);
    INSERT INTO session_counts
    VALUES (new.profile, new.source, new.outcome, new.messages > 0 AND new.high IS NULL, 1)
    ON CONFLICT (profile, source, outcome, unmetered) DO UPDATE SET sessions = sessions + 1;
END;

-- Kept while Hermes has the session.
-- `keys` and `stamps` are MessagePack lists of equal length.
CREATE TABLE copy_keys (session INTEGER NOT NULL, keys BLOB NOT NULL, stamps BLOB NOT NULL);
CREATE INDEX copy_keys_by_session ON copy_keys (session);
CREATE TABLE open_calls (
    session INTEGER, position INTEGER, message INTEGER NOT NULL, at REAL NOT NULL, call_id TEXT NOT NULL,
    tools TEXT NOT NULL, is_commit INTEGER NOT NULL, PRIMARY KEY (session, position)
) WITHOUT ROWID;
-- Times of replies, as a MessagePack list, until the session's usage is next read.
CREATE TABLE unbooked_replies (profile INTEGER NOT NULL, session INTEGER NOT NULL, times BLOB NOT NULL);
CREATE INDEX unbooked_replies_by_session ON unbooked_replies (session);

-- `cost` is Hermes's own. `charged` is what the cost or list price counter was given.
CREATE TABLE usage_kinds (
    id INTEGER PRIMARY KEY, model INTEGER, provider INTEGER, named_subscription INTEGER, task INTEGER,
    source INTEGER, project INTEGER, recorded TEXT, billing TEXT, basis TEXT,
    UNIQUE (model, provider, named_subscription, task, source, project, recorded, billing, basis)
);
CREATE TABLE usage_quarters (
    profile INTEGER, at INTEGER, kind INTEGER, calls INTEGER NOT NULL, input INTEGER NOT NULL, cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL, output INTEGER NOT NULL, reasoning INTEGER NOT NULL, cost REAL NOT NULL, charged REAL NOT NULL,
    PRIMARY KEY (profile, at, kind)
) WITHOUT ROWID;
CREATE TABLE usage_recent (
    profile INTEGER, at REAL, session INTEGER, kind INTEGER, calls INTEGER NOT NULL, input INTEGER NOT NULL, cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL, output INTEGER NOT NULL, reasoning INTEGER NOT NULL, cost REAL NOT NULL, charged REAL NOT NULL,
    PRIMARY KEY (profile, at, session, kind)
) WITHOUT ROWID;
CREATE INDEX usage_recent_by_session ON usage_recent (session, at);

-- The runs of each cron job that were counted. `job` is its id.
CREATE TABLE cron_jobs (
    profile INTEGER, job TEXT, recorded INTEGER NOT NULL, unrecorded INTEGER NOT NULL, failure_streak INTEGER NOT NULL,
    finished_at REAL NOT NULL, succeeded_at REAL, seconds REAL, hidden_name INTEGER,
    PRIMARY KEY (profile, job)
) WITHOUT ROWID;

-- `record` is JSON: the last readings, the back-off, and what was spent. It holds no credential.
CREATE TABLE vendor_accounts (
    vendor TEXT, account TEXT, asked_at REAL NOT NULL, record TEXT NOT NULL, PRIMARY KEY (vendor, account)
) WITHOUT ROWID;
-- Profiles whose only Anthropic credential was a subscription's, when their files were last read.
CREATE TABLE anthropic_subscribers (profile INTEGER PRIMARY KEY);

-- Detail, kept for the retention period. `message` is the id that Hermes gave the row.
CREATE TABLE turns (
    thread INTEGER, at REAL, message INTEGER, origin INTEGER NOT NULL, last_at REAL NOT NULL,
    last_reply INTEGER NOT NULL, replies INTEGER NOT NULL, tool_calls INTEGER NOT NULL, repeats INTEGER NOT NULL,
    repeated INTEGER NOT NULL,
    stored_ending INTEGER NOT NULL,  -- both endings are 0 until known
    started_at REAL NOT NULL, ended_at REAL NOT NULL, ending INTEGER NOT NULL, is_counted INTEGER NOT NULL,
    profile INTEGER NOT NULL,
    PRIMARY KEY (thread, at, message)
) WITHOUT ROWID;
CREATE INDEX unsettled_turns ON turns (profile, thread) WHERE ending = 0;
-- Log lines about turns, until the turn is settled.
CREATE TABLE turn_marks (
    thread INTEGER, at REAL, kind INTEGER, digest INTEGER, ending INTEGER NOT NULL,
    PRIMARY KEY (thread, at, kind, digest)
) WITHOUT ROWID;
CREATE TABLE tool_calls (
    session INTEGER, at REAL, message INTEGER, position INTEGER, profile INTEGER NOT NULL,
    tool INTEGER NOT NULL, verdict INTEGER NOT NULL, result_bytes INTEGER NOT NULL,
    asked_in INTEGER NOT NULL, asked_at REAL NOT NULL,  -- both 0 where the request is not known
    PRIMARY KEY (session, at, message, position)
) WITHOUT ROWID;
-- The key is what tells a copied line from a real repeat. Sizes here are never added to totals.
-- The time is `stamp / 1000.0 + to_utc`. A number that was not logged is -1, and an unknown session is 0.
CREATE TABLE log_events (
    stamp INTEGER, digest INTEGER, occurrence INTEGER, to_utc INTEGER NOT NULL, profile INTEGER NOT NULL,
    session INTEGER, kind INTEGER NOT NULL, name INTEGER, provider INTEGER, detail INTEGER, milliseconds INTEGER,
    prompt_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER, output_tokens INTEGER,
    PRIMARY KEY (stamp, digest, occurrence)
) WITHOUT ROWID;
CREATE INDEX logged_calls ON log_events (session) WHERE kind = 1;

-- A session's main models. A time is 0 where there is none. The last two are from the log.
CREATE TABLE session_models (
    session INTEGER, model INTEGER, first_used REAL NOT NULL, last_used REAL NOT NULL, last_success REAL NOT NULL,
    last_error REAL NOT NULL, PRIMARY KEY (session, model)
) WITHOUT ROWID;
CREATE TABLE unjudged (session INTEGER PRIMARY KEY, due REAL NOT NULL);
-- `status` is 0 for a model that did only helper tasks.
CREATE TABLE tasks (
    session INTEGER, model INTEGER, profile INTEGER NOT NULL, at REAL NOT NULL, source INTEGER NOT NULL,
    task_type INTEGER NOT NULL, status INTEGER NOT NULL, retried INTEGER NOT NULL, PRIMARY KEY (session, model)
) WITHOUT ROWID;
CREATE INDEX tasks_by_time ON tasks (profile, at, source, task_type, status, retried);
-- `results` is MessagePack.
CREATE TABLE api_days (
    profile INTEGER, day INTEGER, model INTEGER, results BLOB NOT NULL, PRIMARY KEY (profile, day, model)
);

-- The signature is redacted, and has no path, id or number.
CREATE TABLE faults (
    id TEXT PRIMARY KEY, tool TEXT NOT NULL, cause TEXT NOT NULL, signature TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE failures (
    profile INTEGER, at REAL, session INTEGER, message INTEGER, fault TEXT,
    PRIMARY KEY (profile, at, session, message, fault)
) WITHOUT ROWID;
CREATE TABLE last_use (
    profile INTEGER, label TEXT, value TEXT, at REAL NOT NULL, PRIMARY KEY (profile, label, value)
) WITHOUT ROWID;

-- `rules` is the name that lists some rules' digests, and `grades` a MessagePack list with a number for each.
-- The grades of a rule that was paused or changed stay, as it may come back.
CREATE TABLE graded_turns (
    profile INTEGER, at REAL, thread INTEGER, message INTEGER,
    last_at REAL NOT NULL,  -- a turn that goes on after all is graded again
    model INTEGER NOT NULL, rules INTEGER NOT NULL, grades BLOB NOT NULL,
    PRIMARY KEY (profile, at, thread, message)
) WITHOUT ROWID;
CREATE TABLE waiting_turns (
    profile INTEGER, at REAL, thread INTEGER, message INTEGER, PRIMARY KEY (profile, at, thread, message)
) WITHOUT ROWID;
-- What the waiting turns were chosen for. A profile that never had a rule has no row, and queues nothing.
CREATE TABLE grading_plans (
    profile INTEGER PRIMARY KEY, rules TEXT NOT NULL, seconds REAL NOT NULL, generation INTEGER NOT NULL
);
CREATE TRIGGER queue_settled_turn AFTER INSERT ON turns
WHEN new.ending AND new.profile IN (SELECT profile FROM grading_plans) BEGIN
    INSERT OR IGNORE INTO waiting_turns SELECT new.profile, new.at, new.thread, new.message
    WHERE NOT EXISTS (
        SELECT 1 FROM graded_turns
        WHERE (profile, at, thread, message, last_at) = (new.profile, new.at, new.thread, new.message, new.last_at)
    );
END;
"""
