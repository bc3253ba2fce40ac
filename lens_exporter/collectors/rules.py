"""Instruction rules, by rule and model."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lens_exporter.analysis.reliability import Sample
from lens_exporter.collectors.family import Family, Samples, gauge
from lens_exporter.ledger import Ledger
from lens_exporter.rules.grading import RuleVerdict
from lens_exporter.rules.model import Rule
from lens_exporter.sources.hermes.cells import name

INFO = gauge("lens_rule_info", "rule name", "Always 1, for each enabled rule that covers the profile.")
VERDICTS = gauge(
    "lens_rule_verdicts",
    "rule model verdict",
    "Finished turns in the reliability window that the rule applied to: `pass` or `fail`. A changed rule starts anew.",
)
BOUND = gauge(
    "lens_rule_failure_bound_ratio",
    "rule model",
    "The upper end of the 95% Wilson interval of the share that fails. Absent below the sample floor.",
)
CUT_OFF = gauge(
    "lens_rule_cut_off_turns", "rule", "Turns in the window with no verdict, as the rule's regexes ran out of time."
)
WAITING = gauge("lens_rule_waiting_turns", "", "Finished turns in the window that some rule has yet to grade.")
FAMILIES = [INFO, VERDICTS, BOUND, CUT_OFF, WAITING]

_PASS, _FAIL = RuleVerdict.PASS, RuleVerdict.FAIL


def collect(ledger: Ledger, profile: str, rules: Sequence[Rule], start: float, floor: int) -> dict[Family, Samples]:
    if not (rules := [rule for rule in rules if rule.covers(profile)]):
        return {family: {} for family in FAMILIES}
    digests = frozenset(rule.digest for rule in rules)
    by_digest: dict[str, dict[str, Counter[RuleVerdict]]] = defaultdict(lambda: defaultdict(Counter))
    for (digest, model, verdict), turns in ledger.rules.counts(profile, digests, start).items():
        by_digest[digest][ledger.labels.shown(profile, "model", model)][verdict] += turns
    applied = {
        (rule.id, model): counts
        for rule in rules
        for model, counts in by_digest[rule.digest].items()
        if counts[_PASS] or counts[_FAIL]
    }
    bounds = {key: Sample(each[_FAIL], each[_PASS] + each[_FAIL]).bound(floor) for key, each in applied.items()}
    return {
        INFO: {(rule.id, name(rule.name)): 1 for rule in rules},
        VERDICTS: {(*key, verdict.value): each[verdict] for key, each in applied.items() for verdict in (_PASS, _FAIL)},
        BOUND: {key: bound for key, bound in bounds.items() if bound is not None},
        CUT_OFF: {
            (rule.id,): sum(each[RuleVerdict.CUT_OFF] for each in by_digest[rule.digest].values()) for rule in rules
        },
        WAITING: {(): ledger.rules.count_waiting(profile, digests, start)},
    }
