"""A 200 MB cell, a 50 MB line and JSON nested 10,000 deep, in each column and file that is read.

The exporter runs under a cap on its memory and its CPU time. It must count the rest, and show it in every report.
"""

import json
import os
import shutil
import sqlite3
import time
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime
from itertools import count, product

import pytest

from lens_exporter import plugin
from tests.faults import sized
from tests.faults.work import USD, Work, data_bytes, polled_at
from tests.support import Clock
from tests.support.hermes import OK, Hermes, columns_of
from tests.support.process import Processes, exporter_after
from tests.support.schemas import upgrade_script
from tests.support.scrape import Scrape

MB = 10**6
# The heap and the threads' stacks. No 200 MB cell fits beside the program itself.
CAPPED = exporter_after(f"""
import os, resource, sys, threading
print('pid', os.getpid(), file=sys.stderr)
threading.stack_size(2 * 2**20)
resource.setrlimit(resource.RLIMIT_DATA, (250 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({sized(60, 600)},) * 2)
""")
DEEP = {"deep_lists": "[" * 10_000 + "]" * 10_000, "deep_objects": '{"a_from":' * 10_000 + "1" + "}" * 10_000}
KINDS = "huge", *DEEP
FORMS = "json", "wrapped", "text"
CONFIG = """
pages: {content: true}
rules: {no-loops: {preset: no_loops}, no-needle: {then: {tools_avoid_mention: needle}}}
"""
PAGES = [
    *("/", "/activity", "/faults", "/models", "/tools", "/conversations", "/digest", "/rules/no-needle"),
    *("/sessions?profile={0.profile}", "/sessions?profile={0.profile}&q=needle"),
    *("/sessions/{0.profile}/{0.spoiled}", "/sessions/{0.profile}/{0.spoiled}?format=prompt"),
]
COMMANDS = (
    "session {0.spoiled} --content",
    "sessions needle --content",
    "failures --content",
    "models",
    "digest",
    "doctor",
)
# The totals that need each of these cells. They lack the spoiled row's share.
NEEDED_FOR = {
    "messages.content": {"tool_failures"},
    "messages.role": {"tool_calls", "tool_failures"},
    "messages.session_id": {"tool_calls", "tool_failures"},
    "sessions.id": {"turns", "tool_calls", "tool_failures"},
}
# SQLite itself loads a key of an index, so a huge one does not fit under the cap.
KEYS = (
    "sessions.id",
    "sessions.parent_session_id",
    "messages.session_id",
    "messages.timestamp",
    "session_model_usage.session_id",
)
FILES = [
    *("config.yaml", "profile.yaml", ".env", "auth.json", ".anthropic_oauth.json", "models_dev_cache.json"),
    *("cache/mcp_schema_cache.json", "cache/openrouter_model_metadata.json"),
    *("gateway_state.json", "gateway.pid", "state/gateway.heartbeat"),
    *("cron/jobs.json", "cron/ticker_heartbeat", "cron/ticker_last_success", "cron/executions.db"),
    *(plugin.RECORDS, plugin.OLDER_RECORDS, "plugins/lens-exporter/plugin.yaml"),
]
RUN_COLUMNS = "job_id", "status", "claimed_at", "started_at", "finished_at"
MORE_COLUMNS = """
    ALTER TABLE messages ADD reasoning; ALTER TABLE messages ADD reasoning_content;
    ALTER TABLE sessions ADD rewind_count;
"""


def every_column():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(upgrade_script(0, 33) + MORE_COLUMNS)
        tables = "messages", "sessions", "session_model_usage"
        return sorted({f"{table}.{column}" for table in tables for column in columns_of(db, table)} - {"messages.id"})


