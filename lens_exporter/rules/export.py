"""Rules as Hermes Session Lens exports them. What it tolerates is tolerated here, with a warning."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, get_args

from lens_exporter.common.redaction import redact
from lens_exporter.rules.catalogue import CONDITIONS, EXPECTATIONS, PRESETS, Kind, Signature, make_clause, missing_from
from lens_exporter.rules.matching import compile_regex
from lens_exporter.rules.model import ID_CHARS, ID_LENGTH, LARGEST_NUMBER, Clause, Language, Position, Rule, Scope

_MOST_RULES, _MOST_CLAUSES, _MOST_ITEMS, _MOST_CHARS = 40, 12, 40, 400
_CHOICES = {"position": get_args(Position), "scope": get_args(Scope), "language": get_args(Language)}
_LISTS, _FLAGS, _NUMBERS = ("patterns", "roots", "tools"), ("regex", "must_succeed"), ("max", "count", "seconds")


class Export(NamedTuple):
    rules: tuple[Rule, ...]
    warnings: list[str]  # each names its rule and field


class _Unusable(Exception):
    pass


def parse_export(content: bytes) -> Export:
    """Raises ValueError where the content is no export at all."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from error
    entries = document.get("rules") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError('it must hold {"rules": [...]} or an array of rules')
    rules: dict[str, Rule] = {}
    warnings: list[str] = []
    for position, entry in enumerate(entries, 1):
        reader = _RuleReader(position, warnings)
        try:
            rule = reader.read(entry, rules)
            rules[rule.id] = rule
        except _Unusable as reason:
            warnings.append(f"rule {reader.id} is left out: {reason}")
    return Export(tuple(rules.values()), warnings)


