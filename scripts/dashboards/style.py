"""Units and colours, which mean the same on every dashboard."""

from collections.abc import Mapping
from typing import NamedTuple

from grafana_foundation_sdk.builders.dashboard import ThresholdsConfig
from grafana_foundation_sdk.models.common import DataSourceRef
from grafana_foundation_sdk.models.dashboard import (
    DynamicConfigValue,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
)

DATA_SOURCE = DataSourceRef("prometheus", "${datasource}")


class Unit(NamedTuple):
    name: str
    decimals: int | None = None


USD = Unit("currencyUSD", 2)
COUNT = Unit("locale", 0)
AMOUNT = Unit("short")
TOKENS = Unit("short", 1)
SHARE = Unit("percentunit", 0)
FINE_SHARE = Unit("percentunit", 1)
SECONDS = Unit("s", 1)
BYTES = Unit("bytes", 1)

PLAIN, GOOD, NOTABLE, BAD = "text", "green", "orange", "red"
CASH, SUBSCRIPTION, UNPRICED = "yellow", "blue", "purple"

# The colour from each value upward. The first is also that of a missing value, which must not look good.
Scale = Mapping[float | None, str]
NO_SCALE: Scale = {None: PLAIN}
ANY_IS_BAD: Scale = {None: PLAIN, 0: GOOD, 0.5: BAD}
ANY_IS_NOTABLE: Scale = {None: PLAIN, 0: GOOD, 0.5: NOTABLE}
BAD_UNLESS_ZERO: Scale = {None: PLAIN, 0.001: BAD}
FULLNESS: Scale = {None: PLAIN, 0: GOOD, 0.8: NOTABLE, 1: BAD}
FAILURE_SHARE: Scale = {None: PLAIN, 0: GOOD, 0.1: NOTABLE, 0.25: BAD}

# The words and the colour for each value.
Words = Mapping[str, tuple[str, str]]
YES_OR_NO: Words = {"1": ("Yes", GOOD), "0": ("No", BAD)}
BILLING: Words = {
    "metered": ("Paid in cash", CASH),
    "included": ("Subscription", SUBSCRIPTION),
    "unpriced": ("Unpriced", UNPRICED),
}
LANES: Words = {
    "input": ("Uncached input", "orange"),
    "cache_read": ("Cache read", "green"),
    "cache_write": ("Cache write", "super-light-green"),
    "output": ("Output", "red"),
}


def tint(colour: str) -> Scale:
    return {None: PLAIN, 0: colour}


def thresholds(scale: Scale) -> ThresholdsConfig:
    return ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([Threshold(*step) for step in scale.items()])


def value_map(words: Words) -> ValueMap:
    return ValueMap({value: ValueMappingResult(text, colour) for value, (text, colour) in words.items()})


def properties(values: Mapping[str, object]) -> list[DynamicConfigValue]:
    """For a field's override, without those that are None."""
    return [DynamicConfigValue(name, value) for name, value in values.items() if value is not None]
