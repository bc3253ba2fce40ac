"""Homes that the real Hermes wrote, against the scripted model's own record of what it served."""

from collections import Counter

import pytest

from tests.support import fingerprint

ERROR_KINDS = {"400": "request", "401": "auth", "429": "rate_limit", "500": "server", "503": "server"}


def expected(recording, source):
    return recording.truth["expected"][source]["profiles"].items()


def positive(counts):
    return {key: count for key, count in counts.items() if count}


def test_usage_of_each_model(recording, exporter):
    scrape = exporter.poll()
    for profile, truth in expected(recording, "state_db"):
        calls = {model: sum(used["calls"].values()) for model, used in truth["models"].items()}
        assert scrape.nonzero("model", "lens_model_calls_total", profile=profile) == positive(calls)
        for model, used in truth["models"].items():
            where = {"profile": profile, "model": model}
            tasks = {"main": used["calls"]["main"], **used["auxiliary_by_task"]}
            assert scrape.nonzero("task", "lens_model_calls_total", **where) == positive(tasks)
            tokens = scrape.by("lane", "lens_tokens_total", **where)
            tokens["reasoning"] = scrape.sum("lens_reasoning_tokens_total", **where)
            assert tokens == {"cache_write": 0, **used["tokens"]}
            cash = scrape.sum("lens_cost_usd_total", **where)
            assert cash is None if used["cost_usd"] is None else cash == pytest.approx(used["cost_usd"], abs=1e-8)


def test_every_window_but_last_month_holds_the_whole_recording(recording, exporter):
    cost = recording.truth["expected"]["state_db"]["total"]["cost_usd"]
    windows = dict.fromkeys(["1h", "24h", "7d", "30d", "today", "month"], cost) | {"last_month": 0}
    assert exporter.poll().by("window", "lens_window_cost_usd") == pytest.approx(windows, abs=1e-8)


def test_sessions_and_turns(recording, exporter):
    scrape = exporter.poll()
    for profile, truth in expected(recording, "state_db"):
        assert scrape.sum("lens_sessions_started_total", profile=profile) == truth["session_rows"]
        assert scrape.sum("lens_sessions", profile=profile) == truth["session_rows"]
        subagents = scrape.sum("lens_sessions_started_total", profile=profile, source="subagent") or 0
        assert subagents == truth["subagents"]
        origins = Counter(scrape.by("origin", "lens_turns_total", profile=profile))
        cron_runs = sum(len(job["runs"]) for job in recording.truth["cron_jobs"] if job["profile"] == profile)
        assert (origins["human"], origins["subagent"]) == (truth["user_turns"], truth["subagents"])
        assert origins["cron"] <= cron_runs  # a run can fail before its prompt is stored
        assert scrape.sum("lens_compressions_total", profile=profile) == truth["compressions"]


@pytest.mark.parametrize("recording", ["0.22"], indirect=True)
def test_sources_of_sessions(recording, exporter):
    sources = recording.truth["happened"]["total"]["sessions_by_source"]
    assert exporter.poll().nonzero("source", "lens_sessions_started_total") == sources


def recorded_cash(recording, sessions):
    """What the replies that Hermes stored for these sessions cost, by the scripted model's prices."""
    prices = recording.truth["prices_usd_per_million"]
    return sum(
        reply[lane] * price / 1e6
        for reply in recording.truth["ledger"]
        if reply["session"] in sessions and reply["in_db"]
        for lane, price in (prices[reply["model"]] or {}).items()
    )


@pytest.mark.parametrize("recording", ["0.22"], indirect=True)
def test_cash_by_project_and_by_cron_job(recording, exporter):
    scrape, sessions = exporter.poll(), recording.truth["sessions"]
    for project in {each["project"] or each["source"] for each in sessions}:
        own = {each["name"] for each in sessions if (each["project"] or each["source"]) == project}
        cash = scrape.sum("lens_project_cost_usd_total", project=project) or 0
        assert cash == pytest.approx(recorded_cash(recording, own), abs=1e-8)
    for job in recording.truth["cron_jobs"]:
        own = {each["name"] for each in sessions if each["name"].startswith(f"{job['name']}-run")}
        cash = scrape.sum("lens_cron_cost_usd_total", cron_job=job["id"]) or 0
        assert cash == pytest.approx(recorded_cash(recording, own), abs=1e-8)


def test_tool_calls(recording, exporter):
    scrape = exporter.poll()
    for profile, truth in expected(recording, "state_db"):
        tools = truth["tools"].items()
        for name, counts in {
            "lens_tool_calls_total": {tool: n["calls"] - n["unfinished"] for tool, n in tools},
            "lens_tool_failures_total": {tool: n["failed"] for tool, n in tools},
            "lens_tool_denials_total": {tool: n["denied"] for tool, n in tools},
        }.items():
            assert scrape.by("tool", name, profile=profile) == counts
    assert scrape.by("group", "lens_tool_calls_total").keys() == {"builtin", "mcp:stock"}


def test_api_errors_latencies_and_fallbacks(recording, exporter):
    scrape = exporter.poll()
    for profile, truth in expected(recording, "agent_log"):
        latencies = {model: sum(used["calls"].values()) for model, used in truth["models"].items()}
        assert scrape.by("model", "lens_api_latency_seconds_count", profile=profile) == latencies
        for model, used in truth["models"].items():
            kinds = Counter()
            for status, count in used["failed_attempts"].items():
                kinds[ERROR_KINDS[status]] += count
            assert scrape.nonzero("kind", "lens_api_errors_total", profile=profile, model=model) == kinds
        assert scrape.sum("lens_model_fallbacks_total", profile=profile) == truth["fallbacks"]
        durations = {tool: counts["calls"] for tool, counts in truth["tools"].items()}
        assert scrape.by("tool", "lens_tool_duration_seconds_count", profile=profile) == durations


def test_everything_is_understood(recording, exporter):
    scrape = exporter.poll()
    assert scrape.sum("lens_exporter_skipped_rows_total") == 0
    assert scrape.sum("lens_exporter_unread_log_lines_total") == 0


def test_polls_and_a_restart_change_neither_the_totals_nor_the_home(recording, exporter, home):
    before = fingerprint(home)
    first = exporter.poll()
    exporter.poll()
    exporter.stop()
    assert exporter.poll().counters() == first.counters()
    assert fingerprint(home) == before
