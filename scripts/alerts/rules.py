"""The rule files for Prometheus."""

from collections.abc import Iterable, Iterator
from textwrap import dedent, indent
from typing import Any

import yaml

from lens_exporter.alerts.alert import Alert
from lens_exporter.alerts.catalogue import BY_SUBJECT
from lens_exporter.alerts.evaluation import LAST_WAKE, WAKING_SECONDS
from lens_exporter.alerts.text import as_text
from scripts.alerts.service_levels import recording_groups

_HEADER = """\
# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# This file is generated, and `lens-exporter install --update` replaces it. Edit a copy.
"""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def rule_file(*, advisory: bool = False, service_levels: bool = False) -> str:
    groups = recording_groups() if service_levels else []
    for title, alerts in BY_SUBJECT.items():
        if rules := [
            _rule(each) for each in alerts if (each.is_advisory, each.is_service_level) == (advisory, service_levels)
        ]:
            groups.append({"name": f"lens-{title.lower().replace(' ', '-')}", "rules": rules})
    return _HEADER + yaml.dump({"groups": groups}, Dumper=_Dumper, sort_keys=False, width=10_000)


def _rule(alert: Alert) -> dict[str, Any]:
    site = f'{{{{ with {_exporters(alert)} | query }}}}{{{{ first . | label "url" }}}}'
    rule = {
        "alert": alert.name,
        "expr": _expression(alert) + "\n",
        "for": alert.wait,
        "keep_firing_for": alert.keep,
        "labels": {"severity": alert.severity.value},
        "annotations": {
            "summary": _summary(alert),
            "description": as_text(alert.action).template(),
            "resolved": as_text(alert.over).template(),
            "page_url": f"{site}{as_text(alert.link).template()}{{{{ end }}}}",
            "runbook_url": f"{site}/runbook#{alert.name.lower()}{{{{ end }}}}",
        },
    }
    return {key: value for key, value in rule.items() if value}


def _summary(alert: Alert) -> str:
    own = as_text(alert.summary).template()
    if alert.lasts_while and alert.lasts_while.summary:
        return f"{{{{ if $value }}}}{own}{{{{ else }}}}{as_text(alert.lasts_while.summary).template()}{{{{ end }}}}"
    return own


def _exporters(alert: Alert) -> str:
    """A query for the exporters whose pages may be linked to."""
    if alert.is_of_an_account:
        holders = "lens_vendor_status{vendor=%q,account=%q}"
        return f'printf "lens_exporter_pages_info and on (instance) {holders}" $labels.vendor $labels.account'
    if "fleet:" in alert.expr:
        return '"lens_exporter_pages_info"'
    if not alert.condition:  # the exporter may be gone
        return 'printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance'
    return 'printf "lens_exporter_pages_info{instance=%q}" $labels.instance'


def _reasons_not_to_begin(alert: Alert) -> Iterator[str]:
    """Alertmanager's mutes are not enough: an alert that outlasted its cause would be sent after the recovery."""
    if alert.rests_after_waking:
        yield f"on (job, instance) time() - {LAST_WAKE} < {WAKING_SECONDS}"
    host = [] if alert.is_of_an_account else ["job", "instance"]
    for equal in dict.fromkeys(alert.muted_by.values()) if alert.wait else ():
        causes = _fired(name for name, labels in alert.muted_by.items() if labels == equal)
        yield f"on ({', '.join([*host, *equal.split()])}) {causes}"
    for symptom in alert.symptoms:
        errors = f'{{error=~"{"|".join(symptom.errors)}"}}' if symptom.errors else ""
        subjects = f"{symptom.metric}{errors} and on (job, instance, profile) {_fired(symptom.of)}"
        yield f"on ({', '.join([*host, *symptom.subject.split()])}) ({subjects})"


def _fired(names: Iterable[str]) -> str:
    """The offset makes it the evaluation before, whichever rule runs first."""
    return f'ALERTS{{alertname=~"{"|".join(names)}", alertstate="firing"}} offset 1ms'


def _expression(alert: Alert) -> str:
    expression = dedent(alert.expr).strip()
    cause = f"(\n{indent(expression, '  ')}\n)"
    firing = f'ALERTS{{alertname="{alert.name}", alertstate="firing", severity="{alert.severity}"}}'
    if reasons := [*_reasons_not_to_begin(alert)]:
        unless = "".join(f"unless {reason}\n" for reason in reasons)
        expression = (
            f"{cause}\n# It does not begin in these cases, but goes on if it fires already.\n{unless}"
            f"or {cause} and ignoring (alertname, alertstate, severity) {firing}"
        )
    if alert.lasts_while and alert.incident:
        expression += (
            "\n# It lasts as long as its incident, whose end is then told once.\n"
            f"or 0 * max without (alertname, alertstate, severity) ({firing})\n"
            f"  and on (job, instance, {', '.join(alert.incident.labels)}) ({alert.lasts_while.expr})"
        )
        expression += "".join(f"\n  and on (job, instance, profile) {each.series}" for each in alert.thresholds)
    if alert.holds_while_unseen:
        seen = 'lens_alert_threshold{profile!=""}'
        expression += (
            "\n# It goes on through a restart of the exporter, for up to 5 minutes.\n"
            f"or max without (alertname, alertstate, severity) ({firing})\n"
            f"  and on (job, instance) last_over_time({seen}[5m]) unless on (job, instance) {seen}"
        )
    return expression