class Stage:
    """One exporter for all cases, each of which is a profile that comes and goes."""

    def __init__(self, processes):
        self._processes, self._folder, self._numbers = processes, processes.new_folder(), count()
        self._home, self._state = self._folder / "home", self._folder / "state"
        Hermes(self._home, Clock(time.time()))
        (self._home / "profiles").mkdir()
        self._config = self._folder / "lens.yaml"
        self._config.write_text(CONFIG)
        flags = "--config.file", self._config
        self.server = processes.serve(self._home, self._state, *flags, command=CAPPED).ready()

    def new_profile(self):
        """Three sessions of one turn each. A case may spoil the second."""
        self.profile = f"case{next(self._numbers)}"
        self.hermes = Hermes(self._folder / self.profile, Clock(time.time() - 60), schema=33, journal="delete")
        with self.hermes.writing() as db:
            db.executescript(MORE_COLUMNS)
        self.work = Work(self.hermes)
        for name, result in (("before", OK), ("spoiled", json.dumps({"error": "no needle"})), ("after", OK)):
            session = self.work.session(session_id=f"{self.profile}-{name}", source=name, provider="custom")
            self.work.turn_in(session, result=result)
        self.spoiled = f"{self.profile}-spoiled"

    def crowd(self, profiles):
        """Adds profiles whose totals stay. Their folders go again, so that polls stay quick."""
        for start in range(0, profiles, 20):
            places = []
            for _ in range(min(20, profiles - start)):
                self.new_profile()
                places.append(self.hermes.home.rename(self._home / "profiles" / self.profile))
            self._wait_for_poll()
            for place in places:
                shutil.rmtree(place.rename(self._folder / place.name))

    def read(self, commands=()):
        """The scrape after a whole poll, once every page has been shown and these commands have run."""
        server, place = self.server, self._home / "profiles" / self.profile
        log_before = server.log
        self.hermes.home.rename(place)
        try:
            self._wait_for_poll()
            self.statuses = {page: server.get(page.format(self)).status for page in PAGES}
            for command in commands:
                self._run(*command.format(self).split())
            scrape = self._scrape()
        finally:
            shutil.rmtree(place.rename(self.hermes.home))
        self.log = log = server.log.removeprefix(log_before)
        assert "a bug" not in log and "Traceback" not in log, log
        assert set(self.statuses.values()) <= {200, 404}, self.statuses
        return scrape

    def _wait_for_poll(self):
        server = self.server
        server.until(lambda: f'profile="{self.profile}"'.encode() in server.get("/metrics").body)
        now = time.time()
        server.until(lambda: polled_at(self._scrape()) > now)

    def _scrape(self):
        """Without the earlier cases, whose totals stay."""
        lines = self.server.get("/metrics").body.decode().splitlines(keepends=True)
        wanted = (
            f'profile="{self.profile}"',
            'collector="tasks",profile="default"',
            'profile="default",collector="tasks"',
        )
        return Scrape("".join(line for line in lines if any(each in line for each in wanted)))

    def _run(self, *arguments):
        places = "--hermes.home", self._home, "--state.dir", self._state, "--config.file", self._config
        command = self._processes.start(*CAPPED, *arguments, *places)
        assert command.wait() in ((0, 1) if arguments[0] == "doctor" else (0,)), command.log
        assert "Traceback" not in command.log and "a bug" not in command.log + command.output, command.log
        assert 0 < len(command.output) < MB


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    with Processes(tmp_path_factory) as processes:
        yield Stage(processes)


@pytest.fixture
def stage(shared_stage):
    shared_stage.new_profile()
    return shared_stage


def text_of(kind, megabytes):
    return DEEP.get(kind) or "x" * (megabytes * MB)


def spoil(stage, column, text):
    """In the session's own row, its usage, or the result of its tool call."""
    table, name = column.split(".")
    where = {"sessions": "id = ?", "messages": "session_id = ? AND role = ?"}.get(table, "session_id = ?")
    roles = ["assistant" if name.startswith(("tool_calls", "reasoning")) else "tool"] * (table == "messages")
    query = f"UPDATE {table} SET {name} = ? WHERE rowid = (SELECT min(rowid) FROM {table} WHERE {where})"
    stage.hermes.sql(query, text, stage.spoiled, *roles)


@pytest.mark.parametrize(
    ("column", "kind"),
    sized(
        [("sessions.model_config", "huge"), ("session_model_usage.last_seen", "huge"), ("sessions.cwd", "deep_lists")],
        [*product(every_column(), ["huge", "deep_objects"])],
    ),
)
def test_in_a_cell(stage, column, kind):
    spoil(stage, column, text_of(kind, 200))
    scrape = stage.read()
    if kind == "huge" and column in KEYS and scrape.down():
        assert "out of memory" in stage.log
        return
    assert not scrape.down(), stage.log
    for neighbour in ("before", "after"):
        assert scrape.sum("lens_cost_usd_total", source=neighbour) == USD
    assert stage.work.errors(scrape).keys() == NEEDED_FOR.get(column, set())


@pytest.mark.parametrize("kind", sized(["huge"], KINDS))
def test_in_every_text_of_a_session_and_against_every_command(stage, kind):
    for column in sized(["messages.content"], ["messages.content", "messages.reasoning", "sessions.title"]):
        spoil(stage, column, json.dumps({"error": "no needle", "output": "TEXT"}).replace('"TEXT"', as_json(kind)))
    scrape = stage.read(sized(COMMANDS[:1], COMMANDS))
    assert not (scrape.down() or stage.work.errors(scrape))
    assert set(stage.statuses.values()) == {200}


def as_json(kind):
    return DEEP.get(kind) or json.dumps(text_of(kind, 200))


@pytest.fixture(scope="module")
def crowded_stage(tmp_path_factory):
    with Processes(tmp_path_factory) as processes:
        (stage := Stage(processes)).crowd(sized(2, 140))
        yield stage


