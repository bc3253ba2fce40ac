"""Verdicts depend on what happened, not on when it was read, and outlive the files that they were read from."""

import json
from random import Random

import pytest

from tests.support import DAY, HOUR
from tests.support.exporter import Exporter
from tests.support.hermes import OK, Hermes
from tests.verdicts.model_work import fail, succeed

VERDICTS = (
    *("lens_model_", "lens_home_", "lens_failure_", "lens_mcp_", "lens_conversation_", "lens_cost_finding_"),
    *("lens_tool_context_", "lens_tool_last_use_"),
)
CONFIG = {
    "reliability": {"sample_floor": 2},
    "fault_signatures": True,
    "prices": [{"model": "large", "input": 300, "output": 900}, {"model": "small", "input": 10, "output": 50}],
}
PROMPTS = ["Please fix the failing import in the billing module", "What changed since yesterday, in short?", None]
TOOLS = ["terminal", "read_file", "execute_code", "mcp__db__read"]


def verdicts(scrape):
    return {
        (sample.name, *sorted(sample.labels.items())): sample.value
        for family in scrape.families
        for sample in family.samples
        if sample.name.startswith(VERDICTS)
    }


def act(random, profiles, sessions, has_usage_rows):
    action = random.choice(["new", "turn", "turn", "turn", "tool", "tool", "error", "end", "wait", "split", "compact"])
    if action == "new" or not sessions:
        sessions.append(random.choice(profiles).session(model=random.choice(["large", "small"])))
        action = "turn"
    session = sessions[-random.randint(1, min(3, len(sessions)))]
    if action == "turn":
        session.prompt(random.choice(PROMPTS))
        model = random.choice([None, None, None, "small"]) if has_usage_rows else None
        succeed(session, model=model, input_tokens=random.randrange(500, 5_000))
        session.reply()
    elif action == "tool":
        error = json.dumps({"error": f"/srv/{random.randrange(99)}: {random.choice(['denied', 'timed out'])}"})
        session.tool(random.choice(TOOLS), random.choice([OK, error, "x" * 90_000]))
    elif action == "error":
        fail(session, random.choice([None, None, "small"]), random.choice([429, 500]))
    elif action == "end":
        session.end(random.choice(["cli_close", "cli_close", "error", "interrupted"]))
    elif action == "wait":
        session.hermes.clock.advance(random.choice([400, 2 * HOUR, DAY]))
    elif action == "split" and session.transcript():
        sessions[sessions.index(session)] = random.choice([session.compress, session.subagent])()
    elif action == "compact" and has_usage_rows and session.transcript():
        session.compact()


@pytest.mark.parametrize("seed", range(6))
def test_many_polls_with_restarts_agree_with_one(home, exporter, clock, tmp_path, seed):
    random, schema = Random(seed), 22 if seed % 3 else 11
    hermes = Hermes(home, clock, schema=schema)
    profiles, sessions = [hermes, hermes.profile("work", schema=schema)], []
    exporter.configure(**CONFIG)
    for _ in range(70):
        act(random, profiles, sessions, has_usage_rows=schema == 22)
        if random.random() < 0.3:
            exporter.poll()
        if random.random() < 0.1:
            exporter.stop()
    followed = verdicts(exporter.poll(after=2 * HOUR))
    assert {"lens_model_tasks", "lens_failure_info", "lens_conversation_sessions"} <= {key[0] for key in followed}

    fresh = Exporter(home, tmp_path / "fresh", clock, **CONFIG)
    try:
        assert verdicts(fresh.poll(after=0)) == pytest.approx(followed, rel=1e-12)
    finally:
        fresh.stop()

    for profile in profiles:
        for _ in range(4):
            profile.rotate_log()
        profile.sql("DELETE FROM messages")
        profile.sql("DELETE FROM sessions")
        if schema == 22:
            profile.sql("DELETE FROM session_model_usage")
    assert verdicts(exporter.poll()) == pytest.approx(followed, rel=1e-12)
    exporter.stop()
    assert verdicts(exporter.poll()) == pytest.approx(followed, rel=1e-12)
