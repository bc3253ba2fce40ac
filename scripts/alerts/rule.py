"""An alert, and the pieces of PromQL and of templates that alerts share.

Joins name the labels to ignore, so that a user's own target labels stay on the alert and keep hosts apart.
"""

from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Any

CASH = '${{ printf "%.2f" $value }}'
COUNT = '{{ printf "%.0f" $value }}'
LARGE_COUNT = "{{ humanize $value }}"
PERCENT = "{{ humanizePercentage $value }}"
DURATION = '{{ printf "%.0f" $value | humanizeDuration }}'

_OF_INSTANCE = 'printf "lens_exporter_pages_info{instance=%q}" $labels.instance'
_OF_ACCOUNT = (
    'printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" '
    "$labels.vendor $labels.account"
)
OF_ANY_HOST = '"lens_exporter_pages_info"'


def label(name: str) -> str:
    return f"{{{{ $labels.{name} }}}}"


def threshold(name: str) -> str:
    return f'lens_alert_threshold{{threshold="{name}"}}'


def reaches(name: str, *subject: str, times: int = 1) -> str:
    """Follows a figure that has the threshold's labels, and those of `subject`."""
    factor = f"{times} * " if times > 1 else ""
    return f">= ignoring ({', '.join(['threshold', *subject])}) group_left () {factor}{threshold(name)}"


def is_on(name: str, *subject: str) -> str:
    return f"and ignoring ({', '.join(['threshold', *subject])}) {threshold(name)}"


def of_account(name: str, strictest: str = "min") -> str:
    """Follows a comparison. Hosts that share the account may differ."""
    return f"on (vendor, account) group_left () {strictest} by (vendor, account) ({threshold(name)})"


def freshest(figure: str, own: str, reading: str = "") -> str:
    """Without any label of the host: the freshest one alternates, which would start `for` again each time.

    Only hosts that have the `reading` behind the figure count, as a key may lack the permission for it.
    """
    same = "and on (instance, vendor, account)"
    return (
        f"max by (vendor, account, {own}) ({figure} {same} "
        f"topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds {same} {reading or figure}))"
    )


def looked_up(series: str, labels: tuple[str, ...], text: str, condition: str = "") -> str:
    """Text about the series that shares these labels with the alert, or nothing if there is none."""
    selector, values = ",".join(f"{name}=%q" for name in labels), " ".join(f"$labels.{name}" for name in labels)
    return f'{{{{ with printf "{series}{{{selector}}}{condition}" {values} | query }}}}{text}{{{{ end }}}}'


def path(page: str, *labels: str) -> str:
    return "/".join([page, *(f'{{{{ urlquery $labels.{name} | reReplaceAll "[+]" "%20" }}}}' for name in labels)])


SESSION_PAGE = path("/sessions", "profile", "session")
JOB_PAGE = path("/cron", "profile", "cron_job")
ACCOUNT_PAGE = path("/accounts", "vendor", "account")
SESSION = f"Session {label('session')} of {label('profile')}"
ACCOUNT = f"{label('vendor')} account {label('account')}"


@dataclass(frozen=True)
class Alert:
    name: str
    expr: str
    summary: str
    page: str = "/"
    severity: str = "warning"
    wait: str | None = None
    keep: str = "5m"  # over a restart of the exporter, which would otherwise resolve the alert and fire it again
    exporters: str | None = None  # a query for those whose pages may be linked to
    description: str | None = None
    rests_after_waking: bool = False  # Hermes and the exporter need a while to catch up after the machine has slept

    def rule(self) -> dict[str, Any]:
        exporters = self.exporters or (_OF_ACCOUNT if self.page == ACCOUNT_PAGE else _OF_INSTANCE)
        links = {"page_url": self.page, "runbook_url": f"/runbook#{self.name.lower()}"}
        annotations = {"summary": self.summary, "description": self.description} | {
            name: f'{{{{ with {exporters} | query }}}}{{{{ first . | label "url" }}}}{link}{{{{ end }}}}'
            for name, link in links.items()
        }
        rule = {
            "alert": self.name,
            "expr": self._expression() + "\n",
            "for": self.wait,
            "keep_firing_for": self.keep,
            "labels": {"severity": self.severity},
            "annotations": {name: text for name, text in annotations.items() if text},
        }
        return {key: value for key, value in rule.items() if value}

    def _expression(self) -> str:
        cause = dedent(self.expr).strip()
        if not self.rests_after_waking:
            return cause
        cause = f"(\n{indent(cause, '  ')}\n)"
        firing = f'ALERTS{{alertname="{self.name}", alertstate="firing"}}'
        return (
            f"{cause} unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600\n"
            "# One that fired before the machine slept goes on firing.\n"
            f"or {cause} and ignoring (alertname, alertstate, severity) {firing}"
        )
