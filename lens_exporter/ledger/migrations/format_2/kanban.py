"""The kanban runs that were counted, and the task that each worker's session did."""

SCHEMA = """
CREATE TABLE kanban_runs (key INTEGER PRIMARY KEY);

-- The task is NULL for a session whose prompt an earlier release read, until that has been looked at again.
CREATE TABLE kanban_sessions (session INTEGER PRIMARY KEY, task TEXT);
CREATE INDEX kanban_sessions_by_task ON kanban_sessions (task);
INSERT INTO kanban_sessions (session)
    SELECT s.id FROM sessions s JOIN names n ON n.id = s.source
    WHERE n.text IN ('kanban', 'cli', 'oneshot') AND s.parent IS NULL;
"""
