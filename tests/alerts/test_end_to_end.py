"""From a Hermes home, through the exporter and the real Prometheus and Alertmanager, to a receiver."""

import json
import signal
import time
from datetime import UTC, datetime

import pytest

from tests.support import DAY, HOUR, MINUTE, Clock
from tests.support.alerting import start_alertmanager, start_ruling_prometheus
from tests.support.hermes import Hermes
from tests.support.live import begin, finish
from tests.support.process import EXPORTER, avoid_midnight
from tests.support.vendors import credentials_of, openrouter_spent, serve, write_credentials

DEFAULT_ALERTS = 'ALERTS{severity!="info"}'


def configured(folder, **keys):
    (folder / "config.yaml").write_text(json.dumps(keys))
    return "--config.file", folder / "config.yaml"


def set_up_services(hermes, ticked_ago=0, **job):
    """A gateway in a container, whose pid cannot be seen, with a platform and a cron job."""
    now, home = time.time(), hermes.home

    def iso(at):
        return datetime.fromtimestamp(at, UTC).isoformat()

    job = {"id": "j", "name": "Report", "enabled": True, "schedule": {"kind": "interval", "minutes": 60}} | {
        "next_run_at": iso(now + MINUTE * 30 - ticked_ago),
        "last_run_at": iso(now - MINUTE * 30 - ticked_ago),
        "last_status": "ok",
        **job,
    }
    gateway = {"pid": 2**22 + 1, "updated_at": iso(now)}
    platforms = {"slack": {"state": "connected", "updated_at": iso(now)}}
    files = {
        "gateway_state.json": {**gateway, "gateway_state": "running", "platforms": platforms},
        "state/gateway.heartbeat": gateway,
        "cron/jobs.json": {"jobs": [job]},
        "cron/ticker_heartbeat": now - ticked_ago,
    }
    for name, content in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(json.dumps(content))


def evaluated(prometheus):
    """Waits until every rule has run on several scrapes, and checks that none failed."""
    prometheus.until(lambda: (prometheus.query('min(count_over_time(up{job="lens-exporter"}[1m]))') or 0) >= 5)
    assert {(rule["health"], rule.get("lastError")) for rule in prometheus.rules()} == {("ok", None)}


def test_a_runaway_and_a_test_alert_reach_the_webhook_and_the_runaway_resolves(processes, home, state, receiver):
    hermes = Hermes(home, Clock(time.time() - HOUR))
    asked = processes.start(*EXPORTER, "test-alert", "--hermes.home", home, "--state.dir", state)  # a moment too soon
    exporter = processes.serve(home, state).ready()
    start_ruling_prometheus(processes, [exporter], start_alertmanager(processes, receiver))

    assert (asked.wait(), "LensTestAlert" in asked.output) == (0, True)
    assert receiver.gets(alertname="LensTestAlert")["annotations"]["summary"].endswith("alerts reach you.")

    # Nearly five minutes ago, so that it soon stops being recent. A busy machine has 30 s to see it.
    hermes.clock.now = time.time() - 5 * MINUTE + 30
    hermes.session("hot").turn(6)
    alert = receiver.gets(alertname="LensRunawayCost", severity="critical", profile="default", session="hot")
    site = f"http://127.0.0.1:{exporter.port}"
    assert alert["annotations"] == {
        "summary": "Runaway in profile default: session hot (model large, from cli) spent $6.00 in the last hour, "
        "against a threshold of $1.00.",
        "description": "Type /stop in its terminal, and press Ctrl-C if it goes on.",
        "resolved": "Profile default: session hot is no longer running away.",
        "page_url": f"{site}/sessions/default/hot?alert=LensRunawayCost",
        "runbook_url": f"{site}/runbook#lensrunawaycost",
    }
    assert b"$6.00" in exporter.get("/sessions/default/hot?alert=LensRunawayCost").body
    assert b'id="lensrunawaycost"' in exporter.get("/runbook").body
    receiver.gets("resolved", alertname="LensRunawayCost", session="hot")
    assert exporter.scrape().sum("lens_session_hourly_cost_usd") == 6


