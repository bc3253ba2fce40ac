"""The verdict on models."""

import re

import pytest

from tests.reports.pages import column
from tests.support import DAY
from tests.verdicts.model_work import add_tasks, fail, succeed

PRICES = [
    {"model": "dear", "input": 3, "cache_read": 0.3, "output": 15},
    {"model": "cheap", "input": 1, "cache_read": 0.1, "output": 5},
]


def test_the_verdict_and_its_evidence(hermes, exporter, pages):
    exporter.configure(prices=PRICES)
    add_tasks(hermes, "dear", 39, abandoned=1)
    add_tasks(hermes, "cheap", 25)
    add_tasks(hermes, "new", 5)
    work = hermes.session(model="dear", provider="custom")
    work.spend(19.5, input_tokens=2_000_000, cache_read_tokens=20_000_000, output_tokens=500_000)
    scrape = exporter.poll()
    report = pages.json("/models")
    assert report["summary"] == (
        "dear is the most reliable model in the last 30 days, with 1 of 40 tasks abandoned (a true share of at most "
        "13%), and cheap would have done the work of dear as reliably for $13.00 less."
    )
    bounds = column(report["models"], "failure_bound_ratio", "model")
    assert bounds == pytest.approx({"dear": 0.128817, "cheap": 0.133196, "new": None}, abs=1e-6)
    assert bounds["dear"] == scrape.sum("lens_home_model_failure_bound_ratio", model="dear")
    assert column(report["models"], "rank", "model") == {"dear": 1, "cheap": 2, "new": None}
    assert [row["saving_usd"] for row in report["cheaper_routes"]] == [13] == [scrape.sum("lens_home_saving_usd")]
    assert column(report["comparison"], "combined_work_usd", "model") == {"dear": 19.5, "cheap": 6.5, "new": None}
    assert column(report["comparison"], "pick", "model")["dear"] == "cheap"
    assert [row["model"] for row in pages.json("/models", compare="NEW, cheap")["comparison"]] == ["new", "cheap"]


def test_too_little_evidence_is_no_verdict(hermes, exporter, pages):
    for number in range(6):
        add_tasks(hermes, f"m{number}", 2 if number == 3 else 1)
    hermes.session(source="cron", model="nightly").spend()
    exporter.poll()
    report = pages.json("/models")
    assert "No model has the 20 finished tasks" in report["summary"] and "m3 is nearest, with 2" in report["summary"]
    assert len(report["comparison"]) == 5
    assert "At most 5 can be compared, which leaves out m5." in pages.text(
        "/models", compare=[f"m{n}" for n in range(6)]
    )
    assert [row["model"] for row in pages.json("/models", source="cron")["models"]] == ["nightly"]
    assert pages.json("/models", to="2026-06-14")["models"] == []


def test_a_comparison_survives_a_period_in_which_a_model_did_nothing(hermes, exporter, pages):
    add_tasks(hermes, "old", 1)
    exporter.poll(after=3 * DAY)
    add_tasks(hermes, "new", 1)
    exporter.poll()
    assert [row["model"] for row in pages.json("/models", compare=["old", "new"], days=1)["comparison"]] == ["new"]
    for chosen in (["new", "old"], ["old"]):
        page = pages.text("/models", compare=chosen, days=1)
        assert "old did no such work in this period." in page
        assert re.findall(r'value="(\w+)" checked', page) == chosen


def test_abandoned_tasks_lead_to_their_sessions_and_say_why(hermes, exporter, pages):
    add_tasks(hermes, "acme/big", 2)
    lost, saved = hermes.session("lost", model="acme/big"), hermes.session("saved", model="acme/big")
    for session in (lost, saved):
        succeed(session)
        fail(session, "big")  # the log leaves the vendor out
    succeed(saved)
    lost.end(), saved.end()
    exporter.poll()
    report = pages.json("/tasks", model="acme/big", status="abandoned")
    assert report["summary"] == "1 abandoned task of acme/big in the last 30 days."
    (row,) = report["tasks"]
    assert (row["session"], row["last_error"]) == ("lost", "server") and "none worked after it" in row["why"]
    assert pages.json("/sessions/default/lost")["tasks"] == [row]
    assert [row["status"] for row in pages.json("/tasks")["tasks"]] == ["recovered", "abandoned", "clean", "clean"]
    (path,) = re.findall(r'href="(/sessions/[^"#]*)', pages.text("/tasks?status=abandoned"))
    assert "api error" in re.search(r'(?s)id="marked".*?</tbody>', pages.text(path))[0]
    assert "Known: acme/big" in pages.text("/tasks", 400, model="bog")
    assert "Known: abandoned" in pages.text("/tasks?status=lost", 400)


def test_a_verdict_on_one_type_of_task(hermes, exporter, pages, command):
    add_tasks(hermes, "big", 20, abandoned=2)
    coder = hermes.session("coder", model="big")
    succeed(coder, 3)
    coder.tool("patch", arguments={"path": "app.py"})
    coder.end()
    succeed(hermes.session(model="big"), 5)
    exporter.poll()
    for kind, expected in {"coding": (1, 0, 3), "General": (22, 2, 5)}.items():
        (row,) = pages.json("/models", type=kind)["models"]
        assert (row["tasks"], row["abandoned"], row["cost_usd"]) == expected
    assert [row["session"] for row in pages.json("/tasks", type="coding")["tasks"]] == ["coder"]
    assert "Known: general, analysis" in pages.text("/models", 400, type="code")
    assert "for general tasks in the last 30 days, with 2 of 22" in command("models", "--type", "general")
