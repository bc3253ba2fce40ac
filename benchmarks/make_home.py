#!/usr/bin/env python3
"""Write a synthetic Hermes home of a given size, and its true totals as OUT/truth.json.

    make_home.py OUT --size usual    5,500 sessions, about 130,000 messages, 3 profiles
    make_home.py OUT --size large    ten times that over 15 profiles: the biggest installs reported
    make_home.py OUT --size long     one session of about 50,000 messages

Tables come from the recorded 0.19 store; the search index is left empty. Sessions cover the last
90 days. Each carries a 14 KB system prompt, as real ones do, which makes reading its totals costly.
"""

import argparse
import json
import random
import sqlite3
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

TEMPLATE = Path(__file__).resolve().parents[1] / "tests/homes/hermes-0.19/state.db"
SIZES = {"tiny": (150, 2), "usual": (5_500, 3), "large": (55_000, 15), "long": (1, 1)}
LONG_TURNS = 3_850
DAY = 86_400
LOG_BYTES, LOG_BACKUPS = 5 * 2**20, 3
PEOPLE = 500  # who write to the gateway
# model, provider, status, USD per million tokens of input, cache read and output
ROUTES = [
    ("anthropic/claude-sonnet-4.6", "openrouter", "estimated", 3, 0.3, 15),
    ("deepseek-v4-flash", "deepseek", "estimated", 0.14, 0.003, 0.28),
    ("claude-opus-4-7", "anthropic", "estimated", 5, 0.5, 25),
    ("gpt-5.5", "openai-codex", "included", 0, 0, 0),
    ("qwen3:32b", "custom", "unknown", 0, 0, 0),
]
TOOLS = {"terminal": 60, "read_file": 15, "search_files": 8, "patch": 7, "mcp__wiki__search": 10}
FAULTS = ["No such file or directory", "Permission denied", "connection timed out", "invalid syntax"]
WORDS = [
    "build",
    "the",
    "error",
    "handler",
    "check",
    "value",
    "import",
    "return",
    "config",
    "failed",
    "test",
    "line",
    "path",
    "user",
]


@dataclass
class Profile:
    db: sqlite3.Connection
    rng: random.Random
    prose: str
    jobs: list[str]
    truth: Counter[str] = field(default_factory=Counter)
    log: list[tuple[float, str]] = field(default_factory=list)

    def text(self, size: int) -> str:
        start = self.rng.randrange(len(self.prose) - size)
        return self.prose[start : start + size]

    def insert(self, table: str, **row: object) -> None:
        marks = ",".join("?" * len(row))
        self.db.execute(f"INSERT INTO {table} ({','.join(row)}) VALUES ({marks})", [*row.values()])

    def tool_result(self, tool: str, failed: bool) -> str:
        body = self.text(min(int(self.rng.lognormvariate(7.2, 1.3)), 90_000))
        fault = f"/srv/app/{self.rng.randrange(999)}.py: {self.rng.choice(FAULTS)}"
        if tool == "terminal":
            output = f"{body}\n{fault}" if failed else body
            return json.dumps({"output": output, "exit_code": 2 * failed, "error": None})
        return json.dumps({"error": fault} if failed else {"content": body})

    def session(self, start: float, number: int, turns: int = 0) -> None:
        """With `turns`, it is a chat of that many."""
        rng = self.rng
        source = "telegram" if turns else rng.choices(["cron", "cli", "telegram"], [6, 2, 2])[0]
        stamp = time.strftime("%Y%m%d_%H%M%S", time.gmtime(start))
        sid = f"cron_{rng.choice(self.jobs)}_{stamp}" if source == "cron" else f"{stamp}_{number:06x}"
        if self.db.execute("SELECT 1 FROM sessions WHERE id = ?", [sid]).fetchone():
            sid = f"{stamp}_{number:06x}"
        model, provider, status, *rates = rng.choice(ROUTES)
        route = f"model={model} provider={provider}"
        used: Counter[str] = Counter()
        rows: list[dict[str, object]] = []
        now, prompt = start, 0

        def say(level: str, message: str) -> None:
            self.log.append((now, f"{level} [{sid}] agent.conversation_loop: {message}"))

        def api_call() -> None:
            nonlocal now, prompt
            cached, fresh, out = prompt, rng.randrange(300, 6_000), rng.randrange(40, 900)
            prompt, latency = cached + fresh, rng.uniform(1, 9)
            now += latency
            used.update(input_tokens=fresh, cache_read_tokens=cached, output_tokens=out)
            used["api_call_count"] += 1
            cache = f" cache={cached}/{prompt} ({100 * cached // prompt}%)" if cached else ""
            sizes = f"in={prompt} out={out} total={prompt + out} latency={latency:.1f}s{cache}"
            say("INFO", f"API call #{used['api_call_count']}: {route} {sizes}")

        for _ in range(turns or (1 if source == "cron" else rng.randint(1, 5))):
            now += rng.uniform(1, 20)
            rows.append({"role": "user", "content": self.text(200), "timestamp": now})
            say("INFO", f"conversation turn: session={sid} {route} platform={source} history=0 msg='x'")
            self.truth["turns"] += 1
            for _ in range(rng.randint(0, 11)):
                api_call()
                tool = rng.choices([*TOOLS], [*TOOLS.values()])[0]
                call_id, failed = f"call_{rng.getrandbits(48):012x}", rng.random() < 0.06
                function = {"name": tool, "arguments": json.dumps({"command": self.text(160)})}
                calls = json.dumps([{"id": call_id, "type": "function", "function": function}])
                rows.append({"role": "assistant", "tool_calls": calls, "finish_reason": "tool_calls", "timestamp": now})
                now += (took := rng.uniform(0.05, 3))
                result = self.tool_result(tool, failed)
                rows.append(
                    {"role": "tool", "content": result, "tool_name": tool, "tool_call_id": call_id, "timestamp": now}
                )
                if failed:
                    say("WARNING", f"Tool {tool} returned error ({took:.2f}s): {result[:200]}")
                else:
                    say("INFO", f"tool {tool} completed ({took:.2f}s, {len(result)} chars)")
                self.truth.update(tool_calls=1, tool_failures=failed)
            api_call()
            rows.append({"role": "assistant", "content": self.text(700), "finish_reason": "stop", "timestamp": now})
            counts = "api_calls=1/90 budget=1/90 tool_turns=1 last_msg_role=assistant response_len=700"
            say("INFO", f"Turn ended: reason=text_response(finish_reason=stop) model={model} {counts} session={sid}")

        lanes = [used["input_tokens"], used["cache_read_tokens"], used["output_tokens"]]
        cost = sum(tokens * rate for tokens, rate in zip(lanes, rates, strict=True)) / 1e6
        billing = {"model": model, "billing_provider": provider, "cost_status": status, "estimated_cost_usd": cost}
        reason = "cron_complete" if source == "cron" else "cli_close"
        closed = source == "cron" or rng.random() < 0.3
        self.insert(
            "sessions", id=sid, source=source, started_at=start, system_prompt=self.text(14_000),
            ended_at=now if closed else None, end_reason=reason if closed else None,
            cwd=f"/home/demo/src/app{number % 12}" if source == "cli" else None, message_count=len(rows),
            user_id=str(1_000 + number % PEOPLE) if source == "telegram" else None,
            tool_call_count=sum(row["role"] == "tool" for row in rows), **billing, **used,
        )  # fmt: skip
        self.insert("session_model_usage", session_id=sid, first_seen=start, last_seen=now, **billing, **used)
        for row in rows:
            self.insert("messages", session_id=sid, **row)
        self.truth.update(used, sessions=1, messages=len(rows), cost_usd=cost)
        if source != "cron":
            title = {"input_tokens": 400, "output_tokens": 12, "api_call_count": 1}
            self.insert(
                "session_model_usage", session_id=sid, model="deepseek-v4-flash", billing_provider="deepseek",
                task="title_generation", estimated_cost_usd=6e-5, first_seen=now, last_seen=now, **title,
            )  # fmt: skip
            self.truth.update(title, cost_usd=6e-5)

    def write_logs(self, folder: Path) -> None:
        """Keep what Hermes's rotation would have kept: the newest four files."""
        files, size = [[]], 0
        for at, message in sorted(self.log):
            line = log_line(at, message)
            if size + len(line) > LOG_BYTES:
                files.append([])
                size = 0
            files[-1].append(line)
            size += len(line)
        folder.mkdir()
        for age, lines in enumerate(files[::-1][: LOG_BACKUPS + 1]):
            (folder / (f"agent.log.{age}" if age else "agent.log")).write_text("".join(lines))


