"""What is left of each quota, balance and budget."""

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.builders.table import Panel

from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import graph, tile
from scripts.dashboards.promql import By, count, freshest, held, series, since, until, zero_for
from scripts.dashboards.style import (
    ANY_IS_BAD,
    BAD,
    CASH,
    COUNT,
    FULLNESS,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    SHARE,
    USD,
    Unit,
    Words,
    tint,
)
from scripts.dashboards.tables import INSTANCE, PROFILE, Column, Figure, Label, Page, table

_ACCOUNT = By("vendor, account")
_QUOTA, _BALANCE = _ACCOUNT.plus("quota"), _ACCOUNT.plus("unit")
_BUDGET = By("instance, scope, name, period")
_READ_AT = series("lens_vendor_last_success_timestamp_seconds")
_ACCOUNT_PATH = "/accounts/{vendor}/{account}"
_USED = held(_QUOTA.max(freshest("lens_quota_used_ratio")))
_QUOTAS = series("lens_quota_used_ratio")
_ALERT_AT = _ACCOUNT("min", 'lens_alert_threshold{instance=~"$instance", threshold="quota_used_ratio"}')
_VENDOR = Label("Vendor", "vendor", width=125)
_WHY_NONE = "The Accounts table in Quotas and budgets says what was asked."
_MONEY = Unit("locale", 2)

_PACES: Words = {
    "early": ("Too early to say", PLAIN),
    "on_pace": ("On pace", GOOD),
    "watch": ("A little fast", NOTABLE),
    "over_pace": ("Too fast", BAD),
}
_STATUSES: Words = {
    "ok": ("OK", GOOD),
    "expired": ("Login expired", NOTABLE),
    "unauthorized": ("Key refused", BAD),
    "lacks_permission": ("Key lacks the permission", PLAIN),
    "rate_limited": ("Rate limited", NOTABLE),
    "unreachable": ("Unreachable", NOTABLE),
    "bad_reply": ("Reply not understood", NOTABLE),
    "opt_in_needed": ("Needs your opt-in", PLAIN),
    "unreadable": ("Credential unreadable", PLAIN),
}


def _account(source: str) -> Label:
    return Label("Account", "account", page=Page(_ACCOUNT_PATH, source), width=125)


def _budget(name: str) -> str:
    """Another profile's own budget is left out; those of a provider or of the whole home stay."""
    chosen = series(f"lens_budget_{name}", 'scope!="profile"'), series(f"lens_budget_{name}", 'name=~"$profile"')
    return _BUDGET.max(" or ".join(chosen))


def _budget_figure(name: str) -> str:
    return _BUDGET.max(series(f"lens_budget_{name}"))


_BUDGET_USED = f"{_budget_figure('spent_usd')} / {_budget('limit_usd')}"


def fullest_quota_tile() -> stat.Panel:
    return tile(
        "Fullest quota",
        "The highest share used among the vendors' allowance windows.",
        f"topk(1, {_USED})",
        SHARE,
        caption="{{vendor}} {{quota}}",
        empty="None reported",
        scale=FULLNESS,
    )


def quota_table(*, detailed: bool) -> Panel:
    def countdown(name: str) -> str:
        return until(_QUOTA.max(freshest(f"lens_quota_{name}_timestamp_seconds")))

    def top(label: str, width: int) -> Label:
        return Label(f"Top {label}", label, source=freshest(f"lens_quota_{label}_share_ratio"), width=width)

    details: list[Column] = [
        Label("Pace", "pace", source=freshest("lens_quota_pace_info"), words=_PACES, width=130),
        Figure(
            "Alert at", f"{_QUOTA.max(_QUOTAS)} ^ 0 * on (vendor, account) group_left () {_ALERT_AT}", SHARE, width=80
        ),
        top("profile", 110),
        top("project", 140),
        top("model", 240),
    ]
    return table(
        "Quotas",
        "Each account's freshest reading, fullest first. A time to run out is given only where the pace so far "
        "empties the quota well before its reset."
        + (" The top users are by tokens, on the instance that gave the reading." if detailed else ""),
        _QUOTA,
        _USED,
        [
            _VENDOR,
            _account(freshest("lens_quota_used_ratio")),
            Label("Quota", "quota", width=110),
            Figure("Used", _USED, SHARE, bar=1, scale=FULLNESS),
            Figure("Resets in", countdown("reset"), SECONDS, width=100),
            Figure("Runs out in", countdown("exhaustion"), SECONDS, scale=tint(BAD), width=100),
            *(details if detailed else []),
        ],
        empty=f"No vendor reports a quota. {_WHY_NONE}",
    )


