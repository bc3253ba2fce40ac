"""Reports on homes that the real Hermes wrote, against the scripted model's own record and the metrics."""

import json
from collections import Counter

import pytest

from tests.reports.pages import column
from tests.support import fingerprint

LANES = ("input", "cache_read", "cache_write", "output")


def test_the_digest_equals_the_truth_and_the_metrics(recording, exporter, command):
    scrape, truth = exporter.poll(), recording.truth["expected"]["state_db"]["total"]
    digest = json.loads(command("digest", "--format", "json"))
    totals = digest["totals"]
    assert totals["cost_usd"] == pytest.approx(truth["cost_usd"], abs=1e-8) == scrape.cash_in("7d")
    lanes = {lane: totals[f"{lane}_tokens"] for lane in LANES}
    assert lanes == {lane: truth["tokens"].get(lane, 0) for lane in LANES} == scrape.by("lane", "lens_tokens_total")
    assert totals["sessions"] == truth["session_rows"] == scrape.sessions
    assert totals["model_calls"] == sum(truth["calls"].values()) == scrape.sum("lens_model_calls_total")
    assert totals["turns"] == scrape.turns
    assert totals["failed_turns"] == scrape.sum("lens_turns_finished_total", outcome="failed") > 0
    errors = sum(recording.truth["expected"]["agent_log"]["total"]["failed_attempts"].values())
    assert totals["api_errors"] == errors == scrape.sum("lens_api_errors_total")

    used = {model: each for model, each in truth["models"].items() if any(each["calls"].values())}
    assert column(digest["models"], "cost_usd", "model") == pytest.approx({m: e["cost_usd"] for m, e in used.items()})
    assert totals["unpriced_tokens"] == sum(used["local-llama"]["tokens"].get(lane, 0) for lane in LANES)
    assert column(digest["billing"], "tokens", "billing") == scrape.nonzero("billing", "lens_tokens_total")
    tools = truth["tools"].items()
    assert column(digest["tools"], "calls", "tool") == {tool: n["calls"] - n["unfinished"] for tool, n in tools}
    assert column(digest["tools"], "failures", "tool") == {tool: n["failed"] for tool, n in tools}
    assert column(digest["sources"], "sessions", "source") == scrape.by("source", "lens_sessions_started_total")


def test_the_models_page_has_the_api_errors_by_kind(recording, exporter, pages):
    scrape, by_kind = exporter.poll(), Counter()
    for row in pages.json("/models")["api_errors"]:
        by_kind[row["kind"]] += row["errors"]
    assert by_kind == scrape.nonzero("kind", "lens_api_errors_total")
    assert by_kind.total() == sum(recording.truth["expected"]["agent_log"]["total"]["failed_attempts"].values())


def test_each_profile_and_the_list_add_up(recording, exporter, pages):
    exporter.poll()
    for profile, truth in recording.truth["expected"]["state_db"]["profiles"].items():
        rows, totals = (
            pages.json("/sessions", profile=profile)["sessions"],
            pages.json("/digest", profile=profile)["totals"],
        )
        assert len(rows) == totals["sessions"] == truth["session_rows"]
        assert sum(row["output_tokens"] for row in rows) == totals["output_tokens"] == truth["tokens"]["output"]
        assert sum(row["cost_usd"] or 0 for row in rows) == pytest.approx(truth["cost_usd"] or 0, abs=1e-7)
        assert sum(row["turns"] for row in rows) == totals["turns"]


def test_the_traces_have_each_prompt_and_call_once(recording, exporter, pages):
    exporter.configure(pages={"content": True})
    exporter.poll()
    events = []
    for row in pages.json("/sessions")["sessions"]:
        report = pages.json(f"/sessions/{row['profile']}/{row['session']}", limit=1_000)
        own = next((each for each in report["conversation"] if each["here"]), {})
        if own.get("relation") != "continuation":  # the first session's trace goes on through these
            assert [each["at"] for each in report["trace"]] == sorted(each["at"] for each in report["trace"])
            events += report["trace"]
    calls = [each for each in events if each["event"] == "tool_call" and each["status"] != "no_result_yet"]
    tools = recording.truth["expected"]["state_db"]["total"]["tools"].items()
    assert Counter(each["name"] for each in calls) == {tool: n["calls"] - n["unfinished"] for tool, n in tools}
    assert all(each["result"] for each in calls)
    assert {each["name"] for each in calls if not each["arguments"]} <= {"kanban_show"}  # which takes none
    shown = Counter(each["prompt"] for each in events if each["name"] == "human")
    assert shown.total() == recording.truth["expected"]["state_db"]["total"]["user_turns"]
    assert None not in shown


def test_a_cron_job_has_its_runs(recording, exporter, pages):
    exporter.poll()
    for job in recording.truth["cron_jobs"]:
        runs = pages.json(f"/cron/{job['profile']}/{job['id']}")["runs"]
        if recording.version != "0.13":
            assert [run["result"] for run in reversed(runs)] == [
                each.replace("error", "failed") for each in job["runs"]
            ]
        assert len(runs) <= len(job["runs"])  # before 0.19, a run with no session leaves no trace
        assert all(run["session"].startswith(f"cron_{job['id']}_") for run in runs if run["session"])


def test_every_link_works_and_the_home_is_untouched(recording, exporter, pages, home):
    before = fingerprint(home)
    exporter.configure(pages={"content": True})
    exporter.poll()
    found = pages.crawl(alike=1)
    assert {path.split("/")[1].partition("?")[0] for path in found} >= {"sessions", "faults", "cron", "runbook"}
    assert pages.ids(q="compressed")
    assert fingerprint(home) == before


@pytest.mark.parametrize("output_format", ["json", "csv", "markdown"])
@pytest.mark.parametrize("recording", ["0.19"], indirect=True)
def test_a_download_equals_the_command(recording, exporter, pages, command, output_format):
    exporter.configure(pages={"content": True})
    exporter.poll()
    session, fault = pages.ids(sort="cost")[0], pages.json("/faults")["faults"][0]["fault"]
    downloads = {
        arguments: pages.text(path, format=output_format, **parameters)
        for arguments, path, parameters in [
            (("sessions", "failed:yes", "--source", "cli"), "/sessions", {"q": "failed:yes", "source": "cli"}),
            (("session", session), f"/sessions/default/{session}", {}),
            (("failures",), "/faults", {}),
            (("failures", fault), f"/faults/{fault}", {}),
            (("models", "--days", "3"), "/models", {"days": "3"}),
            (("digest",), "/digest", {}),
        ]
    }
    for arguments, download in downloads.items():
        assert command(*arguments, "--format", output_format) == download
