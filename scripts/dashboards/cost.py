"""Where the money and the tokens went."""

from grafana_foundation_sdk.builders.table import Panel

from scripts.dashboards import usage
from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import NOT_SERVED, graph, tile
from scripts.dashboards.promql import ALL, FULL_EXPORTERS, By, increase, or_zero, rate, series, zero_for
from scripts.dashboards.style import (
    CASH,
    COUNT,
    GOOD,
    LANES,
    NOTABLE,
    PLAIN,
    SHARE,
    SUBSCRIPTION,
    TOKENS,
    UNPRICED,
    USD,
    tint,
)
from scripts.dashboards.tables import Figure, Label, Page, table

_IN_WINDOW = 'window="$window"'
_WITH_BASIS = series("lens_window_cost_usd", _IN_WINDOW, 'basis!=""')
_REPORTED = series("lens_window_cost_usd", _IN_WINDOW, 'basis="actual"')


def _tokens(*matchers: str) -> str:
    return series("lens_window_tokens", _IN_WINDOW, *matchers)


def _totals(title: str, *labels: Label) -> Panel:
    by = By(", ".join(label.name for label in labels))
    cash, tokens = by.sum(usage.cash("$window")), by.sum(_tokens(f'{labels[-1].name}!=""'))
    return table(
        title + ", ${window:text} (* at list price, not cash)",
        "Only the first figure is cash. The next two are what subscription use and unpriced use would cost at list "
        "price; a dash means no such use, or no known price. Then the tokens in each of the four lanes.",
        by,
        f"({cash} > 0 or -1 / {tokens}) and {tokens} > 0",  # by cash, and then by tokens
        [
            *labels,
            Figure("Cash", cash, USD, scale=tint(CASH)),
            Figure("Subscription*", by.sum(usage.list_price("included", "$window")), USD, scale=tint(SUBSCRIPTION)),
            Figure("Unpriced*", by.sum(usage.list_price("unpriced", "$window")), USD, scale=tint(UNPRICED)),
            Figure("Calls", by.sum(series("lens_window_model_calls", _IN_WINDOW)), COUNT),
            *(Figure(text, by.sum(_tokens(f'lane="{lane}"')), TOKENS) for lane, (text, _) in LANES.items()),
            Figure("Cache hits", usage.cache_hits(by, "$window"), SHARE, bar=1, scale=tint(GOOD), width=140),
        ],
        empty="No model was used in this period, or the exporter uses the lean preset.",
    )


def _ranking(label: str, description: str, counter: str) -> Panel:
    by = By(label)
    spent = increase(counter, f'{label}!=""')
    cash = f"{by.sum(spent)} > 0"
    return table(
        f"Cash by {label}",
        description,
        by,
        cash,
        [
            Label(label.capitalize(), label),
            Figure("Cash", cash, USD, scale=tint(CASH), width=90),
            Figure("Share", f"{by.sum(spent)} / scalar({ALL.sum(spent)})", SHARE, bar=1),
        ],
        empty="No cash was spent in this time range, or the exporter uses the lean preset.",
    )


_CONVERSATION = By("instance, profile, conversation")
_SESSIONS = series("lens_conversation_sessions")
_CASH, _LIST_PRICE = (_CONVERSATION.sum(series(f"lens_conversation_{name}_usd")) for name in ("cost", "list_price"))
_CONVERSATIONS = table(
    "Costliest conversations",
    "Each profile's five costliest of the last 30 days, or of the configured reliability window. A conversation is a "
    "session with its continuations, branches and subagents. List price is not cash, but counts toward the order.",
    _CONVERSATION,
    f"{_CASH} + {_LIST_PRICE} or {_CASH} or {_LIST_PRICE}",
    [
        Label("First session", "conversation", page=Page("/sessions/{profile}/{conversation}", _SESSIONS), width=215),
        Label("Profile", "profile"),
        Figure("Cash", _CASH, USD, scale=tint(CASH)),
        Figure("List price", _LIST_PRICE, USD, scale=tint(SUBSCRIPTION)),
        Figure("Sessions", _CONVERSATION.sum(_SESSIONS), COUNT),
    ],
    empty="No conversation has a known cost yet, or the exporter uses the lean preset.",
)

