"""Rules as our config file has them. It is strict: whatever is wrong is an error that names the rule and field."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, PlainValidator, ValidationError

from lens_exporter.common.durations import parse_duration
from lens_exporter.rules.catalogue import (
    CONDITIONS,
    EXPECTATIONS,
    PRESETS,
    Kind,
    Preset,
    make_clause,
    missing_from,
)
from lens_exporter.rules.matching import compile_regex
from lens_exporter.rules.model import ID_CHARS, ID_LENGTH, LARGEST_NUMBER, Clause, Language, Position, Rule, Scope

_NOT = "not "
_ABSOLUTE = re.compile(r"/|~(?:/|$)|[A-Za-z]:[\\/]")


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _seconds(value: object) -> object:
    return value if not isinstance(value, str) or value.isdecimal() else parse_duration(value)


_Text = Annotated[str, Field(min_length=1, max_length=400)]
_Texts = Annotated[tuple[_Text, ...], BeforeValidator(_listed)]
_Number = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]
_Entries = Annotated[list[object], BeforeValidator(_listed)]


class _ParamsForm(BaseModel):
    """Checks the types of parameters. These defaults are never used: the catalogue has the real ones."""

    tool: _Text = ""
    before: _Text = ""
    tools: _Texts = ()
    patterns: _Texts = ()
    pattern: _Text = ""
    roots: _Texts = ()
    regex: bool = False
    must_succeed: bool = False
    position: Position = "any"
    scope: Scope = "turn"
    language: Language = "english"
    max: _Number = 0
    count: _Number = 0
    seconds: Annotated[_Number, BeforeValidator(_seconds)] = 0


class _RuleForm(BaseModel):
    name: _Text = ""
    profile: _Text = ""
    enabled: bool = True
    preset: object = None
    when: _Entries = []
    when_any: _Entries = []
    then: _Entries = []


_Form = TypeVar("_Form", bound=BaseModel)


def parse_rules(section: object) -> tuple[Rule, ...]:
    """Reads a mapping from rule ids to their definitions. Raises ValueError."""
    if not isinstance(section, dict):
        raise ValueError("write each rule under its id, as in `no-loops: {preset: no_loops}`")
    return tuple(_rule(rule_id, definition) for rule_id, definition in section.items())


Rules = Annotated[tuple[Rule, ...], PlainValidator(parse_rules)]  # the type of the config's field


def _rule(rule_id: object, definition: object) -> Rule:
    if not (isinstance(rule_id, str) and re.fullmatch(f"[{ID_CHARS}]{{1,{ID_LENGTH}}}", rule_id)):
        raise ValueError(f"{rule_id!r} is no id for a rule; write up to {ID_LENGTH} ASCII letters, digits and _.:-")
    form = _validated(_RuleForm, definition, _RuleForm.model_fields, rule_id)
    written = form.model_fields_set
    if "preset" in written:
        if extra := sorted(written & {"when", "when_any", "then"}):
            raise ValueError(f"{rule_id}.{extra[0]}: a preset is a whole rule; write either it, or `when` and `then`")
        name, value = _entry(form.preset, f"{rule_id}.preset")
        given = _params(name, value, PRESETS, f"{rule_id}.preset")
        conditions, expectations = PRESETS[name].expand(given)
    elif not form.then:
        raise ValueError(f"{rule_id}.then: write at least one expectation, or a `preset`")
    elif {"when", "when_any"} <= written:
        raise ValueError(f"{rule_id}.when_any: write either it or `when`")
    else:
        key = "when_any" if form.when_any else "when"
        conditions = _clauses(form.when_any or form.when, CONDITIONS, f"{rule_id}.{key}")
        expectations = _clauses(form.then, EXPECTATIONS, f"{rule_id}.then")
    return Rule(
        rule_id, form.name or rule_id, conditions, expectations, bool(form.when_any), form.profile or None, form.enabled
    )


def _clauses(entries: list[object], kinds: Mapping[str, Kind], side: str) -> tuple[Clause, ...]:
    clauses = []
    for number, entry in enumerate(entries, 1):
        written, value = _entry(entry, f"{side}[{number}]")
        kind = written.removeprefix(_NOT).strip()
        clauses.append(make_clause(kind, _params(kind, value, kinds, f"{side}[{number}]"), written.startswith(_NOT)))
    return tuple(clauses)


def _entry(entry: object, place: str) -> tuple[str, object]:
    if isinstance(entry, str):
        return entry, {}
    if not (isinstance(entry, dict) and len(entry) == 1):
        raise ValueError(f"{place}: write one name, alone or as `name: value`, with any parameters indented below it")
    [(name, value)] = entry.items()
    return str(name), {} if value is None else value


def _params(name: str, value: object, known: Mapping[str, Kind | Preset], place: str) -> dict[str, Any]:
    _require_known(name, known, place)
    takes, place = known[name].takes, f"{place}.{name}"
    if not takes and value != {}:
        raise ValueError(f"{place}: it takes no parameters")
    named = value if isinstance(value, dict) else {next(iter(takes)): value}
    given = _validated(_ParamsForm, named, takes, place).model_dump(exclude_unset=True)
    if missing := missing_from({key: each for key, each in given.items() if each}, takes):
        raise ValueError(f"{place}.{missing[0]}: it is required")
    if given.get("patterns") == ():
        raise ValueError(f"{place}.patterns: write at least one")
    if not given.get("pattern", "any").strip("| "):
        raise ValueError(f"{place}.pattern: write at least one phrase")
    for number, root in enumerate(given.get("roots", ()), 1):
        if not _ABSOLUTE.match(root):
            raise ValueError(f"{place}.roots[{number}]: start it with /, ~/ or a drive")
    for number, pattern in enumerate(given["patterns"] if given.get("regex") else (), 1):
        try:
            compile_regex(pattern)
        except ValueError as error:
            raise ValueError(f"{place}.patterns[{number}]: bad regex: {error}") from error
    return given


def _validated(form: type[_Form], values: object, keys: Collection[str], place: str) -> _Form:
    if not isinstance(values, dict):
        raise ValueError(f"{place}: it must hold keys and values, written as `key: value`")
    for key in values:
        _require_known(str(key), keys, place)
    try:
        return form.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        problem = "it has no value" if first["input"] is None else first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{place}{field}: {problem}") from error


def _require_known(name: str, known: Collection[str], place: str) -> None:
    if name not in known:
        close = get_close_matches(name, known, n=1, cutoff=0.75)
        hint = f"did you mean {close[0]!r}?" if close else f"write one of {', '.join(known)}"
        raise ValueError(f"{place}: unknown name {name!r} ({hint})")
