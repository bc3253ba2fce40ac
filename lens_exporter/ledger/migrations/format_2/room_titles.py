"""Format 1 stored whatever followed `Group: ` in a title as the session's room. Format 2 stores only its digest."""

import sqlite3

from lens_exporter.model.names import room_digest

# The same words may also be the name of something else, such as a project.
_USED_NAMES = {
    "admitted_labels": "profile value",
    "anthropic_subscribers": "profile",
    "api_days": "model",
    "counters": "profile",
    "graded_turns": "model rules",
    "holdings": "profile",
    "imports": "profile",
    "log_cursors": "profile",
    "log_events": "profile name provider detail",
    "session_counts": "profile source outcome",
    "session_models": "model",
    "sessions": "source project model provider end_reason cron_job room",
    "store_cursors": "profile",
    "tasks": "model source status",
    "tool_calls": "tool",
    "turn_marks": "ending",
    "turns": "origin stored_ending ending",
    "usage_kinds": "model provider task source project",
}


def hide_room_titles(db: sqlite3.Connection) -> None:
    titles = db.execute("SELECT id, text FROM names WHERE id IN (SELECT room FROM sessions)").fetchall()
    if not titles:
        return
    db.create_function("room_digest", 1, room_digest)
    db.execute(
        "INSERT OR IGNORE INTO names (text) SELECT room_digest(text) FROM names WHERE id IN (SELECT room FROM sessions)"
    )
    db.execute(
        """UPDATE sessions SET room = (
               SELECT digest.id FROM names title JOIN names digest ON digest.text = room_digest(title.text)
               WHERE title.id = room)
           WHERE room NOT NULL"""
    )
    unused = {name_id for name_id, _ in titles}
    for table, columns in _USED_NAMES.items():
        for column in columns.split():
            query = f"SELECT DISTINCT {column} FROM {table} WHERE {column} IN ({', '.join(map(str, unused))})"
            unused -= {name_id for (name_id,) in db.execute(query)}
    db.executemany("DELETE FROM names WHERE id = ?", [(name_id,) for name_id in unused])
