"""Change each field of the recorded homes as a later Hermes might. Only the facts that rest on it may change."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest
import yaml

from lens_exporter.analysis.cron import is_overdue
from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.cron import CronReader
from lens_exporter.sources.hermes.gateway import GatewayReader
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.store_columns import StoreColumns
from tests.support import DAY, HOMES, HOUR
from tests.support.changes import MARK, OTHER_TYPE, changed_documents
from tests.support.exporter import Exporter

pytestmark = pytest.mark.parametrize("release", ["0.13", "0.19", "0.22"])

# For each field that is read, the facts that may change with it. Any other field may change none.
DUE = "next_run_at is_due_time_known overdue"
SCHEDULE = "has_one_run_left schedule is_once interval expression"
JOB_FIELDS = {
    "name": "name name_digest",
    "prompt": "name name_digest",
    "script": "name name_digest",
    "schedule": SCHEDULE,
    **dict.fromkeys(["kind", "minutes", "expr", "display"], SCHEDULE),
    "enabled": "enabled overdue",
    "state": "enabled has_ended",
    "next_run_at": f"{DUE} utc_offset",
    "run_claim": DUE,
    "last_run_at": "last_run_at last_run_failed completed",
    "last_status": "last_run_failed last_error",
    "last_error": "last_error",
    "last_delivery_error": "delivery_failed",
    **dict.fromkeys(["repeat", "completed", "times"], "completed has_one_run_left"),
    "failure_streak": "failure_streak",
}
VERDICT = "is_up state"
PLATFORMS = "platform_states platform_attention"
GATEWAY_FIELDS = {
    "gateway_state.json": {
        "pid": f"{VERDICT} started_at heartbeat_at",
        "gateway_state": VERDICT,
        "updated_at": f"updated_at {PLATFORMS}",
        "active_agents": "active_agents",
        "served_profiles": "served_profiles",
        "code_version": "hermes_version",
        "platforms": PLATFORMS,
        "api_server": PLATFORMS,
        "state": "platform_states",
        "needs_attention": "platform_attention",
    },
    "gateway.pid": {},
    "state/gateway.heartbeat": {"updated_at": f"{VERDICT} heartbeat_at", "start_time": "started_at"},
    "state/gateway.lifecycle.json": {},
}
CONFIG_FIELDS = {"model": "model cost_settings", "default": "model", "auxiliary": "cost_settings"}


@pytest.fixture
def profiles(release, home):
    shutil.copytree(HOMES / f"hermes-{release}", home)
    return [home, *sorted((home / "profiles").iterdir())]


@pytest.fixture
def end(release):
    return json.loads((HOMES / f"hermes-{release}.truth.json").read_text())["recording"]["end"]


def each_change(path, parse=json.loads):
    """Writes each change to the file in turn, and then the original again."""
    original = path.read_text()
    for change in changed_documents(parse(original)):
        path.write_text(json.dumps(change.document))
        yield change
    path.write_text(original)


def differing(before, after):
    return {fact for fact in before if before[fact] != after[fact]}


def check_report(reader, change, lost):
    assert MARK not in str(reader.unreadable)
    if change.kind == "added":
        assert (lost, reader.unreadable) == (set(), []), change
    elif change.kind == OTHER_TYPE and lost - {"delivery_failed", "last_error"}:  # an error of any type is an error
        assert reader.unreadable, change


def read_jobs(folder, now):
    reader = CronReader(folder)
    reader.refresh()
    return reader, {job.id: asdict(job) | {"overdue": is_overdue(job, now)} for job in reader.files.jobs}


def test_each_field_of_each_job(profiles, end):
    folder = max(profiles, key=lambda each: len(read_jobs(each, end)[1]))
    (folder / "cron" / "executions.db").unlink(missing_ok=True)
    now = end + 2 * DAY  # every enabled job is overdue by then
    reader, before = read_jobs(folder, now)
    assert len(before) > 1 and not reader.unreadable
    for change in each_change(folder / "cron" / "jobs.json"):
        if change.path == ("jobs",) and change.kind != "added":
            with pytest.raises(SourceError, match="unknown format"):
                read_jobs(folder, now)
            continue
        reader, after = read_jobs(folder, now)
        changed_job = [*before][change.path[1]] if len(change.path) > 1 else None
        for job in before.keys() - {changed_job}:
            assert after[job] == before[job], change
        if changed_job in after:
            lost = differing(before[changed_job], after[changed_job])
            assert lost <= set(JOB_FIELDS.get(change.path[-1], "").split()), change
            check_report(reader, change, lost)
            if change.kind == OTHER_TYPE:
                for flag in ("enabled", "overdue", "last_run_failed"):
                    assert after[changed_job][flag] in (before[changed_job][flag], None), change
        elif changed_job and (len(change.path), change.kind) != (2, "missing"):
            assert change.path[2:] in ((), ("id",)) and reader.unreadable and not reader.files.has_every_job, change


def read_gateway(folder, now):
    reader = GatewayReader(folder)
    reader.refresh(now)
    facts = asdict(reader.gateway)
    del facts["process"]  # it is these very fields, and is shown nowhere
    platforms = facts.pop("platforms")
    facts["platform_states"] = {name: each.state for name, each in platforms.items()}
    facts["platform_attention"] = {name: each.needs_attention for name, each in platforms.items()}
    return reader, facts


def as_if_running(folder, now):
    """In a container, so that only its files show that it is alive. False where it has no heartbeat."""
    edits = {
        "gateway_state.json": {"gateway_state": "running"},
        "state/gateway.heartbeat": {"updated_at": now},
        "state/gateway.lifecycle.json": {"phase": "running"},
    }
    for file, edit in edits.items():
        if (path := folder / file).exists():
            path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    return (folder / "state" / "gateway.heartbeat").exists()


@pytest.mark.parametrize("is_running", [False, True])
def test_each_field_of_each_gateway(profiles, end, is_running):
    now = end + HOUR
    folders = [each for each in profiles if (each / "gateway_state.json").exists()]
    assert folders
    for folder in folders:
        if is_running and not as_if_running(folder, now):
            continue
        reader, before = read_gateway(folder, now)
        assert (before["is_up"], reader.unreadable) == (is_running, [])
        for file, fields in GATEWAY_FIELDS.items():
            for change in each_change(folder / file) if (folder / file).exists() else ():
                reader, after = read_gateway(folder, now)
                lost = differing(before, after)
                field = next((part for part in reversed(change.path) if isinstance(part, str)), None)
                assert lost <= set(fields.get(field, "").split()), (file, change)
                assert after["is_up"] in (before["is_up"], None), (file, change)
                assert after["state"] in (before["state"], None), (file, change)
                check_report(reader, change, lost)


def test_each_field_of_the_config(profiles):
    def read():
        reader = SettingsReader(profiles[0])
        reader.refresh()
        return reader, asdict(reader.settings)

    # Of the sections that are not read, one is enough: YAML is slow to parse.
    path = profiles[0] / "config.yaml"
    config = yaml.safe_load(path.read_text())
    path.write_text(json.dumps({key: config[key] for key in ("model", "auxiliary", "approvals")}))
    _, before = read()
    assert before["model"] and before["cost_settings"]
    for change in each_change(path):
        reader, after = read()
        lost = differing(before, after)
        assert lost <= {fact for part in change.path for fact in CONFIG_FIELDS.get(part, "").split()}, change
        if change.path[:1] != ("auxiliary",) or len(change.path) != 2:  # plain settings stand beside its tasks
            check_report(reader, change, lost)


def changed_tables(path, table, statements):
    """Applies each statement to each column in turn, in a fresh copy of the file."""
    original = path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        columns = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])]
        # Without its constraints and indexes, which a later release need not keep.
        db.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE plain AS SELECT * FROM {table};"
            f"DROP TABLE {table}; PRAGMA legacy_alter_table = ON; ALTER TABLE plain RENAME TO {table}"
        )
    plain = path.read_bytes()
    for column in columns:
        for statement in statements:
            path.write_bytes(plain)
            with closing(sqlite3.connect(path)) as db:
                db.executescript(f"PRAGMA synchronous = OFF; {statement.format(table=table, column=column)}")
            yield column
    path.write_bytes(original)


def test_each_column_of_the_executions(release, profiles, end):
    folder = max(profiles, key=lambda each: len(read_jobs(each, end)[0].files.runs))
    reader, jobs = read_jobs(folder, end)
    runs = reader.files.runs
    assert bool(runs) == (release != "0.13")
    statements = [
        "ALTER TABLE {table} DROP {column}",
        "UPDATE {table} SET {column} = NULL",
        "UPDATE {table} SET {column} = x''",
    ]
    for column in changed_tables(folder / "cron" / "executions.db", "executions", statements) if runs else ():
        reader, jobs_after = read_jobs(folder, end)
        after = reader.files.runs
        assert jobs_after == jobs
        if column == "status":
            assert reader.unreadable and after == [run._replace(failed=None, error=None) for run in runs]
        elif column == "started_at":  # the time of the claim stands in
            assert [(run.job, run.finished_at, run.failed) for run in after] == [
                (run.job, run.finished_at, run.failed) for run in runs
            ]
        elif column == "error":  # only its class is lost
            assert [run._replace(error=None) for run in after] == [run._replace(error=None) for run in runs]
        elif column in ("job_id", "finished_at"):
            assert reader.unreadable and after == []
        else:
            assert (after, reader.unreadable) == (runs, []), column


@pytest.mark.parametrize(
    ("change", "fact"),
    [
        ("ALTER TABLE executions RENAME TO runs", "executions"),
        ("ALTER TABLE executions DROP finished_at", "executions.*.finished_at"),
        ("ALTER TABLE executions ADD later", None),
    ],
)
def test_runs_are_still_counted_through_their_jobs(release, profiles, end, exporter, clock, change, fact):
    if release == "0.13":
        pytest.skip("it has no executions")
    truth = json.loads((HOMES / f"hermes-{release}.truth.json").read_text())["cron_jobs"]
    clock.now = end
    for folder in profiles:
        for file in ("state.db", "logs/agent.log"):
            (folder / file).unlink()
        if (path := folder / "cron" / "executions.db").exists():
            with closing(sqlite3.connect(path)) as db:
                for (index,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%INDEX%'").fetchall():
                    db.execute(f"DROP INDEX {index}")
                db.execute(change)
    scrape = exporter.poll()
    listed = scrape.by("cron_job", "lens_cron_job_info")
    expected = {job["id"]: len(job["runs"]) for job in truth if job["id"] in listed}
    assert len(expected) > 2
    assert {job: scrape.sum("lens_cron_runs_total", cron_job=job) for job in expected} == expected
    assert bool(scrape.sum("lens_unreadable_facts")) == bool(fact)


def test_no_recorded_store_lacks_a_column(profiles, end):
    for folder in profiles:
        columns = StoreColumns(folder)
        columns.refresh(end)
        assert columns.unreadable == []


# Columns of `state.db` that go together, and the totals that may change without them.
STORE_COLUMNS = {
    "estimated_cost_usd actual_cost_usd": "lens_cost_usd_total",
    "title model_config tool_name finish_reason reasoning_tokens": "",
    "end_reason": "lens_tool_calls_total",  # it tells which session continues another, and so holds copies
}
TOTALS = (
    "lens_cost_usd_total lens_tokens_total lens_model_calls_total lens_sessions_started_total lens_tool_calls_total"
)


def test_store_without_optional_columns(profiles, end, clock, tmp_path):
    folder, clock.now = profiles[0], end
    shutil.rmtree(folder / "profiles")
    shutil.rmtree(folder / "logs")

    def scrape_of(name, columns):
        home = shutil.copytree(folder, tmp_path / name)
        with closing(sqlite3.connect(home / "state.db")) as db:
            for table in ("sessions", "messages", "session_model_usage"):
                present = {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])}
                for column in present.intersection(columns.split()):
                    db.execute(f"ALTER TABLE {table} RENAME {column} TO later_{column}")
        exporter = Exporter(home, tmp_path / f"{name}-state", clock)
        scrape = exporter.poll()
        exporter.stop()
        return scrape

    before = scrape_of("whole", "")
    for number, (columns, lost) in enumerate(STORE_COLUMNS.items()):
        after = scrape_of(f"changed-{number}", columns)
        assert after.sum("lens_unreadable_facts") >= len(columns.split())
        for total in TOTALS.split():
            if total in lost:  # it may be unknown, but is never a made-up 0
                assert before.sum(total) and after.sum(total) != 0
            else:
                assert after.sum(total) == before.sum(total), (columns, total)
