"""Model reliability over the reliability window. Bounds cannot be summed, so the whole home has names of its own."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lens_exporter.analysis import cheaper_routes
from lens_exporter.analysis.evidence import Evidence, combined
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Family, Lean, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.labels import OTHER
from lens_exporter.model.tallies import Source

collector = Collector("Models")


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
    def family(name: str, labels: str, help: str, lean: Lean | None = None) -> Family:
        return collector.gauge(f"{prefix}_{name}", f"model {labels}", help + of, by_profile=by_profile, lean=lean)

    return _Scope(
        family("tasks", "task_type status", "Sessions in which it was a main model, by how they went"),
        family(
            "failure_bound_ratio",
            "",
            "Wilson upper bound on the share of tasks abandoned; absent below the floor",
            WHOLE if by_profile else None,
        ),
        family("sessions", "", "Sessions that used it for any task"),
        family("retried_sessions", "", "Those with a rewind, a prompt sent again or a switch of model"),
        family("retry_ratio", "", "Their share; absent below the floor"),
        family("api_attempts", "result", "Logged attempts: `ok`, or the kind of error"),
        family("api_error_ratio", "", "The share of them that failed; absent below the floor"),
        family("api_median_latency_seconds", "", "Median latency of those that worked; absent below the floor"),
        family("api_fallbacks", "", "Times that it was left for a fallback"),
    )


PROFILE, HOME = _scope("lens_model", ".", True), _scope("lens_home_model", ". For all profiles together.", False)
ROUTE = collector.gauge(
    "lens_model_route_info", "model route", "Always 1. Its busiest provider, or the config's label for it."
)
SAVING = collector.gauge(
    "lens_home_cheaper_route_saving_usd",
    "model provider candidate evidence",
    "Cash that the route's main work would have saved on a proven candidate. These are alternatives: never sum them.",
    by_profile=False,
)
TOTAL_SAVING = collector.gauge(
    "lens_home_saving_usd",
    "evidence",
    "Each route's best saving, added up: `proven` where the candidate is as reliable, `unproven` where the present "
    "model has too few tasks to tell.",
    by_profile=False,
)


@collector.for_each_profile(Home.evidence, after_import=Source.TASKS)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    evidence = combined([home.evidence(profile)], partial(home.shown(profile), "model"))
    yield from _reliability(PROFILE, evidence, home.config.reliability.sample_floor)
    for model, each in evidence.items():
        if route := each.busiest_route:
            yield ROUTE.sample(1, model=model, route=home.config.route_label(model) or route.provider)


def _evidence_of_each_profile(home: Home) -> list[Evidence]:
    return [home.evidence(name) for name in home.imported(Source.TASKS) if name in home.readings]


@collector.for_home(_evidence_of_each_profile, is_ready=lambda home: home.is_imported(Source.TASKS))
def collect_home(home: Home) -> Iterator[Sample]:
    floor, most = home.config.reliability.sample_floor, home.config.label_limits.model
    evidence = combined(_evidence_of_each_profile(home))
    named = {*sorted(evidence, key=lambda model: (-evidence[model].retries.trials, model))[:most]}
    yield from _reliability(HOME, combined([evidence], lambda model: model if model in named else OTHER), floor)
    yield from _savings(evidence, floor, most)


def _reliability(scope: _Scope, evidence: Evidence, floor: int) -> Iterator[Sample]:
    for model, each in evidence.items():
        for (task_type, status), count in each.tasks.items():
            yield scope.tasks.sample(count, model=model, task_type=task_type.name.lower(), status=status)
        yield scope.failure_bound.sample(each.work.sample.bound(floor), model=model)
        yield scope.sessions.sample(each.retries.trials, model=model)
        yield scope.retried.sample(each.retries.failures, model=model)
        yield scope.retry_ratio.sample(each.retries.rate(floor), model=model)

        successes = sum(each.api.latencies.values())
        if each.attempts.trials:
            for result, count in {"ok": successes, **each.api.errors}.items():
                yield scope.attempts.sample(count, model=model, result=result)
        yield scope.error_ratio.sample(each.attempts.rate(floor), model=model)
        if successes >= floor:
            yield scope.latency.sample(each.median_latency, model=model)
        if each.attempts.trials or each.api.fallbacks:
            yield scope.fallbacks.sample(each.api.fallbacks, model=model)


def _savings(evidence: Evidence, floor: int, most: int) -> Iterator[Sample]:
    if not (routes := [route for each in evidence.values() for route in each.routes.values()]):
        return
    samples = {model: each.work.sample for model, each in evidence.items()}
    savings = cheaper_routes.cheaper_routes(routes, samples, floor)
    for current, alternatives in savings.advice[:most]:
        for each in alternatives:
            yield SAVING.sample(
                each.saving,
                model=current.model,
                provider=current.provider,
                candidate=each.route.model,
                evidence=each.evidence.name.lower(),
            )
    yield TOTAL_SAVING.sample(savings.proven, evidence="proven")
    yield TOTAL_SAVING.sample(savings.unproven, evidence="unproven")
