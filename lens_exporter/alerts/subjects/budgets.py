"""Budgets, and use that no budget can count."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Kind, Scope, Severity, Threshold
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Budgets"

_PROJECTED = Threshold("budget_projected_ratio", "100%", Kind.RATIO, Scope.HOST)
_SPENT = Threshold("budget_spent_ratio", "100%", Kind.RATIO, Scope.HOST)
_UNPRICED = Threshold("hourly_unpriced_tokens", "100k")

_LABELS = ("scope", "name", "period")
_EXCEEDED = f"""lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
          {_SPENT.reached(*_LABELS)})"""


def _budget(limit_metric: str = "lens_budget_limit_usd") -> Text:
    """As in "this month's budget of $300.00 for openrouter"."""
    return Text(
        "{when} budget{limit}{whose}",
        when=Choice("period", {"day": "today's"}, "this month's"),
        limit=Lookup(limit_metric, " ".join(_LABELS), " of {value:usd}"),
        whose=Choice("scope", {"all": "", "profile": " for profile {name}"}, " for {name}"),
    )


def _past_share(metrics: Metrics, metric: str, threshold: Threshold) -> Iterator[Series]:
    for each in metrics.series(metric):
        limit, share = metrics.value("lens_budget_limit_usd", each), metrics.threshold(threshold.key, each)
        if limit and share and each.value / limit >= share:
            yield each


def _exceeded(metrics: Metrics) -> Iterator[Series]:
    return _past_share(metrics, "lens_budget_spent_usd", _SPENT)


def _at_risk(metrics: Metrics) -> list[Series]:
    exceeded = [each.labels for each in _exceeded(metrics)]
    return [
        each for each in _past_share(metrics, "lens_budget_projected_usd", _PROJECTED) if each.labels not in exceeded
    ]


ALERTS = [
    Alert(
        name="LensBudgetAtRisk",
        thresholds=[_PROJECTED],
        expr=f"""
        lens_budget_projected_usd and (lens_budget_projected_usd / lens_budget_limit_usd
          {_PROJECTED.reached(*_LABELS)})
        unless ({_EXCEEDED})
        """,
        condition=_at_risk,
        wait="15m",
        keep="30m",
        muted_by={"LensBudgetExceeded": " ".join(_LABELS)},
        subject="{name} budget",
        summary=Text("At this pace, {value:usd} will be spent, against {budget}.", budget=_budget()),
        action="Run `lens-exporter digest` to see what spends.",
        over=Text("Spending is no longer on course to pass {budget}.", budget=_budget()),
        page="/digest",
        meaning="The projection for the day or month reaches that share of a budget.",
        runbook="""
        - **Look:** the digest shows what spends. `lens-exporter models` shows cheaper routes.
        - **Stop:** spend less, or raise the amount under `budgets` or `daily_budgets`.
        """,
    ),
    Alert(
        name="LensBudgetExceeded",
        severity=Severity.CRITICAL,
        thresholds=[_SPENT],
        expr=f"\n        {_EXCEEDED}",
        condition=_exceeded,
        subject="{name} budget",
        summary=Text("{value:usd} is spent, against {budget}.", budget=_budget()),
        action="Run `lens-exporter digest` to see what spends. Only a limit on the key, at the vendor, is a hard cap.",
        over="The {period}'s budget for {name} has room again.",
        page="/digest",
        meaning="The spend reaches that share of a budget. It may be the vendor's figure, with use outside Hermes.",
        runbook="""
        - **Look:** compare the digest with the vendor's figure on the account's page.
        - **Stop:** for a hard cap, set a limit on the key at the vendor. Silence the alert until the period ends, or
          raise the budget.
        """,
    ),
    Alert(
        name="LensFleetBudgetExceeded",
        severity=Severity.CRITICAL,
        thresholds=[_SPENT],
        expr=f"""
        fleet:lens_budget_spent_usd:sum and (fleet:lens_budget_spent_usd:sum / fleet:lens_budget_limit_usd:min
          >= on () group_left () min({_SPENT.series}))
        """,
        condition=None,
        subject="{name} fleet budget",
        summary=Text(
            "All hosts together have spent {value:usd}, against {budget}.",
            budget=_budget("fleet:lens_budget_limit_usd:min"),
        ),
        action="Open the Cost dashboard to see which host spends.",
        over="The fleet's {period} budget for {name} has room again.",
        page="/digest",
        meaning="All hosts together have spent that share of a budget under `fleet_budgets` or `daily_fleet_budgets`.",
        runbook="""
        - **Look:** the Cost dashboard, host by host.
        - **Stop:** as for [LensBudgetExceeded](#lensbudgetexceeded).
        """,
    ),
    Alert(
        name="LensUnpricedUse",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_UNPRICED],
        expr=f"""
        sum without (model, provider, source, task, billing, lane) (
          increase(lens_tokens_total{{billing="unpriced"}}[1h])
        ) {_UNPRICED.reached()}
        """,
        condition=None,
        keep="1h",
        subject="{profile}",
        summary="Profile {profile} used {value:large} tokens with no known price in the last hour. "
        "No budget counts them.",
        action="Run `lens-exporter doctor`, which prints config lines that give the model a price.",
        over="Profile {profile} no longer uses much of a model with no known price.",
        page="/digest",
        meaning="So many unpriced tokens were used in an hour.",
        runbook="""
        - **Look:** `lens-exporter doctor` names the model, and prints config lines for it.
        - **Stop:** add it under `prices`, or under `subscriptions`.
        """,
    ),
]
