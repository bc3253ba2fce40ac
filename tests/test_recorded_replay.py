"""The recording of Hermes 0.22, played back with a poll after each message row."""

import re
import sqlite3
from collections import defaultdict, deque
from contextlib import closing
from datetime import datetime

import pytest

from tests.support import DAY
from tests.support.exporter import Exporter
from tests.support.live import active

pytestmark = pytest.mark.parametrize("recording", ["0.22"], indirect=True)

FAMILIES = (
    "lens_turns_total",
    "lens_turns_finished_total",
    "lens_turn_tool_calls_sum",
    "lens_turn_duration_seconds_sum",
    "lens_compressions_total",
    "lens_tool_calls_total",
    "lens_tool_failures_total",
    "lens_tool_context_tokens_total",
    "lens_model_calls_total",
)


def counted(scrape, profile):
    counters = {key: value for key, value in scrape.counters().items() if key[0] in FAMILIES and value}
    assert {key[0] for key in counters} == {*FAMILIES}
    return {key: value for key, value in counters.items() if ("profile", profile) in key}


def take_log_records(log):
    records = re.split(r"(?m)^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} )", log.read_text(encoding="utf-8"))[1:]
    log.write_text("")
    return deque((datetime.fromisoformat(f"{record[:23]}Z").timestamp(), record) for record in records)


def replay(folder, clock):
    """Empties a profile's messages and log, and writes them again at their own times. Yields after each row."""
    log = folder / "logs" / "agent.log"
    records = take_log_records(log)

    def write_log(until):
        with log.open("a", encoding="utf-8") as file:
            while records and records[0][0] <= until:
                file.write(records.popleft()[1])

    with closing(sqlite3.connect(folder / "state.db", isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        rows = db.execute("SELECT * FROM messages ORDER BY id").fetchall()
        for (trigger,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            db.execute(f"DROP TRIGGER {trigger}")  # those of the search index
        db.executescript("PRAGMA synchronous = OFF; DELETE FROM messages; DELETE FROM sqlite_sequence")
        clock.now = rows[0]["timestamp"]
        for row in rows:
            clock.advance(max(row["timestamp"] - clock.now, 0.001))
            write_log(clock.now)
            db.execute(f"INSERT INTO messages VALUES ({', '.join('?' * len(row))})", row)
            yield row
    write_log(clock.now + DAY)


@pytest.mark.parametrize(("profile", "restated"), [("default", 2), ("ops", 1), ("research", 0)])
def test_it_counts_the_same_wherever_a_poll_cuts_the_rows(recording, exporter, home, tmp_path, profile, restated):
    clock, end = exporter.clock, recording.truth["recording"]["end"]
    at_once = Exporter(home, tmp_path / "other state", clock)
    expected = counted(at_once.poll(DAY), profile)
    at_once.stop()

    exporter.start()
    asked_at, starts, looping, repeats = {}, defaultdict(list), set(), []
    for row in replay(home if profile == "default" else home / "profiles" / profile, clock):
        exporter.poller.poll()
        session, text = row["session_id"], row["content"] or ""
        if text.startswith("Go through all the numbers."):
            asked_at[session] = row["timestamp"]
        if "[STILL IN PROGRESS" in text:
            starts[session].append(active(exporter.scrape())[session])
        if text.startswith("Keep trying until it is ready."):
            looping.add(session)
        elif session in looping and row["role"] == "tool":
            repeats.append(active(exporter.scrape(), "repeated_calls")[session])
    loops = recording.truth["happened"]["profiles"][profile]["loops"]
    assert repeats == [count for loop in loops for count in range(1, loop["repeats"] + 1)]
    assert starts == {session: [pytest.approx(at, abs=1)] * restated for session, at in asked_at.items()}

    clock.now = end
    exporter.poll()
    assert counted(exporter.poll(DAY), profile) == pytest.approx(expected)
