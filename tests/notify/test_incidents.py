"""What is sent over the life of an incident, from files on disk to a receiver."""

import shutil
from datetime import UTC, datetime

import pytest

from lens_exporter.notify.silences import Silence, Silences
from tests.support import HOUR, MINUTE
from tests.support.exporter import small_batches
from tests.support.hermes import Hermes
from tests.support.process import PATIENCE
from tests.support.services import Services

CALM = {"profile_daily_cost_usd": "off", "profile_hourly_cost_usd": "off"}


@pytest.fixture(autouse=True)
def only_the_alerts_under_test(exporter):
    exporter.configure(thresholds=CALM)


@pytest.fixture
def services(hermes):
    return Services(hermes, platforms={"slack": "disconnected"})


def test_a_runaway_is_told_once_then_as_worse_then_as_over(hermes, inbox, watch):
    watch()
    session = hermes.session("s1", source="telegram")
    watch(30, lambda: session.turn(2))
    assert inbox.got[0].body.splitlines() == [
        "Runaway in profile default: session s1 (model large, from telegram) spent $2.00 in the last hour, "
        "against a threshold of $1.00.",
        "Send /stop in its chat.",
        "Alert: LensRunawayCost",
    ]
    watch(30, lambda: session.turn(0.1, input_tokens=6_000_000))  # one more threshold is no news
    watch(30, lambda: session.turn(4))
    assert "$6.10" in inbox.got[1].body
    watch(20 * MINUTE)
    assert inbox.headings == ["Warning", "Critical, getting worse", "Over"]


def test_a_first_start_tells_of_a_runaway_before_it_has_read_the_history(hermes, exporter, inbox, watch, monkeypatch):
    monkeypatch.setattr("lens_exporter.runtime.reader._ROUND_SECONDS", -1)
    for _ in range(30):
        hermes.session().turn(0)
    hermes.session("s1").turn(2)
    cash_when_told = []

    def note(remaining):
        exporter.clock.advance(5)
        exporter.poller.notifier.wait_until_idle(PATIENCE)
        cash_when_told.extend(exporter.scrape().cash for _ in inbox.got)

    exporter.start()
    with small_batches(5):
        exporter.poller.poll(note)
    watch()
    assert (cash_when_told[0], inbox.headings) == (None, ["Warning"])


def test_a_reminder_has_the_present_figure_and_a_restart_does_not_put_it_off(hermes, exporter, inbox, watch):
    session = hermes.session()
    session.turn(1)
    watch(20 * MINUTE, lambda: session.turn(0.01), step=60)
    exporter.stop()
    watch(12 * MINUTE, lambda: session.turn(0.01), step=60)
    assert inbox.headings == ["Warning", "Warning, still going on"]
    assert "$1.31" in inbox.got[1].body or "$1.32" in inbox.got[1].body


def test_restarts_do_not_start_a_wait_again_nor_repeat_the_alert(services, exporter, inbox, watch):
    for _ in range(11):  # it waits 5 minutes from the first poll
        assert inbox.got == []
        watch(30, services.beat)
        exporter.stop()
    assert inbox.headings == ["Warning"]
    watch(3 * MINUTE, services.beat)
    assert inbox.headings == ["Warning"]


@pytest.mark.parametrize("jump", [8 * HOUR, -2 * HOUR])
def test_a_jump_of_the_clock_completes_no_wait(services, clock, inbox, watch, jump):
    watch(MINUTE, services.beat)
    clock.now += jump
    watch(4 * MINUTE, services.beat)
    assert inbox.got == []
    watch(13 * MINUTE, services.beat)
    assert inbox.headings == ["Warning"]


def test_a_runaway_is_not_over_while_its_store_cannot_be_read(hermes, exporter, inbox, watch):
    exporter.configure(thresholds=CALM | {"collector_down": "off"})
    hermes.session().turn(2)
    watch()
    backup = hermes.backup()
    hermes.store.write_bytes(b"not a database" * 100)
    watch(10 * MINUTE, step=60)
    exporter.stop()
    watch(10 * MINUTE, step=60)
    assert inbox.headings == ["Warning"]
    hermes.restore(backup)
    watch(10 * MINUTE, step=60)
    assert inbox.headings == ["Warning", "Over"]


