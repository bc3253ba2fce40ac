"""Compare a few models on the work that they really did."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import reduce
from typing import NamedTuple

from lens_exporter.analysis.cheaper_routes import RouteUse
from lens_exporter.analysis.reliability import SAMPLE_FLOOR, Sample
from lens_exporter.model.usage import NOTHING, Amounts, Rates

MOST_MODELS = 5
_DOMINANT_SHARE, _PROMPT_RATIO = 0.6, 3


class Contender(NamedTuple):
    route: RouteUse  # all of the model's main work, under its busiest provider
    tasks: Sample = Sample()
    median_latency: float | None = None
    latency_samples: int = 0
    sessions_by_source: Mapping[str, int] = {}
    sessions_by_task_type: Mapping[str, int] = {}


class Caveat(StrEnum):
    """How the models' work differed, which makes the comparison less fair."""

    PROMPT_SIZES = "prompt_sizes"
    SOURCES = "sources"
    TASK_TYPES = "task_types"


class Comparison(NamedTuple):
    combined_cost: dict[str, float | None]  # of all the models' work together, on each model
    cost_of_own_mix: dict[str, dict[str, float | None]]  # whose work, then on which model
    cheapest: str | None
    most_reliable: str | None
    fastest: str | None
    best_cached: str | None
    picks: dict[str, str]  # for a proven model, the cheapest one that is as reliable and costs less
    caveats: list[Caveat]


def first_price(offers: Iterable[Rates | None]) -> Rates | None:
    """The first rates that are known and not all zero."""
    return next((rates for rates in offers if rates and any(rates)), None)


def compare_models(contenders: Sequence[Contender], floor: int = SAMPLE_FLOOR) -> Comparison:
    if len(contenders) > MOST_MODELS:
        raise ValueError(f"at most {MOST_MODELS} models can be compared")
    models = {each.route.model: each for each in contenders}
    mixes = {model: each.route.used for model, each in models.items()}

    def costs(mix: Amounts) -> dict[str, float | None]:
        return {model: each.route.price(mix) for model, each in models.items()}

    combined = costs(reduce(Amounts.plus, mixes.values(), NOTHING))
    own = {model: costs(mix) for model, mix in mixes.items()}
    cached = {m: -mix.cache_read / _prompt(mix) for m, mix in mixes.items() if mix.calls >= floor and _prompt(mix)}
    return Comparison(
        combined,
        own,
        cheapest=_lowest({model: cost for model, cost in combined.items() if not models[model].route.is_plan}),
        most_reliable=_lowest({model: each.tasks.bound(floor) for model, each in models.items()}),
        fastest=_lowest({m: each.median_latency for m, each in models.items() if each.latency_samples >= floor}),
        best_cached=_lowest(cached),
        picks={model: pick for model in models if (pick := _pick(model, models, own[model], floor))},
        caveats=_caveats(contenders),
    )


def _prompt(mix: Amounts) -> float:
    return mix.input + mix.cache_read + mix.cache_write


def _lowest(figures: Mapping[str, float | None]) -> str | None:
    """The model with the lowest figure. None unless at least two have a figure."""
    known = [(figure, model) for model, figure in figures.items() if figure is not None]
    return min(known)[1] if len(known) > 1 else None


def _pick(model: str, models: Mapping[str, Contender], costs: Mapping[str, float | None], floor: int) -> str | None:
    """The cheapest model that is as reliable as this one, and would have done its work for less."""
    if (own_cost := costs[model]) is None:
        return None
    better = [
        (cost, other)
        for other, cost in costs.items()
        if cost is not None and cost < own_cost and models[other].tasks.is_as_reliable_as(models[model].tasks, floor)
    ]
    return min(better)[1] if better else None


def _caveats(contenders: Sequence[Contender]) -> list[Caveat]:
    sizes = [_prompt(used) / used.calls for each in contenders if (used := each.route.used).calls and _prompt(used)]
    differs = {
        Caveat.PROMPT_SIZES: bool(sizes) and max(sizes) >= _PROMPT_RATIO * min(sizes),
        Caveat.SOURCES: _dominants_differ(each.sessions_by_source for each in contenders),
        Caveat.TASK_TYPES: _dominants_differ(each.sessions_by_task_type for each in contenders),
    }
    return [caveat for caveat, holds in differs.items() if holds]


def _dominants_differ(tallies: Iterable[Mapping[str, int]]) -> bool:
    dominant = {
        name
        for counts in tallies
        for name, count in counts.items()
        if count and count / sum(counts.values()) >= _DOMINANT_SHARE
    }
    return len(dominant) > 1
