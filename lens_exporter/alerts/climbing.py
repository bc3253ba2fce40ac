"""Alerts that tell of an incident again each time its figure doubles."""

from collections.abc import Callable, Iterator, Sequence

from lens_exporter.alerts.alert import Scope, switch
from lens_exporter.alerts.metrics import Metrics, Series

CLIMBING = switch("spend_climbing", Scope.HOST_AND_PROFILE)
STEP = "step"  # the label that makes each step an alert of its own
_DOUBLINGS = 8


def doublings(start: float) -> list[float]:
    return [start * 2**times for times in range(1, _DOUBLINGS + 1)]


def steps_expr(ratio: str, start: int, *subject: str, only: str = "") -> str:
    """A series for each doubling of `start` that the ratio has reached. `only` is a further clause."""
    steps = [f'label_replace({ratio} >= {step}, "{STEP}", "{step}x", "", "")' for step in doublings(start)]
    lines = ["(", "  " + "\n  or ".join(steps), f") {CLIMBING.is_on(STEP, *subject)}", only]
    return "\n".join(lines)


def steps_condition(ratios: Callable[[Metrics], Sequence[Series]], start: int) -> Callable[[Metrics], Iterator[Series]]:
    def condition(metrics: Metrics) -> Iterator[Series]:
        for each in metrics.switched_on(CLIMBING.key, ratios(metrics)):
            yield from (each.with_labels(step=f"{step}x") for step in doublings(start) if each.value >= step)

    return condition
