"""Runaways that no one session's hour shows, spend that goes on climbing, and the states that look like them."""

from itertools import count

import pytest

from tests.support import DAY, HOUR, MINUTE
from tests.support.live import active, begin, finish
from tests.support.services import Services

JOB = "a1b2c3d4e5f6"
_runs = count()


@pytest.fixture
def run_job(hermes):
    job = {"id": JOB, "name": "Check prices", "prompt": "Go.", "enabled": True, "schedule": "", "next_run_at": None}
    Services(hermes).write("cron/jobs.json", {"jobs": [job]})

    def run_job(usd, by_subagent=False, **usage):
        session = hermes.session(f"cron_{JOB}_20260101_{next(_runs):06}", source="cron")
        (session.subagent() if by_subagent else session).turn(usd, **usage)
        session.end("cron_complete")

    return run_job


def heard(vigil, part=""):
    """Each default alert whose name has that part, with its step or else its severity."""
    found = [each for each in vigil.heard if part in each.name and not each.is_advisory]
    return [(each.name, each.labels.get("step", each.severity)) for each in found]


def ends_together(vigil, part, seconds, each_step=lambda: None):
    """Watches until the alerts have ended, and returns how long that took."""

    def firing():
        return {name for name in vigil.firing_now() if any(word in name for word in part.split())}

    before, waited = firing(), 0
    while firing():
        assert (firing(), waited < seconds) == (before, True)
        vigil.watch(vigil.step, each_step)
        waited += vigil.step
    return waited


class TestAWholeProfile:
    @pytest.mark.parametrize("by_subagent", [False, True])
    def test_a_job_every_two_minutes_is_named_before_7_dollars_are_gone(self, hermes, vigil, run_job, by_subagent):
        vigil.step = 2 * MINUTE
        (alert,) = [
            each
            for each in vigil.watch(20 * MINUTE, lambda: run_job(0.66, by_subagent)).heard
            if "Runaway" in each.name
        ]
        assert alert.summary == (
            "Runaway in profile default: its sessions together spent $5.28 in the last hour, against a threshold of "
            "$5.00. The cron job Check prices used 100% of it."
        )
        assert (alert.name, alert.action) == ("LensRunawayProfileCost", f"Run `hermes -p default cron pause {JOB}`.")
        chat = hermes.session(source="telegram")
        ends_together(vigil, "Runaway", 15 * MINUTE, lambda: chat.turn(0.02))

    def test_many_small_api_sessions_on_a_model_with_no_price(self, hermes, vigil):
        def call():
            hermes.session(source="api_server", provider="custom").turn(0, status="unknown", input_tokens=4_000_000)

        alert = vigil.watch(8 * vigil.step, call).first("LensRunawayProfileFreshTokens")
        assert (alert.after, alert.action) == (6 * vigil.step, "Stop the program that calls Hermes's API.")
        assert "of them on the model large" in vigil.first("LensUnpricedUse").summary

    def test_one_runaway_session_explains_it_also_after_it_was_stopped(self, hermes, vigil):
        vigil.step = 2 * MINUTE
        hot, chat = hermes.session(), hermes.session()
        vigil.watch(8 * MINUTE, lambda: (hot.turn(1.5), chat.turn(0.05)))
        vigil.watch(20 * MINUTE, lambda: hermes.session().turn(0.1))
        assert vigil.names() == {"LensRunawayCost"}

    def test_a_small_runaway_does_not_hide_a_job(self, hermes, vigil, run_job):
        hermes.session().turn(1.1)
        assert "LensRunawayProfileCost" in vigil.watch(6 * vigil.step, lambda: run_job(0.66)).names()

    def test_a_burst_that_was_over_before_the_first_poll_is_quiet(self, vigil, run_job, clock):
        for _ in range(10):
            run_job(0.66)
        clock.advance(20 * MINUTE)
        assert vigil.watch(MINUTE).names() == set()


