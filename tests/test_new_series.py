"""`increase()` cannot see a series' first value, so one that arises after the first import begins at 0."""

import pytest

from tests.support import HOUR
from tests.support.exporter import Exporter
from tests.support.hermes import FAILED

RATE_LIMITED = "API call failed (attempt 1/3) error_type=E thread=T provider=zai base_url= model=glm summary=HTTP 429"


@pytest.fixture
def exporter(hermes, exporter):
    """Has imported a home that spent $1 on the model `large`."""
    hermes.session().turn(1)
    hermes.log_call()
    exporter.hold = 90
    exporter.poll()
    return exporter


def cash(scrape):
    return scrape.by("model", "lens_cost_usd_total")


def test_the_first_import_is_not_held(exporter):
    scrape = exporter.scrape()
    assert (scrape.cash, scrape.turns, scrape.sum("lens_api_latency_seconds_count")) == (1, 1, 1)


def test_nor_is_that_of_a_profile_that_appears(hermes, exporter):
    hermes.profile("work").session().turn(50)
    assert exporter.poll().sum("lens_cost_usd_total", profile="work") == 50


def test_a_new_series_is_0_for_90_seconds_while_old_ones_and_windows_move(hermes, exporter):
    hermes.session(model="dear").turn(5)
    hermes.session().turn(2)
    scrape = exporter.poll()
    assert (cash(scrape), scrape.cash_in("1h")) == ({"large": 3, "dear": 0}, 8)
    hermes.session(model="dear").turn(1)
    assert cash(exporter.poll(after=89))["dear"] == 0
    assert cash(exporter.poll(after=2))["dear"] == 6


def test_each_series_has_its_own_90_seconds(hermes, exporter):
    hermes.session(model="first").turn(5)
    exporter.poll()
    hermes.session(model="second").turn(7)
    exporter.poll(after=60)
    assert cash(exporter.poll(after=31)) == {"large": 1, "first": 5, "second": 0}


def test_a_restart_does_not_cut_the_hold_short(hermes, exporter):
    hermes.session(model="dear").turn(5)
    exporter.poll()
    exporter.stop()
    assert cash(exporter.poll(after=HOUR)) == {"large": 1, "dear": 0}
    assert cash(exporter.poll(after=91)) == {"large": 1, "dear": 5}


def test_nor_does_it_hold_a_series_again(hermes, exporter):
    hermes.session(model="dear").turn(5)
    exporter.poll()
    exporter.poll(after=91)
    exporter.stop()
    assert cash(exporter.poll())["dear"] == 5


def test_a_series_that_arose_while_the_exporter_was_stopped_is_held(hermes, exporter):
    exporter.stop()
    hermes.session(model="dear").turn(5)
    assert cash(exporter.poll(after=HOUR))["dear"] == 0
    assert cash(exporter.poll(after=91))["dear"] == 5


@pytest.mark.parametrize("jump", [HOUR, -HOUR])
def test_a_jump_of_the_wall_clock_does_not_change_the_hold(hermes, exporter, clock, jump):
    hermes.session(model="dear").turn(5)
    exporter.poll()
    clock.now += jump
    assert cash(exporter.poll())["dear"] == 0
    assert cash(exporter.poll(after=86))["dear"] == 5


def test_with_no_hold_what_was_held_is_served(hermes, exporter, clock):
    hermes.session(model="dear").turn(5)
    exporter.poll()
    exporter.stop()
    unheld = Exporter(exporter.home, exporter.state, clock, hold=0)
    assert cash(unheld.poll())["dear"] == 5
    unheld.stop()
    assert cash(exporter.poll())["dear"] == 5


def test_a_histogram_is_held_whole(hermes, exporter):
    def latency(scrape):
        buckets = scrape.by("le", "lens_api_latency_seconds_bucket", model="slow")
        totals = [scrape.sum(f"lens_api_latency_seconds_{part}", model="slow") for part in ("count", "sum")]
        return [buckets["5.0"], buckets["10.0"], buckets["3600.0"], buckets["+Inf"], *totals]

    hermes.log_call(model="slow", latency=10)
    hermes.log_call(model="slow", latency=4_000)
    assert latency(exporter.poll()) == [0, 0, 0, 0, 0, 0]
    assert latency(exporter.poll(after=91)) == [0, 1, 1, 2, 2, 4_010]


class TestBothSidesOfARatioHaveTheSeries:
    def test_a_tool_that_never_failed_so_that_its_first_failure_is_not_held(self, hermes, exporter):
        session = hermes.session()
        session.tool()
        exporter.poll()
        scrape = exporter.poll(after=91)
        assert [scrape.sum(f"lens_tool_{part}_total") for part in ("calls", "failures", "denials")] == [1, 0, 0]
        session.tool(result=FAILED)
        assert exporter.poll().sum("lens_tool_failures_total") == 1

    def test_a_model_that_never_failed(self, exporter):
        assert exporter.scrape().sum("lens_api_errors_total", model="large", provider="openrouter") == 0

    def test_a_provider_that_only_ever_failed(self, hermes, exporter):
        hermes.log(RATE_LIMITED, level="WARNING")
        exporter.poll()
        scrape = exporter.poll(after=91)
        assert scrape.sum("lens_api_errors_total", provider="zai") == 1
        assert scrape.sum("lens_api_latency_seconds_count", provider="zai") == 0
