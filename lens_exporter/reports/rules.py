"""Instruction rules: their scores, and the turns that broke them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from lens_exporter.analysis.reliability import Sample, rank_by_rule
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.sessions import Session
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.query import NotFound, Query, unknown
from lens_exporter.reports.report import Aside, Clock, Count, Data, Minor, Name, Ratio, Report, Table, Text
from lens_exporter.reports.wording import counted
from lens_exporter.rules import description
from lens_exporter.rules.grading import RuleVerdict
from lens_exporter.rules.model import Rule

_MOST_BROKEN = 50
_Requirement = Annotated[Text, "The agent had to"]


class RuleScore(NamedTuple):
    rule: Name
    name: Aside[Text]
    passed_ratio: Ratio
    failed: Count
    turns: Count
    best_model: Minor[Name]


class ModelScore(NamedTuple):
    rank: Count
    model: Name
    passed_ratio: Ratio
    failed: Count
    turns: Count
    failure_bound_ratio: Annotated[Minor[Ratio], "Fails at most"]


class BrokenRule(NamedTuple):
    rule: Name
    name: Aside[Text]
    turn_at: Clock
    unmet: Data[Name]
    requirement: _Requirement


class FailingTurn(NamedTuple):
    session: Name
    turn_at: Clock
    unmet: Data[Name]
    model: Minor[Name]
    profile: Aside[Name]
    requirement: _Requirement


def rule_scores(context: Context, selection: Selection, query: Query) -> Table:
    rules, floor = [rule for rule in context.config.all_rules if rule.enabled], _floor(context)
    rows = []
    for rule, samples in zip(rules, _samples(context, rules, selection), strict=True):
        whole, best = _added(samples), next(iter(rank_by_rule(samples, floor)), None)
        link = links.to(rule.id, "rules", rule.id, query=query)
        failed = links.count(whole.failures, link, "turns")
        rows.append(RuleScore(link, rule.name, _passed(whole, floor), failed, whole.trials, best))
    return Table("rules", "Rules", RuleScore, rows)


def rule_report(context: Context, rule_id: str, query: Query, only_model: str | None = None) -> Report:
    """With `only_model`, it lists the turns of that model alone."""
    rules = {rule.id: rule for rule in context.config.all_rules}
    if (rule := rules.get(rule_id)) is None:
        raise unknown("rule", rule_id, rules, NotFound)
    (selection, label), floor = context.select_for_verdicts(query), _floor(context)
    (samples,) = _samples(context, [rule], selection)
    ranked, whole = rank_by_rule(samples, floor), _added(samples)
    scores = [
        ModelScore(
            ranked.index(model) + 1 if model in ranked else None,
            model,
            _passed(samples[model], floor),
            links.count(samples[model].failures, links.to("", "rules", rule.id, query=query, model=model), "turns"),
            samples[model].trials,
            samples[model].bound(floor),
        )
        for model in dict.fromkeys([*ranked, *sorted(samples)])
    ]
    failed = [
        turn
        for name in selection.profiles
        for turn in context.ledger.rules.failed_turns(name, rule.digest, selection.start)
        if turn.key.at < selection.end and only_model in (None, turn.model)
    ]
    page, paging = query.paged(sorted(failed, key=lambda turn: -turn.key.at))
    turns = [
        FailingTurn(link, key.at, _unmet(rule, expectation), model, session.profile, _asked(rule, expectation))
        for key, model, expectation in page
        for session in [context.ledger.sessions.get(key.chain)]
        for link in [links.event(session, links.event_key("turn", key.message, key.at))]
    ]
    summary = f"It was broken in {whole.failures:,} of the {counted(whole.trials, 'turn')} that it applied to {label}."
    summary += f" The rule: {description.requirement(rule)}"
    title = f"Turns of {only_model} that broke it" if only_model else "Turns that broke it"
    sections = [
        Table("models", "By model", ModelScore, scores, f"A rate needs {counted(floor, 'turn')}."),
        Table("turns", title, FailingTurn, turns, if_empty="None.", paging=paging),
    ]
    notes = [] if rule.enabled else ["This rule is paused, so new turns are not graded."]
    return context.report("rule", f"Rule: {rule.name}", summary, sections, selection, csv="turns", notes=notes)


def broken_rules(context: Context, session: Session) -> Table:
    rules = [rule for rule in context.config.all_rules if rule.covers(session.profile)]
    start = 0 if session.id == session.chain else session.key.started_at
    broken = [
        (rule, at, grade.failed)
        for at, grades in sorted(context.ledger.rules.of_chain(session.chain), key=lambda each: -each[0])
        for rule in rules
        if at >= start and (grade := grades.get(rule.digest)) and grade.failed is not None
    ]
    rows = [
        BrokenRule(
            links.to(rule.id, "rules", rule.id), rule.name, at, _unmet(rule, expectation), _asked(rule, expectation)
        )
        for rule, at, expectation in broken[:_MOST_BROKEN]
    ]
    note = f"The latest {_MOST_BROKEN} of {len(broken):,}." if len(broken) > _MOST_BROKEN else ""
    return Table("broken_rules", "Broken rules", BrokenRule, rows, note)


def _samples(context: Context, rules: Sequence[Rule], selection: Selection) -> list[dict[str, Sample]]:
    """For each rule, by model."""
    counts: dict[str, dict[str, Counter[RuleVerdict]]] = defaultdict(lambda: defaultdict(Counter))
    digests = frozenset(rule.digest for rule in rules)
    for profile in selection.profiles if rules else ():
        graded = context.ledger.rules.counts(profile, digests, selection.start)
        if selection.end <= context.now:
            graded = graded - context.ledger.rules.counts(profile, digests, selection.end)
        for (digest, model, verdict), turns in graded.items():
            if verdict in (RuleVerdict.PASS, RuleVerdict.FAIL):
                counts[digest][model][verdict] += turns
    return [
        {model: Sample(each[RuleVerdict.FAIL], each.total()) for model, each in counts[rule.digest].items()}
        for rule in rules
    ]


def _added(samples: Mapping[str, Sample]) -> Sample:
    return Sample(sum(each.failures for each in samples.values()), sum(each.trials for each in samples.values()))


def _floor(context: Context) -> int:
    return context.config.reliability.rule_sample_floor


def _passed(sample: Sample, floor: int) -> float | None:
    return None if (rate := sample.rate(floor)) is None else 1 - rate


def _asked(rule: Rule, expectation: int) -> str:
    return description.expectation(rule.expectations[expectation])


def _unmet(rule: Rule, expectation: int) -> str:
    """The expectation as the config names it, without its patterns, which may be the very text to keep secret."""
    clause = rule.expectations[expectation]
    text = f"{clause.kind} {clause.params.tool.strip('*')}".strip()
    return f"not {text}" if clause.negate else text