def log_line(at: float, message: str) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(at))},{int(at % 1 * 1e3):03} {message}\n"


def make_prose(rng: random.Random) -> str:
    return "".join(rng.choice(WORDS) + rng.choice("       \n") for _ in range(60_000))


def empty_store(path: Path, template: Path) -> sqlite3.Connection:
    source = sqlite3.connect(f"{template.resolve().as_uri()}?immutable=1", uri=True)
    db = sqlite3.connect(path)
    db.execute("PRAGMA synchronous = OFF")
    wanted = "sql NOT NULL AND name NOT LIKE 'sqlite_%' AND name NOT LIKE 'messages_fts%'"
    for (sql,) in source.execute(f"SELECT sql FROM sqlite_master WHERE {wanted} ORDER BY rowid"):
        db.execute(sql)
    db.execute("INSERT INTO schema_version VALUES (?)", source.execute("SELECT * FROM schema_version").fetchone())
    return db


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--size", choices=SIZES, default="usual")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--template", type=Path, default=TEMPLATE)
    args = parser.parse_args()
    sessions, profiles = SIZES[args.size]
    rng, end, truth = random.Random(args.seed), time.time() - 1_800, {}
    prose = make_prose(rng)
    for index in range(profiles):
        name = f"bot{index}" if index else "default"
        home = args.out / "profiles" / name if index else args.out
        home.mkdir(parents=True)
        (home / "config.yaml").write_text(f"model: {ROUTES[0][0]}\n")
        jobs = [f"{rng.getrandbits(48):012x}" for _ in range(8)]
        profile = Profile(empty_store(home / "state.db", args.template), rng, prose, jobs)
        count = sessions // 2 // (profiles - 1 if index else 1)
        if args.size == "long":
            profile.session(end - 3 * DAY, 0, LONG_TURNS)
        else:
            for number, start in enumerate(sorted(end - rng.uniform(0, 90 * DAY) for _ in range(count))):
                profile.session(start, index * sessions + number)
        profile.db.commit()
        profile.db.execute("PRAGMA journal_mode = WAL")
        profile.db.close()
        profile.write_logs(home / "logs")
        truth[name] = dict(profile.truth)
    (args.out / "truth.json").write_text(json.dumps(truth, indent=1))


if __name__ == "__main__":
    main()
