"""Do people get their answers, and which team spent what?"""

from scripts.dashboards import bots, quotas, usage
from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import graph
from scripts.dashboards.promql import ALL, By, series
from scripts.dashboards.style import CASH, SHARE, SUBSCRIPTION, TOKENS, USD, tint
from scripts.dashboards.tables import Figure, Label, table

_TEAM = By("team")
_NO_TEAMS = "No team has used a model in this period. Teams go in the exporter's config, under teams."


def _in_period(name: str) -> str:
    return _TEAM.sum(series(f"lens_team_window_{name}", 'window="$window"'))


_CASH = _in_period("cost_usd")
_TEAMS = table(
    "Teams, ${window:text}",
    "From the ledger, by the teams as they are now. Use of no team is `other`, so the rows add up to the whole. List "
    "price is for subscription use and unpriced use, and is not cash. `lens-exporter spend` splits a team further.",
    _TEAM,
    f"{_CASH} or 0 * {_in_period('tokens')}",
    [
        Label("Team", "team"),
        Figure("Cash", _CASH, USD, scale=tint(CASH), width=90),
        Figure("Share", f"{_CASH} / on () group_left () ({ALL.sum(_CASH)} > 0)", SHARE, bar=1),
        Figure("List price", _in_period("list_price_usd"), USD, scale=tint(SUBSCRIPTION), width=90),
        Figure("Tokens", _in_period("tokens"), TOKENS, width=100),
    ],
    empty=_NO_TEAMS,
)

DASHBOARD = Dashboard(
    "service",
    "Service levels and teams",
    "Do people get their answers, and which team spent what?",
    "7d",
    [
        Line(4, bots.state_tile(), bots.answered_tile(), bots.in_time_tile(), bots.wait_tile()),
        Line(6, bots.NOW),
        Line(7, bots.LEVELS),
        Line(7, bots.OUTCOMES, bots.WAITS),
        "Teams",
        Line(
            8,
            _TEAMS,
            graph(
                "Cash per hour, by team",
                "By the team that the use belonged to at the time. Subscription use and unpriced use are not in it.",
                {"{{team}}": _TEAM.hourly("lens_team_cost_usd_total")},
                USD,
                empty="Prometheus saw no team spend cash in this time range.",
            ),
        ),
        Line(4, quotas.budget_table(detailed=False, teams_only=True)),
    ],
    [usage.PERIOD],
)
