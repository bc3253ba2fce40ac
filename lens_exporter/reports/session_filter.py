"""The filters of the list of sessions, such as `model:opus failed:yes cost:>1`."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from lens_exporter.ledger.session_list import FACETS
from lens_exporter.model.names import abbreviates
from lens_exporter.model.sessions import Outcome
from lens_exporter.reports.query import BadQuery, unknown
from lens_exporter.reports.wording import quoted

RUNNING = "running"
_OUTCOMES = (RUNNING, *Outcome)
_MEASURES = ("tokens", "cost", "list_price")
_OWNERS = ("user", "chat", "team")
_KEYS = ("profile", "source", *FACETS, *_OWNERS, "id", "outcome", "failed", "fault", *_MEASURES, "text")
_MOST_CHARS, _MOST_TERMS = 500, 12
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}
_AMOUNT = re.compile(r"([<>]=?|=)?\$?([0-9]{1,3}(?:,[0-9]{3})+|[0-9]*\.?[0-9]+)([kmb]?)")
_QUOTED, _CURLED = '(?:"[^"]*")++', "\u201c\u201d"  # phones curl their quotes
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class NameTest:
    """A part of a name, or after `=` the whole of it, in any case."""

    given: str

    def __call__(self, name: str) -> bool:
        wanted = self.given.casefold()
        return name.casefold() == wanted[1:] if wanted.startswith("=") else wanted in name.casefold()


class IdTest(NameTest):
    """The start of a long id stands for the whole of it."""

    def __call__(self, name: str) -> bool:
        return super().__call__(name) or abbreviates(self.given.removeprefix("=").lower(), name)


@dataclass
class SessionFilter:
    """All its parts must hold."""

    profile: str | None = None
    source: str | None = None
    fault: str | None = None
    outcome: str | None = None
    failed: bool | None = None
    ids: list[IdTest] = field(default_factory=list)
    facets: list[tuple[str, NameTest]] = field(default_factory=list)
    owners: list[tuple[str, NameTest]] = field(default_factory=list)
    measures: list[tuple[str, Callable[[float], bool]]] = field(default_factory=list)
    words: list[str] = field(default_factory=list)

    def add(self, key: str, value: str) -> None:
        if not value:
            raise BadQuery(f"the filter {key}: has no value. Put no space after it. In a shell, quote it: 'cost:>1'.")
        if key in FACETS:
            self.facets.append((key, NameTest(value)))
        elif key in _OWNERS:
            self.owners.append((key, NameTest(value)))
        elif key in _MEASURES:
            self.measures.append((key, _amount_test(key, value)))
        elif key == "id":
            self.ids.append(IdTest(value))
        elif key not in _KEYS:
            hint = f"{unknown('filter', key, _KEYS)} To search for it as text, write text:{key}:…"
            raise BadQuery(hint)
        elif getattr(self, key) is not None:
            raise BadQuery(f"the filter {key}: is given twice, and a session has only one.")
        elif key == "failed":
            self.failed = _ANSWERS[_choice("answer for failed:", value, _ANSWERS)]
        else:
            setattr(self, key, _choice(key, value, _OUTCOMES) if key == "outcome" else value.removeprefix("="))


def parse_filter(text: str) -> SessionFilter:
    if len(text) > _MOST_CHARS or len(terms := _terms(text)) > _MOST_TERMS:
        raise BadQuery(f"the filter is too long: it may have {_MOST_TERMS} terms and {_MOST_CHARS} characters.")
    if re.search("[\ud800-\udfff]", text):  # how Python hands over an argument's bytes that are not UTF-8
        raise BadQuery(f"the filter {quoted(text)} is not UTF-8. Check the terminal's encoding.")
    found = SessionFilter()
    for term in terms:
        # `cost>1` is plainly meant as a filter, and `https://…` as text.
        match = re.fullmatch(r"([A-Za-z_]+)(?::(?!//)|(?=[<>]))(.*)", term, re.DOTALL)
        if match and match[1].lower() != "text":
            found.add(match[1].lower(), match[2])
        elif words := match[2] if match else term:
            found.words.append(words)
    return found


def as_term(text: str) -> str:
    """Quotes the text where needed, so that it is read as one term."""
    return '"{}"'.format(text.replace('"', '""')) if re.search(f'[\\s"{_CURLED}]', text) else text


def from_arguments(arguments: Iterable[str]) -> str:
    """The shell has taken the quotes off `project:"my api"`. An argument may also hold several filters."""
    return " ".join(each if re.search(rf'["{_CURLED}]|\s\w+[:<>]', each) else as_term(each) for each in arguments)


def _terms(text: str) -> list[str]:
    """Splits at spaces outside quotes. Within quotes, a doubled quote is a literal one."""
    straight = text if '"' in text else re.sub(f"[{_CURLED}]", '"', text)
    if straight.count('"') % 2:
        raise BadQuery(f"the filter {quoted(text)} has a quote that is not closed.")
    terms = re.findall(rf'(?:{_QUOTED}|[^\s"])+', straight)
    return [re.sub(_QUOTED, lambda part: part[0][1:-1].replace('""', '"'), term) for term in terms]


def _choice(what: str, value: str, known: Iterable[str]) -> str:
    if value.lower() not in known:
        raise unknown(what, value, known)
    return value.lower()


def _amount_test(key: str, value: str) -> Callable[[float], bool]:
    if not (match := _AMOUNT.fullmatch(value.lower())):
        raise BadQuery(f"{quoted(value)} is no amount for {key}:; write it as in tokens:>500k or cost:<=0.5.")
    sign, digits, suffix = match.groups()
    amount = float(digits.replace(",", "")) * {"": 1, "k": 1e3, "m": 1e6, "b": 1e9}[suffix]
    return lambda figure: _COMPARISONS[sign or ">="](round(figure, 9), amount)
