"""Chat messages and what came of them."""

SCHEMA = """
-- `outcome` is '' while the message is open. `chat` is a 16-bit tag, and `turn` is MessagePack.
CREATE TABLE chat_messages (
    id INTEGER PRIMARY KEY, profile INTEGER NOT NULL, platform TEXT NOT NULL, received_at REAL NOT NULL,
    log INTEGER NOT NULL, chat INTEGER NOT NULL, sender TEXT NOT NULL, awaits_gateway INTEGER NOT NULL,
    turn BLOB NOT NULL, ended_at REAL NOT NULL, outcome TEXT NOT NULL, reason TEXT NOT NULL
);
CREATE INDEX chat_messages_by_time ON chat_messages (profile, ended_at);
CREATE INDEX open_chat_messages ON chat_messages (received_at) WHERE outcome = '';

-- Log lines that wait until every profile's log has been read, as one message's lines can be in several.
CREATE TABLE chat_events (at REAL NOT NULL, event BLOB NOT NULL);
CREATE INDEX chat_events_by_time ON chat_events (at);

CREATE INDEX api_errors_by_time ON log_events (profile, stamp / 1000 + to_utc) WHERE kind = 2;
"""
