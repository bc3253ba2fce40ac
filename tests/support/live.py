"""Turns as Hermes writes them to its store and its log, and short ways to read live work from a scrape."""

import json

import pytest

from tests.support.hermes import OK

REVIEW = "Review the conversation above and update the skill library."
FINAL_ERROR = "API call failed after 3 retries. HTTP 500: down | provider=p model=m msgs=2 tokens=~9"
ANSWERED = "text_response(finish_reason=stop)"


def near(timestamp):
    """Each write moves the test's clock a little."""
    return pytest.approx(timestamp, abs=0.2)


def log_start(session, text="hello", **options):
    line = f"conversation turn: session={session.id} model=m provider=p platform=cli history=0 msg={text!r}"
    session.hermes.log(line, session, **options)
    return session.hermes.clock.now


def log_end(session, reason=ANSWERED, tail=""):
    counts = "api_calls=1/90 budget=1/90 tool_turns=0 last_msg_role=assistant response_len=4"
    session.hermes.log(f"Turn ended: reason={reason} model=m {counts} session={session.id}{tail}", session)


def log_error(session, message=FINAL_ERROR):
    session.hermes.log(message, session, "ERROR")


def log_tool(session, tool="terminal"):
    session.hermes.log(f"tool {tool} completed (0.08s, 112 chars)", session)


def begin(session, **columns):
    """Returns when."""
    started_at = log_start(session)
    session.prompt(**columns)
    return started_at


def finish(session, usd=0.25, reason=ANSWERED):
    session.spend(usd)
    session.reply()
    log_end(session, reason)


def land_rows(session, name, tool_calls=0):
    """Before 0.18, a turn's rows are all written when it ends, a millisecond apart."""
    rows = [{"role": "user", "content": f"question {name}"}]
    for number in range(tool_calls):
        call = {"id": f"{name}-{number}", "function": {"name": "terminal", "arguments": "{}"}}
        rows.append({"role": "assistant", "tool_calls": json.dumps([call]), "finish_reason": "tool_calls"})
        rows.append({"role": "tool", "content": OK, "tool_call_id": call["id"]})
    rows.append({"role": "assistant", "content": f"answer {name}", "finish_reason": "stop"})
    now = session.hermes.clock.now
    session.insert_in_bulk([row | {"timestamp": now + n / 1000} for n, row in enumerate(rows)], keep_stamps=True)


def outcomes(scrape, **labels):
    return scrape.nonzero("outcome", "lens_turns_finished_total", **labels)


def active(scrape, figure="start_timestamp_seconds"):
    return scrape.by("session", f"lens_active_turn_{figure}")


def state(scrape, profile="default"):
    (name,) = scrape.nonzero("state", "lens_agent_state", profile=profile)
    return name, scrape.sum("lens_agent_state_start_timestamp_seconds", profile=profile)


def observed(scrape, figure):
    """The count and the sum of a histogram of finished turns."""
    return scrape.sum(f"lens_turn_{figure}_count"), scrape.sum(f"lens_turn_{figure}_sum")
