"""Model reliability over the reliability window. Bounds cannot be summed, so the whole home has names of its own."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from lens_exporter.analysis import cheaper_routes
from lens_exporter.analysis.evidence import Evidence
from lens_exporter.collectors.family import Family, Samples, gauge


class _Scope(NamedTuple):
    tasks: Family
    failure_bound: Family
    sessions: Family
    retried: Family
    retry_ratio: Family
    attempts: Family
    error_ratio: Family
    latency: Family
    fallbacks: Family


def _scope(prefix: str, of: str, by_profile: bool) -> _Scope:
    def family(name: str, labels: str, help: str) -> Family:
        return gauge(f"{prefix}_{name}", f"model {labels}", help + of, by_profile=by_profile)

    return _Scope(
        family("tasks", "task_type status", "Sessions in which it was a main model, by how they went"),
        family("failure_bound_ratio", "", "Wilson upper bound on the share of tasks abandoned; absent below the floor"),
        family("sessions", "", "Sessions that used it for any task"),
        family("retried_sessions", "", "Those with a rewind, a prompt sent again or a switch of model"),
        family("retry_ratio", "", "Their share; absent below the floor"),
        family("api_attempts", "result", "Logged attempts: `ok`, or the kind of error"),
        family("api_error_ratio", "", "The share of them that failed; absent below the floor"),
        family("api_median_latency_seconds", "", "Median latency of those that worked; absent below the floor"),
        family("api_fallbacks", "", "Times that it was left for a fallback"),
    )


PROFILE, HOME = _scope("lens_model", ".", True), _scope("lens_home_model", ". For all profiles together.", False)
ROUTE = gauge("lens_model_route_info", "model route", "Always 1. Its busiest provider, or the config's label for it.")
SAVING = gauge(
    "lens_home_cheaper_route_saving_usd",
    "model provider candidate evidence",
    "Cash that the route's main work would have saved on a proven candidate. These are alternatives: never sum them.",
    by_profile=False,
)
TOTAL_SAVING = gauge(
    "lens_home_saving_usd",
    "evidence",
    "Each route's best saving, added up: `proven` where the candidate is as reliable, `unproven` where the present "
    "model has too few tasks to tell.",
    by_profile=False,
)
PROFILE_FAMILIES, HOME_FAMILIES = [*PROFILE, ROUTE], [*HOME, SAVING, TOTAL_SAVING]
FAMILIES = PROFILE_FAMILIES + HOME_FAMILIES


def collect(scope: _Scope, evidence: Evidence, floor: int) -> dict[Family, Samples]:
    values: dict[Family, dict[tuple[str, ...], float]] = defaultdict(dict)
    for model, each in evidence.items():
        successes = sum(each.api.latencies.values())
        for (task_type, status), count in each.tasks.items():
            values[scope.tasks][model, task_type.name.lower(), status.value] = count
        for result, count in ({"ok": successes, **each.api.errors} if each.attempts.trials else {}).items():
            values[scope.attempts][model, result] = count
        for family, value in {
            scope.failure_bound: each.work.sample.bound(floor),
            scope.sessions: each.retries.trials,
            scope.retried: each.retries.failures,
            scope.retry_ratio: each.retries.rate(floor),
            scope.error_ratio: each.attempts.rate(floor),
            scope.latency: each.median_latency if successes >= floor else None,
            scope.fallbacks: each.api.fallbacks if each.attempts.trials or each.api.fallbacks else None,
        }.items():
            if value is not None:
                values[family][model,] = value
    return dict(values)


def collect_routes(evidence: Evidence, label_of: Callable[[str], str | None]) -> dict[Family, Samples]:
    routes = {model: route.provider for model, each in evidence.items() if (route := each.busiest_route)}
    return {ROUTE: {(model, label_of(model) or provider): 1 for model, provider in routes.items()}}


def collect_savings(evidence: Evidence, floor: int, most: int) -> dict[Family, Samples]:
    routes = [route for each in evidence.values() for route in each.routes.values()]
    savings = cheaper_routes.cheaper_routes(
        routes, {model: each.work.sample for model, each in evidence.items()}, floor
    )
    return {
        SAVING: {
            (current.model, current.provider, each.route.model, each.evidence.name.lower()): each.saving
            for current, alternatives in savings.advice[:most]
            for each in alternatives
        },
        TOTAL_SAVING: {("proven",): savings.proven, ("unproven",): savings.unproven} if routes else {},
    }
