import subprocess
from functools import partial

import pytest

from lens_exporter.analysis.evidence import compare, gather
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Rates, Route
from lens_exporter.runtime.poller import PollOptions
from lens_exporter.runtime.reader import COLLECTORS
from tests.support import DAY, HOUR, MINUTE, program
from tests.verdicts.model_work import add_tasks, succeed

LARGE = {"model": "large", "input": 3, "cache_read": 0.3, "output": 15}
CHEAP = {"input": 1, "cache_read": 0.1, "output": 5}
SAVING = "lens_home_cheaper_route_saving_usd"


def spend_the_mix(hermes):
    """$19.50 at the prices of `large`, and $6.50 at the cheap ones. The session stays open, so it is not eligible."""
    succeed(hermes.session(), 19.5, input_tokens=2_000_000, cache_read_tokens=20_000_000, output_tokens=500_000)


def savings(scrape):
    return {(s.labels["candidate"], s.labels["evidence"]): round(s.value, 6) for s in scrape.series(SAVING)}


def test_a_cheaper_route_proven_in_another_profile(hermes, exporter):
    exporter.configure(prices=[{"model": "small*", **CHEAP}])
    work = hermes.profile("work")
    spend_the_mix(hermes)
    hermes.session().spend(5, task="compression")
    add_tasks(work, "small-25", clean=25)
    add_tasks(work, "small-20", clean=20)
    add_tasks(work, "small-19", clean=19)
    scrape = exporter.poll()
    assert savings(scrape) == {("small-25", "current_unproven"): 13, ("small-20", "current_unproven"): 13}
    assert scrape.by("evidence", "lens_home_saving_usd") == {"proven": 0, "unproven": 13}

    add_tasks(hermes, "large", clean=39, abandoned=1, provider="openrouter")
    scrape = exporter.poll()
    assert savings(scrape) == {("small-25", "as_reliable"): 13, ("small-20", "less_reliable"): 13}
    assert scrape.by("evidence", "lens_home_saving_usd") == {"proven": 13, "unproven": 0}
    assert scrape.sum(SAVING, model="large", provider="openrouter") == 26


def test_a_plan_costs_nothing_and_an_unpriced_model_is_no_candidate(hermes, exporter):
    exporter.configure(reliability={"sample_floor": 2}, subscriptions=[{"model": "planned"}])
    spend_the_mix(hermes)
    for model in ("planned", "unpriced"):
        add_tasks(hermes, model, clean=2)
    assert savings(exporter.poll()) == {}
    add_tasks(hermes, "large", clean=2)
    assert savings(exporter.poll()) == {("planned", "as_reliable"): 19.5}
    exporter.configure(subscriptions=[{"model": "planned"}, {"model": "large"}])
    assert savings(exporter.poll()) == {}


def test_the_comparison_of_what_the_ledger_holds(hermes, exporter, clock):
    exporter.configure(prices=[LARGE, {"model": "small", **CHEAP}])
    spend_the_mix(hermes)
    add_tasks(hermes, "large", clean=2, abandoned=1, provider="openrouter")
    for model in ("small", "acme/mid", "zenith/mid", "nameless"):
        add_tasks(hermes, model, clean=3 if model == "small" else 1)
    for _ in range(4):
        hermes.log_call(model="small", latency=0.5)
    exporter.poll()
    tariff = exporter.poller.observed.tariff
    evidence = gather(exporter.ledger, tariff, Profile("default", hermes.home), clock.now - DAY, clock.now)
    listed = {
        Route("mid", "acme"): Rates(2, 0.2, 2, 10),
        Route("acme/mid", "openrouter"): Rates(9, 9, 9, 9),
        Route("mid", "zenith"): Rates(0, 0, 0, 0),
        Route("zenith/mid", "openrouter"): Rates(4, 0.4, 4, 20),
    }

    result = compare(evidence, [*evidence], 3, listed.get)
    costs = {"large": 19.5, "small": 6.5, "acme/mid": 13, "zenith/mid": 26, "nameless": None}
    assert result.combined_cost == result.cost_of_own_mix["large"] == pytest.approx(costs)
    assert (result.cheapest, result.most_reliable, result.fastest) == ("small", "small", "small")
    assert result.picks == {"large": "small"}
    with pytest.raises(ValueError, match="absent did no work"):
        compare(evidence, ["large", "absent"], 3, listed.get)


def conversations(scrape):
    sessions = scrape.by("conversation", "lens_conversation_sessions")
    return {
        name: (count, scrape.sum("lens_conversation_cost_usd", conversation=name)) for name, count in sessions.items()
    }


def test_a_conversation_is_followed_through_all_its_sessions(hermes, exporter):
    first = hermes.session("first")
    first.turn(1)
    exporter.poll(after=40 * DAY)
    continued = first.compress()
    continued.turn(2)
    continued.subagent().turn(4)
    continued.end("session_reset")
    reset = continued.child("_reset_from")
    reset.turn(8)
    reset.branch().turn(16)
    hermes.session("apart").turn(3)
    assert conversations(exporter.poll(MINUTE)) == {"first": (5, 31), "apart": (1, 3)}
    first.delete()
    continued.delete()
    exporter.stop()
    assert conversations(exporter.poll()) == {"first": (5, 31), "apart": (1, 3)}
    assert conversations(exporter.poll(after=31 * DAY)) == {}


def test_a_cycle_is_named_by_its_lowest_id(hermes, exporter):
    for name, parent in {"c": "b", "b": "c", "a": "c", "own": "own", "orphan": "missing"}.items():
        hermes.session(name, parent_session_id=parent).turn(1)
    assert conversations(exporter.poll()) == {"b": (3, 3), "own": (1, 1), "orphan": (1, 1)}


