"""Budgets, and use that no budget can count."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Incident, Kind, Scope, Severity, Threshold
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Budgets"
_PERIOD = Choice("period", {"day": "from=today"}, "month=this")
# What was spent in the budget's period. Only the digest has the vendors' own figures.
BUDGET_PAGE = Choice(
    "scope",
    {
        "profile": Text("/spend?{period}&profile={name:url}&by=model", period=_PERIOD),
        "team": Text("/spend?{period}&by=team&about={name:url}", period=_PERIOD),
        "provider": Text("/digest?{period}&about={name:url}", period=_PERIOD),
    },
    Text("/spend?{period}&by=profile", period=_PERIOD),
)

_PROJECTED = Threshold("budget_projected_ratio", "100%", Kind.RATIO, Scope.HOST)
_SPENT = Threshold("budget_spent_ratio", "100%", Kind.STEPS, Scope.HOST)
_UNPRICED = Threshold("hourly_unpriced_tokens", "100k")
_NEWLY_CHARGED = Threshold("newly_charged_cost_usd", "0.01")

_LABELS = ("scope", "name", "period")
# Each step is told of once, so there is no reminder within a period.
_OF_HOST, _OF_FLEET = (Incident(name, _LABELS, reminder="31d") for name in ("budget", "fleet budget"))
_OVER = Text(
    "The {period}'s budget for {whose} has room again.", whose=Choice("scope", {"team": "team {name}"}, "{name}")
)
_FLEET_OVER = "The fleet's {period} budget for {name} has room again."
_WHAT_SPENDS = Choice("scope", {"team": "spend --by team,user --month this"}, "digest")
_SEE_DIGEST = Text("Run `lens-exporter {command}` to see what spends.", command=_WHAT_SPENDS)
_SEE_HOSTS = "Open the Cost dashboard to see which host spends."
_FLEET_SPENT, _FLEET_LIMIT = "fleet:lens_budget_spent_usd:sum", "fleet:lens_budget_limit_usd:min"
_EXCEEDED = f"""lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
          {_SPENT.reached(*_LABELS)})"""


def _budget(limit_metric: str = "lens_budget_limit_usd") -> Text:
    """As in "this month's budget of $300.00 for openrouter"."""
    return Text(
        "{when} budget{limit}{whose}",
        when=Choice("period", {"day": "today's"}, "this month's"),
        limit=Lookup(limit_metric, " ".join(_LABELS), " of {value:usd}"),
        whose=Choice("scope", {"all": "", "profile": " for profile {name}", "team": " for team {name}"}, " for {name}"),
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


def _step_of_host(name: str, severity: Severity, meaning: str) -> Alert:
    """Steps under 100% are warnings, and those over it are critical."""
    is_under = severity is Severity.WARNING

    def condition(metrics: Metrics) -> Iterator[Series]:
        for step in metrics.series("lens_budget_step_ratio"):
            spent, limit = (metrics.value(f"lens_budget_{figure}_usd", step) for figure in ("spent", "limit"))
            if (step.value < 1) == is_under and spent and limit and spent / limit >= step.value:
                yield step.with_value(spent / limit)

    return Alert(
        name=name,
        severity=severity,
        expr=f"""
        lens_budget_spent_usd / lens_budget_limit_usd
          >= ignoring (step) group_right () (lens_budget_step_ratio {"<" if is_under else ">"} 1)
        """,
        condition=condition,
        incident=_OF_HOST,
        muted_by={"LensBudgetExceeded": " ".join(_LABELS)} if is_under else {},
        subject="{name} budget",
        summary=Text(
            "{value:percent} of {budget} is spent{spent}.",
            budget=_budget(),
            spent=Lookup("lens_budget_spent_usd", " ".join(_LABELS), ": {value:usd}"),
        ),
        action=_SEE_DIGEST,
        over=_OVER,
        page=BUDGET_PAGE,
        meaning=meaning,
        runbook="- **Look** and **stop** as for [LensBudgetExceeded](#lensbudgetexceeded).",
    )


def _step_of_fleet(name: str, severity: Severity, like: str) -> Alert:
    is_under = severity is Severity.WARNING
    return Alert(
        name=name,
        severity=severity,
        expr=f"""
        {_FLEET_SPENT} / {_FLEET_LIMIT}
          >= ignoring (step) group_right ()
          min by (scope, name, period, step) (lens_fleet_budget_step_ratio {"<" if is_under else ">"} 1)
        """,
        condition=None,
        incident=_OF_FLEET,
        muted_by={"LensFleetBudgetExceeded": " ".join(_LABELS)} if is_under else {},
        subject="{name} fleet budget",
        summary=Text(
            "All hosts together have spent {value:percent} of {budget}{spent}.",
            budget=_budget(_FLEET_LIMIT),
            spent=Lookup(_FLEET_SPENT, " ".join(_LABELS), ": {value:usd}"),
        ),
        action=_SEE_HOSTS,
        over=_FLEET_OVER,
        page=BUDGET_PAGE,
        meaning=f"As `{like}`, for a fleet's budget.",
        runbook="- **Look** and **stop** as for [LensFleetBudgetExceeded](#lensfleetbudgetexceeded).",
    )


def _unpriced(metrics: Metrics) -> list[Series]:
    return metrics.reaching(_UNPRICED.key, summed(metrics.series("lens_hourly_unpriced_tokens"), "model"))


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
        action=_SEE_DIGEST,
        over=Text("Spending is no longer on course to pass {budget}.", budget=_budget()),
        page=BUDGET_PAGE,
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
        incident=_OF_HOST,
        muted_by={"LensBrakeHoldsBudget": " ".join(_LABELS)},
        subject="{name} budget",
        summary=Text("{value:usd} is spent, against {budget}.", budget=_budget()),
        action=Text("{look} Only a limit on the key, at the vendor, is a hard cap.", look=_SEE_DIGEST),
        over=_OVER,
        page=BUDGET_PAGE,
        meaning="The spend reaches that share of a budget. It may be the vendor's figure, with use outside Hermes.",
        runbook="""
        - **Look:** compare the digest with the vendor's figure on the account's page.
        - **Stop:** for a hard cap, set a limit on the key at the vendor. Or raise the budget.
        """,
    ),
    _step_of_host(
        "LensBudgetStep", Severity.WARNING, "The spend reaches a step under 100%, where `budget_spent_ratio` is a list."
    ),
    _step_of_host(
        "LensBudgetClimbing",
        Severity.CRITICAL,
        "The spend on an exceeded budget reaches a later step of that list, or has doubled again (`spend_climbing`).",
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
        incident=_OF_FLEET,
        subject="{name} fleet budget",
        summary=Text(
            "All hosts together have spent {value:usd}, against {budget}.",
            budget=_budget(_FLEET_LIMIT),
        ),
        action=_SEE_HOSTS,
        over=_FLEET_OVER,
        page=BUDGET_PAGE,
        meaning="All hosts together have spent that share of a budget under `fleet_budgets` or `daily_fleet_budgets`.",
        runbook="""
        - **Look:** the Cost dashboard, host by host.
        - **Stop:** as for [LensBudgetExceeded](#lensbudgetexceeded).
        """,
    ),
    _step_of_fleet("LensFleetBudgetStep", Severity.WARNING, like="LensBudgetStep"),
    _step_of_fleet("LensFleetBudgetClimbing", Severity.CRITICAL, like="LensBudgetClimbing"),
    Alert(
        name="LensModelNoLongerFree",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_NEWLY_CHARGED],
        expr=f"lens_newly_charged_cost_usd {_NEWLY_CHARGED.reached('model', 'provider')}",
        condition=lambda metrics: metrics.reaching(_NEWLY_CHARGED.key, metrics.series("lens_newly_charged_cost_usd")),
        subject="{model}",
        summary="Profile {profile}: the model {model} at {provider} was free, and has now cost {value:usd}.",
        action="Run `{hermes_p} model` to choose another, unless you meant to pay.",
        over="Profile {profile}: there will be no more word of the model {model} at {provider} having begun to cost.",
        page="/spend?days=1&profile={profile:url}&by=model&about={model:url}",
        meaning="A model whose use was free, or included in a plan, has cost that since. It ends a day after the first "
        "charge.",
        runbook="""
        - **Look:** the vendor's price list. A free period may have ended.
        - **Stop:** change the model, in cron jobs too.
        """,
    ),
    Alert(
        name="LensUnpricedUse",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_UNPRICED],
        expr=f"sum without (model) (lens_hourly_unpriced_tokens) {_UNPRICED.reached()}",
        condition=_unpriced,
        keep="1h",
        muted_by={"LensImpossiblePrice": "profile"},
        subject="{profile}",
        summary=Text(
            "Profile {profile} used {value:large} tokens with no known price in the last hour{leader}. "
            "No budget counts them.",
            leader=Lookup("lens_hourly_unpriced_tokens", "profile", ", {value:large} of them on the model {model}"),
        ),
        action="Run `lens-exporter doctor`, which prints config lines that give the model a price.",
        over="Profile {profile} no longer uses much of a model with no known price.",
        page="/spend?days=7&profile={profile:url}&by=model",
        meaning="So many unpriced tokens were used in an hour.",
        runbook="""
        - **Look:** `lens-exporter doctor` names the model, and prints config lines for it.
        - **Stop:** add it under `prices`, or under `subscriptions`.
        """,
    ),
]
