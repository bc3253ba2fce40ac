"""A gateway that is killed or keeps restarting, and a platform that cannot poll. The log lines are Hermes 0.19's."""

import sys
import time
from itertools import count

import pytest

from tests.support import HOUR, MINUTE
from tests.support.services import UNSEEN_PID, Services, iso
from tests.test_gateways import Child

ON_THE_WAY = 35  # seconds for a poll, a scrape, an evaluation and Alertmanager
PLANNED = "Received SIGTERM as a planned gateway stop — exiting cleanly"
SIGNALLED = "Received SIGTERM — initiating shutdown"
CONTEXT = "Shutdown context: signal=SIGTERM under_systemd=yes parent_pid=1"
RECORDS = ("list", "log", "process")


class Supervised(Services):
    """A gateway that can be started anew. `records` are the traces that a start leaves."""

    def __init__(self, hermes, records=RECORDS):
        super().__init__(hermes)
        self._records, self._numbers = records, count(1)
        self.identity, self.state = {"pid": UNSEEN_PID, "start_time": 0.5}, "running"

    def start(self, after=None):
        if after:
            self.hermes.log(after)
        if "list" in self._records:
            self.list_a_start()
        if "log" in self._records:
            self.hermes.log("Starting Hermes Gateway...")
        if "process" in self._records:
            self.identity = {"pid": UNSEEN_PID + next(self._numbers), "start_time": None}
        if "fingerprint" in self._records:
            self.identity = {"pid": UNSEEN_PID, "start_time": next(self._numbers)}
        self.beat()

    def list_a_start(self):
        with (self.home / "gateway-starts.log").open("a") as file:
            file.write(f"{self.clock.now!r}\n")

    def beat(self):
        process = self.identity | {"updated_at": iso(self.clock.now)}
        platforms = {name: {"state": state} for name, state in self.platforms.items()}
        self.write("gateway_state.json", {**process, "gateway_state": self.state, "platforms": platforms})
        self.write("state/gateway.heartbeat", {"pid": process["pid"], "updated_at": process["updated_at"]})


def restart(vigil, gateway, times, every=MINUTE, after=None):
    vigil.watch(vigil.step, gateway.beat)
    for _ in range(times):
        gateway.start(after)
        vigil.watch(every, gateway.beat)


def heard(vigil):
    return [each.name for each in vigil.heard if not each.is_advisory]


# Restarts


@pytest.mark.parametrize("records", [RECORDS, ["list"], ["log"], ["process"], ["fingerprint"]], ids="+".join)
def test_four_kills_are_told_once_until_it_has_settled(hermes, vigil, records):
    gateway, vigil.step = Supervised(hermes, records), MINUTE
    restart(vigil, gateway, 4)
    assert vigil.first("LensGatewayRestarting").summary == (
        "Profile default: the gateway keeps restarting, which cuts off its chats and cron runs. "
        "It has started 4 times within an hour. It crashes or is killed, often for lack of memory."
    )
    vigil.watch(17 * MINUTE, gateway.beat)
    assert (heard(vigil), vigil.firing_now()) == (["LensGatewayRestarting"], set())


def test_a_crash_every_twelve_minutes_is_told(hermes, vigil):
    vigil.step = 2 * MINUTE
    restart(vigil, Supervised(hermes), 8, every=12 * MINUTE)
    assert heard(vigil) == ["LensGatewayRestarting"]


def test_changes_of_the_process_are_remembered_by_once(hermes, exporter, vigil):
    gateway = Supervised(hermes, ["process"])
    for _ in range(5):
        gateway.start()
        vigil.watch(MINUTE, exporter.stop)
    assert "4 times" in vigil.first("LensGatewayRestarting").summary


@pytest.mark.parametrize("ending", [PLANNED, SIGNALLED, "Stopping gateway for restart..."])
def test_an_owner_may_restart_a_few_times_but_a_loop_of_clean_stops_is_told(hermes, vigil, ending):
    gateway = Supervised(hermes)
    restart(vigil, gateway, 7, after=ending)
    assert heard(vigil) == []
    restart(vigil, gateway, 1, after=ending)
    assert "8 times within an hour. Something tells it to stop" in vigil.first("LensGatewayRestarting").summary


def test_a_takeover_is_one_requested_start_though_it_is_listed_before_the_stop(hermes, exporter):
    gateway = Supervised(hermes, ["list"])
    gateway.start()
    hermes.log("Received SIGTERM as a planned --replace takeover — exiting cleanly")
    hermes.log(CONTEXT, level="WARNING")
    hermes.clock.advance(MINUTE)
    gateway.start()
    assert exporter.poll().by("trigger", "lens_gateway_recent_starts") == {"requested": 1, "unexplained": 1}


@pytest.mark.parametrize(("times", "every"), [(3, MINUTE), (6, 20 * MINUTE)])
def test_few_or_rare_restarts_are_quiet_whatever_their_cause(hermes, vigil, times, every):
    vigil.step = every
    restart(vigil, Supervised(hermes), times, every)
    assert heard(vigil) == []


