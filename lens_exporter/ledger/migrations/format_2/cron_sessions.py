"""A job's sessions are found by their `cron_job`, as in the newest releases their ids do not name it."""

SCHEMA = "CREATE INDEX sessions_by_cron_job ON sessions (cron_job, started_at) WHERE cron_job NOT NULL;"