def _next_alert() -> Figure:
    """The step at which a budget counts as exceeded is a threshold, and the others have series of their own."""
    exceeded_at = 'lens_alert_threshold{instance=~"$instance", threshold="budget_spent_ratio"}'
    steps = f"{series('lens_budget_step_ratio')} or 0 * {_BUDGET_USED} + on (instance) group_left () {exceeded_at}"
    ahead = f"({steps}) > on ({_BUDGET.labels}) group_left () ({_BUDGET_USED})"
    return Figure("Next alert at", _BUDGET.min(ahead), SHARE, width=110)


def budget_table(*, detailed: bool, teams_only: bool = False) -> Panel:
    of_teams = series("lens_budget_limit_usd", 'scope="team"')
    example = "teams: {payments: 200}" if teams_only else "all: 300"
    crossing = until(_budget_figure("crossing_timestamp_seconds"))
    details: list[Column] = [
        Figure("Limit reached in", zero_for(f"{_BUDGET_USED} >= 1", crossing), SECONDS, scale=tint(BAD), width=130),
        Label(
            "Figure from",
            "source",
            source=series("lens_budget_source_info"),
            words={
                "vendor": ("The vendor", PLAIN),
                "drawdown": ("The balance's fall", PLAIN),
                "local": ("Hermes", PLAIN),
                "mixed": ("Vendors and Hermes", PLAIN),
            },
        ),
        Label("Scope", "scope", width=90),
    ]
    return table(
        "Teams' budgets" if teams_only else "Budgets",
        "As each instance sees them: never add rows up. The spend is the vendor's own figure where there is one, "
        "so it can be more than Hermes recorded. The forecast is for the end of the period, at the present pace.",
        _BUDGET,
        f"{_BUDGET_USED} and {_BUDGET.max(of_teams)}" if teams_only else _BUDGET_USED,
        [
            Label("Budget", "name", width=95),
            Label("Per", "period", width=65),
            Figure("Used", _BUDGET_USED, SHARE, bar=1, scale=FULLNESS),
            Figure("Spent", _budget_figure("spent_usd"), USD, scale=tint(CASH), width=80),
            Figure("Limit", _budget_figure("limit_usd"), USD, width=80),
            Figure("Forecast", _budget_figure("projected_usd"), USD, width=80),
            Label(
                "State",
                "state",
                source=series("lens_budget_state") + " == 1",
                words={"ok": ("OK", GOOD), "at_risk": ("At risk", NOTABLE), "over": ("Over", BAD)},
                width=70,
            ),
            *([_next_alert()] if detailed or teams_only else []),
            *(details if detailed else []),
            INSTANCE,
        ],
        empty=f"No budget is set. Budgets go in the exporter's config, as in budgets: {{{example}}}",
    )


def _billed_tile(title: str, period: str) -> stat.Panel:
    in_period = f'period="{period}"'
    # Within a period the figure only rises, so the largest is the freshest. A replaced key has one, but no reading.
    accounts = _ACCOUNT.max(series("lens_budget_account_spend_usd", in_period))
    return tile(
        title,
        "Each vendor account's own figure, taken once however many instances share it, plus the cash that no such "
        "figure covers. It is as old as the vendors' readings, and the choice of profile does not narrow it.",
        f"(sum({accounts}) or vector(0)) + sum({series('lens_budget_uncovered_spend_usd', in_period)})",
        USD,
        scale=tint(CASH),
        caption="by vendors, else by Hermes",
    )


