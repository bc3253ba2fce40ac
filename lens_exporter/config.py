"""The config file. It is strict: a key that we do not know is an error, never ignored."""

import re
from collections.abc import Hashable
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from math import inf
from pathlib import Path
from typing import Annotated, Any, Self, get_args, get_origin
from zoneinfo import ZoneInfo, available_timezones

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from lens_exporter.analysis.billing import RoutePattern, Tariff
from lens_exporter.durations import parse_duration
from lens_exporter.errors import ExporterError
from lens_exporter.facts import DAY, Rates

_SIZE_LIMIT = 2**20


def _retention(value: object) -> float:
    if (seconds := parse_duration(value)) < 2 * DAY:
        raise ValueError("it must be at least 2d")
    return seconds


def _zone(value: object) -> ZoneInfo:
    if name := _zone_names().get(str(value).strip().lower()):
        return ZoneInfo(name)
    raise ValueError(f"{value!r} is not a time zone; write an IANA name, as in Europe/Berlin or UTC")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _threshold(value: object) -> float | None:
    text = str(value).strip()
    if text.lower() in ("off", "false"):  # a tool that rewrites YAML turns the one into the other
        return None
    match = re.fullmatch(r"([0-9_.e+-]+)([kKM]?)", text)
    with suppress(ValueError):
        if match and 0 < (number := float(match[1]) * {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()]) < inf:
            return number
    raise ValueError(f"{value!r} is not a threshold; write a number above 0, as in 0.5, 40 or 5M, or off")


Threshold = Annotated[float | None, BeforeValidator(_threshold)]
Rate = Annotated[float, Field(ge=0, le=100_000, allow_inf_nan=False)]
Limit = Annotated[int, Field(ge=1, le=10_000)]
Glob = Annotated[str, Field(min_length=1)]
Zone = Annotated[ZoneInfo, BeforeValidator(_zone)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, values: object) -> object:
        """A key whose entries are all commented out reads as null. A blank pattern must not come to mean all."""
        optional = cls.model_fields.keys() - (RoutePattern._fields if issubclass(cls, Routes) else ())
        if isinstance(values, dict):
            return {key: value for key, value in values.items() if value is not None or key not in optional}
        return values


class Routes(_Section):
    profile: Glob = "*"
    provider: Glob = "*"
    model: Glob = "*"

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model_fields_set & {"profile", "provider", "model"}:
            raise ValueError('name a model, a provider or a profile; for every route, write model: "*"')
        return self

    def pattern(self) -> RoutePattern:
        return RoutePattern(self.profile, self.provider, self.model)


class Price(Routes):
    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None

    def rates(self) -> Rates:
        read, write = (self.input if rate is None else rate for rate in (self.cache_read, self.cache_write))
        return Rates(self.input, read, write, self.output)


class LabelLimits(_Section):
    model: Limit = 50
    provider: Limit = 20
    source: Limit = 20
    task: Limit = 20
    project: Limit = 50
    tool: Limit = 100
    group: Limit = 30
    skill: Limit = 50
    cron_job: Limit = 200


class ThresholdValues(_Section):
    session_hourly_cost_usd: Threshold = 1
    session_hourly_list_price_usd: Threshold = 5
    session_hourly_fresh_tokens: Threshold = 5e6
    session_hourly_tokens: Threshold = 1e8
    turn_cost_usd: Threshold = 0.5
    turn_tool_calls: Threshold = 40
    repeated_calls: Threshold = 5
    profile_daily_cost_usd: Threshold = 10


class Thresholds(ThresholdValues):
    profiles: dict[str, ThresholdValues | None] = {}

    def of(self, profile: str) -> dict[str, float]:
        """Without those that are off."""
        own = self.profiles.get(profile) or ThresholdValues()
        values = {
            name: getattr(own if name in own.model_fields_set else self, name) for name in ThresholdValues.model_fields
        }
        return {name: value for name, value in values.items() if value is not None}


class Config(_Section):
    timezone: Zone | None = None
    log_timezone: Zone | None = None
    retention: Annotated[float, BeforeValidator(_retention)] = 90 * DAY
    prices: list[Price] = []
    subscriptions: list[Routes] = []
    label_limits: LabelLimits = LabelLimits()
    thresholds: Thresholds = Thresholds()

    def tariff(self) -> Tariff:
        prices = [(price.pattern(), price.rates()) for price in self.prices]
        return Tariff(prices, [routes.pattern() for routes in self.subscriptions])


class _Loader(yaml.SafeLoader):
    """Leaves each value as text for its key to read. YAML would turn 3.10 into 3.1, 010 into 8 and `no` into false."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = {  # noqa: RUF012
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML lets a repeated key silently replace the first."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_config(path: Path, *, required: bool) -> Config:
    try:
        with path.open("rb") as file:
            content = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not required:
            return Config()
        raise ExporterError(f"cannot read the config {path}: {error.strerror}. Check --config.file.") from error
    if len(content) > _SIZE_LIMIT:
        raise ExporterError(f"the config {path} is larger than 1 MiB. Check --config.file.")
    try:
        document = yaml.load(content, _Loader)
        return Config.model_validate({} if document is None else document)
    except ValidationError as error:
        problem = "; ".join(map(_describe, error.errors()[:5]))
    except yaml.MarkedYAMLError as error:
        problem = f"line {error.problem_mark.line + 1}: {error.problem}" if error.problem_mark else str(error.problem)
        if "alias" in f"{error.context} {error.problem}":
            problem += " (put a pattern that starts with * in quotes)"
        elif r"'\t'" in problem:
            problem += " (write spaces in place of tabs)"
    except yaml.YAMLError:
        problem = "it is not plain text in UTF-8"
    except ValueError as error:
        problem = str(error)
    except RecursionError:
        problem = "it is nested too deeply"
    if "\N{NO-BREAK SPACE}".encode() in content:
        problem += " (it has no-break spaces, as text copied from a web page may; write plain ones)"
    raise ExporterError(f"bad config {path}: {problem}. Correct the file; docs/configuration.md lists every key.")


def _describe(error: ErrorDetails) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        close = get_close_matches(str(error["loc"][-1]), _keys_at(error["loc"][:-1]), n=1)
        return f"unknown key {place!r}" + (f" (did you mean {close[0]!r}?)" if close else "")
    if error["type"] in ("model_type", "dict_type"):
        return f"{place or 'the file'} must hold keys and values, written as `key: value`"
    if error["type"] == "list_type":
        return f"{place} must be a list, with `- ` before each entry"
    found = f", not {error['input']!r}" if error["type"].endswith("_parsing") else ""
    return f"{place}: {error['msg'].removeprefix('Value error, ')}{found}"


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    section: Any = Config
    for part in place:
        if get_origin(section) is dict:
            section = get_args(get_args(section)[1])[0]
        else:
            section = get_args(section)[0] if isinstance(part, int) else section.model_fields[part].annotation
    return list(section.model_fields)
