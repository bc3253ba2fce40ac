"""Is anything wrong, and what does it cost? It uses only what the lean preset serves."""

from scripts.dashboards import bots, cron, exporters, gateways, quotas, sessions, storage, usage
from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import tile
from scripts.dashboards.promql import ALL, By, count, increase, or_zero, series
from scripts.dashboards.style import ANY_IS_BAD, BAD, COUNT, FAILURE_SHARE, FINE_SHARE, NOTABLE, PLAIN
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, table

_SUBJECTS = (
    *("session", "name", "period", "platform", "vendor", "account", "quota", "unit"),
    *("provider", "model", "tool", "fault", "rule", "collector", "board", "kanban_task", "disk", "receiver", "step"),
)
_ALERT = By("alertname, instance, profile, subject")


def _firing(*matchers: str) -> str:
    """An alert about an account or the fleet has no instance or profile, and shows whichever are chosen."""
    named = 'alertname=~"Lens.*"', 'alertname!="LensWatchdog"'  # which always fires
    ours = *named, 'alertstate="firing"', 'instance=~"$instance|"', 'profile=~"$profile|"'
    return f"ALERTS{{{', '.join([*ours, *matchers])}}}"


def _alert_rows() -> str:
    """The value is the severity, so an alert that fires at two has one row, at the higher."""
    critical, warning = _firing('severity="critical"'), _firing('severity="warning"')
    subjects = ", ".join(f'"{label}"' for label in _SUBJECTS)
    joined = f'label_join(3 * {critical} or 2 * {warning} or {_firing()}, "subject", " ", {subjects})'
    return _ALERT.max(f'label_replace({joined}, "subject", "$1", "subject", " *(.*?) *")')


_ERRORS = ALL.sum(increase("lens_api_errors_total"))

DASHBOARD = Dashboard(
    "overview",
    "Overview",
    "Is anything wrong, and what does it cost?",
    "24h",
    [
        Line(
            4,
            tile(
                "Data",
                "Whether an exporter among the chosen instances serves the demo's made-up home.",
                or_zero(f"max({series('lens_exporter_demo_info')})"),
                COUNT,
                words={"0": ("Your Hermes", PLAIN), "1": ("Demo, made up", NOTABLE)},
            ),
            tile(
                "Alerts firing",
                "The lens-exporter alerts that are firing. It is also 0 if Prometheus has not loaded their rules.",
                count(_alert_rows()),
                COUNT,
                scale=ANY_IS_BAD,
            ),
            bots.state_tile(),
            bots.answered_tile(),
            sessions.running_tile(),
            sessions.waiting_tile(),
        ),
        Line(
            3,
            sessions.runaways_tile(),
            gateways.faults_tile(),
            cron.faults_tile(),
            storage.faults_tile(),
            tile(
                "API errors",
                "The share of attempts to call a model that failed in the dashboard's time range. Each retry is one.",
                f"({or_zero(_ERRORS)}) / (({or_zero(_ERRORS)}) + {ALL.sum(increase('lens_model_calls_total'))} > 0)",
                FINE_SHARE,
                empty="No calls",
                scale=FAILURE_SHARE,
            ),
            exporters.faults_tile(),
        ),
        Line(
            4,
            usage.cash_tile("Cash today", "today"),
            usage.cash_tile("Cash this month", "month"),
            usage.subscription_tile("Subscription this month", "month"),
            usage.unpriced_tile(),
            usage.cache_tile("Cache hits, 24 hours", "24h"),
            quotas.fullest_quota_tile(),
        ),
        Line(
            8,
            table(
                "Alerts firing",
                "Critical ones first. The runbook has an entry for each: what it means, and how to stop it.",
                _ALERT,
                _alert_rows(),
                [
                    Figure(
                        "Severity",
                        _alert_rows(),
                        COUNT,
                        words={"3": ("Critical", BAD), "2": ("Warning", NOTABLE), "1": ("Info", PLAIN)},
                        width=80,
                    ),
                    Label("Alert", "alertname", width=215),
                    Label("About", "subject"),
                    PROFILE,
                    INSTANCE,
                ],
                empty="No alert is firing, or Prometheus has not loaded lens-exporter.rules.yml.",
            ),
            sessions.burning_table(sessions.PROJECT),
            widths=[12, 12],
        ),
        Line(8, usage.cash_graph("model"), usage.billing_graph(), usage.lanes_graph()),
        Line(7, quotas.quota_table(detailed=False), quotas.budget_table(detailed=False)),
    ],
)
