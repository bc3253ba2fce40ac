"""Cash, subscription use and unpriced use never mix.

Unless a test says otherwise, a call has 1,000 input and 100 output tokens.
"""

import json
import os

import pytest

from tests.support import DAY, HOUR, MINUTE

OWN_PRICE = {"model": "large", "input": 2_000, "output": 10_000}  # $2 + $1 a call
SONNET = "claude-sonnet-4-20250514"  # listed at $3 and $15 a million: $0.0045 a call


def list_price(scrape, **labels):
    return scrape.sum("lens_list_price_usd_total", **labels)


def window_list_price(scrape, window="1h"):
    return scrape.sum("lens_window_list_price_usd", window=window)


def billing(scrape, **labels):
    return scrape.by("billing", "lens_tokens_total", **labels)


def write_cache(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


@pytest.fixture
def openrouter_cache(hermes):
    return hermes.home / "cache" / "openrouter_model_metadata.json"


@pytest.fixture
def models_dev_cache(hermes):
    return hermes.home / "models_dev_cache.json"


class TestThreeKinds:
    def test_each_kind_has_its_own_series(self, hermes, exporter):
        hermes.session(model="paid").turn(2)
        hermes.session(model="plan", provider="claude-subscription").turn(7)
        hermes.session(model="local", provider="custom").turn(0, status="unknown")
        scrape = exporter.poll()
        assert billing(scrape) == {"metered": 1_100, "included": 1_100, "unpriced": 1_100}
        assert scrape.by("model", "lens_cost_usd_total") == {"paid": 2}
        assert scrape.by("model", "lens_list_price_usd_total") == {"plan": 7}
        assert scrape.by("model", "lens_window_cost_usd", window="1h") == {"paid": 2}
        assert scrape.by("model", "lens_window_list_price_usd", window="1h") == {"plan": 7}
        assert scrape.by("model", "lens_window_model_calls", window="1h") == {"paid": 1, "plan": 1, "local": 1}
        assert scrape.sum("lens_project_cost_usd_total") == 2

    def test_an_actual_cost_replaces_the_estimate(self, hermes, exporter):
        session = hermes.session()
        session.turn(10)
        session.set_actual(12)
        hermes.session().turn(1)
        scrape = exporter.poll()
        assert scrape.by("basis", "lens_cost_usd_total") == {"actual": 12, "estimated": 1}
        assert scrape.by("basis", "lens_window_cost_usd", window="today") == {"actual": 12, "estimated": 1}

    def test_a_model_that_hermes_priced_at_nothing_is_free(self, hermes, exporter):
        hermes.session(model="small:free").turn(0, status="estimated")
        scrape = exporter.poll()
        assert (scrape.cash, billing(scrape)) == (0, {"metered": 1_100})

    def test_lanes_do_not_overlap_and_reasoning_is_not_added(self, hermes, exporter):
        hermes.session().turn(cache_read_tokens=800, cache_write_tokens=50, reasoning_tokens=40)
        scrape = exporter.poll()
        lanes = {"input": 1_000, "cache_read": 800, "cache_write": 50, "output": 100}
        assert scrape.by("lane", "lens_tokens_total") == lanes
        assert scrape.by("lane", "lens_window_tokens", window="1h") == lanes
        assert scrape.sum("lens_reasoning_tokens_total") == 40

    @pytest.mark.parametrize(("usd", "status", "kind"), [(3, "estimated", "metered"), (0, "unknown", "unpriced")])
    def test_a_leaked_billing_mode_does_not_make_the_next_route_included(self, hermes, exporter, usd, status, kind):
        session = hermes.session(model="plan", provider="openai-codex", billing_mode="subscription_included")
        session.turn(0, status="included")
        session.turn(usd, model="next", provider="openrouter", status=status)
        hermes.sql("UPDATE session_model_usage SET billing_mode = 'subscription_included'")
        scrape = exporter.poll()
        assert billing(scrape, model="plan") == {"included": 1_100}
        assert billing(scrape, model="next") == {kind: 1_100}
        assert scrape.cash == (usd or None)


class TestSubscriptions:
    @pytest.mark.parametrize("provider", ["claude-subscription", "claude-subscription-directsdk"])
    def test_the_claude_plugins_estimate_is_a_list_price(self, hermes, exporter, provider):
        hermes.session(model=SONNET, provider=provider).turn(4)
        scrape = exporter.poll()
        assert (scrape.cash, scrape.cash_in("1h")) == (None, None)
        assert (list_price(scrape, billing="included"), window_list_price(scrape)) == (4, 4)

    def test_an_address_can_name_a_subscription(self, hermes, exporter):
        hermes.session(provider="custom", billing_base_url="process://Claude-Subscription").turn(4, only="session")
        scrape = exporter.poll()
        assert (scrape.cash, list_price(scrape, billing="included")) == (None, 4)

    def test_codex_is_included_at_openais_list_price(self, hermes, exporter):
        session = hermes.session(model="gpt-5", provider="openai-codex")
        session.turn(0, status="included")
        session.spend(0, task="compression")
        scrape = exporter.poll()
        assert (scrape.cash, billing(scrape)) == (None, {"included": 2_200})
        assert list_price(scrape, billing="included") == 0.0045  # twice, at $1.25 and $10 a million

    def test_an_anthropic_login_is_cash_until_it_is_marked(self, hermes, exporter):
        hermes.session(model=SONNET, provider="anthropic").turn(4)
        scrape = exporter.poll()
        assert (scrape.cash, list_price(scrape)) == (4, None)

    @pytest.mark.parametrize(
        ("mark", "cash", "included"),
        [
            ({"provider": "copilot"}, 4, 11),
            ({"provider": "CoPilot", "model": "opus*"}, 6, 9),
            ({"model": "opus[1m]"}, 2, 13),
            ({"profile": "work"}, 7, 8),
            ({"provider": "pilot"}, 15, None),
        ],
    )
    def test_a_mark_covers_the_routes_that_it_names(self, hermes, exporter, mark, cash, included):
        hermes.session(model="opus[1m]", provider="copilot").turn(1)
        hermes.session(model="mini", provider="copilot").turn(2)
        hermes.session(model="opus[1m]", provider="anthropic").turn(4)
        hermes.profile("work").session(model="opus[1m]", provider="copilot").turn(8)
        exporter.configure(subscriptions=[mark])
        scrape = exporter.poll()
        assert (scrape.cash, list_price(scrape, billing="included")) == (cash, included)

    def test_a_mark_makes_unpriced_use_included(self, hermes, exporter):
        hermes.session(provider="kimi-coding").turn(0, status="unknown")
        exporter.configure(subscriptions=[{"provider": "kimi-*"}])
        assert billing(exporter.poll()) == {"included": 1_100}


class TestOwnPrices:
    @pytest.mark.parametrize(("usd", "status"), [(0, "unknown"), (20, "estimated")])
    def test_they_price_unpriced_use_and_override_an_estimate(self, hermes, exporter, usd, status):
        hermes.session().turn(usd, status=status)
        exporter.configure(prices=[OWN_PRICE])
        scrape = exporter.poll()
        assert scrape.by("basis", "lens_cost_usd_total") == {"configured": 3}
        assert scrape.by("basis", "lens_window_cost_usd", window="month") == {"configured": 3}
        assert (billing(scrape), list_price(scrape)) == ({"metered": 1_100}, None)

    def test_they_never_override_an_actual_cost(self, hermes, exporter):
        session = hermes.session()
        session.turn(10)
        session.set_actual(12)
        exporter.configure(prices=[OWN_PRICE])
        assert exporter.poll().by("basis", "lens_cost_usd_total") == {"actual": 12}

    @pytest.mark.parametrize(
        ("cache_rates", "cash"), [({"cache_read": 100, "cache_write": 4_000}, 6), ({"cache_read": 0}, 4), ({}, 24)]
    )
    def test_a_cache_lane_without_a_rate_costs_as_input(self, hermes, exporter, cache_rates, cash):
        hermes.session().turn(cache_read_tokens=10_000, cache_write_tokens=500, reasoning_tokens=90)
        exporter.configure(prices=[OWN_PRICE | cache_rates])
        assert exporter.poll().cash == cash

    def test_a_price_of_nothing_makes_a_local_model_free(self, hermes, exporter):
        hermes.session(provider="custom").turn(0, status="unknown")
        exporter.configure(prices=[{"provider": "custom", "input": 0, "output": 0}])
        assert exporter.poll().by("basis", "lens_cost_usd_total") == {"configured": 0}

    def test_the_first_that_matches_wins(self, hermes, exporter):
        hermes.session(model="large").turn()
        hermes.session(model="small").turn()
        exporter.configure(prices=[OWN_PRICE, {"model": "*", "input": 500, "output": 0}])
        assert exporter.poll().by("model", "lens_cost_usd_total") == {"large": 3, "small": 0.5}

    @pytest.mark.parametrize(
        ("provider", "usd", "status"), [("claude-subscription", 9, "estimated"), ("openai-codex", 0, "included")]
    )
    def test_on_a_subscription_they_are_the_list_price(self, hermes, exporter, provider, usd, status):
        hermes.session(provider=provider).turn(usd, status=status)
        exporter.configure(prices=[OWN_PRICE])
        scrape = exporter.poll()
        assert (scrape.cash, list_price(scrape, billing="included")) == (None, 3)


@pytest.mark.parametrize("restart", [False, True], ids=["reload", "restart"])
class TestCorrectedConfig:
    def correct(self, exporter, restart, **config):
        if restart:
            exporter.stop()
        exporter.configure(**config)
        return exporter.poll()

    def test_a_price_corrects_the_windows_and_counters_only_from_then_on(self, hermes, exporter, restart):
        session = hermes.session()
        session.turn(20)
        exporter.poll(after=2 * DAY)
        scrape = self.correct(exporter, restart, prices=[OWN_PRICE])
        assert scrape.by("basis", "lens_window_cost_usd", window="month") == {"configured": 3}
        assert scrape.by("basis", "lens_cost_usd_total") == {"estimated": 20}
        session.turn(20)
        scrape = exporter.poll()
        assert (scrape.cash_in("month"), scrape.cash_in("1h")) == (6, 3)
        assert scrape.by("basis", "lens_cost_usd_total") == {"estimated": 20, "configured": 3}

    def test_a_mark_takes_the_month_out_of_cash(self, hermes, exporter, restart):
        session = hermes.session(provider="anthropic")
        session.turn(40)
        exporter.poll(after=HOUR)
        self.correct(exporter, restart, subscriptions=[{"provider": "anthropic"}])
        session.turn(2)
        scrape = exporter.poll()
        assert (scrape.cash_in("month"), window_list_price(scrape, "month")) == (None, 42)
        assert (scrape.cash, list_price(scrape)) == (40, 2)

    def test_a_wrong_mark_or_price_can_be_taken_back(self, hermes, exporter, restart):
        hermes.session(model="plan").turn(40)
        hermes.session().turn(7)
        exporter.configure(subscriptions=[{"model": "plan"}], prices=[OWN_PRICE])
        exporter.poll()
        scrape = self.correct(exporter, restart, subscriptions=[], prices=[])
        assert (scrape.cash_in("month"), window_list_price(scrape), scrape.cash) == (47, None, 3)


class TestTasks:
    def test_a_helper_has_its_own_task_and_model(self, hermes, exporter):
        session = hermes.session()
        session.turn(5)
        session.spend(0.25, task="compression", model="small", provider="gemini")
        session.spend(0.5, task="a_later_task")
        scrape = exporter.poll()
        assert scrape.by("task", "lens_cost_usd_total", model="large") == {"main": 5, "a_later_task": 0.5}
        assert scrape.by("task", "lens_cost_usd_total", model="small", provider="gemini") == {"compression": 0.25}
        assert scrape.cash_in("1h") == 5.75

    def test_a_helper_with_tokens_and_no_cost_is_unpriced(self, hermes, exporter):
        hermes.session().spend(0, task="vision")
        scrape = exporter.poll()
        assert (scrape.cash, billing(scrape)) == (None, {"unpriced": 1_100})

    def test_a_helper_hides_no_residual(self, hermes, exporter):
        session = hermes.session()
        session.turn(5, only="session")
        session.spend(2, task="compression")
        assert exporter.poll().by("task", "lens_cost_usd_total") == {"main": 5, "compression": 2}

    @pytest.mark.parametrize(("task", "status"), [("voice_chat", None), ("a_later_main_task", "estimated")])
    def test_a_task_that_is_also_in_the_session_row_counts_once(self, hermes, exporter, task, status):
        session = hermes.session()
        session.turn(5)
        session.spend(2, task=task)
        session.spend(2, only="session")
        hermes.sql("UPDATE session_model_usage SET cost_status = ? WHERE task = ?", status, task)
        scrape = exporter.poll()
        assert scrape.by("task", "lens_cost_usd_total") == {"main": 5, task: 2}
        assert scrape.sum("lens_model_calls_total") == 2


class TestListPrices:
    def unpriced(self, hermes, exporter, provider, model, **tokens):
        """The list price of one call that Hermes could not price."""
        hermes.session(model=model, provider=provider).turn(0, status="unknown", **tokens)
        scrape = exporter.poll()
        assert (scrape.cash, billing(scrape).keys()) == (None, {"unpriced"})
        assert window_list_price(scrape) == list_price(scrape)
        return list_price(scrape, billing="unpriced")

    def test_openrouters_cache_comes_first(self, hermes, exporter, openrouter_cache, models_dev_cache):
        pricing = {"prompt": "0.002", "completion": "0.01", "input_cache_read": "0.0001", "input_cache_write": "0.004"}
        write_cache(openrouter_cache, {"openai/gpt-4o": {"pricing": pricing}})
        write_cache(
            models_dev_cache, {"openrouter": {"models": {"openai/gpt-4o": {"cost": {"input": 9, "output": 9}}}}}
        )
        tokens = {"cache_read_tokens": 10_000, "cache_write_tokens": 500}
        assert self.unpriced(hermes, exporter, "openrouter", "openai/gpt-4o", **tokens) == 6

    def test_the_bundled_catalogue_comes_before_models_dev(self, hermes, exporter, models_dev_cache):
        write_cache(models_dev_cache, {"anthropic": {"models": {SONNET: {"cost": {"input": 9, "output": 9}}}}})
        assert self.unpriced(hermes, exporter, "anthropic", SONNET) == 0.0045

    @pytest.mark.parametrize(("provider", "listed_as"), [("acme", "acme"), ("gemini", "google")])
    def test_models_dev_comes_last(self, hermes, exporter, models_dev_cache, provider, listed_as):
        write_cache(models_dev_cache, {listed_as: {"models": {"rare": {"cost": {"input": 2_000, "output": 10_000}}}}})
        assert self.unpriced(hermes, exporter, provider, "rare") == 3

    def test_a_plan_listed_at_nothing_has_no_known_price(self, hermes, exporter, models_dev_cache):
        write_cache(models_dev_cache, {"kimi-for-coding": {"models": {"rare": {"cost": {"input": 0, "output": 0}}}}})
        assert self.unpriced(hermes, exporter, "kimi-coding", "rare") is None

    @pytest.mark.parametrize(
        ("provider", "model"),
        [
            ("openrouter", "nobody/knows-this"),
            ("custom", "deepseek-r1:14b"),
            ("custom:openai-compatible", "gpt-4o"),
            ("ollama", "deepseek-r1:14b"),
            ("moa", "gpt-4o"),
        ],
    )
    def test_with_no_known_price_there_is_no_series(self, hermes, exporter, provider, model):
        assert self.unpriced(hermes, exporter, provider, model) is None

    def test_a_sum_of_calls_reaches_no_long_context_tier(self, hermes, exporter):
        many = {"api_call_count": 1_000, "input_tokens": 10_000_000, "output_tokens": 0}
        assert self.unpriced(hermes, exporter, "gemini", "gemini-2.5-pro", **many) == 12.5  # $1.25, not $2.50

    def test_a_claude_subscription_has_anthropics_price_without_the_context_suffix(self, hermes, exporter):
        hermes.session(model=f"{SONNET}[1m]", provider="claude-subscription").turn(0, status="unknown")
        assert list_price(exporter.poll(), billing="included") == 0.0045

    @pytest.mark.parametrize(
        "content",
        [b"", b'{"rare": {"pri', b"\xff\xfe\x00", b"[1]", b"[" * 100_000, b'{"rare": 1, "openrouter": []}'],
        ids=["empty", "cut", "binary", "list", "deep", "wrong_shape"],
    )
    def test_a_broken_cache_gives_no_price(self, hermes, exporter, openrouter_cache, models_dev_cache, content):
        write_cache(openrouter_cache, content)
        write_cache(models_dev_cache, content)
        assert self.unpriced(hermes, exporter, "openrouter", "rare") is None

    @pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
    def test_a_pipe_in_place_of_a_cache_is_not_opened(self, hermes, exporter, models_dev_cache):
        os.mkfifo(models_dev_cache)
        assert self.unpriced(hermes, exporter, "acme", "rare") is None

    @pytest.mark.parametrize(("size", "price"), [(16 * 2**20, 3), (16 * 2**20 + 1, None)])
    def test_a_cache_is_read_up_to_16_mib(self, hermes, exporter, models_dev_cache, size, price):
        listing = {"acme": {"models": {"rare": {"cost": {"input": 2_000, "output": 10_000}}}}}
        write_cache(models_dev_cache, json.dumps(listing).encode().ljust(size))
        assert self.unpriced(hermes, exporter, "acme", "rare") == price

    @pytest.mark.parametrize("rate", ["-1", "NaN", "1e999", "free", None, [1], True])
    def test_an_impossible_rate_gives_no_price(self, hermes, exporter, openrouter_cache, models_dev_cache, rate):
        write_cache(openrouter_cache, {"rare": {"pricing": {"prompt": rate, "completion": "0.01"}}})
        write_cache(models_dev_cache, {"openrouter": {"models": {"rare": {"cost": {"input": rate, "output": 1}}}}})
        assert self.unpriced(hermes, exporter, "openrouter", "rare") is None

    def test_a_broken_cache_leaves_the_next_source(self, hermes, exporter, openrouter_cache, models_dev_cache):
        openrouter_cache.mkdir(parents=True)
        write_cache(models_dev_cache, {"openrouter": {"models": {"rare": {"cost": {"input": 3_000, "output": 0}}}}})
        assert self.unpriced(hermes, exporter, "openrouter", "rare") == 3

    def test_a_repaired_cache_is_used_within_a_minute(self, hermes, exporter, openrouter_cache):
        write_cache(openrouter_cache, b'{"rare": {"pri')
        session = hermes.session(model="rare")
        session.turn(0, status="unknown")
        assert window_list_price(exporter.poll(after=HOUR), "month") is None
        write_cache(openrouter_cache, {"rare": {"pricing": {"prompt": "0.002", "completion": "0.01"}}})
        assert window_list_price(exporter.poll(after=MINUTE), "month") == 3
        session.turn(0, status="unknown")
        assert list_price(exporter.poll()) == 3
