"""What is needed to recognise a restored store and a renamed profile."""

SCHEMA = """
ALTER TABLE store_cursors ADD session_ends TEXT NOT NULL DEFAULT '[]';  -- JSON
ALTER TABLE store_cursors ADD newest_stamp REAL NOT NULL DEFAULT 0;
ALTER TABLE store_cursors ADD undone_until REAL NOT NULL DEFAULT 0;

-- The named profiles as last seen. The inode is text, as it may not fit a signed 64-bit integer.
CREATE TABLE profile_folders (
    name TEXT PRIMARY KEY, inode TEXT NOT NULL, settings_changed INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE profile_renames (old_name TEXT PRIMARY KEY, new_name TEXT NOT NULL) WITHOUT ROWID;
"""
