"""Which model to trust, and where a cheaper one would do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis import cheaper_routes
from lens_exporter.analysis.comparison import MOST_MODELS, Caveat, Comparison
from lens_exporter.analysis.evidence import Evidence, ModelEvidence, combined, compare, gather, usage_of_type
from lens_exporter.analysis.reliability import Sample, rank_models
from lens_exporter.analysis.spend import Spend, totals_by
from lens_exporter.judge.task_type import TaskType
from lens_exporter.judge.tasks import TaskStatus
from lens_exporter.ledger.periods import Selection
from lens_exporter.model.usage import Rates, Route
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import Query, unknown
from lens_exporter.reports.report import (
    Cash,
    Count,
    Data,
    Minor,
    Name,
    Ratio,
    Report,
    Seconds,
    State,
    Table,
    Text,
    Tokens,
    Usd,
)
from lens_exporter.reports.rules import rule_scores
from lens_exporter.reports.wording import counted, joined, percent, usd

Bound = Annotated[Ratio, "Abandons at most"]
_CAVEATS = {Caveat.PROMPT_SIZES: "prompt size", Caveat.SOURCES: "source", Caveat.TASK_TYPES: "type of task"}
_MOST_ROUTES = 30
# Orchestration is left out, as it counts toward no verdict.
TASK_TYPES = {each.name.lower(): each for each in TaskType if each is not TaskType.ORCHESTRATION}


class ModelRow(NamedTuple):
    rank: Count
    model: Name
    failure_bound_ratio: Bound
    abandoned: Minor[Count]
    tasks: Count
    cost_usd: Cash
    list_price_usd: Minor[Usd]
    recovery_ratio: Annotated[Minor[Ratio], "Recovers"]
    api_error_ratio: Annotated[Minor[Ratio], "API errors"]
    retry_ratio: Annotated[Minor[Ratio], "Retried"]
    median_latency_seconds: Annotated[Minor[Seconds], "Latency"]
    mostly: Minor[State]
    clean: Data[Count]
    recovered: Data[Count]
    completed: Data[Count]
    sessions: Data[Count]
    retried_sessions: Data[Count]
    api_attempts: Data[Count]
    api_errors: Data[Count]
    model_calls: Data[Count]
    tokens: Data[Tokens]


class ErrorRow(NamedTuple):
    model: Name
    kind: State
    errors: Count


class ComparedModel(NamedTuple):
    model: Name
    combined_work_usd: Annotated[Usd, "Cost of all their work"]
    leads_as: Text
    own_work_usd: Annotated[Minor[Usd], "Cost of its own"]
    failure_bound_ratio: Minor[Bound]
    median_latency_seconds: Annotated[Minor[Seconds], "Latency"]
    cache_hit_ratio: Annotated[Minor[Ratio], "Cache hits"]
    pick: Annotated[Minor[Name], "As reliable, for less"]
    own_work_on_pick_usd: Annotated[Minor[Usd], "Cost on that"]


class CheaperRoute(NamedTuple):
    model: Name
    candidate: Name
    saving_usd: Usd
    evidence: State
    cost_usd: Minor[Cash]
    candidate_cost_usd: Minor[Usd]
    provider: Minor[Name]
    candidate_provider: Minor[Name]


def models_report(context: Context, query: Query, compared: Sequence[str] = (), kind: str | None = None) -> Report:
    """`kind` limits it to a type of task."""
    (selection, label), floor = context.select_for_verdicts(query), context.config.reliability.sample_floor
    query = context.for_links(query, selection)
    task_type = task_type_named(kind)
    is_narrowed = bool(selection.source or kind)
    evidence = evidence_of(context, selection, with_api=not is_narrowed, task_type=task_type)
    usage = usage_of_type(context.ledger, lambda by: context.usage(selection, *by), task_type)
    costs = totals_by(usage, lambda line: line.model)
    samples = {model: each.work.sample for model, each in evidence.items()}
    ranked = rank_models(samples, floor)
    savings = cheaper_routes.cheaper_routes(
        [r for each in evidence.values() for r in each.routes.values()], samples, floor
    )
    page, paging = query.paged([*dict.fromkeys([*ranked, *costs, *sorted(evidence)])])
    rows = [_with_links(_row(m, evidence.get(m), costs[m], ranked, floor), query, kind) for m in page]
    routes = [
        CheaperRoute(
            now.model,
            each.route.model,
            each.saving,
            each.evidence.name.lower(),
            now.used.cost,
            each.cost,
            now.provider,
            each.route.provider,
        )
        for now, alternatives in savings.advice
        for each in alternatives
    ]
    note = (
        "A task is a session's work on one model. It is abandoned if it ends on an API error. The rank is by the most "
        f"that the true share can be, with 95% confidence. A rank or a rate needs {floor} samples."
    )
    route_note = "What each route's real tokens would have cost on another proven model. A subscription counts as $0."
    sections = [
        Table("models", "Evidence", ModelRow, rows, note, paging=paging),
        _comparison(context, selection, evidence, _chosen(context, compared, evidence)),
        Table("cheaper_routes", "Cheaper routes", CheaperRoute, routes[:_MOST_ROUTES], route_note, "None found."),
        _api_errors(evidence),
        *([] if is_narrowed else [rule_scores(context, selection, query)]),
    ]
    left_out = "API errors, latency and rules are not kept by source or type of task, so they are left out."
    summary = _verdict(samples, ranked, savings, floor, f"for {kind.lower()} tasks {label}" if kind else label)
    notes = [left_out] if is_narrowed else []
    return context.report("models", "Models", summary, sections, selection, csv="models", notes=notes)


def task_type_named(given: str | None) -> TaskType | None:
    if given is not None and given.lower() not in TASK_TYPES:
        raise unknown("type of task", given, TASK_TYPES)
    return None if given is None else TASK_TYPES[given.lower()]


def evidence_of(
    context: Context, selection: Selection, *, with_api: bool, task_type: TaskType | None = None
) -> Evidence:
    _, source, start, end = selection
    return combined(
        gather(
            context.ledger,
            context.tariff,
            context.profile(name),
            start,
            context.now,
            end=end,
            source=source,
            task_type=task_type,
            with_api=with_api,
        )
        for name in selection.profiles
    )


def _verdict(
    samples: Mapping[str, Sample], ranked: Sequence[str], savings: cheaper_routes.Savings, floor: int, label: str
) -> str:
    if not ranked:
        tasks, model = max(((sample.trials, model) for model, sample in samples.items()), default=(0, ""))
        nearest = f"; {model} is nearest, with {tasks}" if tasks else ""
        return f"No model has the {counted(floor, 'finished task')} that a verdict needs {label}{nearest}."
    best = samples[ranked[0]]
    verdict = (
        f"{ranked[0]} is the {'most reliable' if len(ranked) > 1 else 'only proven'} model {label}, "
        f"with {best.failures:,} of {counted(best.trials, 'task')} abandoned "
        f"(a true share of at most {percent(best.bound(floor) or 0)})"
    )
    proven = [
        (
            each.saving,
            now.model,
            f"{each.route.model}, on your subscription," if each.route.is_plan else each.route.model,
        )
        for now, alternatives in savings.advice
        for each in alternatives
        if each.evidence is cheaper_routes.Evidence.AS_RELIABLE
    ]
    if not proven:
        return f"{verdict}, and no cheaper route has proven as reliable."
    saving, current, candidate = max(proven)
    return f"{verdict}, and {candidate} would have done the work of {current} as reliably for {usd(saving)} less."


def _row(model: str, evidence: ModelEvidence | None, costs: Spend, ranked: Sequence[str], floor: int) -> ModelRow:
    each = evidence or ModelEvidence()
    work, attempts = each.work, each.attempts
    types: Counter[TaskType] = Counter()
    for (task_type, status), count in each.tasks.items():
        types[task_type] += 0 if status is TaskStatus.EXCLUDED else count
    commonest_type = max(types, key=lambda task_type: types[task_type]) if types.total() else None
    return ModelRow(
        rank=ranked.index(model) + 1 if model in ranked else None,
        model=model,
        failure_bound_ratio=work.sample.bound(floor),
        abandoned=work.sample.failures,
        tasks=work.sample.trials,
        cost_usd=costs.cash,
        list_price_usd=costs.list_price,
        recovery_ratio=work.recovery_rate if work.sample.is_proven(floor) else None,
        api_error_ratio=attempts.rate(floor),
        retry_ratio=each.retries.rate(floor),
        median_latency_seconds=_latency(each, floor),
        mostly=None if commonest_type is None else commonest_type.name.lower(),
        clean=work.clean,
        recovered=work.recovered,
        completed=work.completed,
        sessions=each.retries.trials,
        retried_sessions=each.retries.failures,
        api_attempts=attempts.trials,
        api_errors=attempts.failures,
        model_calls=costs.used.calls,
        tokens=costs.tokens,
    )


def _with_links(row: ModelRow, query: Query, kind: str | None) -> ModelRow:
    model = str(row.model)
    return row._replace(
        model=links.sessions(model, "model", query),
        abandoned=links.tasks(int(row.abandoned or 0), model, query, kind, TaskStatus.ABANDONED),
        tasks=links.tasks(int(row.tasks or 0), model, query, kind),
    )


def _latency(evidence: ModelEvidence, floor: int) -> float | None:
    return evidence.median_latency if sum(evidence.api.latencies.values()) >= floor else None


def _api_errors(evidence: Evidence) -> Table:
    rows = [ErrorRow(model, *each) for model in sorted(evidence) for each in sorted(evidence[model].api.errors.items())]
    rows.sort(key=lambda row: -(row.errors or 0))
    return Table("api_errors", "API errors", ErrorRow, rows, "The Faults page says when each was last seen.")


def _chosen(context: Context, given: Sequence[str], evidence: Evidence) -> list[str]:
    """The models to compare. If none is given, the busiest ones."""
    calls = {model: sum(route.used.calls for route in each.routes.values()) for model, each in evidence.items()}
    known = {model.lower(): model for model in sorted(evidence, key=lambda model: (-calls[model], model))}
    if not any(each.strip(", ") for each in given):
        return [model for model in known.values() if calls[model]][:MOST_MODELS]
    known = {model.lower(): model for model in context.ledger.work.models()} | known
    names = [
        part.strip()
        for each in given
        for part in ([each] if each.lower() in known else each.split(","))
        if part.strip()
    ]
    for name in names:
        if name.lower() not in known:
            raise unknown("model called", name, known.values())
    return [*dict.fromkeys(known[name.lower()] for name in names)]


def _comparison(context: Context, selection: Selection, evidence: Evidence, chosen: Sequence[str]) -> Table:
    def rates_of(route: Route) -> Rates | None:
        return context.tariff.terms(context.profile(selection.profiles[0]), route, context.now).rates

    floor = context.config.reliability.sample_floor
    at_work, idle = [each for each in chosen if each in evidence], [each for each in chosen if each not in evidence]
    models, too_many = at_work[:MOST_MODELS], at_work[MOST_MODELS:]
    result = compare(evidence, models, floor, rates_of)
    rows = [
        ComparedModel(
            model,
            result.combined_cost[model],
            _leads(result, model),
            result.cost_of_own_mix[model][model],
            evidence[model].work.sample.bound(floor),
            _latency(evidence[model], floor),
            Spend(used=evidence[model].main_work).cache_hit_ratio,
            pick,
            result.cost_of_own_mix[model][pick] if pick else None,
        )
        for model in models
        for pick in [result.picks.get(model)]
    ]
    note = "The same real tokens, priced on each model at its list price or yours. A subscription counts as $0."
    if result.caveats:
        note += f" Take care: their work differed in {joined(_CAVEATS[each] for each in result.caveats)}."
    left_out = [f"{joined(idle)} did no such work in this period."] if idle else []
    if too_many:
        left_out.append(f"At most {MOST_MODELS} can be compared, which leaves out {joined(too_many)}.")
    if_empty = "Choose other models, or a longer period." if idle else ""
    return Table("comparison", "Comparison", ComparedModel, rows, " ".join([*left_out, note]), if_empty)


def _leads(result: Comparison, model: str) -> str | None:
    leaders = {
        "cheapest paid": result.cheapest,
        "most reliable": result.most_reliable,
        "fastest": result.fastest,
        "best cached": result.best_cached,
    }
    return ", ".join(title for title, leader in leaders.items() if leader == model) or None
