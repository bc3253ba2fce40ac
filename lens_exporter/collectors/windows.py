"""Tokens and money over recent periods."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from lens_exporter.analysis.spend import Line
from lens_exporter.analysis.windows import WINDOWS, window_starts
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import Family, Sample, summed_by
from lens_exporter.collectors.home import Home
from lens_exporter.model.tallies import Early
from lens_exporter.model.usage import LANES, Billing

collector = Collector("Windows")

COST = collector.gauge(
    "lens_window_cost_usd", "model provider basis window", "Cash spent in the window.", lean=summed_by("model window")
)
LIST_PRICE = collector.gauge(
    "lens_window_list_price_usd",
    "model provider billing window",
    "What the window's subscription use or unpriced use would cost at list price. Not cash.",
    lean=summed_by("billing window"),
)
TOKENS = collector.gauge(
    "lens_window_tokens", "model provider lane window", "Tokens used in the window.", lean=summed_by("lane window")
)
CALLS = collector.gauge("lens_window_model_calls", "model provider window", "Successful model calls in the window.")
START = collector.gauge("lens_window_start_timestamp_seconds", "window", "When the window begins.")


@collector.for_each_profile(lambda home, _: home.minute, after_import=Early.USAGE, vanished_too=True)
def collect_starts(home: Home, profile: str) -> Iterator[Sample]:
    for window, start in window_starts(home.now, home.config.timezone).items():
        yield START.sample(start, window=window)


# A profile that has vanished spent its money all the same.
@collector.for_each_profile(Home.usage, after_import=Early.USAGE, vanished_too=True)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    # Names past a label's limit share a series, so they are added up.
    totals: dict[tuple[Family, tuple[tuple[str, str], ...]], dict[str, float]] = defaultdict(
        lambda: dict.fromkeys(WINDOWS, 0)
    )
    for window, lines in home.window_sums(profile).items():
        for line in lines:
            for family, amount, labels in _amounts(line, home.shown(profile)):
                totals[family, tuple(labels.items())][window] += amount
    # What is used in one window is present in all, so that a quiet hour reads 0.
    for (family, pairs), by_window in totals.items():
        for window, total in by_window.items():
            yield family.sample(total, window=window, **dict(pairs))


def _amounts(line: Line, shown: Callable[[str, str], str]) -> Iterator[tuple[Family, float, dict[str, str]]]:
    route = {"model": shown("model", line.model), "provider": shown("provider", line.provider)}
    yield CALLS, line.used.calls, route
    for lane, tokens in zip(LANES, line.used.lanes(), strict=True):
        yield TOKENS, tokens, {**route, "lane": lane}
    if line.billing is Billing.METERED:
        yield COST, line.usd, {**route, "basis": line.basis}
    elif line.has_price:
        yield LIST_PRICE, line.usd, {**route, "billing": line.billing}
