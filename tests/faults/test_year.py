"""A year of sessions that come and go, with 10,000 invented tool names and 1,000 model names."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from tests.faults import sized
from tests.faults.driven import DrivenExporter, Resources
from tests.faults.work import RunningHermes, Witness, Work
from tests.support import DAY
from tests.support.hermes import OK

DAYS, POLLS_A_DAY, SESSIONS_A_POLL = sized((36, 1, 4), (365, 2, 14))
TOOLS, MODELS = 10_000, 1_000
HERMES_KEEPS_DAYS = sized(2, 30)
CONFIG = {"timezone": "UTC", "log_timezone": "UTC", "rules": {"no-loops": {"preset": "no_loops"}}} | sized(
    {"retention": "3d", "label_limits": dict.fromkeys(["model", "project", "tool", "group", "skill", "cron_job"], 4)},
    {},
)
# What docs/faults.md says is kept for good. Every other table must level off.
FOR_GOOD = {"sessions", "holdings", "session_usage", "usage_quarters", "usage_kinds", "names", "cron_jobs"}
FOR_GOOD |= {"compared_chains"}  # a chain's baseline for the comparison with the log


class Measure(NamedTuple):
    resources: Resources
    series: int
    rows: dict
    sessions: int
    ledger_bytes: int


def one_session(work, number):
    model, tool = f"model-{number * 7 % MODELS}", f"tool_{number % TOOLS}"
    tool = f"mcp__server_{number}__{tool}" if number % 3 == 0 else tool
    job = {"session_id": f"cron_{number:012x}_20260615_120000", "source": "cron"} if number % 5 == 0 else {}
    session = work.session(model=model, cwd=f"/src/project-{number % 500}", **job)
    words = "".join(chr(ord("g") + int(digit)) for digit in str(number))  # digits would all make one fault
    results = OK, f"Tool '{tool}' does not exist.", json.dumps({"error": f"cannot {words}"}), OK
    work.turn_in(session, tool, results[number % 4])
    session.tool("skill_view", arguments={"name": f"skill-{number}"})
    work.truth["tool_calls"] += 1
    work.hermes.log(f"tool {tool} completed (0.08s, 112 chars)", session)
    if number % 10:
        session.end()
    else:
        session.ask((tool, {}))  # Hermes was killed in this call
    return session


def write_cron_jobs(hermes, numbers):
    """Jobs that run once, and that Hermes then drops."""
    ran_at = datetime.fromtimestamp(hermes.clock.now, UTC).isoformat()
    jobs = [
        {"id": f"{n:012x}", "last_run_at": ran_at, "last_status": "ok", "repeat": {"completed": 1}} for n in numbers
    ]
    (hermes.home / "cron").mkdir(exist_ok=True)
    (hermes.home / "cron" / "jobs.json").write_text(json.dumps({"jobs": jobs}))


def measure(exporter, scrape, state):
    with closing(sqlite3.connect(f"file:{state / 'ledger.db'}?mode=ro", uri=True)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}
        (size,) = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    series = sum(len(family.samples) for family in scrape.families)
    return Measure(exporter.resources(), series, rows, rows["sessions"], size)


def test_memory_series_files_and_detail_level_off(home, state, clock):
    numbers, witness, held, measures = count(), Witness(), [], []
    with closing(RunningHermes(home, clock)) as hermes, DrivenExporter(home, state, **CONFIG) as exporter:
        work = Work(hermes)
        for day in range(1, DAYS + 1):
            for _ in range(POLLS_A_DAY):
                batch = [next(numbers) for _ in range(SESSIONS_A_POLL)]
                held += [one_session(work, number) for number in batch]
                write_cron_jobs(hermes, [number for number in batch if number % 5 == 0])
                exporter.poll(clock.advance(5))
                clock.advance(DAY / POLLS_A_DAY - 5)
            while len(held) > HERMES_KEEPS_DAYS * POLLS_A_DAY * SESSIONS_A_POLL:
                held.pop(0).delete()
            hermes.rotate_log()
            if day % 6 == 0 or day == DAYS:
                scrape = witness.see(exporter.scrape())
                assert not work.errors(scrape)
                measures.append(measure(exporter, scrape, state))

    middle, end = measures[len(measures) // 2 - 1], measures[-1]
    growth = (end.ledger_bytes - middle.ledger_bytes) / (end.sessions - middle.sessions)
    print(f"\nhalfway: {middle}\nat the end: {end}\nthe ledger grew by {growth:.0f} bytes a session")
    grown = {table for table, rows in end.rows.items() if rows > middle.rows[table] * 1.1 + 5}
    assert grown <= FOR_GOOD
    assert end.series <= middle.series * 1.05
    assert end.resources.mib <= middle.resources.mib * 1.1
    assert end.resources[1:] == middle.resources[1:]
