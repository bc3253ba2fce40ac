import pytest

from lens_exporter.sources.vendors.adapter import Options
from lens_exporter.sources.vendors.polling import AccountState, claim, is_due, obstacle, poll
from lens_exporter.sources.vendors.readings import Balance
from lens_exporter.sources.vendors.schedule import next_due, retry_after
from lens_exporter.sources.vendors.standing import standings
from tests.support import DAY, HOUR, fingerprint
from tests.support.vendors import (
    CLAUDE_TOKEN,
    KEY,
    NOW,
    Answer,
    as_json,
    credentials_of,
    login,
    serve,
    token,
)


@pytest.mark.parametrize(
    ("interval", "failures", "asked", "chance", "wait"),
    [
        (300, 0, 0, 0, 300),
        (300, 0, 0, 1, 330),
        (60, 1, 0, 0, 300),
        (300, 3, 0, 0, 1200),
        (300, 5000, 0, 0, 3600),
        (6 * HOUR, 4, 0, 0, 6 * HOUR),
        (300, 1, 1700, 0.5, 1785),
        (300, 1, float("inf"), 0, DAY),
    ],
)
def test_next_due(interval, failures, asked, chance, wait):
    assert next_due(1000, interval, failures, asked, chance) == pytest.approx(1000 + wait)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), ("Tue, 12 Jan 2027 12:30:00 GMT", 1800), ("", 0), ("-5", 0), ("nan", 0), ("soon", 0)],
)
def test_retry_after(header, seconds):
    assert retry_after(header, NOW) == seconds


@pytest.mark.parametrize("headers", [[], [("retry-after", "0")]])
def test_a_429_backs_off_from_a_floor_and_a_success_ends_that(ask, household, headers):
    state, waits = ask("anthropic"), []
    for _ in range(5):
        now = state.due_at
        assert is_due(household.account(), state, now) and not is_due(household.account(), state, now - 1)
        state = ask("anthropic", Answer(code=429, headers=headers), state=state, now=now)
        waits.append(state.due_at - now)
    assert (waits, state.readings[0].at) == ([600, 1200, 2400, 3600, 3600], NOW)
    assert ask("anthropic", state=state).due_at == NOW + 600


def test_a_429_spares_the_other_routes(ask, stand_in):
    state = ask("openrouter", Answer(code=429, headers=[("retry-after", "1700")]))
    assert (state.due_at - NOW, len(stand_in.received)) == (1700, 1)


def test_a_claim_outlives_a_crash_and_a_wrong_clock_does_not_stop_polls(household):
    household.give(**credentials_of("scrapecreators"))
    account = household.account()
    assert is_due(account, AccountState(), NOW)
    claimed = claim(account, AccountState(), NOW)
    due = [is_due(account, claimed, NOW + later) for later in (-60, 5, 6 * HOUR - 1, 6 * HOUR, -365 * DAY)]
    assert due == [False, False, False, True, True]


def test_an_expired_login_sends_nothing_until_hermes_renews_it(ask, household, stand_in):
    state, later = ask("codex"), NOW + 3 * DAY
    account, before = household.account(), fingerprint(household.home)
    assert not is_due(account, state, later)
    assert household.poll(state, later) == state
    (standing,) = standings([(account, state)], {}, later)
    assert (standing.status, standing.last_success, len(stand_in.received)) == ("expired", NOW, 1)
    assert fingerprint(household.home) == before

    renewed = token(exp=later + HOUR, **{"https://api.openai.com/auth": {"chatgpt_account_id": "workspace-1"}})
    household.give(auth={"providers": {"openai-codex": {"tokens": login(renewed)}}})
    assert household.account().id == account.id and is_due(household.account(), state, later)


@pytest.mark.parametrize(("code", "due"), [(401, True), (429, False)])
def test_a_new_token_ends_the_wait_after_a_refusal_only(ask, household, code, due):
    state = ask("nous", Answer(code=code))
    assert not is_due(household.account(), state, NOW + 5)
    household.give(auth={"providers": {"nous": login(token(exp=NOW + HOUR))}})
    assert is_due(household.account(), state, NOW + 5) is due


