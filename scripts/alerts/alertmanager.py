"""The parts of alertmanager.yml that name alerts."""

from collections import defaultdict

from lens_exporter.alerts.alert import Alert, Incident
from lens_exporter.alerts.catalogue import ALERTS, WITH_TWO_LEVELS


def routes() -> str:
    """A group for each incident."""
    return "".join(
        f"    - matchers: [{_named(alerts)}]\n"
        f"      group_by: [{', '.join(['instance', *incident.labels])}]\n"
        f"      repeat_interval: {incident.reminder}\n"
        for incident, alerts in _by_incident().items()
    )


def inhibit_rules() -> str:
    rules = []
    for incident, alerts in _by_incident().items():
        if two_levels := [alert for alert in alerts if alert.name in WITH_TWO_LEVELS]:
            source = f"{_named(alerts)}, 'severity = \"critical\"'"
            target = f"{_named(two_levels)}, 'severity = \"warning\"'"
            rules.append(_inhibit_rule(source, target, ["instance", *incident.labels]))

    muted: dict[tuple[str, str], list[Alert]] = defaultdict(list)
    for alert in ALERTS:
        for cause_and_labels in alert.muted_by.items():
            muted[cause_and_labels].append(alert)
    for (cause, labels), targets in muted.items():
        equal = labels.split() if targets[0].is_of_an_account else ["instance", *labels.split()]
        rules.append(_inhibit_rule(f"'alertname = \"{cause}\"'", _named(targets), equal))
    return "".join(rules)


def _by_incident() -> dict[Incident, list[Alert]]:
    by_incident = defaultdict(list)
    for alert in ALERTS:
        if alert.incident:
            by_incident[alert.incident].append(alert)
    return by_incident


def _inhibit_rule(source: str, target: str, equal: list[str]) -> str:
    return f"  - source_matchers: [{source}]\n    target_matchers: [{target}]\n    equal: [{', '.join(equal)}]\n"


def _named(alerts: list[Alert]) -> str:
    names = "|".join(dict.fromkeys(alert.name for alert in alerts))
    return f"'alertname =~ \"{names}\"'"