def test_a_loop_and_an_outage_that_ended_before_the_first_import_are_quiet(hermes, vigil):
    gateway = Supervised(hermes)
    for _ in range(10):
        gateway.start()
        hermes.log("[Telegram] Telegram polling reconnect failed: Bad Gateway", level="WARNING")
        hermes.clock.advance(MINUTE)
    hermes.clock.advance(HOUR / 2)
    assert heard(vigil.watch(2 * MINUTE, gateway.beat)) == []


def test_a_broken_line_in_the_list_of_starts_costs_that_line(hermes, exporter):
    Supervised(hermes).beat()
    now = hermes.clock.now
    (hermes.home / "gateway-starts.log").write_text(
        f"\ufeff{now - 9}\r\nnan\n\n\0\0\n{now - 5} later-field\n{now + HOUR}\n"
    )
    scrape = exporter.poll()
    assert scrape.sum("lens_gateway_recent_starts") == 2
    assert scrape.sum("lens_unreadable_facts") >= 1


def test_a_gateway_that_fails_at_each_start_does_not_seem_to_recover(hermes, vigil):
    gateway, vigil.step = Supervised(hermes), 10
    for _ in range(12):
        gateway.state = "starting"
        gateway.start()
        vigil.watch(10)
        gateway.state = "startup_failed"
        vigil.watch(30, gateway.beat)
    assert heard(vigil) == ["LensGatewayDown", "LensGatewayRestarting"]
    assert vigil.firing_now() == {"LensGatewayDown", "LensGatewayRestarting"}


# A process that is seen to end


@pytest.fixture
def seen(hermes, clock, vigil):
    """A gateway with a real process, which `run` replaces."""
    if sys.platform != "linux":
        pytest.skip("the fingerprints are Linux's")
    clock.now, vigil.step = time.time() + MINUTE, 5
    gateway, children = Supervised(hermes, ["list", "log"]), []

    def run():
        children.append(Child())
        gateway.identity, gateway.state = children[-1].identity, "running"
        gateway.start()

    gateway.run, gateway.end = run, lambda: children[-1].crash()
    run()
    vigil.watch(10, gateway.beat)
    yield gateway
    for child in children:
        with child:
            child.kill()


def test_a_kill_is_told_within_a_minute_and_so_is_the_recovery(seen, vigil):
    seen.end()
    vigil.watch(60 - ON_THE_WAY)
    assert vigil.first("LensGatewayDown").summary.startswith("Profile default: the gateway has crashed")
    seen.run()
    assert vigil.watch(60 - ON_THE_WAY, seen.beat).firing_now() == set()
    assert heard(vigil.watch(2 * MINUTE, seen.beat)) == ["LensGatewayDown"]


@pytest.mark.parametrize(("line", "state"), [(PLANNED, "stopped"), (SIGNALLED, "running"), (CONTEXT, "running")])
def test_a_slow_restart_on_purpose_is_quiet_and_excuses_no_later_kill(hermes, seen, vigil, line, state):
    hermes.log(line)
    seen.state = state
    seen.beat()
    seen.end()
    vigil.watch(2 * MINUTE)
    seen.run()
    assert heard(vigil.watch(10, seen.beat)) == []
    seen.end()
    assert heard(vigil.watch(60 - ON_THE_WAY)) == ["LensGatewayDown"]


def test_a_gateway_that_is_signalled_and_stays_away_is_told_after_three_minutes(hermes, seen, vigil):
    hermes.log(SIGNALLED)
    seen.end()
    assert vigil.watch(4 * MINUTE).first("LensGatewayDown").after == pytest.approx(10 + 3 * MINUTE, abs=10)


def test_one_crash_that_the_supervisor_mends_is_quiet_though_hermes_loads_slowly(seen, vigil):
    seen.end()
    vigil.watch(10)
    seen.list_a_start()
    vigil.watch(30)
    seen.run()
    assert heard(vigil.watch(MINUTE, seen.beat)) == []


def test_a_gateway_has_time_to_start_after_a_reboot(hermes, vigil, monkeypatch):
    Supervised(hermes).beat()
    booted_at = hermes.clock.advance(5 * MINUTE)
    monkeypatch.setattr("psutil.boot_time", lambda: booted_at)
    vigil.step = 10
    assert vigil.watch(4 * MINUTE).first("LensGatewayDown").after == 3 * MINUTE


# Platforms

RESTARTED = "[Telegram] Telegram polling restarted after network error (attempt 1); health pending getUpdates progress"
RECONNECT_FAILED = "[Telegram] Telegram polling reconnect failed: Bad Gateway"


def network_error(attempt):
    return f"[Telegram] Telegram network error (attempt {attempt}/10), reconnecting in 5s. Error: Bad Gateway"


def logging(services, *lines, level="WARNING"):
    def step():
        services.beat()
        for line in lines:
            services.hermes.log(line, level=level)

    return step


