"""A stand-in for one Hermes profile. It changes real files in the ways that Hermes does, on the test's clock."""

import copy
import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import count

from tests.support.schemas import upgrade_script

OK = json.dumps({"output": "done", "exit_code": 0, "error": None})
FAILED = json.dumps({"output": "no such thing", "exit_code": 2, "error": None})
SUMMARY = "[CONTEXT COMPACTION] Earlier turns were summarised ({}).\n--- END OF CONTEXT SUMMARY ---"
STEP = 0.01  # between two writes, so that no two have the same time

_numbers = count(1)


class Hermes:
    """Each write opens and closes the store, so it is dormant at every poll unless a test holds it open."""

    def __init__(self, home, clock, schema=22, journal="wal"):
        self.clock = clock
        self.moved_to(home)
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        (home / "config.yaml").write_text("model: large\n")
        with self.writing() as db:
            db.executescript(f"PRAGMA journal_mode = {journal}; {upgrade_script(0, schema)}")

    def moved_to(self, home):
        self.home, self.store, self.log_path = home, home / "state.db", home / "logs" / "agent.log"
        return self

    def profile(self, name, **options):
        return Hermes(self.home / "profiles" / name, self.clock, **options)

    def rename(self, name):
        self.moved_to(self.home.rename(self.home.with_name(name)))

    def copy_to(self, home):
        """As an export and an import do. Hermes's own clones leave out the store, and later `cron/` too."""
        return copy.copy(self).moved_to(shutil.copytree(self.home, home, ignore=shutil.ignore_patterns("profiles")))

    @contextmanager
    def writing(self):
        self.clock.advance(STEP)
        with closing(sqlite3.connect(self.store)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous = OFF")
            with db:
                yield db
        self.touch(self.store)

    def touch(self, path):
        os.utime(path, (self.clock.now, self.clock.now))

    def sql(self, statement, *values):
        with self.writing() as db:
            return db.execute(statement, values).fetchall()

    def upgrade(self, schema):
        with self.writing() as db:
            db.executescript(upgrade_script(db.execute("SELECT * FROM schema_version").fetchone()[0], schema))

    def session(self, session_id=None, source="cli", model="large", provider="openrouter", **columns):
        session = Session(self, session_id or f"s{next(_numbers)}", model, provider)
        with self.writing() as db:
            row = {"started_at": self.clock.now, "billing_provider": provider, **columns}
            insert(db, "sessions", id=session.id, source=source, model=model, **row)
        return session

    def chat(self, user, name=None, *, group=None, thread=None, shared=False, platform="telegram", **columns):
        """A gateway's session: in private, or in a group, where it is the member's own unless `shared`."""
        chat_type = "group" if group else "dm"
        parts = [chat_type, group or user, thread, user if group and not shared else None]
        peer = {
            "user_id": user,
            "chat_id": group or user,
            "chat_type": chat_type,
            "thread_id": thread,
            "session_key": ":".join(["agent:main", platform, *filter(None, parts)]),
            "display_name": f"Group {group}" if group else name,
            "origin_json": json.dumps({"user_name": name}),
        }
        return self.session(source=platform, **peer | columns)

    def backup(self):
        return shutil.copyfile(self.store, self.home.parent / f"backup{next(_numbers)}.db")

    def restore(self, backup, in_place=False):
        """Hermes 0.19 swaps the file. Later releases overwrite its pages, which keeps the inode."""
        self.clock.advance(STEP)
        if in_place:
            shutil.copyfile(backup, self.store)
        else:
            shutil.copyfile(backup, self.home / "incoming").replace(self.store)
        self.touch(self.store)

    def log(self, message, session=None, level="INFO", zone=UTC):
        stamp = datetime.fromtimestamp(self.clock.advance(STEP), zone).strftime("%Y-%m-%d %H:%M:%S,%f")[:-3]
        tag = f" [{session.id}]" if session else ""
        return self.append_log(f"{stamp} {level}{tag} agent.conversation_loop: {message}\n")

    def log_call(self, session=None, model="large", provider="openrouter", latency=2.0, **options):
        sizes = f"in=1000 out=50 total=1050 latency={latency:.1f}s"
        return self.log(f"API call #1: model={model} provider={provider} {sizes}", session, **options)

    def append_log(self, text):
        with self.log_path.open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        self.touch(self.log_path)
        return text

    def rotate_log(self, backups=3):
        names = [self.log_path, *[self.log_path.with_name(f"agent.log.{n}") for n in range(1, backups + 1)]]
        for newer, older in zip(names[-2::-1], names[::-1], strict=False):
            if newer.exists():
                newer.replace(older)
        self.log_path.touch()


class Session:
    def __init__(self, hermes, session_id, model, provider):
        self.hermes, self.id, self.model, self.provider = hermes, session_id, model, provider

    def message(self, role, content=None, **columns):
        with self.hermes.writing() as db:
            row = {"timestamp": self.hermes.clock.now, "message_uid": f"u{next(_numbers)}", **columns}
            insert(db, "messages", session_id=self.id, role=role, content=content, **row)

    def prompt(self, text=None, **columns):
        self.message("user", text or f"question {next(_numbers)}", **columns)

    def reply(self, text=None, **columns):
        self.message("assistant", text or f"answer {next(_numbers)}", finish_reason="stop", **columns)

    def turn(self, usd=1.0, prompt=None, **usage):
        self.prompt(prompt)
        self.spend(usd, **usage)
        self.reply()

    def ask(self, *calls):
        """One assistant row that asks for each (tool, arguments), or (tool, arguments, call id). Returns the ids."""
        listed = [
            {
                "id": call_id[0] if call_id else f"call_{next(_numbers)}",
                "type": "function",
                "function": {"name": tool, "arguments": json.dumps(arguments)},
            }
            for tool, arguments, *call_id in calls
        ]
        self.message("assistant", tool_calls=json.dumps(listed), finish_reason="tool_calls")
        return [call["id"] for call in listed]

    def answer(self, call_id, tool, result=OK, **columns):
        self.message("tool", result, tool_call_id=call_id, tool_name=tool, **columns)

    def tool(self, tool="terminal", result=OK, arguments=None, call_id=None):
        call = (tool, arguments or {"command": f"echo {next(_numbers)}"}, *filter(None, [call_id]))
        self.answer(self.ask(call)[0], tool, result)

    def spend(self, usd=1.0, *, task="", only=None, model=None, provider=None, status="estimated", **tokens):
        """One model call. `only` is "session" or "usage", for a write that reaches one of the two tables."""
        if isinstance(usd, int | float) and 25 < usd <= 10**6:  # or the price would be impossible
            tokens.setdefault("input_tokens", round(usd * 1_000))
        added = {"api_call_count": 1, "input_tokens": 1_000, "output_tokens": 100, "estimated_cost_usd": usd, **tokens}
        sums = ", ".join(f"{column} = ifnull({column}, 0) + ?" for column in added)
        with self.hermes.writing() as db:
            now = self.hermes.clock.now
            if not task and only != "usage":
                db.execute(
                    f"UPDATE sessions SET {sums}, cost_status = ? WHERE id = ?", [*added.values(), status, self.id]
                )
            if (present := columns_of(db, "session_model_usage")) and only != "session":
                route = {"model": model or self.model, "billing_provider": provider or self.provider, "task": task}
                key = {name: value for name, value in {"session_id": self.id, **route}.items() if name in present}
                where = " AND ".join(f"{name} = ?" for name in key)
                if not db.execute(f"SELECT 1 FROM session_model_usage WHERE {where}", [*key.values()]).fetchone():
                    insert(db, "session_model_usage", **key, first_seen=now)
                db.execute(
                    f"UPDATE session_model_usage SET {sums}, cost_status = ?, last_seen = ? WHERE {where}",
                    [*added.values(), None if task else status, now, *key.values()],
                )

    def set(self, **columns):
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.hermes.sql(f"UPDATE sessions SET {changes} WHERE id = ?", *columns.values(), self.id)

    def set_actual(self, usd):
        with self.hermes.writing() as db:
            for table, key in _tables(db)[::2]:
                db.execute(
                    f"UPDATE {table} SET actual_cost_usd = ?, cost_status = 'actual' WHERE {key} = ?", [usd, self.id]
                )

    def end(self, reason="cli_close"):
        self.set(ended_at=self.hermes.clock.now, end_reason=reason)

    def delete(self):
        with self.hermes.writing() as db:
            for table, key in _tables(db):
                db.execute(f"DELETE FROM {table} WHERE {key} = ?", [self.id])
            db.execute("UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id = ?", [self.id])

    def move_to(self, other):
        with self.hermes.writing() as source, other.writing() as target:
            for table, key in _tables(source):
                for row in source.execute(f"SELECT * FROM {table} WHERE {key} = ? ORDER BY rowid", [self.id]):
                    insert(target, table, **({**row, "id": None} if table == "messages" else row))
        self.delete()
        self.hermes = other

    def child(self, marker=None, source="cli", **columns):
        config = json.dumps({marker: self.id}) if marker else None
        return self.hermes.session(source=source, parent_session_id=self.id, model_config=config, **columns)

    def subagent(self, **columns):
        return self.child("_delegate_from", "subagent", **columns)

    def transcript(self):
        rows = self.hermes.sql("SELECT * FROM messages WHERE session_id = ? ORDER BY id", self.id)
        return [row for row in map(dict, rows) if row.get("active", 1)]

    def compact(self, keep=3, keep_stamps=False):
        """In place: the first row, a summary and the last rows are inserted again, under new ids."""
        rows = self.transcript()
        self.hermes.sql("UPDATE messages SET active = 0 WHERE session_id = ?", self.id)
        self.insert_in_bulk([*rows[:1], summary_row(), *rows[1:][-keep:]], keep_stamps)

    def compress(self, keep=3):
        """Rotating: this session ends, and a child begins with a summary and copies."""
        rows = self.transcript()
        self.end("compression")
        child = self.child()
        for row in [*rows[:1], summary_row(), *rows[1:][-keep:]]:
            child.insert_in_bulk([row])
        return child

    def branch(self, roles_and_content_only=False):
        rows = self.transcript()
        self.end("branched")
        child = self.child("_branched_from")
        for row in rows:
            child.insert_in_bulk([{"role": row["role"], "content": row["content"]} if roles_and_content_only else row])
        return child

    def rewrite(self, drop_last=0, keep_stamps=False):
        """As a gateway's /retry does: all rows are deleted, and the survivors inserted again."""
        rows = self.transcript()
        self.hermes.sql("DELETE FROM messages WHERE session_id = ?", self.id)
        self.insert_in_bulk(rows[: len(rows) - drop_last], keep_stamps)

    def insert_in_bulk(self, rows, keep_stamps=False):
        with self.hermes.writing() as db:
            for position, row in enumerate(rows):
                stamp = (keep_stamps and row.get("timestamp")) or self.hermes.clock.now + position * 1e-6
                insert(db, "messages", **{**row, "id": None, "session_id": self.id, "timestamp": stamp})


def summary_row():
    return {"role": "user", "content": SUMMARY.format(next(_numbers))}


def columns_of(db, table):
    return {row[1] for row in db.execute(f"PRAGMA table_info({table})")}


def insert(db, table, **row):
    """Leaves out the columns that the schema does not have yet."""
    names = [*row.keys() & columns_of(db, table)]
    marks = ", ".join("?" * len(names))
    db.execute(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})", [row[name] for name in names])


def _tables(db):
    keys = {"sessions": "id", "messages": "session_id", "session_model_usage": "session_id"}
    return [(table, key) for table, key in keys.items() if columns_of(db, table)]
