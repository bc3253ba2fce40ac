"""The config keys for judging how reliable a model is."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from lens_exporter.analysis.reliability import RULE_SAMPLE_FLOOR, SAMPLE_FLOOR
from lens_exporter.common.clock import DAY
from lens_exporter.common.durations import parse_duration
from lens_exporter.config.section import Glob, Section


def _window(value: object) -> float:
    if (seconds := parse_duration(value)) < DAY:
        raise ValueError("it must be at least 1d")
    return seconds


class Reliability(Section):
    window: Annotated[float, BeforeValidator(_window)] = 30 * DAY
    sample_floor: Annotated[int, Field(ge=1, le=100_000)] = SAMPLE_FLOOR
    rule_sample_floor: Annotated[int, Field(ge=1, le=200)] = RULE_SAMPLE_FLOOR


class RouteLabel(Section):
    model: Glob
    label: Annotated[str, Field(min_length=1, max_length=128)]
