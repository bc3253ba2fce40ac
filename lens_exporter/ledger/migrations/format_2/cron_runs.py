"""Every cron run, and the slot that each job is next expected to fill."""

SCHEMA = """
-- `marked_at` is the job's own time of the run's end. `failed` is null where the result is unknown.
CREATE TABLE cron_runs (
    job TEXT, finished_at REAL, profile INTEGER NOT NULL, started_at REAL, marked_at REAL, failed INTEGER, error TEXT,
    session INTEGER, is_judged INTEGER NOT NULL, PRIMARY KEY (job, finished_at)
) WITHOUT ROWID;
CREATE INDEX unjudged_cron_runs ON cron_runs (profile) WHERE NOT is_judged;
CREATE INDEX failed_cron_runs ON cron_runs (profile, finished_at) WHERE failed;
-- Format 1 knew only the end of each job's last run. A row with no start asks for the rest to be read from Hermes.
INSERT OR IGNORE INTO cron_runs (job, finished_at, profile, is_judged)
SELECT job, finished_at, profile, 1 FROM cron_jobs WHERE finished_at;

CREATE TABLE cron_slots (
    profile INTEGER, job TEXT, name TEXT NOT NULL, schedule TEXT NOT NULL, is_enabled INTEGER NOT NULL,
    first_seen_at REAL NOT NULL, final_run_after REAL, due_at REAL, utc_offset REAL, missed_at REAL,
    noticed_at REAL, gone_at REAL, PRIMARY KEY (profile, job)
) WITHOUT ROWID;
"""
