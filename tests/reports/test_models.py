"""The verdict on models."""

import pytest

from tests.reports.pages import column
from tests.verdicts.model_work import add_tasks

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
    assert "at most 5" in pages.text("/models", 400, compare=[f"m{number}" for number in range(6)])
    assert [row["model"] for row in pages.json("/models", source="cron")["models"]] == ["nightly"]
    assert pages.json("/models", to="2026-06-14")["models"] == []
