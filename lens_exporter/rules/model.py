"""What a rule is, wherever it was written."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Literal, NamedTuple

Position = Literal["any", "before_final"]
Scope = Literal["turn", "session"]
Language = Literal["arabic", "turkish", "english"]

ID_CHARS, ID_LENGTH = "A-Za-z0-9_.:-", 60
LARGEST_NUMBER = 1_000_000


@dataclass(frozen=True, slots=True)
class Params:
    """Every parameter of every kind of clause. The catalogue says which ones a kind takes, and their defaults."""

    tool: str = ""
    before: str = ""
    tools: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    pattern: str = ""
    roots: tuple[str, ...] = ()
    regex: bool = False
    must_succeed: bool = False
    position: Position = "any"
    scope: Scope = "turn"
    language: Language = "english"
    max: int = 0
    count: int = 0
    seconds: int = 0


class Clause(NamedTuple):
    kind: str
    params: Params = Params()
    negate: bool = False

    def meaning(self) -> str:
        """The clause as canonical text. Unused parameters are left out, so a new one in `Params` changes no digest."""
        used = {
            name: sorted(set(value)) if isinstance(value, tuple) else value
            for name, value in asdict(self.params).items()
            if value != getattr(Params(), name)
        }
        return json.dumps([self.kind, used, self.negate], sort_keys=True)


@dataclass(frozen=True)
class Rule:
    id: str
    name: str
    conditions: tuple[Clause, ...]
    expectations: tuple[Clause, ...]
    match_any: bool = False
    profile: str | None = None
    enabled: bool = True

    @cached_property
    def digest(self) -> str:
        """Changes whenever the rule could grade differently. Renaming it, pausing it or respelling it does not."""
        conditions = sorted({clause.meaning() for clause in self.conditions})
        expectations = [clause.meaning() for clause in self.expectations]
        meaning = [self.profile, self.match_any and len(conditions) > 1, conditions, expectations]
        return blake2b(json.dumps(meaning).encode(), digest_size=8).hexdigest()

    def covers(self, profile: str) -> bool:
        return self.enabled and self.profile in (None, profile)