def test_a_first_start_on_a_healthy_home_with_months_of_history_fires_nothing(processes, home, state):
    hermes = Hermes(home, Clock(time.time() - 101 * DAY))
    bot = hermes.session(source="telegram")
    for _ in range(100):
        bot.turn(0.5, input_tokens=600_000)  # a runaway, were it all booked now
        never_closed = hermes.session()
        begin(never_closed)
        never_closed.tool(result='{"exit_code": 1, "output": "no"}')
        hermes.log("API call failed (attempt 1/3) error_type=APITimeoutError provider=openrouter model=large", bot)
        hermes.clock.advance(DAY)
    hermes.clock.now = time.time() - 30
    begin(bot)
    finish(bot, 0.05)
    set_up_services(hermes)

    exporter = processes.serve(home, state)
    prometheus = start_ruling_prometheus(processes, [exporter], advisory=True)
    prometheus.scraped("lens_cost_usd_total", 50.05)
    evaluated(prometheus)
    assert prometheus.query("lens_gateway_up") == prometheus.query("lens_running_sessions") == 1
    assert prometheus.labels(f"max_over_time({DEFAULT_ALERTS}[1m])") == []
    assert prometheus.labels('ALERTS{alertname="LensLargeOpenSession"}')[0]["session"] == bot.id


@pytest.mark.parametrize("preset", ["full", "lean"])
def test_what_users_have_reported_fires_until_the_config_turns_it_off(preset, processes, home, state, tmp_path):
    avoid_midnight()
    hermes = Hermes(home, Clock(time.time() - 21 * HOUR))
    for run in range(40):
        hermes.session(f"cron_j_20260101_0000{run:02}", source="cron").turn(0.5)
        hermes.clock.advance(30 * MINUTE)
    hermes.clock.now = time.time() - 10 * MINUTE
    begin(asking := hermes.session("asking"))
    asking.ask(("clarify", {"question": "Which?"}))
    hermes.clock.now = time.time() - MINUTE
    begin(retrying := hermes.session("retrying", model="no-price", provider="custom"))
    for _ in range(6):
        retrying.tool(arguments={"command": "again"})
        retrying.spend(0, status="unknown", input_tokens=3_000_000)
    set_up_services(hermes, ticked_ago=2 * HOUR, last_delivery_error="chat not found")

    exporter = processes.serve(home, state, *configured(tmp_path, preset=preset, daily_budgets={"all": 0.01})).ready()
    hermes.session().turn(0.02)
    prometheus = start_ruling_prometheus(processes, [exporter])

    def fires(expected):
        def found():
            alerts = prometheus.labels('ALERTS{alertstate="firing", alertname!~"LensBudgetAtRisk|LensBudgetClimbing"}')
            return {(each["alertname"], each.get("session") or each.get("name")) for each in alerts}

        prometheus.until(lambda: found() == expected)

    lasting = {("LensRunawayFreshTokens", "retrying"), ("LensLongWait", "asking"), ("LensCronOverdue", "Report")}
    lasting |= {("LensDailySpendHigh", None), ("LensDailySpendClimbing", None), ("LensCronTickerDead", None)}
    fires(lasting | {("LensLoop", "retrying"), ("LensCronUndelivered", "Report"), ("LensBudgetExceeded", "all")})
    evaluated(prometheus)

    off = {"profiles": {"default": {"repeated_calls": "off"}}, "cron_jobs": {"Report": {"cron_undelivered": "off"}}}
    configured(tmp_path, preset=preset, thresholds=off)
    exporter.send(signal.SIGHUP)
    fires(lasting)


def test_two_exporters_that_share_an_account_count_it_once_and_add_their_own(processes, tmp_path, stand_in):
    avoid_midnight()
    serve(stand_in, "openrouter", openrouter_spent(month=100), "credits")
    exporters = []
    for name, usd in (("a", 0.25), ("b", 0.5)):
        hermes = Hermes(tmp_path / name, Clock(time.time() - 1))
        write_credentials(hermes.home, **credentials_of("openrouter"))
        hermes.session().turn(0.125)  # within the vendor's figure
        hermes.session(provider="openai").turn(usd)
        flags = configured(hermes.home.parent, timezone="UTC", fleet_budgets={"all": 100.5, "openrouter": 101})
        exporters.append(processes.serve(hermes.home, tmp_path / f"state-{name}", *flags).ready())

    prometheus = start_ruling_prometheus(processes, exporters)
    prometheus.scraped('fleet:lens_spend_usd:sum{period="month"}', 100.75)
    assert prometheus.query('sum(lens_budget_spent_usd{name="all", period="month"})') == 200.75  # the wrong way
    (alert,) = prometheus.until(lambda: prometheus.labels('ALERTS{alertname="LensFleetBudgetExceeded"}'))
    assert (alert["name"], alert.get("instance")) == ("all", None)


def test_test_alert_says_when_no_exporter_runs(processes, live_hermes, home, state):
    def ask():
        asked = processes.start(*EXPORTER, "test-alert", "--hermes.home", home, "--state.dir", state)
        assert (asked.wait(), "no exporter is running" in asked.log) == (1, True)

    ask()
    assert not state.exists()
    assert processes.once(home, state).wait() == 0
    ask()
    assert not (state / "test-alert").exists()
