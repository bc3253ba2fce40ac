"""What a model's real tokens would have cost on each other model that has done enough tasks to be judged."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from lens_exporter.analysis.reliability import SAMPLE_FLOOR, Sample
from lens_exporter.model.usage import Amounts, Rates

_LEAST_CASH = 0.25  # a route that cost less gets no advice
_LEAST_SAVING, _LEAST_SAVING_RATIO = 0.05, 0.15
_MOST_ALTERNATIVES = 3


class RouteUse(NamedTuple):
    """The main work of one model on one provider in the period. `used.cost` is cash."""

    model: str
    provider: str
    used: Amounts
    rates: Rates | None = None
    is_plan: bool = False

    def price(self, mix: Amounts) -> float | None:
        if self.is_plan:
            return 0
        # A price of zero usually means that it is missing, not that the model is free.
        return self.rates.price(mix) if self.rates and any(self.rates) else None


class Evidence(IntEnum):
    """Best first."""

    AS_RELIABLE = 0
    CURRENT_UNPROVEN = 1
    LESS_RELIABLE = 2


class Alternative(NamedTuple):
    route: RouteUse
    evidence: Evidence
    cost: float
    saving: float


class Advice(NamedTuple):
    current: RouteUse
    alternatives: list[Alternative]

    def best_saving(self, evidence: Evidence) -> float:
        return max((each.saving for each in self.alternatives if each.evidence is evidence), default=0)


class Savings(NamedTuple):
    advice: list[Advice]  # most cash first
    proven: float
    unproven: float


def cheaper_routes(routes: Sequence[RouteUse], samples: Mapping[str, Sample], floor: int = SAMPLE_FLOOR) -> Savings:
    """`samples` has each model's abandoned and eligible tasks."""
    busiest = {route.model: route for route in sorted(routes, key=lambda route: (route.used.calls, route.provider))}
    candidates = [route for model, route in busiest.items() if samples.get(model, Sample()).is_proven(floor)]
    advice = []
    for current in sorted(routes, key=lambda route: (-route.used.cost, route.model, route.provider)):
        if current.used.cost >= _LEAST_CASH and (found := _alternatives(current, candidates, samples, floor)):
            advice.append(Advice(current, found))
    return Savings(
        advice,
        proven=sum(each.best_saving(Evidence.AS_RELIABLE) for each in advice),
        unproven=sum(each.best_saving(Evidence.CURRENT_UNPROVEN) for each in advice),
    )


def _alternatives(
    current: RouteUse, candidates: Sequence[RouteUse], samples: Mapping[str, Sample], floor: int
) -> list[Alternative]:
    own, cash, found = samples.get(current.model, Sample()), current.used.cost, []
    for route in candidates:
        cost = route.price(current.used)
        if route.model == current.model or cost is None or cash - cost < max(_LEAST_SAVING, _LEAST_SAVING_RATIO * cash):
            continue
        if samples[route.model].is_as_reliable_as(own, floor):
            found.append(Alternative(route, Evidence.AS_RELIABLE, cost, cash - cost))
        elif not route.is_plan:
            evidence = Evidence.LESS_RELIABLE if own.is_proven(floor) else Evidence.CURRENT_UNPROVEN
            found.append(Alternative(route, evidence, cost, cash - cost))
    return sorted(found, key=lambda each: (each.evidence, each.cost, each.route.model))[:_MOST_ALTERNATIVES]
