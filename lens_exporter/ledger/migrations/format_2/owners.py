"""Whose each session is. `user` and `chat` are names that hold a code, never an id."""

SCRIPT = """
ALTER TABLE sessions ADD user INTEGER;
ALTER TABLE sessions ADD chat INTEGER;
ALTER TABLE sessions ADD head INTEGER;  -- of a subagent or a continuation: the session whose work it does

-- The links 1 and 4 are those of subagents and continuations.
WITH RECURSIVE families (member, first) AS (
    SELECT child.id, child.parent FROM sessions child JOIN sessions first ON first.id = child.parent
    WHERE child.link IN (1, 4) AND (first.parent IS NULL OR first.link NOT IN (1, 4))
    UNION
    SELECT child.id, first FROM families JOIN sessions child ON child.parent = member WHERE child.link IN (1, 4)
)
UPDATE sessions SET head = first FROM families WHERE id = member;

-- A digest of each name that a cron job has had, so that its use stays with its team after it is renamed or deleted.
CREATE TABLE cron_job_names (
    profile INTEGER, job TEXT, name INTEGER, PRIMARY KEY (profile, job, name)
) WITHOUT ROWID;

-- All use so far was of no team.
INSERT INTO counters
    SELECT profile, replace(tally, 'store.', 'store.team_'),
           iif(tally = 'store.tokens', json_object('lane', json_extract(labels, '$.lane'), 'team', 'other'),
               json_object('team', 'other')),
           printf('[%!.17g]', sum(json_extract(value, '$[0]'))), 0
    FROM counters WHERE tally IN ('store.cost', 'store.list_price', 'store.tokens') GROUP BY 1, 2, 3;

-- Makes the next poll read every session again, for its owner.
DELETE FROM meta WHERE key LIKE 'swept_state:%';
"""
