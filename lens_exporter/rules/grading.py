"""Grade one finished turn by one rule."""

from enum import StrEnum
from typing import NamedTuple

from lens_exporter.rules.catalogue import KINDS
from lens_exporter.rules.matching import TIME_LIMIT_SECONDS, CutOff, Matcher
from lens_exporter.rules.model import Clause, Rule
from lens_exporter.rules.turn import TurnText

_DEFAULT_CONDITIONS = (Clause("has_reply"),)


class RuleVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "not_applicable"
    CUT_OFF = "cut_off"  # its regexes ran out of time, so nothing is known


class Grade(NamedTuple):
    verdict: RuleVerdict
    failed: int | None = None  # an index into the rule's expectations


def grade(rule: Rule, turn: TurnText, time_limit: float = TIME_LIMIT_SECONDS) -> Grade:
    matcher, verdict = Matcher(time_limit), RuleVerdict.NOT_APPLICABLE
    combine = any if rule.match_any else all
    try:
        conditions = rule.conditions or _DEFAULT_CONDITIONS
        if rule.covers(turn.profile) and combine(_holds(clause, turn, matcher) for clause in conditions):
            for position, expectation in enumerate(rule.expectations):
                if (is_met := _holds(expectation, turn, matcher)) is False:
                    return Grade(RuleVerdict.FAIL, position)
                if is_met:
                    verdict = RuleVerdict.PASS
    except CutOff:
        return Grade(RuleVerdict.CUT_OFF)
    return Grade(verdict)


def _holds(clause: Clause, turn: TurnText, matcher: Matcher) -> bool | None:
    holds = KINDS[clause.kind].check(turn, clause.params, matcher)
    return None if holds is None else holds != clause.negate
