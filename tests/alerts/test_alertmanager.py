"""alerts/alertmanager.yml in the real Alertmanager."""

from datetime import UTC, datetime

import yaml

from lens_exporter.common.durations import parse_duration
from tests.support import ROOT
from tests.support.alerting import start_alertmanager


def alert(name, severity="warning", /, **labels):
    return {"labels": {"alertname": f"Lens{name}", "severity": severity, "instance": "a", **labels}}


def test_only_named_pairs_inhibit_and_each_runaway_has_a_group_of_its_own(processes, receiver):
    budget, quota = {"scope": "all", "name": "all"}, {"vendor": "codex", "account": "team"}
    muted = [
        alert("RunawayCost", profile="p", session="1"),
        alert("CronOverdue", profile="p", cron_job="j"),
        alert("CronTickerDead", profile="p"),
        alert("PlatformDown", profile="p", platform="slack"),
        alert("CronOverdue", profile="q", cron_job="j"),
        alert("BudgetAtRisk", period="month", **budget),
        alert("QuotaRunningOut", quota="5h", **quota),
        alert("BudgetExceeded", "critical", instance="dead", period="month", **budget),
    ]
    heard = [
        alert("ExporterDown", "critical", instance="dead"),
        alert("TestAlert", "info", instance="dead"),
        alert("RunawayCost", "critical", profile="p", session="1"),
        alert("RunawayCost", profile="p", session="2"),
        alert("Loop", profile="p", session="1"),
        alert("GatewayDown", "critical", profile="p"),
        alert("CronTickerDead", profile="q"),
        alert("CronOverdue", profile="r", cron_job="j"),
        alert("CronFailing", profile="p", cron_job="j"),  # like the budget's, it has no session
        alert("BudgetExceeded", "critical", period="month", **budget),
        alert("BudgetAtRisk", period="day", **budget),
        alert("QuotaNearlyUsed", quota="5h", **quota),
        alert("QuotaRunningOut", quota="7d", **quota),
    ]
    alertmanager = start_alertmanager(processes, receiver)
    alertmanager.post(*heard, *muted)

    def names(alerts):
        return {frozenset(each["labels"].items()) for each in alerts}

    alertmanager.until(lambda: names(alertmanager.listed("alerts?inhibited=false")) == names(heard))
    alertmanager.until(lambda: names(receiver.alerts()) >= names(heard))
    groups = [group["labels"] for group in alertmanager.listed("alerts/groups")]
    assert sorted(group["session"] for group in groups if "session" in group) == ["1", "2"]


def test_no_news_waits_more_than_five_seconds():
    route = yaml.safe_load((ROOT / "alerts" / "alertmanager.yml").read_text())["route"]
    for each in [route, *(each for each in route["routes"] if "receiver" not in each)]:
        assert max(parse_duration((route | each)[key]) for key in ("group_wait", "group_interval")) <= 5


def test_the_end_of_a_runaway_is_told_once_and_without_its_spend(processes, receiver):
    alertmanager = start_alertmanager(processes, receiver, to="telegram")
    words = {"annotations": {"summary": "Session s spent $9.06.", "resolved": "Session s has stopped."}}
    alerts = [alert(name, "critical", profile="p", session="s") | words for name in ("RunawayCost", "RunawayTokens")]
    alertmanager.post(*alerts)
    alertmanager.until(lambda: receiver.received)
    alertmanager.post(*(each | {"endsAt": datetime.now(UTC).isoformat()} for each in alerts))
    texts = alertmanager.until(lambda: [body["text"] for _, body in receiver.received if "RESOLVED" in body["text"]])
    assert [text.strip() for text in texts] == ["RESOLVED: Session s has stopped."]


def test_a_climbing_runaway_is_told_of_by_its_newest_step_alone(processes, receiver):
    def told(name, summary, minute, **step):
        words = {"annotations": {"summary": summary}, "startsAt": f"2020-01-01T00:0{minute}:00Z"}
        return alert(name, "critical", profile="p", session="s", **step) | words

    alertmanager = start_alertmanager(processes, receiver, to="telegram")
    alertmanager.post(
        told("RunawayClimbing", "$170", 3, step="160x"),
        told("RunawayClimbing", "$85", 2, step="80x"),
        told("RunawayCost", "$6", 1),
    )
    ((_, message),) = alertmanager.until(lambda: receiver.received)
    assert message["text"].strip() == "CRITICAL: $170"


def test_telegram_gets_plain_text_with_the_links_and_never_the_watchdog(processes, receiver):
    alertmanager = start_alertmanager(processes, receiver, to="telegram")
    words = {"summary": "Cron job <b>a & *b* failed.", "page_url": "http://h/cron", "runbook_url": "http://h/runbook"}
    alertmanager.post(alert("Watchdog", "none"), alert("CronFailing") | {"annotations": words})
    ((_, message),) = alertmanager.until(lambda: receiver.received)
    assert message["text"].strip().splitlines() == [
        "WARNING: Cron job <b>a & *b* failed.",
        "Look: http://h/cron",
        "Runbook: http://h/runbook",
    ]
    assert not message.get("parse_mode")
    assert [each["receivers"] for each in alertmanager.listed("alerts?filter=severity=none")] == [
        [{"name": "watchdog"}]
    ]