def noisy_output(megabytes):
    return "a line that a noisy build wrote\n" * (megabytes * MB // 33)


def failed_result(form, output):
    """With an emoji, for which Python keeps each character of the text in four bytes."""
    output += "\N{COLLISION SYMBOL} fatal: it broke"
    result = json.dumps({"output": output, "exit_code": 1}, ensure_ascii=False)
    wrapped = f"<untrusted_tool_result>\n\n{result}\n</untrusted_tool_result>"
    return {"json": result, "wrapped": wrapped, "text": f"Error: {output}"}[form]


@pytest.mark.parametrize("form", sized(["wrapped"], FORMS))
def test_a_turn_of_messages_that_are_each_just_within_the_limit(crowded_stage, form):
    (stage := crowded_stage).new_profile()
    output = noisy_output(15)
    result = failed_result(form, output)
    session, calls = stage.work.session(), sized(2, 20)
    session.prompt(output)
    for number in range(calls):
        session.tool(result=result, arguments={"command": "make" if number else output})
    session.reply()
    stage.work.truth.update(turns=1, tool_calls=calls, tool_failures=calls)
    stage.spoiled = session.id
    before = data_bytes(stage.server)
    scrape = stage.read()
    assert not (scrape.down() or stage.work.errors(scrape)), stage.log
    assert set(stage.statuses.values()) == {200}
    stage.server.until(lambda: data_bytes(stage.server) < before + 45 * MB)  # the room for them has been given back
    assert not scrape.sum("lens_exporter_skipped_rows_total")


def test_a_run_of_large_results_is_held_a_few_at_a_time_however_fast_the_disk(hermes, exporter, monkeypatch):
    monkeypatch.setattr("lens_exporter.sources.hermes.store._PAGE_SECONDS", 60)
    exporter.configure(rules={"no-needle": {"then": {"tools_avoid_mention": "needle"}}})
    Work(hermes).turn_in(session := hermes.session())
    exporter.poll()  # loads the price list, which is slow to trace
    session.prompt()
    for _ in range(10):
        session.tool(result=failed_result("text", noisy_output(7)))
    session.reply()
    tracemalloc.start()
    try:
        scrape = exporter.poll(after=600)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert scrape.sum("lens_tool_failures_total") == 10
    assert scrape.sum("lens_rule_verdicts", verdict="pass") == 2
    assert peak < 4 * 7 * MB


@pytest.mark.parametrize(("column", "kind"), sized([("status", "huge")], [*product(RUN_COLUMNS, KINDS)]))
def test_in_a_cron_run(stage, column, kind):
    (stage.hermes.home / "cron").mkdir()
    at = datetime.now(UTC).isoformat()
    with closing(sqlite3.connect(stage.hermes.home / "cron" / "executions.db")) as db, db:
        db.execute(f"CREATE TABLE executions ({', '.join(RUN_COLUMNS)})")
        runs = [(job, "completed", at, at, at) for job in ("before", "spoiled", "after")]
        db.executemany("INSERT INTO executions VALUES (?, ?, ?, ?, ?)", runs)
        db.execute(f"UPDATE executions SET {column} = ? WHERE job_id = 'spoiled'", [text_of(kind, 200)])
    scrape = stage.read()
    assert not (scrape.down() or stage.work.errors(scrape))
    assert [scrape.sum("lens_cron_runs_total", cron_job=job) for job in ("before", "after")] == [1, 1]


@pytest.mark.parametrize("kind", sized(["huge"], KINDS))
@pytest.mark.parametrize("ending", sized(["\n"], ["\n", ""]), ids=repr)
def test_in_a_log_line(stage, kind, ending):
    stage.hermes.log("Tool terminal returned error (0.50s): ", level="WARNING")
    os.truncate(stage.hermes.log_path, stage.hermes.log_path.stat().st_size - 1)
    stage.hermes.append_log(text_of(kind, 50) + ending)
    if ending:
        stage.work.log_call()
    scrape = stage.read()
    assert not (scrape.down() or stage.work.errors(scrape))
    assert scrape.sum("lens_tool_duration_seconds_sum") == (0.5 if ending else None)


@pytest.mark.parametrize("kind", sized(["huge", "deep_objects", "pipe"], [*KINDS, "pipe", "endless"]))
def test_in_every_other_file(stage, kind):
    """The collector of a file that cannot be used is down, and no other."""
    for name in FILES:
        (path := stage.hermes.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if kind == "pipe":
            os.mkfifo(path)
        elif kind == "endless":
            path.symlink_to("/dev/zero")
        elif kind == "huge":
            path.touch()
            os.truncate(path, 200 * MB)
        else:
            path.write_text(DEEP[kind] + "\n")
    scrape = stage.read(sized([], ["doctor"]))
    assert not stage.work.errors(scrape)
    assert {collector for _, collector in scrape.down()} - {"plugin"} == {"profile", "gateway", "cron", "credentials"}


@pytest.mark.parametrize(("name", "collector"), [("state.db", "store"), ("logs/agent.log", "log")])
def test_a_pipe_in_the_place_of_a_store_or_a_log_blocks_no_poll(stage, name, collector):
    (stage.hermes.home / name).unlink()
    os.mkfifo(stage.hermes.home / name)
    assert stage.read().down() == {(stage.profile, collector)}