def test_nothing_is_over_while_the_home_is_away(hermes, services, exporter, inbox, watch):
    exporter.configure(thresholds=CALM | {"collector_down": "off"})
    watch(6 * MINUTE, services.beat)
    shutil.move(hermes.home, hermes.home.with_name("unmounted"))
    watch(10 * MINUTE)
    assert inbox.headings == ["Warning"]


def test_a_home_that_is_away_holds_back_the_end_of_its_own_alerts_alone(hermes, exporter, inbox, watch, tmp_path):
    homes = {name: Hermes(tmp_path / name, hermes.clock) for name in ("east", "west")}
    east, west = (Services(each.profile("ops"), platforms={"slack": "disconnected"}) for each in homes.values())
    exporter.configure(
        thresholds=CALM | {"collector_down": "off"},
        homes={name: str(each.home) for name, each in homes.items()} | {"*": str(tmp_path / "none/*")},
    )
    watch(6 * MINUTE, lambda: [east.beat(), west.beat()])
    for away in (hermes.home, tmp_path / "west"):
        shutil.move(away, away.with_suffix(".unmounted"))
    east.platforms, told = {"slack": "connected"}, len(inbox.got)
    watch(10 * MINUTE, east.beat)
    assert inbox.headings[told:] == ["Over"]
    assert ("east.ops" in inbox.got[-1].body, "west" in inbox.got[-1].body) == (True, False)


def test_a_store_does_not_work_again_because_its_home_is_lost(hermes, exporter, inbox, watch, tmp_path):
    west = Hermes(tmp_path / "west", hermes.clock)
    west.session().turn(0.01)
    exporter.configure(homes={"west": str(west.home)})
    watch()
    (west.home / "config.yaml").touch()
    (west.home / "state.db").unlink()
    watch(7 * MINUTE, step=MINUTE)
    shutil.rmtree(west.home)
    watch(20 * MINUTE, step=MINUTE)
    assert inbox.headings[0] == "Warning"
    assert not [each.body for each in inbox.got if "works again" in each.body]


def test_a_platform_is_not_back_because_its_gateway_died(services, inbox, watch):
    watch(6 * MINUTE, services.beat)
    watch(20 * MINUTE)
    assert inbox.headings == ["Warning", "Critical"]
    services.platforms = {"slack": "connected"}
    watch(5 * MINUTE, services.beat)
    assert inbox.headings[2:] == ["Over", "Over"]


def test_an_alert_that_flaps_does_not_flood(services, inbox, watch):
    for _ in range(8):
        for state, minutes in (("disconnected", 7), ("connected", 3)):
            services.platforms = {"slack": state}
            watch(minutes * MINUTE, services.beat, step=60)
    assert inbox.headings == ["Warning", "Over", "Warning"]
    watch(31 * MINUTE, services.beat, step=60)
    assert inbox.headings[3:] == ["Over"]


def test_a_flood_is_one_summary_that_names_each(hermes, inbox, watch):
    for number in range(20):
        hermes.session(f"run{number:02}").turn(6 if number == 7 else 2)
    watch()
    (summary,) = inbox.got
    assert summary.heading == "20 alerts (1 critical, 19 warning)"
    assert "run07" in summary.body.splitlines()[0]
    assert all(f"run{number:02}" in summary.body for number in range(20))


def test_a_flood_that_trickles_in_is_slowed_and_loses_nothing(hermes, inbox, watch):
    names = [f"run{number:02}" for number in range(48)]
    for name in names:
        hermes.session(name).turn(2)
        watch(5, step=5)
    watch(2 * MINUTE)
    assert len(inbox.got) == 41
    assert [len(inbox.naming(name)) for name in names] == [1] * 48