class _RuleReader:
    def __init__(self, position: int, warnings: list[str]) -> None:
        self._position, self._warnings = position, warnings
        self.id = f"rule-{position}"

    def read(self, entry: object, earlier: Mapping[str, Rule]) -> Rule:
        if not isinstance(entry, dict):
            raise _Unusable("it is not an object")
        self._read_id(entry.get("id"), earlier)
        if len(earlier) >= _MOST_RULES:
            raise _Unusable(f"an export holds at most {_MOST_RULES} rules")
        match_any, preset = False, entry.get("type")
        if isinstance(entry.get("then"), list):
            match_any, listed = self._when(entry.get("when"))
            conditions = self._clauses(listed, CONDITIONS, "when")
            if not (expectations := self._clauses(entry["then"], EXPECTATIONS, "then")):
                raise _Unusable("then: it is empty")
        elif isinstance(preset, str) and preset in PRESETS:
            if entry.get("when") or entry.get("then"):
                self._warn("type", "it is a preset and `then` is no array, so `when` and `then` are ignored")
            given = self._params(entry.get("params"), PRESETS[preset].takes, "params")
            conditions, expectations = PRESETS[preset].expand(given)
        else:
            raise _Unusable("type: it names no preset, and `then` is no array")
        if not isinstance(enabled := entry.get("enabled", True), bool):
            self._warn("enabled", "only false disables a rule, so it is on")
        name, profile = self._text(entry.get("name"), "name"), self._text(entry.get("profile"), "profile")
        return Rule(
            self.id, name or self.id, conditions, expectations, match_any, profile or None, enabled is not False
        )

    def _warn(self, field: str, reading: str) -> None:
        self._warnings.append(f"rule {self.id}, {field}: {reading}")

    def _read_id(self, written: object, earlier: Mapping[str, Rule]) -> None:
        kept = re.sub(f"[^{ID_CHARS}]", "", str(written))[:ID_LENGTH] if isinstance(written, str | int) else ""
        self.id = kept or self.id
        if self.id != written:
            self._warn("id", "it was shortened to its allowed characters" if kept else "it has none, so it is numbered")
        while self.id in earlier:
            self.id += f"-{self._position}"
            self._warn("id", "an earlier rule has the same, so its position was appended")

    def _when(self, when: object) -> tuple[bool, list[object]]:
        match: object = "all"
        if isinstance(when, dict):
            match, when = when.get("match", "all"), when.get("conditions")
        if match not in ("all", "any"):
            self._warn("when.match", "it is neither all nor any, and is read as all")
        if not isinstance(when, list | None):
            self._warn("when", "its conditions are no array, and are ignored")
        return match == "any", when if isinstance(when, list) else []

    def _clauses(self, entries: list[object], kinds: Mapping[str, Kind], side: str) -> tuple[Clause, ...]:
        if len(entries) > _MOST_CLAUSES:
            self._warn(side, f"only its first {_MOST_CLAUSES} clauses are kept")
        clauses = []
        for number, entry in enumerate(entries[:_MOST_CLAUSES], 1):
            place = f"{side}[{number}]"
            if not (isinstance(entry, dict) and isinstance(kind := entry.get("kind"), str) and kind in kinds):
                raise _Unusable(f"{place}.kind: it is unknown")
            given = self._params(entry.get("params"), kinds[kind].takes, place)
            clauses.append(make_clause(kind, given, self._flag(entry.get("negate") or False, f"{place}.negate")))
        return tuple(clauses)

    def _params(self, written: object, takes: Signature, place: str) -> dict[str, Any]:
        if not isinstance(written, dict | None):
            self._warn(place, "its parameters are no object, and are ignored")
        given: dict[str, Any] = {}
        for name, value in written.items() if isinstance(written, dict) else ():
            if name not in takes:
                self._warn(f"{place}.{redact(name)[:ID_LENGTH]}", "it is no parameter here, and is ignored")
            elif value is not None and (read := self._value(name, value, f"{place}.{name}")) is not None:
                given[name] = read
        if missing := missing_from(given, takes):
            raise _Unusable(f"{place}.{missing[0]}: it is required")
        if given.get("regex"):
            given["patterns"] = tuple(self._regex(pattern, f"{place}.patterns") for pattern in given["patterns"])
        return given

    def _value(self, name: str, value: object, field: str) -> object:
        """The parameter's value, or None to use its default."""
        if name in _LISTS:
            return self._list(value, field) or (() if name == "tools" else None)
        if name in _FLAGS:
            return self._flag(value, field)
        if name in _NUMBERS:
            return self._number(value, field)
        if name not in _CHOICES:
            return self._text(value, field) or None
        if value not in _CHOICES[name]:
            self._warn(field, f"it is none of {', '.join(_CHOICES[name])}, so the default stands")
            return None
        return value

    def _text(self, value: object, field: str) -> str:
        if not isinstance(value, str | None):
            self._warn(field, "it is not text")
        text = str(value).strip() if isinstance(value, str | int | float) else ""
        if (redacted := redact(text)) != text:
            self._warn(field, "what looks like a secret or a control character was taken out")
        if len(redacted) > _MOST_CHARS:
            self._warn(field, f"it was cut to {_MOST_CHARS} characters")
        return redacted[:_MOST_CHARS]

    def _list(self, value: object, field: str) -> tuple[str, ...]:
        if isinstance(value, str):
            self._warn(field, "it is text, and was split at commas and line breaks")
            value = re.split("[,\n]", value)
        listed = value if isinstance(value, list) else [value]
        texts = [str(item).strip()[:_MOST_CHARS] for item in listed if isinstance(item, str | int | float)]
        items = list(dict.fromkeys(filter(None, texts)))[:_MOST_ITEMS]
        if items != value:
            self._warn(
                field, f"it was reduced to distinct, trimmed texts: at most {_MOST_ITEMS}, of {_MOST_CHARS} characters"
            )
        return tuple(items)

    def _flag(self, value: object, field: str) -> bool:
        if isinstance(value, bool):
            return value
        flag = value.strip().lower() in ("1", "true", "yes", "on") if isinstance(value, str) else bool(value)
        self._warn(field, f"it is neither true nor false, and is read as {str(flag).lower()}")
        return flag

    def _number(self, value: Any, field: str) -> int | None:
        number = None
        with suppress(ValueError, TypeError, OverflowError):
            number = min(max(int(float(value)), 0), LARGEST_NUMBER)
        if number is None:
            self._warn(field, "it is no number, so the default stands")
        elif number != value or isinstance(value, bool):
            self._warn(field, f"it is read as {number}")
        return number

    def _regex(self, pattern: str, field: str) -> str:
        try:
            compile_regex(pattern)
        except ValueError as error:
            self._warn(field, f"a bad regex is taken literally ({error})")
            return re.escape(pattern)
        return pattern
