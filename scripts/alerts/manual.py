"""The tables of docs/alerts.md, and the runbook's entries."""

from collections.abc import Sequence
from textwrap import dedent

from lens_exporter.alerts.alert import Alert, Scope
from lens_exporter.alerts.catalogue import BY_SUBJECT
from lens_exporter.common.durations import parse_duration

# At worst, with the shipped configs: a poll, a scrape, an evaluation, and Alertmanager's wait.
WAY_SECONDS = 5 + 15 + 10 + 5

_SCOPES = {Scope.JOB: " (by job)", Scope.ACCOUNT: " (by account)", Scope.HOST: " (for the host)"}


def tables() -> str:
    lines = []
    for title, alerts in BY_SUBJECT.items():
        lines += ["", f"### {title}", "", "| Alert | Level | Threshold and default | It fires when | Delay |"]
        lines.append("| --- | --- | --- | --- | --- |")
        for alert in _one_of_each(alerts):
            levels = [each.severity.value for each in alerts if each.name == alert.name]
            level = "advisory" if alert.is_advisory else ", ".join(levels)
            keys = ", ".join(f"`{each.key}`: {each.default}{_SCOPES.get(each.scope, '')}" for each in alert.thresholds)
            lines.append(f"| `{alert.name}` | {level} | {keys} | {alert.meaning} | {_delay(alert)} |")
    return "\n".join([*lines, "", ""])


def runbook_entries() -> str:
    blocks = []
    for title, alerts in BY_SUBJECT.items():
        blocks.append(f"## {title}")
        for alert in _one_of_each(alerts):
            steps = dedent(alert.runbook).strip().splitlines()
            if alert.thresholds:
                keys = ", ".join(f"`{each.key}` (by default {each.default})" for each in alert.thresholds)
                steps.insert(0, f"- **Threshold:** {keys}")
            blocks += [f"### {alert.name}", alert.meaning, "\n".join(steps)]
    return "\n" + "\n\n".join(filter(None, blocks)) + "\n\n"


def _one_of_each(alerts: Sequence[Alert]) -> list[Alert]:
    """An alert with two levels is declared once for each."""
    return [*{alert.name: alert for alert in alerts}.values()]


def _delay(alert: Alert) -> str:
    minutes, seconds = divmod(int(parse_duration(alert.wait or "0")) + WAY_SECONDS, 60)
    return " ".join(f"{count} {unit}" for count, unit in ((minutes, "min"), (seconds, "s")) if count)
