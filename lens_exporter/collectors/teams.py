"""Tokens and money by team. Nothing is served unless the config has teams."""

from collections.abc import Iterator

from lens_exporter.analysis.spend import totals_by
from lens_exporter.analysis.windows import WINDOWS
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample, summed_by
from lens_exporter.collectors.home import Home
from lens_exporter.model.tallies import Early, Tally

collector = Collector("Teams")

collector.counter(
    "lens_team_cost_usd_total",
    Tally.TEAM_COST,
    "Cash spent, by the team that it belonged to at the time. Use of no team is `other`.",
    lean=WHOLE,
)
collector.counter(
    "lens_team_list_price_usd_total", Tally.TEAM_LIST_PRICE, "Other use at list price, by team. Not cash.", lean=WHOLE
)
collector.counter("lens_team_tokens_total", Tally.TEAM_TOKENS, "Tokens used, by team.", lean=summed_by("team"))
COST = collector.gauge(
    "lens_team_window_cost_usd", "team window", "Cash spent in the window, by the teams as they are now.", lean=WHOLE
)
LIST_PRICE = collector.gauge(
    "lens_team_window_list_price_usd", "team window", "The window's other use, at list price. Not cash."
)
TOKENS = collector.gauge("lens_team_window_tokens", "team window", "Tokens used in the window.")


@collector.for_each_profile(Home.usage, after_import=Early.USAGE, vanished_too=True)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    if not home.config.teams:
        return
    sums = home.window_sums(profile)
    spent = {window: totals_by(sums[window], lambda line: line.team) for window in WINDOWS}
    # What is used in one window is present in all, so that a quiet hour reads 0.
    for team in {team for by_team in spent.values() for team in by_team}:
        of_team = {window: by_team[team] for window, by_team in spent.items()}
        has_cash = any(each.cash is not None for each in of_team.values())
        has_list_price = any(each.list_price is not None for each in of_team.values())
        for window, spend in of_team.items():
            yield TOKENS.sample(spend.tokens, team=team, window=window)
            if has_cash:
                yield COST.sample(spend.cash or 0, team=team, window=window)
            if has_list_price:
                yield LIST_PRICE.sample(spend.list_price or 0, team=team, window=window)
