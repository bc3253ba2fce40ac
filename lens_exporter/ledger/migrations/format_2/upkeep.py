"""What is needed to recognise a restored store, a renamed profile and a copied cron job."""

SCHEMA = """
ALTER TABLE store_cursors ADD session_ends TEXT NOT NULL DEFAULT '[]';  -- JSON
ALTER TABLE store_cursors ADD newest_stamp REAL NOT NULL DEFAULT 0;
ALTER TABLE store_cursors ADD undone_until REAL NOT NULL DEFAULT 0;
"""
