"""What Hermes's own files say at one moment, read without the exporter's code."""

import json
import sqlite3
from contextlib import closing


class Records:
    def __init__(self, home):
        self.log = (home / "logs/agent.log").read_text()
        with closing(sqlite3.connect(f"{(home / 'state.db').as_uri()}?mode=ro", uri=True, timeout=30)) as db:
            db.row_factory = lambda cursor, row: dict(sqlite3.Row(cursor, row))
            db.execute("BEGIN")
            self.sessions = {row["id"]: row for row in db.execute("SELECT * FROM sessions")}
            self.messages = db.execute("SELECT * FROM messages ORDER BY id").fetchall()
            self.usage = db.execute("SELECT * FROM session_model_usage").fetchall()

    def session_of(self, prompt):
        return next(row["session_id"] for row in self.messages if row["role"] == "user" and prompt in row["content"])

    def calls(self):
        """By id, each with its name and arguments, and its row's session and time."""
        return {
            call["id"]: call["function"] | {"session": row["session_id"], "at": row["timestamp"]}
            for row in self.messages
            for call in json.loads(row["tool_calls"] or "[]")
        }

    def results(self):
        return {row["tool_call_id"]: row["content"] for row in self.messages if row["role"] == "tool"}

    def open_calls(self):
        return self.calls().keys() - self.results().keys()

    def open_turns(self, session):
        lines = [line for line in self.log.splitlines() if f" session={session} " in f"{line} "]
        return sum("conversation turn:" in line for line in lines) - sum("Turn ended:" in line for line in lines)

    def total(self, column, *sessions):
        return sum(row[column] for row in self.usage if not sessions or row["session_id"] in sessions)