_LEFT = held(_BALANCE.max(freshest("lens_vendor_balance")))
_LASTS = until(_BALANCE.max(freshest("lens_vendor_balance_exhaustion_timestamp_seconds")))
_BALANCES = table(
    "Balances",
    "Each account's freshest reading, in its own unit. The one that runs out first, at this month's pace, comes first.",
    _BALANCE,
    f"(1 / (1 + {_LASTS}) or 0 * {_BALANCE.max(series('lens_vendor_balance'))}) and ({_LEFT})",
    [
        _VENDOR,
        _account(freshest("lens_vendor_balance")),
        Figure("Left", _LEFT, _MONEY),
        Label("Unit", "unit", width=80),
        Figure("Used this month", _BALANCE.max(freshest("lens_vendor_balance_drawdown", 'window="month"')), _MONEY),
        Figure("Runs out in", _LASTS, SECONDS),
    ],
    empty=f"No vendor reports a balance. {_WHY_NONE}",
)

_SPEND = held(_ACCOUNT.max(freshest("lens_vendor_spend_usd", 'window="month"')))
_RECORDED = _ACCOUNT.sum(series("lens_vendor_local_spend_usd", 'window="month"'))
_BILLS = table(
    "The vendor's figure against Hermes's, this month",
    "The vendor's freshest figure, beside the cash that the account's profiles recorded on all chosen instances. The "
    "rest is use from outside Hermes, or an estimate that is too low.",
    _ACCOUNT,
    _SPEND,
    [
        _VENDOR,
        _account(_READ_AT),
        Figure("Vendor says", _SPEND, USD, scale=tint(CASH)),
        Figure("Hermes recorded", _RECORDED, USD, scale=tint(CASH)),
        Figure("Explained", f"{_RECORDED} / (({_SPEND}) > 0)", SHARE, bar=1),
    ],
    empty=f"No vendor reports this month's spend in dollars. {_WHY_NONE}",
)

_POLLED = By("instance, vendor, account")
_LACKS_PERMISSION = f'label_replace({series("lens_vendor_lacks_permission")}, "status", "lacks_permission", "", "")'
_STATUS = f"{_LACKS_PERMISSION} or on ({_POLLED.labels}) {series('lens_vendor_status')} == 1"
_OK = series("lens_vendor_status", 'status="ok"')
_EXTRA = series("lens_vendor_extra_usage_spent")
_ACCOUNTS = table(
    "Accounts",
    "How each instance's last request went, those with a problem first. After a failure the last figures stay, so "
    "mind their age. Extra usage is cash spent beyond a plan.",
    _POLLED,
    held(f"1 - {_POLLED.max(_OK)}"),
    [
        _VENDOR,
        _account(_OK),
        Label("Status", "status", source=_STATUS, words=_STATUSES),
        Figure("Age of the reading", since(_POLLED.max(_READ_AT)), SECONDS),
        Label("Plan", "plan", source=series("lens_vendor_plan_info")),
        Figure("Extra usage", _POLLED.max(_POLLED.top(_EXTRA)), _MONEY, scale=tint(CASH)),
        Label("Unit", "unit", source=_EXTRA, width=80),
        INSTANCE,
    ],
    empty="Hermes holds no credential of a known vendor, or the exporter runs with --no-collector.vendors.",
)

_POOL = By("instance, profile, provider")


def _keys(status: str) -> str:
    return _POOL.sum(series("lens_pool_keys", f'status="{status}"'))


