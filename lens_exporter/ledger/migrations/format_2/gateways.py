"""The last day's starts and stops of gateways, and each platform's latest failures to connect."""

SCHEMA = """
CREATE TABLE gateway_events (
    profile INTEGER, at REAL, kind INTEGER, pid INTEGER, fingerprint REAL, PRIMARY KEY (profile, at, kind)
) WITHOUT ROWID;
CREATE TABLE platform_outages (
    profile INTEGER, platform TEXT, first_at REAL NOT NULL, last_at REAL NOT NULL, over_at REAL NOT NULL,
    cause TEXT NOT NULL, retried_at REAL, PRIMARY KEY (profile, platform)
) WITHOUT ROWID;
"""
