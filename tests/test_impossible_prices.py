"""A cost that no model could charge is not booked."""

import pytest

from tests.support import HOUR

WRONG = {"usd": 331_825.5, "input_tokens": 440_000, "output_tokens": 2_434}


def cash(exporter):
    """The counter, which the day's window must equal."""
    scrape = exporter.poll()
    total = sum(scrape.by("model", "lens_cost_usd_total").values())
    assert scrape.by("window", "lens_window_cost_usd").get("24h", 0) == pytest.approx(total)
    return pytest.approx(total)


def impossible(exporter):
    return exporter.scrape().by("model", "lens_impossible_cost_usd")


@pytest.mark.parametrize(
    ("usd", "prompt", "output", "is_cash"),
    [
        (331_825.5, 440_000, 2_434, False),
        (240, 12_000, 50, False),  # a model at 2 cents a million
        (1_500, 100_000, 0, False),  # $15 a million, taken for the price of a thousand
        (90, 200_000, 100_000, True),  # the dearest model, at $150 and $600
        (0.25, 9, 1, True),  # an image
        (6, 0, 0, True),
    ],
)
def test_it_is_judged_by_dollars_a_token(hermes, exporter, usd, prompt, output, is_cash):
    hermes.session().turn(usd, input_tokens=prompt, output_tokens=output)
    assert cash(exporter) == (usd if is_cash else 0)
    assert impossible(exporter) == ({} if is_cash else {"large": usd})
    billed = exporter.scrape().by("billing", "lens_tokens_total")
    assert billed == {"metered" if is_cash else "unpriced": prompt + output}


def test_one_among_sane_calls_costs_only_itself(hermes, exporter):
    session = hermes.session()
    session.turn(30, input_tokens=50_000_000, api_call_count=400)
    assert cash(exporter) == 30
    session.turn(9_000, input_tokens=12_000)
    assert cash(exporter) == 30
    session.turn(2)
    assert (cash(exporter), impossible(exporter)) == (32, {"large": 9_000})


@pytest.mark.parametrize("how", ["estimate", "actual"])
def test_a_correction_is_booked_and_hides_no_later_spend(hermes, exporter, how):
    session = hermes.session()
    session.turn(2)
    exporter.poll()
    session.turn(**WRONG)
    assert cash(exporter) == 2
    exporter.stop()
    if how == "actual":
        session.set_actual(2.33)
    else:
        for table in ("sessions", "session_model_usage"):
            hermes.sql(f"UPDATE {table} SET estimated_cost_usd = 2.33")
    assert (cash(exporter), impossible(exporter)) == (2.33, {})
    session.turn(1)
    assert cash(exporter) == 3.33


def test_a_bill_that_comes_late_for_many_calls_is_cash(hermes, exporter):
    session = hermes.session()
    session.turn(1, input_tokens=40_000_000)
    exporter.poll()
    session.turn(1)
    session.set_actual(120)
    assert cash(exporter) == 120


def test_it_is_valued_by_a_sane_price_only(hermes, home, exporter):
    (home / "cache").mkdir()
    prices = '{"large": {"pricing": {"prompt": "0.75", "completion": "0.75"}}}'
    (home / "cache" / "openrouter_model_metadata.json").write_text(prices)
    hermes.session().turn(**WRONG)
    assert exporter.poll().by("model", "lens_list_price_usd_total") == {}
    exporter.configure(prices=[{"model": "large", "input": 0.75, "output": 0.75}])
    assert exporter.poll(after=HOUR).by("window", "lens_window_cost_usd")["24h"] == pytest.approx(0.3318255)
    assert impossible(exporter) == {}
