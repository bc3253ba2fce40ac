"""What is needed to check the store against the log, and to see how fast a disk fills."""

SCRIPT = """
-- Every logged call begins here, and leaves when the store is found to have it. `session` and `chain` are 0 while
-- the store has no such session. `prompt` includes both caches.
CREATE TABLE unstored_calls (
    id INTEGER PRIMARY KEY, profile INTEGER NOT NULL, at REAL NOT NULL, session INTEGER NOT NULL,
    chain INTEGER NOT NULL,
    hermes_id TEXT NOT NULL,       -- as logged, while `session` is 0
    model INTEGER NOT NULL, provider INTEGER NOT NULL, prompt INTEGER NOT NULL, cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL, output INTEGER NOT NULL, is_review INTEGER NOT NULL,
    was_watched INTEGER NOT NULL,  -- it was read soon after it was logged
    is_checked INTEGER NOT NULL,   -- the store was found to lack it
    is_due INTEGER NOT NULL        -- it is new, or its session's stored use has changed
);
CREATE INDEX unstored_calls_by_chain ON unstored_calls (chain, hermes_id);
CREATE INDEX due_unstored_calls ON unstored_calls (profile, chain) WHERE is_due;
-- A chain's stored tokens when they were last compared with the log.
CREATE TABLE compared_chains (chain INTEGER PRIMARY KEY, prompt INTEGER NOT NULL, output INTEGER NOT NULL);
-- The chains whose latest logged turn is a background review.
CREATE TABLE chains_in_review (chain INTEGER PRIMARY KEY);
CREATE INDEX store_failures ON log_events (profile, stamp) WHERE kind = 40;

-- Of the calls that were read before, those of the chains whose store may lack some.
INSERT INTO unstored_calls
    SELECT NULL, e.profile, stamp / 1000.0 + to_utc, session, thread, '', name, e.provider, prompt_tokens,
           max(cache_read_tokens, 0), max(cache_write_tokens, 0), max(output_tokens, 0), 0, 0, 0, 1
    FROM log_events e JOIN sessions s ON s.id = session
    WHERE kind = 1 AND prompt_tokens > 0 AND thread IN (
        SELECT (SELECT thread FROM sessions WHERE id = session) FROM log_events logged WHERE kind = 1 GROUP BY session
        HAVING total(prompt_tokens) > (
            SELECT total(input + cache_read + cache_write) FROM session_usage u JOIN usage_kinds k ON k.id = u.kind
            WHERE u.session = logged.session AND task IN (SELECT id FROM names WHERE text = 'main')));

-- The recent values of a figure, such as a disk's free bytes. Each holds until the next.
CREATE TABLE levels (figure TEXT, at REAL, value REAL NOT NULL, PRIMARY KEY (figure, at)) WITHOUT ROWID;
"""
