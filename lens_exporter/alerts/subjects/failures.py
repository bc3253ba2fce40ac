"""Models and tools that fail."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Kind, Severity, Threshold
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.phrases import API_ERROR_CAUSES, API_ERROR_CURES, HERMES, MODEL_PAGE
from lens_exporter.alerts.text import Choice, Lookup, Text
from lens_exporter.common.clock import DAY

TITLE = "Models and tools"

_API_RATIO, _API_ERRORS = Threshold("api_error_ratio", "25%", Kind.SHARE), Threshold("api_min_errors", "10")
_TOOL_RATIO, _TOOL_FAILURES = Threshold("tool_failure_ratio", "50%", Kind.SHARE), Threshold("tool_min_failures", "10")
_MODEL_BOUND = Threshold("model_failure_bound_ratio", "40%", Kind.SHARE)
_FAULTS, _RULE_RATIO = Threshold("fault_occurrences", "20"), Threshold("rule_failure_ratio", "20%", Kind.SHARE)

_RECENT_ERRORS, _ATTEMPTS = "lens_api_recent_errors", "lens_api_recent_attempts"
_ERRORS = f"sum without (model, kind) ({_RECENT_ERRORS})"
_PROVIDER = Choice("provider", {"unknown": "its provider"}, "{provider}")
_COMMONEST_ERROR = Text(
    " Most {which}failed as {cause}.",
    which=Choice("model", {"unknown": ""}, "were to the model {model}, and "),
    cause=Choice("kind", API_ERROR_CAUSES),
)
_SEE_THE_ERRORS = f"Run `{HERMES} logs errors` to see why."
_FAILURES = "sum without (cause) (lens_tool_recent_failures)"


def _failing_providers(metrics: Metrics) -> Iterator[Series]:
    for errors in metrics.reaching(_API_ERRORS.key, summed(metrics.series(_RECENT_ERRORS), "model", "kind")):
        attempts = metrics.value(_ATTEMPTS, errors)
        if attempts and metrics.reaching(_API_RATIO.key, [errors.with_value(errors.value / attempts)]):
            yield errors


_TOOL_CAUSE = Choice(
    "cause",
    {
        "timeout": "it timed out",
        "rate_limit": "a rate limit",
        "auth": "a key or login was refused",
        "permission": "permission was denied",
        "not_found": "something was not found",
        "connection": "it could not connect",
        "server": "an error at the server",
        "resources": "memory or disk ran out",
        "invalid": "the request was invalid",
        "exit_code": "the command exited with an error",
    },
    "{cause:words}",
)


def _failing_tools(metrics: Metrics) -> Iterator[Series]:
    for failed in metrics.reaching(_TOOL_FAILURES.key, summed(metrics.series("lens_tool_recent_failures"), "cause")):
        calls, share = metrics.value("lens_tool_recent_calls", failed), metrics.threshold(_TOOL_RATIO.key, failed)
        if calls and share and failed.value / calls >= share:
            yield failed


def _recurring_faults(metrics: Metrics) -> Iterator[Series]:
    for each in metrics.reaching(_FAULTS.key, metrics.series("lens_failure_occurrences")):
        seen_at = metrics.value("lens_failure_last_seen_timestamp_seconds", each)
        if seen_at is not None and metrics.now - seen_at < DAY:
            yield each


def _broken_rules(metrics: Metrics) -> list[Series]:
    shares = [
        total.with_value((metrics.value("lens_rule_verdicts", total, verdict="fail") or 0) / total.value)
        for total in summed(metrics.series("lens_rule_verdicts"), "verdict")
        if metrics.related("lens_rule_failure_bound_ratio", total)
    ]
    return metrics.reaching(_RULE_RATIO.key, shares)


ALERTS = [
    Alert(
        name="LensApiErrors",
        thresholds=[_API_RATIO, _API_ERRORS],
        expr=f"""
        {_ERRORS} {_API_ERRORS.reached("provider")}
        and {_ERRORS} / {_ATTEMPTS}
          {_API_RATIO.reached("provider")}
        """,
        condition=_failing_providers,
        wait="2m",
        keep="1m",
        holds_while_unseen=True,
        muted_by={"LensMessagesUnanswered": "profile", "LensPoolNoKey": "profile provider"},
        subject="{provider}",
        summary=Text(
            "Profile {profile}: {value:count}{of_all} calls to {whom} failed in 15 minutes.{why}",
            of_all=Lookup(_ATTEMPTS, "profile provider", " of {value:count}"),
            whom=_PROVIDER,
            why=Lookup(_RECENT_ERRORS, "profile provider", _COMMONEST_ERROR),
        ),
        action=Lookup(
            _RECENT_ERRORS, "profile provider", Choice("kind", API_ERROR_CURES, _SEE_THE_ERRORS), _SEE_THE_ERRORS
        ),
        over="Profile {profile}: calls to {provider} no longer fail often.",
        page="/faults?days=1&profile={profile:url}&about={provider:url}",
        meaning="That share of a provider's attempts failed in 15 minutes, and at least so many did.",
        runbook="""
        - **Look:** the Faults page has the errors by model and kind.
        - **Stop:** for `auth` or `billing`, mend the account. For `rate_limit`, run fewer agents at once. Otherwise
          wait, or change the provider.
        """,
    ),
    Alert(
        name="LensToolFailing",
        thresholds=[_TOOL_RATIO, _TOOL_FAILURES],
        expr=f"""
        {_FAILURES}
          {_TOOL_FAILURES.reached("tool")}
        and {_FAILURES} / lens_tool_recent_calls
          {_TOOL_RATIO.reached("tool")}
        """,
        condition=_failing_tools,
        wait="5m",
        subject="{tool}",
        summary=Text(
            "Profile {profile}: {value:count}{of_all} calls to the tool {tool} failed in the last 30 minutes.{cause}",
            of_all=Lookup("lens_tool_recent_calls", "profile tool", " of {value:count}"),
            cause=Lookup(
                "lens_tool_recent_failures",
                "profile tool",
                Choice("cause", {"other": ""}, Text(" The commonest cause: {words}.", words=_TOOL_CAUSE)),
            ),
        ),
        action="Run `lens-exporter failures --days 1` to see how.",
        over="Profile {profile}: the tool {tool} no longer fails often.",
        page="/faults?days=1&profile={profile:url}&about={tool:url}",
        meaning="That share of a tool's calls failed in 30 minutes, and at least so many did. Each edit of a file "
        "excuses one command that exits with an error, as when tests fail.",
        runbook="""
        - **Look:** `lens-exporter failures --days 1` groups them by cause.
        - **Stop:** mend the commonest fault. `lens-exporter failures FAULT --prompt` writes it up for Hermes to
          analyse.
        """,
    ),
    Alert(
        name="LensUnreliableModel",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_MODEL_BOUND],
        expr=f"lens_model_failure_bound_ratio {_MODEL_BOUND.reached('model')}",
        condition=lambda metrics: metrics.reaching(_MODEL_BOUND.key, metrics.series("lens_model_failure_bound_ratio")),
        wait="15m",
        subject="{model}",
        summary="Profile {profile}: up to {value:percent} of the tasks that the model {model} is given may fail.",
        action="Run `lens-exporter models` to compare it with the others.",
        over="Profile {profile}: the model {model} no longer looks unreliable.",
        page=MODEL_PAGE,
        meaning="The evidence cannot rule out that this share of a model's tasks are abandoned.",
        runbook="""
        - **Look:** `lens-exporter models` has the counts, and compares it with the others.
        - **Stop:** give the profile a model with a lower bound. The alert lasts until those tasks leave the
          reliability window.
        """,
    ),
    Alert(
        name="LensRecurringFault",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_FAULTS],
        expr=f"""
        lens_failure_occurrences {_FAULTS.reached("tool", "fault", "cause")}
        and ignoring (tool, cause) time() - lens_failure_last_seen_timestamp_seconds < {DAY}
        """,
        condition=_recurring_faults,
        subject="{tool}",
        summary="Profile {profile}: the tool {tool} has failed {value:#time} in one way ({cause:words}) in 14 days.",
        action="Run `lens-exporter failures {fault}` to see the cases.",
        over="Profile {profile}: the fault {fault} of the tool {tool} no longer recurs.",
        page="/faults/{fault:url}?profile={profile:url}",
        meaning="A tool failed in one way so often in 14 days, and again in the last day.",
        runbook="""
        - **Look:** the fault's page, or `lens-exporter failures FAULT`.
        - **Stop:** mend the cause, or tell the agent of it in a skill or its instructions.
        """,
    ),
    Alert(
        name="LensRuleBroken",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_RULE_RATIO],
        # The bound is there only above the sample floor.
        expr=f"""
        sum without (verdict) (lens_rule_verdicts{{verdict="fail"}}) / sum without (verdict) (lens_rule_verdicts)
          {_RULE_RATIO.reached("rule", "model")}
        and lens_rule_failure_bound_ratio
        """,
        condition=_broken_rules,
        wait="15m",
        subject="{rule}",
        summary="Profile {profile}: the model {model} breaks the rule {rule} in {value:percent} of its turns.",
        action="Make the instruction clearer, or change the model.",
        over="Profile {profile}: the model {model} no longer breaks the rule {rule} often.",
        page="/rules/{rule:url}?profile={profile:url}&about={model:url}",
        meaning="A model fails that share of an instruction rule's turns, above the sample floor.",
        runbook="""
        - **Look:** the rule's page lists the failing turns.
        - **Stop:** make the instruction clearer, change the model, or correct the rule.
        """,
    ),
]