_POOLS = table(
    "Keys in Hermes's credential pools",
    "As Hermes has marked them, which needs no request. The pool with the fewest working keys comes first. A resting "
    "key is tried again at its reset, and a dead one never.",
    _POOL,
    f"0 - {_keys('ok')}",
    [
        Label("Provider", "provider"),
        PROFILE,
        Figure("Working", _keys("ok"), COUNT, scale={None: PLAIN, 0: BAD, 1: GOOD}),
        Figure("Resting", _keys("exhausted"), COUNT, scale={None: PLAIN, 1: NOTABLE}),
        Figure("Dead", _keys("dead"), COUNT, scale={None: PLAIN, 1: BAD}),
        Figure("First reset in", until(_POOL.min(series("lens_pool_reset_timestamp_seconds"))), SECONDS),
        Figure("Last HTTP error", _POOL.max(series("lens_pool_last_error_code")), COUNT),
        INSTANCE,
    ],
    empty="No chosen profile has a credential pool.",
)

_FLEET_SPENT, _FLEET_LIMIT = "fleet:lens_budget_spent_usd:sum", "fleet:lens_budget_limit_usd:min"
_FLEET = By("scope, name, period")
_FLEET_USED = _FLEET.max(f"{_FLEET_SPENT} / {_FLEET_LIMIT}")
_FLEET_BUDGETS = table(
    "Budgets for all instances together",
    "Whichever instances are chosen. A shared account counts once, and an instance that sleeps keeps its spend.",
    _FLEET,
    _FLEET_USED,
    [
        Label("Budget", "name", width=95),
        Label("Per", "period", width=65),
        Figure("Used", _FLEET_USED, SHARE, bar=1, scale=FULLNESS),
        Figure("Spent", _FLEET.max(_FLEET_SPENT), USD, scale=tint(CASH)),
        Figure("Limit", _FLEET.max(_FLEET_LIMIT), USD),
    ],
    empty="This needs fleet_budgets in the exporters' config, and recording.rules.yml in Prometheus.",
)

DASHBOARD = Dashboard(
    "quotas",
    "Quotas and budgets",
    "What will run out, and when?",
    "24h",
    [
        Line(
            4,
            fullest_quota_tile(),
            tile(
                "Quotas that will run out",
                "Quotas that, at the pace so far, will be empty well before they reset.",
                count(held(freshest("lens_quota_exhaustion_timestamp_seconds"))),
                COUNT,
                caption="before they reset",
                scale=ANY_IS_BAD,
            ),
            tile(
                "First balance runs out in",
                "At this month's pace.",
                f"bottomk(1, {held(_LASTS)})",
                SECONDS,
                caption="{{vendor}}",
                empty="None is falling",
            ),
            tile(
                "Fullest budget",
                "The highest share spent among the budgets of the chosen instances.",
                f"topk(1, {_BUDGET_USED})",
                SHARE,
                caption="{{name}}, per {{period}}",
                empty="No budget is set",
                scale=FULLNESS,
            ),
            _billed_tile("Spent today", "day"),
            _billed_tile("Spent this month", "month"),
        ),
        Line(10, quota_table(detailed=True)),
        Line(7, budget_table(detailed=True)),
        Line(7, _BALANCES, _BILLS),
        Line(
            9,
            graph(
                "Quotas used",
                "Each account's freshest reading. A line falls when its quota resets.",
                {"{{vendor}} {{account}} {{quota}}": _USED},
                SHARE,
                empty="No vendor reported a quota in this time range.",
                stacked=False,
            )
            .axis_soft_max(1)
            .max_data_points(720),
            graph(
                "Budgets used",
                "The highest share that any chosen instance sees. A line falls when its day or month ends.",
                {"{{name}} per {{period}}": By("scope, name, period").max(_BUDGET_USED)},
                SHARE,
                empty="No budget was set in this time range.",
                stacked=False,
            )
            .axis_soft_max(1)
            .max_data_points(720),
        ),
        Line(8, _ACCOUNTS),
        Line(4, _POOLS),
        Line(4, _FLEET_BUDGETS),
    ],
)
