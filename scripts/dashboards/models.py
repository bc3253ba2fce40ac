"""Which model finishes its work, how its API behaves, and whether it follows your rules."""

from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import NOT_SERVED, graph, tile
from scripts.dashboards.promql import ALL, FULL_EXPORTERS, By, increase, or_zero, series
from scripts.dashboards.style import (
    AMOUNT,
    CASH,
    COUNT,
    FAILURE_SHARE,
    FINE_SHARE,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    USD,
    tint,
)
from scripts.dashboards.tables import INSTANCE, Figure, Label, Page, table

_MODEL = By("model")
_NAME = Label("Model", "model", width=260)
_WINDOW = "the last 30 days, or the configured reliability window"
_NO_VERDICTS = "No model has had a task in the reliability window, or the exporter uses the lean preset."
_FAILED = 'result!="ok"'


def _part(by: By, name: str, part: str, *whole: str) -> str:
    """0, not absent, where only the whole has series."""
    return f"({by.sum(series(name, part))} or 0 * {by.sum(series(name, *whole))})"


def _bound(failures: str, trials: str) -> str:
    """The upper end of the 95% Wilson interval. The exporter's own bounds cannot be added across instances."""
    spread = f"1.96 * sqrt({failures} * (1 - {failures} / {trials}) + 1.96 ^ 2 / 4)"
    return f"({failures} + 1.96 ^ 2 / 2 + {spread}) / ({trials} + 1.96 ^ 2)"


def _past_floor(expression: str, ratio: str, by: By = _MODEL) -> str:
    """The exporter serves its own ratio only where there are enough samples, by the configured floor."""
    return f"{expression} and on ({by.labels}) {series(ratio)}"


_JUDGED = 'status=~"clean|recovered|completed|abandoned"'
_TASKS = f"({_MODEL.sum(series('lens_model_tasks', _JUDGED))} > 0)"
_ABANDONED = _part(_MODEL, "lens_model_tasks", 'status="abandoned"', _JUDGED)
_BOUND = _past_floor(_bound(_ABANDONED, _TASKS), "lens_home_model_failure_bound_ratio")
_ATTEMPTS = _MODEL.sum(series("lens_model_api_attempts"))
_SESSIONS = _MODEL.sum(series("lens_model_sessions"))

_RELIABILITY = table(
    "Which model finishes its work, best first",
    f"Over {_WINDOW}; the best record comes first. A task is one session's work on one main model, and is abandoned "
    "if it ended on an API error. The bar is the highest rate of that which the counts allow, with 95% confidence, so "
    "a short record looks worse than a long one. A dash means too few samples. Finished does not mean correct.",
    _MODEL,
    f"2 - ({_BOUND}) or 0 * {_SESSIONS}",
    [
        _NAME,
        Figure("Abandons at most", _BOUND, FINE_SHARE, bar=0.5, scale=FAILURE_SHARE, width=220),
        Figure("Tasks", _TASKS, COUNT),
        Figure("Abandoned", _ABANDONED, COUNT),
        Figure("Recovered", _part(_MODEL, "lens_model_tasks", 'status="recovered"', _JUDGED), COUNT),
        Figure("Sessions", _SESSIONS, COUNT),
        Figure(
            "Retried by you",
            _past_floor(
                _MODEL.share(series("lens_model_retried_sessions"), series("lens_model_sessions")),
                "lens_home_model_retry_ratio",
            ),
            FINE_SHARE,
        ),
        Figure("API attempts", _ATTEMPTS, COUNT),
        Figure(
            "API errors",
            _past_floor(
                f"{_part(_MODEL, 'lens_model_api_attempts', _FAILED)} / ({_ATTEMPTS} > 0)",
                "lens_home_model_api_error_ratio",
            ),
            FINE_SHARE,
            scale=FAILURE_SHARE,
        ),
        Figure("Fallbacks", _MODEL.sum(series("lens_model_api_fallbacks")), COUNT),
    ],
    empty=_NO_VERDICTS,
)

_ROUTE = By("instance, model, provider, candidate, evidence")
_SAVING = _ROUTE.max(series("lens_home_cheaper_route_saving_usd"))
_ROUTES = table(
    "Cheaper models for the same work",
    f"The cash that the same tokens would have saved on another model with a record, over {_WINDOW}. Rows are "
    "alternatives: never add them up. They cover a whole home, whichever profiles are chosen.",
    _ROUTE,
    _SAVING,
    [
        Label("Instead of", "model"),
        Label("At", "provider"),
        Label("Use", "candidate"),
        Figure("Would have saved", _SAVING, USD, scale=tint(CASH)),
        Label(
            "Its record",
            "evidence",
            words={
                "as_reliable": ("As reliable", GOOD),
                "current_unproven": ("Too few tasks to compare", PLAIN),
                "less_reliable": ("Less reliable", NOTABLE),
            },
        ),
        INSTANCE,
    ],
    empty="No model with a long enough record would have saved much.",
)