def test_the_five_costliest_are_ranked_by_cash_and_list_price_which_stay_apart(hermes, exporter):
    exporter.configure(subscriptions=[{"model": "planned"}])
    for usd in range(1, 6):
        hermes.session(f"cash{usd}").turn(usd)
    exporter.poll()
    hermes.session("plan", model="planned").turn(40)
    scrape = exporter.poll(after=MINUTE)
    assert scrape.by("conversation", "lens_conversation_cost_usd") == {f"cash{usd}": usd for usd in range(2, 6)}
    assert scrape.by("conversation", "lens_conversation_list_price_usd") == {"plan": 40}


def call(session, prompt, cached, output=0):
    session.spend(input_tokens=prompt - cached, cache_read_tokens=cached, output_tokens=output)
    sizes = f"in={prompt} out={output} total={prompt + output} latency=1.0s cache={cached}/{prompt} (50%)"
    session.hermes.log(f"API call #1: model=large provider=openrouter {sizes}", session)


def findings(scrape):
    """Each with its subject, its setting, that setting's value, and its numbers."""
    found = {}
    for info in scrape.series("lens_cost_finding_info"):
        finding = info.labels["finding"]
        units = ("usd", "ratio", "tokens", "calls", "compressions", "span_seconds")
        numbers = {unit: scrape.sum(f"lens_cost_finding_{unit}", finding=finding) for unit in units}
        numbers = {unit: round(number, 3) for unit, number in numbers.items() if number is not None}
        found[finding] = (info.labels["subject"], info.labels["setting"], info.labels["value"], numbers)
    return found


def test_context_rereads_with_the_present_value_of_the_setting(hermes, exporter):
    exporter.configure(prices=[LARGE])
    session = hermes.session()
    for _ in range(19):
        call(session, 200_000, 200_000, 1_000)
    assert findings(exporter.poll()) == {}
    call(session, 100_000, 100_000, 1_000)
    numbers = {
        "usd": 1.17,
        "ratio": 0.796,
        "tokens": 3_900_000,
        "calls": 20,
        "compressions": 1,
    }  # beside $0.30 of output
    assert findings(exporter.poll(MINUTE)) == {
        "context_rereads": ("", "compression.threshold_tokens", "default", numbers)
    }
    (hermes.home / "config.yaml").write_text("compression: {threshold_tokens: 150000}")
    assert findings(exporter.poll(MINUTE))["context_rereads"][2] == "150000"


def test_cache_misses_only_where_there_is_a_cache(hermes, exporter):
    exporter.configure(prices=[LARGE])
    session = hermes.session()
    for _ in range(20):
        call(session, 10_000, 0, 2_000)
    numbers = {"usd": 0.6, "ratio": 0.5, "tokens": 200_000, "calls": 20}
    assert findings(exporter.poll()) == {"cache_misses": ("", "", "", numbers)}
    exporter.configure(prices=[LARGE | {"cache_read": None}])
    assert findings(exporter.poll()) == {}


def spend_on_tools_and_helpers(hermes, usd=1.0):
    settings = "compression: {proactive_prune_min_result_chars: 8000}\nauxiliary: {vision: {model: acme/eye}}"
    (hermes.home / "config.yaml").write_text(settings)
    session = hermes.session("dear")
    session.tool("read_file", "x" * 80_000)
    session.tool("terminal", "x" * 20_000)
    session.spend(usd / 2, task="vision", model="eye")
    session.spend(usd * 0.49, task="compression")
    return session


def test_heavy_results_a_dear_helper_and_a_long_session(hermes, exporter, clock):
    session = spend_on_tools_and_helpers(hermes)
    started_at = hermes.sql("SELECT started_at FROM sessions")[0][0]
    clock.advance(DAY + HOUR)
    session.spend(api_call_count=198)
    span = round(clock.now - started_at, 3)
    prune = "compression.proactive_prune_min_result_chars"
    assert findings(exporter.poll()) == {
        "heavy_tool_results": ("read_file", prune, "8000", {"ratio": 0.8, "tokens": 20_000}),
        "helper_task_cost": ("vision", "auxiliary.vision.model", "acme/eye", {"usd": 0.5}),
        "long_session": ("", "", "", {"calls": 200, "span_seconds": span}),
    }


def test_a_setting_that_is_not_read_is_unknown(hermes, exporter, monkeypatch):
    options = partial(PollOptions, collectors=frozenset(COLLECTORS) - {"profile"})
    monkeypatch.setattr("tests.support.exporter.PollOptions", options)
    spend_on_tools_and_helpers(hermes)
    assert findings(exporter.poll())["helper_task_cost"][2] == "unknown"


def test_a_cheap_session_is_not_explained(hermes, exporter):
    spend_on_tools_and_helpers(hermes, usd=0.5)
    scrape = exporter.poll()
    assert (conversations(scrape), findings(scrape)) == ({"dear": (1, 0.495)}, {})


def test_promtool_has_nothing_to_say_of_the_verdicts(hermes, exporter, clock):
    exporter.configure(
        prices=[LARGE, {"model": "small", **CHEAP}], fault_signatures=True, reliability={"sample_floor": 1}
    )
    session = spend_on_tools_and_helpers(hermes)
    session.tool("mcp__db__read", '{"error": "broke \\\\ \\" {x}"}')
    clock.advance(DAY)
    session.spend(api_call_count=200)
    for _ in range(20):
        call(session, 200_000, 200_000)
    add_tasks(hermes, "small", clean=1)
    scrape = exporter.poll()
    assert len(findings(scrape)) == 4
    assert savings(scrape)
    result = subprocess.run([program("promtool"), "check", "metrics"], input=scrape.text.encode(), capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