class TestASlowTurn:
    def test_18_million_tokens_over_five_hours(self, hermes, vigil):
        begin(session := hermes.session("slow", provider="custom"))
        vigil.step = 10 * MINUTE
        vigil.watch(5 * HOUR, lambda: (session.tool(), session.spend(0, status="unknown", input_tokens=623_000)))
        assert heard(vigil) == [("LensRunawayTurnFreshTokens", "warning")]
        assert "used 15.5M uncached tokens in one turn" in vigil.first("LensRunawayTurnFreshTokens").summary
        finish(session, 0)
        ends_together(vigil, "Runaway", 2 * vigil.step)

    def test_the_same_use_in_many_turns_is_quiet(self, hermes, vigil):
        session = hermes.session(provider="custom")
        vigil.step = 10 * MINUTE
        assert vigil.watch(5 * HOUR, lambda: session.turn(0, status="unknown", input_tokens=623_000)).names() == set()

    @pytest.mark.parametrize("is_watched", [True, False])
    def test_a_turn_of_three_days_counts_whole(self, hermes, exporter, clock, is_watched):
        session = hermes.session("slow")
        if is_watched:
            session.turn(5)
            exporter.poll()
            clock.advance(HOUR)
        begin(session)
        for _ in range(3 * DAY // (90 * MINUTE)):
            (call,) = session.ask(("terminal", {"command": f"step {clock.now}"}))
            session.spend(0.125)
            if is_watched:
                exporter.poll()
            clock.advance(90 * MINUTE)
            session.answer(call, "terminal")
        assert active(exporter.poll(), "cost_usd") == {"slow": pytest.approx(6)}


class TestClimbing:
    def test_a_session_alerts_at_each_doubling_and_all_ends_at_once(self, hermes, vigil):
        begin(session := hermes.session())
        vigil.step = MINUTE
        vigil.watch(12 * MINUTE, lambda: (session.tool(arguments={"command": "again"}), session.spend(2)))
        assert heard(vigil, "Runaway") == [
            ("LensRunawayCost", "warning"),
            ("LensRunawayCost", "critical"),
            ("LensRunawayClimbing", "10x"),
            ("LensRunawayClimbing", "20x"),
        ]
        finish(session)
        assert "LensLoop" in vigil.firing_now()
        ends_together(vigil, "Runaway Loop", 12 * MINUTE)

    def test_a_day_names_what_leads_and_its_steps_last_until_it_is_over(self, vigil, run_job, clock):
        for usd, pause in ((30, 40 * MINUTE), (12, DAY - 50 * MINUTE)):
            run_job(usd)
            clock.advance(pause)
        vigil.step = 4 * MINUTE
        vigil.watch(vigil.step)
        assert heard(vigil) == [
            ("LensDailySpendHigh", "warning"),
            ("LensDailySpendClimbing", "2x"),
            ("LensDailySpendClimbing", "4x"),
        ]
        assert vigil.first("LensDailySpendHigh").summary.endswith("The cron job Check prices used 100% of it.")
        assert ends_together(vigil, "Daily", 90 * MINUTE) > HOUR

    def test_each_step_of_a_budget_alerts_once(self, hermes, exporter, vigil):
        steps = {"budget_spent_ratio": ["50%", "80%", "100%"], "budget_projected_ratio": "off"}
        exporter.configure(daily_budgets={"all": 1}, thresholds=steps)
        vigil.watch(9 * vigil.step, lambda: hermes.session().turn(0.28))
        assert heard(vigil) == [
            ("LensBudgetStep", "50%"),
            ("LensBudgetStep", "80%"),
            ("LensBudgetExceeded", "critical"),
            ("LensBudgetClimbing", "200%"),
        ]
        assert vigil.first("LensBudgetStep").summary == "56% of today's budget of $1.00 is spent: $0.56."
        vigil.exporter.configure(daily_budgets={"all": 100})
        ends_together(vigil, "Budget", 6 * MINUTE)


@pytest.mark.parametrize(
    ("earlier", "gap", "is_told"),
    [
        ({"usd": 0}, 3 * DAY, True),
        ({"usd": 0}, MINUTE, True),
        ({"usd": 0, "status": "included"}, HOUR, True),
        ({"usd": 0, "status": "unknown"}, HOUR, False),
        ({"usd": 0.1}, 3 * DAY, False),
        ({"usd": 0.1}, MINUTE, False),
    ],
)
def test_a_model_that_was_free_begins_to_cost(hermes, exporter, vigil, clock, earlier, gap, is_told):
    hermes.session().turn(**earlier)
    exporter.poll()
    clock.advance(gap)
    hermes.session().turn(0.25)
    vigil.watch(MINUTE)
    expected = ["Profile default: the model large at openrouter was free, and has now cost $0.25."] if is_told else []
    assert [each.summary for each in vigil.heard if each.name == "LensModelNoLongerFree"] == expected


def test_a_tool_that_always_fails_is_told_of_until_it_works_again(hermes, vigil):
    begin(session := hermes.session())
    for _ in range(30):
        session.tool("web_search", '{"error": "Request timed out"}')
    vigil.step = MINUTE
    assert vigil.watch(6 * MINUTE).first("LensToolFailing").summary == (
        "Profile default: 30 of 30 calls to the tool web_search failed in the last 30 minutes. "
        "The commonest cause: it timed out."
    )
    for _ in range(31):
        session.tool("web_search")
    ends_together(vigil, "Tool", 7 * MINUTE)