_RULE, _RULE_BOUND = By("rule, model"), "lens_rule_failure_bound_ratio"
_VERDICTS = series("lens_rule_verdicts")
_GRADED = f"({_RULE.sum(_VERDICTS)} > 0)"
_BROKEN = _part(_RULE, "lens_rule_verdicts", 'verdict="fail"')
_RULES = table(
    "Which model breaks your rules, worst first",
    f"Finished turns that each instruction rule applied to, over {_WINDOW}. The bar is the highest rate of breaking "
    "it that the counts allow, with 95% confidence. A dash means too few turns.",
    _RULE,
    f"{_BROKEN} / {_GRADED}",
    [
        Label(
            "Rule",
            "name",
            source=f"{_RULE.sum(_VERDICTS)} * on (rule) group_left (name) {By('rule').top(series('lens_rule_info'))}",
            page=Page("/rules/{rule}", _VERDICTS),
        ),
        Label("Model", "model"),
        Figure("Turns", _GRADED, COUNT, width=120),
        Figure("Broke it", _BROKEN, COUNT, width=120),
        Figure("Rate", _past_floor(f"{_BROKEN} / {_GRADED}", _RULE_BOUND, _RULE), FINE_SHARE, width=120),
        Figure(
            "Breaks it at most",
            _past_floor(_bound(_BROKEN, _GRADED), _RULE_BOUND, _RULE),
            FINE_SHARE,
            bar=1,
            scale=FAILURE_SHARE,
        ),
    ],
    empty="No rule has graded a turn. Instruction rules go in the exporter's config.",
)

_LATENCY = increase("lens_api_latency_seconds_bucket")
_LATENCIES = table(
    "Latency, slowest first",
    "Of the successful calls in Hermes's log, with their retries. The times are estimates from buckets.",
    _MODEL,
    _MODEL.quantile(0.5, _LATENCY),
    [
        _NAME,
        Figure("Half take under", _MODEL.quantile(0.5, _LATENCY), SECONDS),
        Figure("95% take under", _MODEL.quantile(0.95, _LATENCY), SECONDS),
        Figure("Calls measured", _MODEL.sum(increase("lens_api_latency_seconds_count")), COUNT),
    ],
    empty="Hermes's log has no model call in this time range, or the exporter uses the lean preset.",
)

_ERROR_COUNTER, _NO_ERRORS = "lens_api_errors_total", "No call to a model failed in this time range."
_PROVIDER, _KIND = By("provider"), By("model, provider, kind")
_ERROR_COUNT = f"{_KIND.sum(increase(_ERROR_COUNTER))} > 0"
_ERRORS = table(
    "API errors, commonest first",
    "Failed attempts to call a model. The lean preset has only their provider.",
    _KIND,
    _ERROR_COUNT,
    [_NAME, Label("Provider", "provider"), Label("Kind", "kind"), Figure("Attempts", _ERROR_COUNT, COUNT)],
    empty=_NO_ERRORS,
)

DASHBOARD = Dashboard(
    "models",
    "Models",
    "Which model finishes its work, and follows your rules?",
    "7d",
    [
        Line(
            4,
            tile(
                "Best model abandons at most",
                f"The model with the lowest bound on abandoned tasks, over {_WINDOW}.",
                f"bottomk(1, {_BOUND})",
                FINE_SHARE,
                empty="Too few tasks to tell",
                scale=tint(GOOD),
                caption="{{model}}",
            ),
            tile(
                "Tasks abandoned",
                f"The share of all models' tasks that ended on an API error, over {_WINDOW}.",
                f"sum({_ABANDONED}) / sum({_TASKS})",
                FINE_SHARE,
                empty="No tasks",
                caption="all models",
                scale=FAILURE_SHARE,
            ),
            tile(
                "Median latency, in the range",
                "Of successful calls in the dashboard's time range, with their retries. An estimate from buckets.",
                ALL.quantile(0.5, _LATENCY),
                SECONDS,
                empty="No logged calls",
                caption="all models",
            ),
            tile(
                "Cheaper models could save",
                f"The best saving on each route where the cheaper model is as reliable, over {_WINDOW}.",
                or_zero(ALL.sum(series("lens_home_saving_usd", 'evidence="proven"')), FULL_EXPORTERS),
                USD,
                caption="with as good a record",
                empty=NOT_SERVED,
                scale=tint(CASH),
            ),
            tile(
                "Rule checks failed",
                f"The share of instruction rules' verdicts that were a failure, over {_WINDOW}.",
                f"sum({_BROKEN}) / sum({_GRADED})",
                FINE_SHARE,
                empty="No verdicts",
                caption="all rules and models",
                scale=FAILURE_SHARE,
            ),
            widths=[5, 4, 5, 5, 5],
        ),
        Line(11, _RELIABILITY),
        Line(8, _RULES),
        Line(6, _ROUTES),
        "In the dashboard's time range",
        Line(
            8,
            graph(
                "Calls per hour, by model",
                "Successful calls, helper tasks included.",
                {"{{model}}": _MODEL.hourly("lens_model_calls_total")},
                AMOUNT,
                empty="No model was called in this time range.",
            ),
            graph(
                "API errors per hour, by provider",
                "Failed attempts to call a model. Each retry is an attempt.",
                {"{{provider}}": _PROVIDER.hourly(_ERROR_COUNTER)},
                AMOUNT,
                empty=_NO_ERRORS,
            ),
        ),
        Line(8, _LATENCIES, _ERRORS),
    ],
)