def test_routes_by_severity_and_profile(hermes, exporter, inbox, other_inbox, watch):
    urls = [{"url": inbox.url, "min_severity": "critical"}, {"url": other_inbox.url, "profiles": "wo*"}]
    exporter.configure(notify={"urls": urls})
    hermes.session("big").turn(6)
    hermes.profile("work").session("small").turn(2)
    watch(15 * MINUTE, step=60)
    assert (inbox.headings, len(inbox.naming("big"))) == (["Critical", "Over"], 2)
    assert (other_inbox.headings, len(other_inbox.naming("small"))) == (["Warning", "Over"], 2)


def test_quiet_hours_delay_all_but_critical(hermes, exporter, clock, inbox, watch):
    start, end = (f"{datetime.fromtimestamp(clock.now + after, UTC):%H:%M}" for after in (0, 30 * MINUTE))
    exporter.configure(notify={"urls": [inbox.url], "quiet_hours": f"{start}-{end}"})
    hermes.session("small").turn(2)
    hermes.session("big").turn(6)
    watch(25 * MINUTE, step=60)
    assert inbox.headings == ["Critical", "Over"]
    watch(6 * MINUTE, step=60)
    assert [each.heading for each in inbox.naming("small")] == ["Warning", "Over"]
    assert inbox.got[2].body.startswith("As of ")


def test_what_still_fires_is_sent_when_a_silence_ends(hermes, services, exporter, clock, inbox, watch):
    watch(30, services.beat)
    Silences(exporter.state).save([Silence(clock.now + 20 * MINUTE)])
    hermes.session().turn(2)
    watch(19 * MINUTE, services.beat, step=60)
    assert inbox.got == []
    watch(2 * MINUTE, services.beat)
    assert [each.body.splitlines()[-1] for each in inbox.got] == ["Alert: LensPlatformDown"]


def test_advisory_alerts_are_opt_in(hermes, exporter, inbox, watch):
    session = hermes.session()
    session.prompt()
    session.spend(0.6)
    session.tool()
    watch()
    assert inbox.got == []
    exporter.configure(notify={"urls": [inbox.url], "advisory": "true"})
    watch()
    assert inbox.headings == ["Info"]


def test_each_step_of_a_budget_and_each_doubling_is_told_once(hermes, exporter, inbox, watch):
    steps = {"budget_spent_ratio": ["50%", "80%", "100%"], "budget_projected_ratio": "off"}
    exporter.configure(daily_budgets={"all": 1}, thresholds=steps)
    watch(9 * 30, lambda: hermes.session().turn(0.28))
    exporter.configure(daily_budgets={"all": 100})
    watch(6 * MINUTE, step=60)
    assert inbox.headings == ["Warning", "Warning, getting worse", *["Critical, getting worse"] * 2, "Over"]
    assert inbox.got[3].body.startswith("224% of today's budget of $1.00 is spent: $2.24.")


def test_spend_that_climbs_is_one_more_message_at_each_step(hermes, inbox, watch):
    session = hermes.session("s1")
    for usd in (2, 4, 5, 1, 30):  # past 1, 5 and 10 times the threshold, and then past 20 and 40 at once
        watch(30, lambda usd=usd: session.turn(usd))
    watch(20 * MINUTE, step=60)
    told = inbox.naming("s1")
    assert [each.heading for each in told] == ["Warning", *["Critical, getting worse"] * 3, "Over"]
    assert "$42.00" in told[3].body


def test_a_budget_is_told_at_each_step_and_again_when_a_raised_one_is_exceeded(hermes, exporter, inbox, watch):
    steps = {"budget_spent_ratio": ["50%", "80%", "100%"], "budget_projected_ratio": "off"}
    exporter.configure(thresholds=CALM | steps, budgets={"all": "1"})
    for usd in (0.55, 0.3, 0.2):
        hermes.session().turn(usd)
        watch(10 * MINUTE, step=60)
    assert inbox.headings == ["Warning", "Warning, getting worse", "Critical, getting worse"]
    exporter.configure(budgets={"all": "1.8"})
    watch(40 * MINUTE, step=60)
    hermes.session().turn(0.8)
    watch()
    assert inbox.headings[3:] == ["Critical, getting worse"]
