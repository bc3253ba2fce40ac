"""Tokens and money over recent periods."""

from collections.abc import Callable, Mapping

from lens_exporter.analysis.windows import WINDOWS, Sums
from lens_exporter.collectors.family import Family, Samples, gauge
from lens_exporter.model.usage import LANES, Billing

COST = gauge("lens_window_cost_usd", "model provider basis window", "Cash spent in the window.")
LIST_PRICE = gauge(
    "lens_window_list_price_usd",
    "model provider billing window",
    "What the window's subscription use or unpriced use would cost at list price. Not cash.",
)
TOKENS = gauge("lens_window_tokens", "model provider lane window", "Tokens used in the window.")
CALLS = gauge("lens_window_model_calls", "model provider window", "Successful model calls in the window.")
START = gauge("lens_window_start_timestamp_seconds", "window", "When the window begins.")
FAMILIES = [COST, LIST_PRICE, TOKENS, CALLS, START]


def collect(
    sums: Mapping[str, Sums], starts: Mapping[str, float], shown: Callable[[str, str], str]
) -> dict[Family, Samples]:
    values: dict[Family, dict[tuple[str, ...], float]] = {family: {} for family in FAMILIES}

    def add(family: Family, labels: tuple[str, ...], window: str, amount: float) -> None:
        # What is used in one window is present in all, so that a quiet hour reads 0.
        if (*labels, window) not in values[family]:
            values[family].update({(*labels, each): 0 for each in WINDOWS})
        values[family][*labels, window] += amount

    for window, lines in sums.items():
        values[START][window,] = starts[window]
        for line in lines:
            route = shown("model", line.model), shown("provider", line.provider)
            add(CALLS, route, window, line.used.calls)
            for lane, tokens in zip(LANES, line.used.lanes(), strict=True):
                add(TOKENS, (*route, lane), window, tokens)
            if line.billing is Billing.METERED:
                add(COST, (*route, line.basis), window, line.usd)
            elif line.has_price:
                add(LIST_PRICE, (*route, line.billing.value), window, line.usd)
    return dict(values)
