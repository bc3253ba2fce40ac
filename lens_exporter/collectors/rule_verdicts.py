"""Instruction rules, by rule and model."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from lens_exporter.analysis import reliability
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.tallies import Source
from lens_exporter.rules.grading import RuleVerdict
from lens_exporter.sources.hermes.cells import name

collector = Collector("Rules")

INFO = collector.gauge("lens_rule_info", "rule name", "Always 1, for each enabled rule that covers the profile.")
VERDICTS = collector.gauge(
    "lens_rule_verdicts",
    "rule model verdict",
    "Finished turns in the reliability window that the rule applied to: `pass` or `fail`. A changed rule starts anew.",
    lean=WHOLE,
)
BOUND = collector.gauge(
    "lens_rule_failure_bound_ratio",
    "rule model",
    "The upper end of the 95% Wilson interval of the share that fails. Absent below the sample floor.",
    lean=WHOLE,
)
CUT_OFF = collector.gauge(
    "lens_rule_cut_off_turns", "rule", "Turns in the window with no verdict, as the rule's regexes ran out of time."
)
WAITING = collector.gauge(
    "lens_rule_waiting_turns", "", "Finished turns in the window that some rule has yet to grade."
)


@collector.for_each_profile(
    lambda home, profile: (home.verdicts_start, home.changes(profile, Topic.GRADES, Topic.TURNS)),
    after_import=Source.TASKS,
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    if not (rules := [rule for rule in home.config.all_rules if rule.covers(profile)]):
        return
    digests, start = frozenset(rule.digest for rule in rules), home.verdicts_start
    by_digest: dict[str, dict[str, Counter[RuleVerdict]]] = defaultdict(lambda: defaultdict(Counter))
    for (digest, model, verdict), turns in home.ledger.rules.counts(profile, digests, start).items():
        by_digest[digest][home.shown(profile)("model", model)][verdict] += turns

    yield WAITING.sample(home.ledger.rules.count_waiting(profile, digests, start))
    for rule in rules:
        by_model = by_digest[rule.digest]
        yield INFO.sample(1, rule=rule.id, name=name(rule.name))
        yield CUT_OFF.sample(sum(counts[RuleVerdict.CUT_OFF] for counts in by_model.values()), rule=rule.id)
        for model, counts in by_model.items():
            passed, failed = counts[RuleVerdict.PASS], counts[RuleVerdict.FAIL]
            if passed or failed:
                yield VERDICTS.sample(passed, rule=rule.id, model=model, verdict=RuleVerdict.PASS)
                yield VERDICTS.sample(failed, rule=rule.id, model=model, verdict=RuleVerdict.FAIL)
                bound = reliability.Sample(failed, passed + failed).bound(home.config.reliability.rule_sample_floor)
                yield BOUND.sample(bound, rule=rule.id, model=model)
