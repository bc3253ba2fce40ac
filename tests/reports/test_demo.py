"""The pages of a whole home, the demo's, against its metrics."""

from contextlib import closing

import pytest

from lens_exporter.demo.folder import Folder
from lens_exporter.demo.history import demo_config, play_history
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from tests.reports.pages import Pages, column
from tests.support import MINUTE, NOON
from tests.support.scrape import Scrape


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = Folder.at(tmp_path_factory.mktemp("demo"))
    world = play_history(folder, NOON)
    with closing(Ledger(folder.state)) as ledger:
        poller = Poller(folder.home, ledger, demo_config(folder), world, PollOptions(vendor_transport=world.vendors))
        for seconds in (5, 3 * MINUTE):
            world.live_until(NOON + seconds)
            poller.poll()
            poller.settle_vendors(wait=True)
        yield Pages(lambda: poller, world), Scrape(poller.snapshot.body().decode())


def figures(rows, key, *labels):
    return {tuple(row[label] for label in labels): row[key] for row in rows if row[key] is not None}


def series(scrape, name, *labels, **only):
    found = {tuple(each.labels[label] for label in labels): each.value for each in scrape.series(name, **only)}
    assert found
    return pytest.approx(found, abs=1e-6)


def test_the_overview(demo):
    pages, scrape = demo
    report = pages.json("/")
    problems = " ".join(f"{row['severity']} {row['problem']}" for row in report["attention"])
    assert problems.startswith("critical") and "critical Runaway" in problems
    assert all(words in problems for words in ("Loop", "for a person", "in a row", "At this pace"))
    assert figures(report["fleet"], "running_sessions", "profile") == series(scrape, "lens_running_sessions", "profile")
    assert report["last_day"]["cost_usd"] == pytest.approx(scrape.cash_in("24h"))
    streaks = series(scrape, "lens_cron_job_failure_streak", "cron_job")
    assert figures(report["cron_jobs"], "failure_streak", "id") == streaks
    assert column(report["hosts"], "host", "vendor")["openrouter"] == "openrouter.ai"
    assert "scrapecreators" not in column(report["hosts"], "host", "vendor")  # it needs an opt-in


def test_budgets_quotas_and_balances(demo):
    pages, scrape = demo
    digest = pages.json("/digest")
    for key in ("spent_usd", "projected_usd"):
        assert figures(digest["budgets"], key, "budget", "period") == series(
            scrape, f"lens_budget_{key}", "name", "period"
        )
    quota = "account", "quota"
    assert figures(digest["quotas"], "used_ratio", *quota) == series(scrape, "lens_quota_used_ratio", *quota)
    assert figures(digest["balances"], "balance", "account") == series(scrape, "lens_vendor_balance", "account")
    assert digest["totals"]["subscription_list_price_usd"] == pytest.approx(
        scrape.sum("lens_window_list_price_usd", window="7d", billing="included")
    )


@pytest.mark.parametrize("quota", ["5h", "7d"])
def test_what_consumed_a_quota(demo, quota):
    pages, scrape = demo
    (account,) = scrape.by("account", "lens_quota_used_ratio", vendor="codex")
    report = pages.json(f"/accounts/codex/{account}", quota=quota, limit=1_000)
    shares = figures([row for row in report["shares"] if row["by"] == "project"], "share_ratio", "name")
    assert shares == series(scrape, "lens_quota_project_share_ratio", "project", vendor="codex", quota=quota)
    tokens = sum(row["tokens"] for row in report["sessions"])
    assert tokens >= scrape.sum("lens_quota_local_tokens", vendor="codex", quota=quota) > 0


def test_activity(demo):
    pages, scrape = demo
    report = pages.json("/activity")
    busy = [row for row in report["turns"] if row["is_in_progress"]]
    assert figures(busy, "tool_calls", "session") == series(scrape, "lens_active_turn_tool_calls", "session")
    spent = {session: usd for session, usd in scrape.by("session", "lens_active_turn_cost_usd").items() if usd}
    assert {row["session"]: row["cost_usd"] for row in busy if row["cost_usd"]} == pytest.approx(spent)
    assert {"approval", "subagent", "tool"} == {row["kind"] for row in report["steps"]}
    assert "Release planning" in {row["group"] for row in pages.json("/activity", by="room")["turns"]}


def test_tools_rules_conversations_and_faults(demo):
    pages, scrape = demo
    carried = scrape.by("tool", "lens_tool_context_tokens_total", part="carried")
    assert column(pages.json("/tools")["tools"], "carried_tokens", "tool") == pytest.approx(carried, abs=3)
    rule = pages.json("/rules/no-loops")
    failed = scrape.by("model", "lens_rule_verdicts", rule="no-loops", verdict="fail")
    assert column(rule["models"], "failed", "model") == failed and rule["paging"]["total"] == sum(failed.values())
    top = pages.json("/conversations")["conversations"][0]
    assert top["cost_usd"] == pytest.approx(scrape.sum("lens_conversation_cost_usd", conversation=top["conversation"]))
    assert column(pages.json("/faults")["faults"], "failures", "fault") == scrape.by(
        "fault", "lens_failure_occurrences"
    )


def test_every_account_and_job_has_a_page(demo):
    pages, scrape = demo
    for each in scrape.series("lens_vendor_status", status="ok"):
        assert pages.text("/accounts/{vendor}/{account}".format(**each.labels))
    for each in scrape.series("lens_cron_job_info"):
        assert each.labels["name"] in pages.text("/cron/{profile}/{cron_job}".format(**each.labels))
