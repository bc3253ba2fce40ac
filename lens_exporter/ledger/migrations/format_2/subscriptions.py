"""Book with the use itself whether a Claude subscription paid for it.

Format 1 kept only which profiles have a subscription now, and took all their past Anthropic use to be on it. That use
is marked here, so no figure changes.
"""

_ANTHROPIC = """'anthropic', 'anthropic-oauth',
    'claude-subscription-directsdk', 'claude-subscription-directsdk-experimental'"""
_SUBSCRIBERS = "SELECT profile FROM anthropic_subscribers"
_MARK = """SET kind = (SELECT marked FROM marked_kinds WHERE unmarked = kind)
    WHERE kind IN (SELECT unmarked FROM marked_kinds)"""

SCRIPT = f"""
CREATE TEMP TABLE marked_kinds AS
    SELECT id AS unmarked, id + (SELECT max(id) FROM usage_kinds) AS marked FROM usage_kinds
    WHERE provider IN (SELECT id FROM names WHERE lower(text) IN ({_ANTHROPIC}))
      AND NOT named_subscription AND EXISTS ({_SUBSCRIBERS});

ALTER TABLE usage_kinds RENAME TO old_usage_kinds;
CREATE TABLE usage_kinds (
    id INTEGER PRIMARY KEY, model INTEGER, provider INTEGER, named_subscription INTEGER, task INTEGER,
    source INTEGER, project INTEGER, recorded TEXT, billing TEXT, basis TEXT, subscription_token INTEGER,
    UNIQUE (model, provider, named_subscription, task, source, project, recorded, billing, basis, subscription_token)
);
INSERT INTO usage_kinds SELECT *, 0 FROM old_usage_kinds;
INSERT INTO usage_kinds
    SELECT marked, model, provider, named_subscription, task, source, project, recorded, billing, basis, 1
    FROM old_usage_kinds JOIN marked_kinds ON unmarked = id;
UPDATE usage_quarters {_MARK} AND profile IN ({_SUBSCRIBERS});
UPDATE usage_recent {_MARK} AND profile IN ({_SUBSCRIBERS});
UPDATE session_usage {_MARK} AND session IN (SELECT id FROM sessions WHERE profile IN ({_SUBSCRIBERS}));

-- What pays for a profile's Anthropic use, from the time when its credentials were seen.
CREATE TABLE anthropic_payers (
    profile INTEGER, since REAL, paid_by TEXT NOT NULL, PRIMARY KEY (profile, since)
) WITHOUT ROWID;
INSERT INTO anthropic_payers SELECT profile, 0, 'subscription' FROM anthropic_subscribers;
INSERT OR IGNORE INTO anthropic_payers SELECT profile, 0, 'no_credential' FROM store_cursors;

DROP TABLE anthropic_subscribers;
DROP TABLE old_usage_kinds;
DROP TABLE marked_kinds;
"""
