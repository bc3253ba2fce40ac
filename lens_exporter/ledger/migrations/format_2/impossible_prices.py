"""Refile the estimates that cannot be true, so that windows, budgets and reports leave them out.

The counters keep what they were given, as a counter cannot fall.
"""

_TOKENS = "(input + cache_read + cache_write + output)"
_IS_IMPOSSIBLE = f"cost > 25 * max(calls, 1) AND {_TOKENS} > 0 AND cost > 0.002 * {_TOKENS}"
_TABLES = ("usage_quarters", "usage_recent", "session_usage")
_KINDS = " UNION ".join(f"SELECT kind FROM {table} WHERE {_IS_IMPOSSIBLE}" for table in _TABLES)
# Use at the user's own price was charged rightly.
_REFILE = f"""SET kind = new_kind, charged = iif(basis = 'configured', charged, 0)
    FROM refiled_kinds WHERE kind = id AND {_IS_IMPOSSIBLE}"""

SCRIPT = f"""
CREATE TEMP TABLE refiled_kinds AS
    SELECT *, id + (SELECT max(id) FROM usage_kinds) AS new_kind FROM usage_kinds
    WHERE recorded = 'estimated' AND id IN ({_KINDS});
INSERT INTO usage_kinds
    SELECT new_kind, model, provider, named_subscription, task, source, project, 'impossible',
           iif(basis = 'estimated', 'unpriced', billing), iif(basis = 'estimated', '', basis), subscription_token
    FROM refiled_kinds;
UPDATE usage_quarters {_REFILE};
UPDATE usage_recent {_REFILE};
UPDATE session_usage {_REFILE};
DROP TABLE refiled_kinds;
"""