def test_hives_figure_is_taken_as_soon_as_it_is_edited(household):
    household.give(**credentials_of("hive"))
    state = household.poll()
    assert not is_due(household.account(), state, NOW + 5)
    household.give(env={"HIVE_API_KEY": KEY, "HIVE_CREDIT_REMAINING": 7})
    assert is_due(household.account(), state, NOW + 5)


def test_a_closed_route_is_in_order_and_a_failing_one_keeps_its_reading(ask):
    good = ask("openrouter")
    failing = ask("openrouter", "key", Answer(code=500), state=good, now=NOW + 300)
    assert (failing.status, [each.at for each in failing.readings]) == ("unreachable", [NOW + 300, NOW])
    closed = ask("openrouter", "key", "http403_credits", state=good)
    assert (closed.status, [each.route for each in closed.readings], closed.due_at) == ("ok", ["key"], NOW + 300)
    subaccount = ask("twilio", "http401_balance")
    assert (subaccount.status, subaccount.readings[0].spend[0].amount) == ("ok", 6.585)


def test_contextdev_is_left_alone_once_a_poll_has_cost_something(ask, household):
    household.options = Options()
    state = ask("contextdev", as_json({"key_metadata": {"credits_consumed": 1, "credits_remaining": 5}}))
    assert obstacle(household.account(), state, NOW).status == "opt_in_needed"
    assert not is_due(household.account(), state, NOW + DAY)
    household.options = Options(frozenset({"contextdev_charged"}))
    assert is_due(household.account(), state, NOW + DAY)


@pytest.mark.parametrize(
    ("vendor", "later", "left"),
    [
        ("codex", 2 * HOUR - 1, {"5h", "7d", "example_model_5h", "example_model_7d"}),
        ("codex", 2 * HOUR, {"7d", "example_model_7d"}),
        ("zai", 5 * HOUR, {"7d", "tools_month"}),  # its 5 hours had no reset time
        ("openrouter", 12 * HOUR, {"key_limit", "week", "month", "lifetime"}),
        ("openrouter", 20 * DAY, {"lifetime"}),
    ],
)
def test_a_window_past_its_reset_is_dropped(ask, household, vendor, later, left):
    state = ask(vendor)
    (standing,) = standings([(household.account(), state)], {}, NOW + later)
    readings = standing.readings
    assert {q.name for r in readings for q in r.quotas} | {s.window for r in readings for s in r.spend} == left


def test_two_keys_of_one_account_show_its_balance_once_and_their_spend_apart(household, stand_in):
    household.give(env={"OPENROUTER_API_KEY": KEY})
    household.give("work", env={"OPENROUTER_API_KEY": KEY + "2"})
    first, second = household.accounts()
    serve(stand_in, "openrouter")
    polled = [(first, poll(first, AccountState(), household.client, NOW, 0))]
    serve(stand_in, "openrouter", "key", as_json({"data": {"total_credits": 300, "total_usage": 302}}))
    polled.append((second, poll(second, AccountState(), household.client, NOW + 9, 0)))

    shown = {
        each.account: (
            each.profiles,
            [balance for r in each.readings for balance in r.balances],
            [spend.amount for r in each.readings for spend in r.spend if spend.window == "month"],
            [quota.name for r in each.readings for quota in r.quotas],
        )
        for each in standings(polled, {first.id: "team", second.id: "team"}, NOW + 10)
    }
    assert shown == {
        "team": (("default", "work"), [Balance(-2, "USD")], [], ["free_requests_1d"]),
        first.id: (("default",), [], [18.75], ["key_limit"]),
        second.id: (("work",), [], [18.75], ["key_limit"]),
    }


def test_two_credentials_that_the_vendor_says_are_one_account_show_once(household, stand_in):
    household.give(env={"ANTHROPIC_TOKEN": CLAUDE_TOKEN, "CLAUDE_CODE_OAUTH_TOKEN": CLAUDE_TOKEN + "2"})
    stand_in.expect("*", "anthropic/headers_probe_subscription")
    polled = [(each, poll(each, AccountState(), household.client, NOW, 0)) for each in household.accounts()]
    (standing,) = standings(polled, {}, NOW)
    assert (len(polled), [quota.name for r in standing.readings for quota in r.quotas]) == (2, ["5h", "7d"])