@pytest.mark.parametrize(
    ("platform", "line", "why"),
    [
        ("telegram", RECONNECT_FAILED, "Its servers answer with errors."),
        ("telegram", "Telegram polling reconnect failed", "from there."),
        ("telegram", "[Telegram] Telegram polling conflict (2/5) — previous session still held open", "same token."),
        ("slack", "[Slack] Socket Mode reconnect failed: invalid_auth", "It refuses the bot's token."),
        ("discord", "[Discord] Discord Gateway WebSocket unhealthy (ack_stale, 1/2)", "from there."),
        ("matrix", "Matrix: sync error: Cannot connect to host — retrying in 5s", "The network does not reach it."),
        ("email", "[Email] IMAP fetch error: timed out", "The network does not reach it."),
        ("signal", "Signal SSE: HTTP error: refused (reconnecting in 60s)", "from there."),
        ("mattermost", "Mattermost WS error: 503 — reconnecting in 60s", "Its servers answer with errors."),
        ("google_chat", "[GoogleChat] Pub/Sub stream died (attempt 3/10): gone", "from there."),
        ("qqbot", "[QQBot:1024] Reconnect failed: gone", "from there."),
    ],
)
def test_a_platform_that_cannot_poll_is_told_within_five_minutes(hermes, vigil, platform, line, why):
    services, vigil.step = Services(hermes, {platform: "connected", "irc": "connected"}), MINUTE
    vigil.watch(6 * MINUTE, logging(services, line, level="ERROR" if platform == "email" else "WARNING"))
    (alert,) = (each for each in vigil.heard if not each.is_advisory)
    assert (alert.name, alert.labels["platform"]) == ("LensPlatformUnreachable", platform)
    assert alert.after <= 5 * MINUTE - ON_THE_WAY
    assert alert.summary.endswith(why)


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        (RESTARTED, 3 * MINUTE),
        ("[Telegram] Telegram polling confirmed healthy: getUpdates progressing (generation 4)", MINUTE),
        ("inbound message: platform=telegram user=Person 101 chat=101 msg='Hello' reply_to_id=None", MINUTE),
        ("✓ telegram reconnected successfully", MINUTE),
    ],
)
def test_it_ends_when_the_platform_is_back(hermes, vigil, line, seconds):
    services = Services(hermes)
    assert vigil.watch(5 * MINUTE, logging(services, RECONNECT_FAILED)).firing_now() == {"LensPlatformUnreachable"}
    hermes.log(line)
    assert vigil.watch(seconds, services.beat).firing_now() == set()


def test_a_long_outage_is_told_once_through_hermess_giving_up_and_a_restart_of_the_exporter(hermes, exporter, vigil):
    services, vigil.step = Services(hermes), MINUTE
    vigil.watch(7 * MINUTE, logging(services, RECONNECT_FAILED))
    services.platforms["telegram"] = "retrying"
    exporter.stop()
    for pause in (60, 120, 240, 300, 300):
        hermes.log(f"Reconnect telegram failed, next retry in {pause}s")
        assert "LensPlatformUnreachable" in vigil.watch(pause, services.beat).firing_now()
    assert heard(vigil) == ["LensPlatformUnreachable"]


def test_an_outage_of_two_minutes_is_quiet(hermes, vigil):
    services = Services(hermes)
    vigil.watch(2 * MINUTE, logging(services, RECONNECT_FAILED, network_error(3)))
    assert vigil.watch(6 * MINUTE, services.beat).names() == set()


def test_a_blip_each_minute_that_the_first_retry_cures_is_quiet(hermes, vigil):
    vigil.step = MINUTE
    assert vigil.watch(10 * MINUTE, logging(Services(hermes), network_error(1), RESTARTED)).names() == set()


def test_failures_of_a_paused_or_unknown_platform_and_quoted_ones_are_quiet(hermes, vigil):
    services, vigil.step = Services(hermes, {"telegram": "connected", "slack": "paused"}), MINUTE
    lines = "[Slack] Socket Mode reconnect failed: x", "[s3cret] Reconnect failed: x", f"note: {RECONNECT_FAILED}"
    assert vigil.watch(6 * MINUTE, logging(services, *lines)).names() == set()
    assert "s3cret" not in vigil.exporter.scrape().text


def test_one_gateway_for_two_profiles_tells_of_each_fault_once(hermes, vigil):
    hermes.profile("work")
    gateway, vigil.step = Supervised(hermes, ["list"]), MINUTE

    def step():
        gateway.list_a_start()
        process = {"pid": UNSEEN_PID, "updated_at": iso(hermes.clock.now)}
        platforms = {"telegram": {"state": "connected"}, "work:slack": {"state": "connected"}}
        state = {"gateway_state": "running", "served_profiles": ["default", "work"], "platforms": platforms}
        gateway.write("gateway_state.json", process | state)
        gateway.write("state/gateway.heartbeat", process)
        hermes.log("[Slack] Socket Mode reconnect failed: x", level="WARNING")

    assert sorted((each.name, each.labels["profile"]) for each in vigil.watch(5 * MINUTE, step).heard) == [
        ("LensGatewayRestarting", "default"),
        ("LensPlatformUnreachable", "work"),
    ]
