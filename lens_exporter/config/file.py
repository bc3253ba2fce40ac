"""Read the config file, and say what is wrong with a bad one."""

import re
from collections.abc import Hashable, Iterator
from difflib import get_close_matches
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lens_exporter.common.errors import ExporterError
from lens_exporter.config.keys import Config

_SIZE_LIMIT = 2**20
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_CURLY_QUOTED = re.compile("[\u2018-\u201f].+[\u2018-\u201f]")
_Keys = TypeVar("_Keys", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Leaves each value as text for its key to read. YAML would turn 3.10 into 3.1, 010 into 8 and `no` into false."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = {
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))
    }

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        """Catches curly quotes and no-break spaces, with which a name or a pattern would silently match nothing."""
        text = super().construct_scalar(node)
        if isinstance(node, yaml.ScalarNode) and node.style:  # quoted, so it is taken literally
            return text
        if _CURLY_QUOTED.fullmatch(text):
            raise yaml.MarkedYAMLError(
                problem='it has curly quotes; write straight ones: "', problem_mark=node.start_mark
            )
        return text.replace(_NO_BREAK_SPACE, " ")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuses a repeated key, which YAML would let silently replace the first."""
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
    return load_file(Config, path, "--config.file", required=required)


def load_file(keys: type[_Keys], path: Path, flag: str, *, required: bool = True) -> _Keys:
    try:
        with path.open("rb") as file:
            content = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not required:
            return keys()
        raise ExporterError(f"cannot read the config {path}: {error.strerror}. Check {flag}.") from error
    if len(content) > _SIZE_LIMIT:
        raise ExporterError(f"the config {path} is larger than 1 MiB. Check {flag}.")
    return parse_file(keys, content, path)


def read_yaml(content: bytes | str) -> Any:
    return yaml.load(content, _Loader)


def parse_file(keys: type[_Keys], content: bytes, path: Path) -> _Keys:
    try:
        document = read_yaml(content)
        return keys.model_validate({} if document is None else document, context=path.parent)
    except ValidationError as error:
        problem = "; ".join(_describe(keys, each) for each in error.errors()[:5])
    except yaml.MarkedYAMLError as error:
        problem = _describe_syntax(error)
    except yaml.YAMLError:
        problem = "it is not plain text in UTF-8"
    except ValueError as error:
        problem = str(error)
    except RecursionError:
        problem = "it is nested too deeply"
    if _NO_BREAK_SPACE.encode() in content:
        problem += " (it has no-break spaces, as text copied from a web page may; write plain ones)"
    raise ExporterError(f"bad config {path}: {problem}. Correct the file.")


def _describe_syntax(error: yaml.MarkedYAMLError) -> str:
    """The parser's message, with a hint for the common mistakes."""
    problem = f"line {error.problem_mark.line + 1}: {error.problem}" if error.problem_mark else str(error.problem)
    if "alias" in f"{error.context} {error.problem}":
        return f"{problem} (put a pattern that starts with * in quotes)"
    if r"'\t'" in problem:
        return f"{problem} (write spaces in place of tabs)"
    if "found '<block" in problem:
        return f"{problem} (its indent does not match those above it)"
    if "'`'" in problem:
        return f"{problem} (leave out the backticks of a copied example)"
    return problem


def _describe(keys: type[BaseModel], error: ErrorDetails) -> str:
    """One of pydantic's errors, in the terms of the config file."""
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        key = str(error["loc"][-1])
        if places := [*dict.fromkeys(_places_of(key, keys))]:
            return f"unknown key {place!r} (it belongs {' or '.join(places[:3])})"
        known = _keys_at(keys, error["loc"][:-1])
        if close := get_close_matches(key, known, n=1):
            return f"unknown key {place!r} (did you mean {close[0]!r}?)"
        return f"unknown key {place!r}" + (f" (the keys there are {', '.join(known)})" if known else "")
    if error["type"] in ("model_type", "dict_type"):
        return f"{place or 'the file'} must hold keys and values, written as `key: value`"
    if error["type"] == "list_type":
        return f"{place} must be a list, with `- ` before each entry"
    if error["input"] is None and error["type"].endswith("_type"):
        return f"{place}: it has no value"
    found = f", not {error['input']!r}" if error["type"].endswith(("_parsing", "literal_error")) else ""
    return f"{place}: {error['msg'].removeprefix('Value error, ')}{found}".removeprefix(": ")


def _places_of(key: str, section: Any, place: str = "") -> Iterator[str]:
    """The sections that do have this key, for a hint when it was indented too much or too little."""
    for inner in get_args(section):
        yield from _places_of(key, inner, f"{place}.NAME" if get_origin(section) is dict else place)
    fields = getattr(section, "model_fields", {})
    if key in fields:
        yield f"under {place.lstrip('.')}" if place else "at the top, with no indent"
    for name, field in fields.items():
        yield from _places_of(key, field.annotation, f"{place}.{name}")


def _keys_at(keys: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    """The keys that the section at this place accepts."""
    section: Any = keys
    for part in place:
        if get_origin(section) is dict:
            _, section = get_args(section)
        elif isinstance(part, int):  # an entry of a list
            section = get_args(section)[0]
        else:
            section = section.model_fields[part].annotation
        if NoneType in get_args(section):  # an optional section
            section = get_args(section)[0]
    return list(section.model_fields)
