"""Why a session cost what it did, in words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lens_exporter.alerts.phrases import LOOP_CYCLE
from lens_exporter.alerts.text import Text
from lens_exporter.analysis.conversations import explain
from lens_exporter.analysis.findings import Finding, Reason
from lens_exporter.analysis.spend import Line, Spend, total, totals_by
from lens_exporter.analysis.work import Work
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.traces import TracedCall
from lens_exporter.model.messages import Verdict
from lens_exporter.model.names import MAIN_TASK, UNKNOWN
from lens_exporter.model.sessions import Link
from lens_exporter.reports import links
from lens_exporter.reports.attention import of_sessions
from lens_exporter.reports.context import Context
from lens_exporter.reports.report import Body, Data, Minor, Name, Ratio, State, Tokens, Usd
from lens_exporter.reports.wording import counted, duration, percent, tokens, usd

_MOST_EXPLAINED, _SUBAGENT_SHARE = 3, 0.3
_LEAST_FAILURES, _FAILED_SHARE = 5, 0.5
_DEFAULT = "default"
_LOOP = Text("It has made {cycle} {value:count} times in a row, with the same results.", cycle=LOOP_CYCLE)


class Why(NamedTuple):
    finding: State
    explanation: Body
    setting: Data[Name] = None
    value: Data[Name] = None  # of the setting in Hermes's config
    session: Minor[Name] = None  # where that is a subagent or a continuation
    subject: Data[Name] = None
    dollars_usd: Data[Usd] = None  # cash and list price alike
    share_ratio: Data[Ratio] = None
    tokens: Data[Tokens] = None
    advice: Body = None


def reasons(
    context: Context,
    session: Session,
    family: Mapping[int, Session],
    usage: Sequence[Line],
    calls: Sequence[TracedCall],
    work: Work | None,
) -> list[Why]:
    """The most important first. There is at least one wherever there is usage."""
    by_session, whole = totals_by(usage, lambda line: line.session), total(usage)
    found = []
    for loop in of_sessions(context, [session]) if work else ():
        if loop.alert.name == "LensLoop":
            sentence = loop.words(_LOOP)
            found.append(Why("loop", sentence))
    failures = Counter(call.tool for call in calls if call.verdict is Verdict.FAILED)
    for tool, count in failures.most_common(1):
        if count >= max(_LEAST_FAILURES, _FAILED_SHARE * len(calls)):
            sentence = f"It keeps trying what fails: {count:,} of its {len(calls):,} tool calls are failures of {tool}."
            found.append(Why("failing_tool", sentence, subject=tool, share_ratio=count / len(calls)))
    helpers = [each for each in family.values() if each.link is Link.SUBAGENT and each.id != session.id]
    if (share := sum(_share(by_session.get(each.id, Spend()), whole) for each in helpers)) >= _SUBAGENT_SHARE:
        sentence = f"{percent(share)} of it was spent by {counted(len(helpers), 'subagent')}."
        found.append(Why("subagents", sentence, share_ratio=share))
    for session_id in list(by_session)[:_MOST_EXPLAINED]:
        member = family[session_id]
        where = None if member.id == session.id else links.session(member)
        found += [why._replace(session=where) for why in findings(context, member)]
    return [*found, *_largest_part(usage, whole)]


def findings(context: Context, session: Session) -> list[Why]:
    readings = context.readings.get(session.profile)
    settings = dict(readings.settings.cost_settings) if readings and readings.settings.is_config_read else None
    rows = []
    for finding in explain(context.ledger, context.tariff, context.profile(session.profile), session):
        value = advice = None
        if finding.setting:
            value = UNKNOWN if settings is None else settings.get(finding.setting, _DEFAULT)
            advice = _advice(finding.setting, value)
        rows.append(
            Why(
                finding.reason.value,
                _sentence(finding),
                setting=finding.setting,
                value=value,
                subject=finding.subject,
                dollars_usd=finding.usd,
                share_ratio=finding.share,
                tokens=finding.tokens,
                advice=advice,
            )
        )
    return rows


def _advice(setting: str, value: str | None) -> str:
    advice = f"Hermes's setting {setting} governs this. Its value is {'the default' if value == _DEFAULT else value}."
    if setting.startswith("compression.") and value == _DEFAULT:
        advice += " Through Hermes 0.19 there is only compression.threshold."
    return advice


def _sentence(finding: Finding) -> str:
    share, size, calls = percent(finding.share or 0), tokens(finding.tokens or 0), finding.calls or 0
    return {
        Reason.CONTEXT_REREADS: f"A long context is read again on every call: {size} cached tokens over "
        f"{calls:,} calls are {share} of their cost, with {counted(finding.compressions or 0, 'compression')}.",
        Reason.CACHE_MISSES: f"The prompt keeps missing the cache: {size} uncached tokens over {calls:,} calls "
        f"are {share} of their cost.",
        Reason.HEAVY_TOOL_RESULTS: f"Results of {finding.subject} put about {size} tokens into the context, "
        f"{share} of all tool output.",
        Reason.HELPER_TASK_COST: f"The helper task {finding.subject} came to {usd(finding.usd or 0)}.",
        Reason.LONG_SESSION: f"It has gone on for {duration(finding.seconds or 0)} and {calls:,} calls. "
        "A new session would start with a small context.",
    }[finding.reason]


def _largest_part(usage: Sequence[Line], whole: Spend) -> Iterator[Why]:
    parts = totals_by(usage, lambda line: (line.model, line.task))
    for (model, task), part in [*parts.items()][:1]:
        share, used = _share(part, whole), part.used
        sentence = f"{percent(share)} of it is {'main work' if task == MAIN_TASK else task} on {model}"
        if used.calls:
            prompt = tokens((part.tokens - used.output) / used.calls)
            sentence += f": {counted(used.calls, 'call')}, with a prompt of {prompt} tokens on average"
            sentence += f", {percent(part.cache_hit_ratio or 0)} of it cached"
        yield Why("largest_part", f"{sentence}.", subject=model, share_ratio=share, tokens=part.tokens)


def _share(part: Spend, whole: Spend) -> float:
    """Its share of the dollars, or of the tokens where nothing has a price."""
    return part.dollars / whole.dollars if whole.dollars else part.tokens / (whole.tokens or 1)
