"""Which model finishes its work, how its API behaves, and whether it follows your rules."""

from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import graph, tile
from scripts.dashboards.promql import ALL, By, active, increase, or_zero, rate, series
from scripts.dashboards.style import (
    AMOUNT,
    BAD,
    CASH,
    COUNT,
    FAILURE_SHARE,
    FINE_SHARE,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    USD,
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
    "Which model finishes its work",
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
        Figure("Would have saved", _SAVING, USD, scale={None: CASH}),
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

_RULE = By("rule, model")
_VERDICTS = series("lens_rule_verdicts")
_GRADED = f"({_RULE.sum(_VERDICTS)} > 0)"
_BROKEN = _part(_RULE, "lens_rule_verdicts", 'verdict="fail"')
_RULES = table(
    "Which model follows your rules",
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
        Figure("Broke it", _BROKEN, COUNT, scale={None: GOOD, 1: BAD}, width=120),
        Figure(
            "Breaks it at most",
            _past_floor(_bound(_BROKEN, _GRADED), "lens_rule_failure_bound_ratio", _RULE),
            FINE_SHARE,
            bar=1,
            scale=FAILURE_SHARE,
        ),
    ],
    empty="No rule has graded a turn. Instruction rules go under `rules` in the exporter's config.",
)

_LATENCY = "lens_api_latency_seconds_bucket"
_NO_LOG = "Hermes's log has no model call in this time range, or the exporter uses the lean preset."

_ERRORS = By("provider, kind")

DASHBOARD = Dashboard(
    "models",
    "Models",
    "Which model finishes its work, and follows your rules?",
    "7d",
    [
        Line(
            4,
            tile(
                "Best record",
                f"The model with the lowest bound on abandoned tasks, over {_WINDOW}.",
                f"bottomk(1, {_BOUND})",
                FINE_SHARE,
                empty="Too few tasks to tell",
                scale={None: GOOD},
                name="{{model}}",
            ),
            tile(
                "Tasks abandoned",
                f"The share of all models' tasks that ended on an API error, over {_WINDOW}.",
                f"sum({_ABANDONED}) / sum({_TASKS})",
                FINE_SHARE,
                empty="No tasks",
                scale=FAILURE_SHARE,
            ),
            tile(
                "Median latency, in the range",
                "Of successful calls in the dashboard's time range, with their retries. An estimate from buckets.",
                ALL.quantile(0.5, increase(_LATENCY)),
                SECONDS,
                empty="No logged calls",
            ),
            tile(
                "Cheaper models could save",
                f"The best saving on each route where the cheaper model is as reliable, over {_WINDOW}.",
                or_zero(ALL.sum(series("lens_home_saving_usd", 'evidence="proven"'))),
                USD,
                scale={None: CASH},
            ),
            tile(
                "Rule checks failed",
                f"The share of instruction rules' verdicts that were a failure, over {_WINDOW}.",
                f"sum({_BROKEN}) / sum({_GRADED})",
                FINE_SHARE,
                empty="No rule has a verdict",
                scale=FAILURE_SHARE,
            ),
            widths=[8, 4, 4, 4, 4],
        ),
        Line(8, _RELIABILITY),
        Line(8, _RULES),
        Line(6, _ROUTES),
        "In the dashboard's time range",
        Line(
            8,
            graph(
                "Calls per hour, by model",
                "Successful calls, helper tasks included.",
                {"{{model}}": active(_MODEL.hourly("lens_model_calls_total"), "lens_model_calls_total", _MODEL)},
                AMOUNT,
                empty="No model was called in this time range.",
            ),
            graph(
                "API errors per hour, by provider and kind",
                "Failed attempts to call a model. Each retry is an attempt.",
                {
                    "{{provider}}: {{kind}}": active(
                        _ERRORS.hourly("lens_api_errors_total"), "lens_api_errors_total", _ERRORS
                    )
                },
                AMOUNT,
                empty="No call to a model failed in this time range.",
            ),
            graph(
                "Latency that 95% of calls stay under",
                "Of successful calls, with their retries. An estimate from buckets.",
                {"{{model}}": _MODEL.quantile(0.95, rate(_LATENCY))},
                SECONDS,
                empty=_NO_LOG,
                stacked=False,
            ),
        ),
    ],
)
