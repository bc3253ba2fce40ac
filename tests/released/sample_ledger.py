"""Write the sample ledger of a release, with a row in every table, and the scrape that the release makes of it.

Run it once, in a checkout of the release: `python -m tests.released.sample_ledger tests/ledgers/format-N-full`.
"""

import gzip
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from copy import copy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx

from tests.support import DAY, HOMES, HOUR, MINUTE, Clock
from tests.support import exporter as harness
from tests.support.chats import Chat
from tests.support.hermes import Hermes
from tests.support.kanban import Board

RECORDING_END = 1_798_220_838
SCRAPED_AT = RECORDING_END + 3 * DAY
KEYS = [f"sk-or-v1-{digit * 8}{'0123456789abcdef' * 2}" for digit in "12"]
PRIVATE_TITLE = "my private words"
CONFIG = {
    "rules": {"reads": {"preset": {"require_tool": "read_file"}}, "no-loops": {"preset": "no_loops"}},
    "budgets": {"all": 100},
}
_CREDENTIALS = "DEEPSEEK_API_KEY=made-up-key\nCLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-made-up\n"
_BALANCE = {"is_available": True, "balance_infos": [{"currency": "USD", "total_balance": "42.50"}]}


def pruned_home(home: Path, clock: Clock) -> None:
    """The sample's home, after Hermes has dropped every session, job and log line."""
    Hermes(home, clock).profile("coder")
    (home / ".env").write_text(_CREDENTIALS)
    clock.now = SCRAPED_AT


def _work(hermes: Hermes, usd: float) -> None:
    session = hermes.session()
    session.turn(usd)
    session.prompt()
    session.tool("read_file")
    session.tool("terminal", json.dumps({"output": "No such file", "exit_code": 1}))
    session.reply()
    hermes.log_call(session)
    session.end()


def _leak(hermes: Hermes) -> None:
    """Two keys in each kind of name, so that redacting them merges every kind of row."""
    shared = hermes.session("shared", title=f"Group: {PRIVATE_TITLE}", cwd="/src/garden")
    hermes.session(title="Group: garden").turn(1)  # a title that is also a project's name
    for usd, key in enumerate(KEYS, 1):
        hermes.session(source=key, model=key, provider=key, cwd=f"/src/{key}").turn(usd)
        shared.prompt()
        shared.tool(key, json.dumps({"error": f"Unknown tool: {key}"}))
        shared.tool(f"mcp__{key}__search")
        shared.tool("skill_view", arguments={"name": f"deploy {key}"})
        shared.reply()
        shared.spend(10 * usd, model=key)
        shared.spend(usd / 4, task=key)
        hermes.log_call(shared, model=key, latency=usd)
        hermes.log(f"tool {key} completed ({usd}.00s, 10 chars)", shared)
    shared.end()
    waiting = hermes.session("waiting")
    waiting.prompt()
    waiting.ask((KEYS[0], {}))


def _serve(hermes: Hermes) -> None:
    """A gateway that answers a chat, loses its platform, and works on a kanban task."""
    hermes.log("Starting Hermes Gateway...")
    Chat(hermes).answered().refused()
    hermes.log("[Telegram] Telegram polling reconnect failed: Bad Gateway", level="WARNING")
    Board(hermes).add("t_1").run("t_1", "crashed", "completed")
    hermes.session(source="kanban").turn(0.125, prompt="work kanban task t_1")


def _write(folder: Path) -> None:
    home, clock = folder / "hermes", Clock(RECORDING_END)
    shutil.copytree(HOMES / "hermes-0.19", home)
    (home / ".env").write_text(_CREDENTIALS)
    coder = Hermes(home / "profiles" / "coder", clock)
    _leak(coder)
    renamed = Hermes(home / "profiles" / "old-name", clock)
    renamed.session().turn(0.75)
    exporter = harness.Exporter(home, folder / "state", clock, **CONFIG)
    for wait in (DAY, DAY, DAY - HOUR):
        exporter.poll(MINUTE)
        exporter.poller.settle_vendors(wait=True)
        exporter.poll(wait - MINUTE)
        _work(coder, 0.5)
    renamed.rename("new-name")
    _serve(default := copy(coder).moved_to(home))
    exporter.poll(20 * MINUTE)
    exporter.poller.settle_vendors(wait=True)

    # It ends with work in hand: a turn that waits to be graded, one that still runs, a reply that is not priced,
    # and a chat message that is only queued.
    exporter.configure(rules={})
    _work(coder, 0.25)
    exporter.poll(15 * MINUTE)
    running = coder.session("running")
    coder.log("conversation turn: session=running model=large provider=openrouter platform=cli msg='hi'", running)
    running.prompt()
    exporter.poll()
    running.ask(("terminal", {}))
    default.log("inbound message: platform=telegram user=Ada chat=7 msg='hi'")
    with (
        patch("lens_exporter.ingest.store.UsageBatch", side_effect=OSError),
        patch("lens_exporter.runtime.reader.book_answers", side_effect=OSError),
    ):
        exporter.poll(down=[("coder", "store"), ("", "chats")])
    exporter.stop()


def _scrape(folder: Path) -> str:
    clock = Clock(SCRAPED_AT - MINUTE)
    pruned_home(folder / "pruned", clock)
    exporter = harness.Exporter(folder / "pruned", folder / "state", clock, **CONFIG)
    scrape = exporter.poll(0)
    exporter.stop()
    return "".join(line for line in scrape.text.splitlines(keepends=True) if not line.startswith("# HELP"))


def _empty_tables(path: Path) -> list[str]:
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return [table for (table,) in tables if not db.execute(f"SELECT 1 FROM {table}").fetchone()]


def main(target: Path) -> None:
    vendor = httpx.MockTransport(
        lambda request: httpx.Response(200, stream=httpx.ByteStream(json.dumps(_BALANCE).encode()))
    )
    options = partial(harness.PollOptions, vendor_transport=vendor)
    with TemporaryDirectory() as scratch, patch.object(harness, "PollOptions", options):
        _write(folder := Path(scratch))
        if empty := _empty_tables(ledger := folder / "state" / "ledger.db"):
            sys.exit(f"no row in {', '.join(empty)}: add work that fills them")
        Path(f"{target}.db.gz").write_bytes(gzip.compress(ledger.read_bytes(), mtime=0))
        Path(f"{target}.prom").write_text(_scrape(folder), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
