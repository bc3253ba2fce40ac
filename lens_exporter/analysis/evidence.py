"""What the reliability window holds on each model, for one profile or the whole home."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import accumulate
from math import inf

from lens_exporter.analysis.cheaper_routes import RouteUse
from lens_exporter.analysis.comparison import Comparison, Contender, compare_models, first_price
from lens_exporter.analysis.reliability import Sample, WorkRecord
from lens_exporter.analysis.spend import Line, PricedUsage
from lens_exporter.common.clock import QUARTER
from lens_exporter.judge.task_type import TaskType
from lens_exporter.judge.tasks import TaskStatus
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.model_work import ApiResults
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.names import MAIN_TASK
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import NOTHING, Amounts, Billing, Pricer, Rates, Route


@dataclass
class ModelEvidence:
    tasks: Counter[tuple[TaskType, TaskStatus]] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)
    retries: Sample = field(default_factory=Sample)  # retried or switched sessions, of all that used it
    api: ApiResults = field(default_factory=ApiResults)
    routes: dict[str, RouteUse] = field(default_factory=dict)  # its main work, by provider
    booked_as: set[tuple[str, str]] = field(default_factory=set)  # the profiles and model names that its tasks have

    def add(self, other: "ModelEvidence") -> None:
        self.tasks.update(other.tasks)
        self.sources.update(other.sources)
        self.booked_as |= other.booked_as
        self.retries = Sample(
            self.retries.failures + other.retries.failures, self.retries.trials + other.retries.trials
        )
        self.api.add(other.api)
        for route in other.routes.values():
            self.add_route(route)

    def add_route(self, route: RouteUse) -> None:
        """Where the provider is known already, the rates of the one with more calls are kept."""
        known = self.routes.get(route.provider, route._replace(used=NOTHING))
        busier = max(route, known, key=lambda each: each.used.calls)
        self.routes[route.provider] = busier._replace(used=known.used.plus(route.used))

    @property
    def work(self) -> WorkRecord:
        by_status: Counter[TaskStatus] = Counter()
        for (_, status), count in self.tasks.items():
            by_status[status] += count
        return WorkRecord.of(by_status)

    @property
    def attempts(self) -> Sample:
        """Failed attempts, of all that were logged."""
        errors = sum(self.api.errors.values())
        return Sample(errors, errors + sum(self.api.latencies.values()))

    @property
    def median_latency(self) -> float | None:
        seconds = sorted(self.api.latencies)
        reached = [*accumulate(self.api.latencies[each] for each in seconds)]
        if not reached:
            return None
        middle = ((reached[-1] + 1) // 2, reached[-1] // 2 + 1)
        return sum(seconds[bisect_left(reached, rank)] for rank in middle) / 2

    @property
    def main_work(self) -> Amounts:
        return reduce(Amounts.plus, [route.used for route in self.routes.values()], NOTHING)

    @property
    def busiest_route(self) -> RouteUse | None:
        return max(self.routes.values(), key=lambda route: (route.used.calls, route.provider), default=None)


Evidence = Mapping[str, ModelEvidence]


def gather(
    ledger: Ledger,
    pricer: Pricer,
    profile: Profile,
    start: float,
    now: float,
    *,
    end: float = inf,
    source: str | None = None,
    task_type: TaskType | None = None,
    with_api: bool = True,
) -> Evidence:
    """API results are not kept by source or type of task, so turn `with_api` off when either is given."""
    models: dict[str, ModelEvidence] = defaultdict(ModelEvidence)
    period = Selection([profile.name], source, start // QUARTER * QUARTER, end)
    for line in usage_of_type(ledger, partial(PricedUsage(ledger, pricer, [profile]).in_period, period), task_type):
        if line.task == MAIN_TASK:
            rates = pricer.terms(profile, Route(line.model, line.provider), now).rates
            used, is_plan = line.used._replace(cost=line.cash), line.billing is Billing.INCLUDED
            models[line.model].add_route(RouteUse(line.model, line.provider, used, rates, is_plan))
    by_own_name: dict[str, list[str]] = defaultdict(list)
    for model in models:
        by_own_name[model.rpartition("/")[2]].append(model)
    stored_name = partial(_stored_name, by_own_name)
    for row in ledger.work.task_counts(profile.name, start, end):
        if source not in (None, row.source) or task_type not in (None, row.task_type):
            continue
        evidence = ModelEvidence(retries=Sample(row.retried, row.sessions))
        if row.status:
            evidence.tasks[row.task_type, row.status] = evidence.sources[row.source] = row.sessions
            evidence.booked_as.add((profile.name, row.model))
        models[stored_name(row.model) if row.status else row.model].add(evidence)
    for model, results in ledger.work.api_results(profile.name, start, end).items() if with_api else ():
        models[stored_name(model)].api.add(results)
    return dict(models)


def usage_of_type(
    ledger: Ledger, usage_by: Callable[[list[Dimension]], list[Line]], task_type: TaskType | None
) -> list[Line]:
    """The usage of the sessions that did this type of task, or all of it."""
    if task_type is None:
        return usage_by(["task"])
    sessions = ledger.work.sessions_of_type(task_type)
    return [line for line in usage_by(["task", "session"]) if line.session in sessions]


def _stored_name(by_own_name: Mapping[str, Sequence[str]], model: str) -> str:
    """The store's name for a model from the log, which may leave out the vendor, as in `opus` for `anthropic/opus`."""
    alike = by_own_name.get(model.rpartition("/")[2], ())
    return alike[0] if len(alike) == 1 else model


def combined(parts: Iterable[Evidence], name: Callable[[str], str] = str) -> Evidence:
    """Adds the parts up. `name` can merge several models under one name."""
    models: dict[str, ModelEvidence] = defaultdict(ModelEvidence)
    for part in parts:
        for model, evidence in part.items():
            models[name(model)].add(evidence)
    return dict(models)


def compare(
    evidence: Evidence, models: Sequence[str], floor: int, rates_of: Callable[[Route], Rates | None]
) -> Comparison:
    """Up to five models of the evidence. `rates_of` prices one for which its busiest provider has no price."""
    if unknown := [model for model in models if model not in evidence]:
        raise ValueError(f"{', '.join(unknown)} did no work in this period")
    return compare_models([_contender(model, evidence[model], rates_of) for model in dict.fromkeys(models)], floor)


def _contender(model: str, evidence: ModelEvidence, rates_of: Callable[[Route], Rates | None]) -> Contender:
    route = evidence.busiest_route or RouteUse(model, "", NOTHING)
    vendor, _, own_name = model.rpartition("/")
    elsewhere = [Route(own_name, vendor)] if vendor else []
    elsewhere.append(Route(model, "openrouter"))
    route = route._replace(used=evidence.main_work, rates=first_price([route.rates, *map(rates_of, elsewhere)]))
    by_type: Counter[str] = Counter()
    for (task_type, _), count in evidence.tasks.items():
        by_type[task_type.name.lower()] += count
    calls = sum(evidence.api.latencies.values())
    return Contender(route, evidence.work.sample, evidence.median_latency, calls, evidence.sources, by_type)