_FINDING = By("instance, profile, session, finding, subject")
_FINDING_INFO = series("lens_cost_finding_info")
_AT_STAKE = _FINDING.max(series("lens_cost_finding_usd"))
_FINDINGS = table(
    "Why they cost so much",
    "Findings about the dearest session of each conversation, with the Hermes setting that governs each. The dollars "
    "are cash and list price alike, and findings overlap, so do not add them up.",
    _FINDING,
    f"{_AT_STAKE} or 0 * {_FINDING.max(_FINDING_INFO)}",
    [
        Label("Session", "session", page=Page("/sessions/{profile}/{session}", _FINDING_INFO), width=215),
        Label(
            "Finding",
            "finding",
            words={
                "context_rereads": ("Long context, read again", PLAIN),
                "cache_misses": ("Cache misses", PLAIN),
                "heavy_tool_results": ("Heavy tool results", PLAIN),
                "helper_task_cost": ("Costly helper task", PLAIN),
                "long_session": ("Long session", PLAIN),
            },
            width=185,
        ),
        Label("Tool or task", "subject", width=115),
        Figure("Worth", _AT_STAKE, USD, width=80),
        Label("Hermes setting", "setting", source=_FINDING_INFO),
    ],
    empty="No costly session has a finding, or the exporter uses the lean preset.",
)

_MODEL = By("profile, model")
_UNSTORED_CALLS = f"{_MODEL.sum(series('lens_unstored_model_calls'))} > 0"
_UNSTORED_PRICE = _MODEL.sum(series("lens_unstored_price_usd"))
_IMPOSSIBLE = _MODEL.sum(series("lens_impossible_cost_usd"))
_LEFT_OUT = table(
    "Left out of every total",
    "Calls that Hermes logged and never stored, of all time, priced by your config or else by the list. Disbelieved "
    "is what Hermes recorded in the last 24 hours at a price that cannot be true: that use counts as unpriced.",
    _MODEL,
    f"{_IMPOSSIBLE} or {_UNSTORED_PRICE} > 0 or 0 * ({_UNSTORED_CALLS})",
    [
        Label("Model", "model", width=260),
        Label("Profile", "profile"),
        Figure("Unstored calls", _UNSTORED_CALLS, COUNT),
        Figure("Their tokens", _MODEL.sum(series("lens_unstored_tokens")), TOKENS),
        Figure("Their price", _UNSTORED_PRICE, USD),
        Figure("Disbelieved", zero_for(_UNSTORED_CALLS, _IMPOSSIBLE), USD, scale={None: PLAIN, 0.001: NOTABLE}),
    ],
    empty="Hermes stored every call that it logged, or the exporter uses the lean preset.",
)

DASHBOARD = Dashboard(
    "cost",
    "Cost",
    "Where did the money and the tokens go?",
    "7d",
    [
        Line(
            4,
            usage.cash_tile("Cash, ${window:text}", "$window"),
            usage.subscription_tile("Subscription, ${window:text}", "$window"),
            usage.unpriced_tile(),
            usage.cache_tile("Cache hits, ${window:text}", "$window"),
            tile(
                "Estimated",
                "The share of the period's cash that Hermes estimated, or that your own prices give. The provider "
                "reported the rest. Quotas and budgets has the vendors' own totals.",
                f"1 - ({ALL.sum(_REPORTED)} or vector(0)) / ({ALL.sum(_WITH_BASIS)} > 0)",
                SHARE,
                empty="No cash, or lean preset",
                caption="of the cash",
            ),
            tile(
                "No usage recorded",
                "Sessions, of all time, that have messages but no recorded usage. No figure here includes them.",
                or_zero(ALL.sum(series("lens_unmetered_sessions")), FULL_EXPORTERS),
                COUNT,
                caption="sessions, of all time",
                empty=NOT_SERVED,
            ),
        ),
        Line(11, _totals("By model", Label("Model", "model", width=260), Label("Provider", "provider", width=130))),
        Line(8, _totals("By profile", Label("Profile", "profile", width=390))),
        Line(5, _LEFT_OUT),
        "In the dashboard's time range",
        Line(8, usage.cash_graph("model"), usage.cash_graph("profile")),
        Line(
            7,
            usage.billing_graph(),
            usage.lanes_graph(),
            graph(
                "Cache hits",
                usage.CACHE_HITS,
                {
                    "Share of prompt tokens": ALL.share(
                        rate("lens_tokens_total", usage.CACHE_READ), rate("lens_tokens_total", usage.PROMPT)
                    )
                },
                SHARE,
                empty=usage.NO_USE,
                stacked=False,
            ).max(1),
        ),
        Line(
            7,
            _ranking("project", "A project is the base name of a session's folder.", "lens_project_cost_usd_total"),
            _ranking("source", "Where the sessions ran: a terminal, cron, a chat platform.", "lens_cost_usd_total"),
            _ranking("task", "The main work, and helper tasks such as compression.", "lens_cost_usd_total"),
        ),
        "Conversations",
        Line(9, _CONVERSATIONS, _FINDINGS, widths=[10, 14]),
    ],
    [usage.PERIOD],
)
