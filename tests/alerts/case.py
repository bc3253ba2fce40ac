"""A case of an alert: series on which it fires, and changes to them that make a near miss."""

from typing import NamedTuple

from tests.alerts.promtool import HOST

AT = 70  # minutes, which is longer than any `for`


class Case(NamedTuple):
    alert: str
    limits: dict  # the series of lens_alert_threshold
    series: dict
    near_misses: list
    labels: dict
    summary: str
    page: str = "/"
    severity: str | None = None  # needed only where the alert has two levels
    action: str | None = None

    @property
    def link(self):
        return f"{self.page}{'&' if '?' in self.page else '?'}alert={self.alert}"


P, PROFILE = 'profile="p"', {**HOST, "profile": "p"}
S, SESSION = f'{P},session="s 1/é"', {**PROFILE, "session": "s 1/é"}
J, JOB = f'{P},cron_job="j"', {**PROFILE, "cron_job": "j", "name": "Report"}
A, ACCOUNT = 'vendor="codex",account="team"', {"vendor": "codex", "account": "team"}
B, BUDGET = 'scope="all",name="all",period="month"', {"scope": "all", "name": "all", "period": "month"}
SESSION_PAGE, JOB_PAGE, ACCOUNT_PAGE = "/sessions/p/s%201%2F%C3%A9", "/cron/p/j", "/accounts/codex/team"


def of(name, *labels):
    return f"lens_{name}{{{','.join(labels)}}}" if labels else f"lens_{name}"


def limit(name, value, *subject):
    return {of("alert_threshold", f'threshold="{name}"', *subject): value}


def status(name):
    return of("vendor_status", A, f'status="{name}"')


def gateway(state):
    return of("gateway_state", P, f'state="{state}"')


def paused(reason):
    return of("profile_paused", P, f'reason="{reason}"')


def lane(name, family="session_hourly_tokens"):
    return of(family, S, f'lane="{name}"')


def simple(alert, threshold, value, name, values, summary, labels=SESSION, page=SESSION_PAGE):
    """One figure against one threshold. `values` fires, and then misses."""
    series, *near_misses = ({name: each} for each in values)
    return Case(alert, limit(threshold, value, P), series, near_misses, labels, summary, page)
