"""Vendor accounts. One that many hosts share fires one alert."""

from collections.abc import Iterator

from lens_exporter.alerts.alert import Alert, Kind, Scope, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series, summed
from lens_exporter.alerts.phrases import ACCOUNT_PAGE, HERMES
from lens_exporter.alerts.text import Lookup, Text
from lens_exporter.common.clock import HOUR

TITLE = "Vendor accounts"
_QUOTA_PAGE = ACCOUNT_PAGE + "?quota={quota:url}"

_QUOTA_USED = Threshold("quota_used_ratio", "90%", Kind.SHARE, Scope.ACCOUNT)
_QUOTA_ENDS = Threshold("quota_exhaustion_seconds", "1d", Kind.SECONDS, Scope.ACCOUNT)
_BALANCE_ENDS = Threshold("balance_exhaustion_seconds", "3d", Kind.SECONDS, Scope.ACCOUNT)
_BALANCE = Threshold("balance_amount", "off", Kind.NUMBER, Scope.ACCOUNT)
_EXTRA_USAGE = Threshold("hourly_extra_usage", "0.01", Kind.NUMBER, Scope.ACCOUNT)
_STALE = Threshold("vendor_stale_seconds", "6h", Kind.SECONDS, Scope.ACCOUNT)
_REFUSED, _EXPIRED = switch("credential_refused", Scope.ACCOUNT), switch("login_expired", Scope.ACCOUNT)

_ACCOUNT = "{vendor} account {account}"
_RESET = Lookup(
    "lens_quota_reset_timestamp_seconds", "vendor account quota", " It resets in {value:duration}.", is_future_time=True
)
_LOG_IN = Lookup("lens_vendor_profile_info", "vendor account", f"`{HERMES} auth`", otherwise="`hermes auth`")
_NO_ANSWER = ("unreachable", "bad_reply", "rate_limited")
# The last forecast of a login that is no longer used would come due by the clock alone.
_OLDEST_FORECAST = 6 * HOUR


def _strictest(threshold: Threshold, of: str = "min") -> str:
    """Follows a comparison. Hosts that share the account may differ."""
    return f"on (vendor, account) group_left () {of} by (vendor, account) ({threshold.series})"


def _freshest(figure: str, own: str, reading: str = "") -> str:
    """Without any label of the host: the freshest one alternates, which would start `for` again each time.

    Only hosts that have the `reading` behind the figure count, as a key may lack the permission for it.
    """
    same = "and on (instance, vendor, account)"
    return (
        f"max by (vendor, account, {own}) ({figure} {same} "
        f"topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds {same} {reading or figure}))"
    )


_USED = _freshest("lens_quota_used_ratio", "quota")
_NEARLY_USED = f"{_USED}\n          >= {_strictest(_QUOTA_USED)}"
_QUOTA_END = _freshest("lens_quota_exhaustion_timestamp_seconds", "quota", "lens_quota_used_ratio")
_BALANCE_END = _freshest("lens_vendor_balance_exhaustion_timestamp_seconds", "unit", "lens_vendor_balance")
_LATENESS = (
    "time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds)"
)
_UNLESS_OLD = f"unless on (vendor, account) {_LATENESS} >= {_OLDEST_FORECAST}"


def _lateness(metrics: Metrics) -> Iterator[Series]:
    """Of each account's next reading."""
    for age in metrics.ages("lens_vendor_last_success_timestamp_seconds"):
        if interval := metrics.value("lens_vendor_poll_interval_seconds", age):
            yield age.with_value(age.value - interval)


def _ending_soon(metrics: Metrics, forecast: str, threshold: Threshold) -> Iterator[Series]:
    old = [each.labels for each in _lateness(metrics) if each.value >= _OLDEST_FORECAST]
    for each in metrics.series(forecast):
        left, limit = max(0, each.value - metrics.now), metrics.threshold(threshold.key, each)
        if limit and left <= limit and not any(labels.items() <= each.labels.items() for labels in old):
            yield each.with_value(left)


def _quotas_running_out(metrics: Metrics) -> Iterator[Series]:
    for each in _ending_soon(metrics, "lens_quota_exhaustion_timestamp_seconds", _QUOTA_ENDS):
        used = metrics.value("lens_quota_used_ratio", each) or 0
        if used >= 0.5 and not metrics.reaching(_QUOTA_USED.key, [each.with_value(used)]):
            yield each


def _low_balances(metrics: Metrics) -> list[Series]:
    balances = metrics.series("lens_vendor_balance")
    return [each for each in balances if (limit := metrics.threshold(_BALANCE.key, each)) and each.value <= limit]


def _in_status(metrics: Metrics, status: str, threshold: Threshold) -> list[Series]:
    return metrics.switched_on(threshold.key, summed(metrics.where("lens_vendor_status", 1, status=status), "status"))


def _refused(metrics: Metrics) -> list[Series]:
    refused = _in_status(metrics, "unauthorized", _REFUSED)
    return [each for each in refused if not metrics.related("lens_vendor_lacks_permission", each)]


def _stale(metrics: Metrics) -> list[Series]:
    late = metrics.reaching(_STALE.key, _lateness(metrics))
    return [each for each in late if any(metrics.value("lens_vendor_status", each, status=it) for it in _NO_ANSWER)]


ALERTS = [
    Alert(
        name="LensQuotaNearlyUsed",
        thresholds=[_QUOTA_USED],
        expr=f"""
        {_NEARLY_USED}
        """,
        condition=lambda metrics: metrics.reaching(_QUOTA_USED.key, metrics.series("lens_quota_used_ratio")),
        wait="2m",
        subject="{vendor}",
        summary=Text(f"{{value:percent}} of the {{quota}} quota of the {_ACCOUNT} is used.{{reset}}", reset=_RESET),
        action="Pause what can wait, or move it to another provider until the reset.",
        over=f"The {{quota}} quota of the {_ACCOUNT} has room again.",
        page=_QUOTA_PAGE,
        meaning="That much of a quota is used. When it is gone, calls fail or are charged as extra usage.",
        runbook="""
        - **Look:** the account's page has the reset time, and what consumed it on that host.
        - **Stop:** pause what can wait, or move it to another provider until the reset.
        """,
    ),
    Alert(
        name="LensQuotaRunningOut",
        thresholds=[_QUOTA_ENDS],
        # A window of five hours begins with its first use, so it nearly always begins too fast. And this alert ends
        # when LensQuotaNearlyUsed starts: kept for longer, it would be heard again just after the reset.
        expr=f"""
        clamp_min({_QUOTA_END} - time(), 0)
          <= {_strictest(_QUOTA_ENDS, "max")}
        and {_USED} >= 0.5
        unless {_NEARLY_USED}
        {_UNLESS_OLD}
        """,
        condition=_quotas_running_out,
        wait="15m",
        keep="30m",
        muted_by={"LensQuotaNearlyUsed": "vendor account quota"},
        subject="{vendor}",
        summary=Text(
            f"At this pace, the {{quota}} quota of the {_ACCOUNT} runs out in {{value:duration}}.{{reset}}",
            reset=_RESET,
        ),
        action="Pause what can wait, or move it to another provider until the reset.",
        over=f"The {{quota}} quota of the {_ACCOUNT} is no longer on course to run out.",
        page=_QUOTA_PAGE,
        meaning="A quota is half used, and will run out within that time, before it resets.",
        runbook="""
        - **Look** and **stop** as for [LensQuotaNearlyUsed](#lensquotanearlyused).
        """,
    ),
    Alert(
        name="LensBalanceRunningOut",
        thresholds=[_BALANCE_ENDS],
        expr=f"""
        clamp_min({_BALANCE_END} - time(), 0)
          <= {_strictest(_BALANCE_ENDS, "max")}
        {_UNLESS_OLD}
        """,
        condition=lambda metrics: _ending_soon(
            metrics, "lens_vendor_balance_exhaustion_timestamp_seconds", _BALANCE_ENDS
        ),
        wait="15m",
        keep="30m",
        subject="{vendor}",
        summary=Text(
            f"At this pace, the balance of the {_ACCOUNT} runs out in {{value:duration}}.{{left}}",
            left=Lookup("lens_vendor_balance", "vendor account unit", " It has {value:amount} {unit} left."),
        ),
        action="Top it up at {vendor}.",
        over=f"The balance of the {_ACCOUNT} is no longer on course to run out.",
        page=ACCOUNT_PAGE,
        meaning="At this month's pace, a balance will run out within that time.",
        runbook="""
        - **Look:** the account's page has the balance and its pace.
        - **Stop:** top it up. Turn the alert off for an account that tops itself up.
        """,
    ),
    Alert(
        name="LensBalanceLow",
        thresholds=[_BALANCE],
        expr=f"""
        {_freshest("lens_vendor_balance", "unit")}
          <= {_strictest(_BALANCE, "max")}
        """,
        condition=_low_balances,
        wait="2m",
        subject="{vendor}",
        summary=f"The {_ACCOUNT} has {{value:amount}} {{unit}} left.",
        action="Top it up at {vendor}.",
        over=f"The balance of the {_ACCOUNT} is no longer low.",
        page=ACCOUNT_PAGE,
        meaning="A balance is at most that, in its own unit.",
        runbook="""
        - **Look** and **stop** as for [LensBalanceRunningOut](#lensbalancerunningout).
        """,
    ),
    Alert(
        name="LensExtraUsage",
        thresholds=[_EXTRA_USAGE],
        expr=f"""
        max by (vendor, account, unit) (lens_vendor_hourly_extra_usage)
          >= {_strictest(_EXTRA_USAGE)}
        """,
        condition=lambda metrics: metrics.reaching(_EXTRA_USAGE.key, metrics.series("lens_vendor_hourly_extra_usage")),
        subject="{vendor}",
        summary=f"The {_ACCOUNT} is past its plan, and was charged {{value:amount}} {{unit}} of extra usage in the "
        "last hour.",
        action="Pause that work, or turn extra usage off at {vendor}.",
        over=f"The {_ACCOUNT} has had no extra usage for an hour.",
        page=ACCOUNT_PAGE,
        meaning="A plan's extra usage, which is paid in cash, rose by that in an hour.",
        runbook="""
        - **Look:** the account's page shows which quota is full, and what consumed it.
        - **Stop:** pause that work, or turn extra usage off at the vendor. The alert resolves an hour after the last
          charge.
        """,
    ),
    Alert(
        name="LensCredentialRefused",
        thresholds=[_REFUSED],
        expr=f"""
        count by (vendor, account) (
          lens_vendor_status{{status="unauthorized"}} == 1
          unless ignoring (status) lens_vendor_lacks_permission
          and on (instance, vendor, account) {_REFUSED.series}
        )
        """,
        condition=_refused,
        wait="10m",
        subject="{account}",
        summary=f"The key or login of the {_ACCOUNT} is refused, so Hermes's calls with it probably fail too.",
        action=Text("Replace the key in the profile's .env, or log in again with {command}.", command=_LOG_IN),
        over=f"The {_ACCOUNT} is no longer refused.",
        page=ACCOUNT_PAGE,
        meaning="The vendor refuses a credential, other than for lack of a permission.",
        runbook="""
        - **Look:** `lens-exporter doctor` names the credential and its profiles.
        - **Stop:** replace the key in the profile's `.env`, or log in again with `hermes -p PROFILE auth`. Remove a
          key that you no longer use.
        """,
    ),
    Alert(
        name="LensVendorStale",
        thresholds=[_STALE],
        # A vendor that has never answered has no figure that an alert could rely on.
        expr=f"""
        {_LATENESS}
          >= {_strictest(_STALE)}
        and on (vendor, account) lens_vendor_status{{status=~"{"|".join(_NO_ANSWER)}"}} == 1
        """,
        condition=_stale,
        wait="30m",
        subject="{vendor}",
        summary=f"The {_ACCOUNT} has given no reading for {{value:duration}}, so its alerts rest on old figures.",
        action="Run `lens-exporter doctor` to see why.",
        over=f"The {_ACCOUNT} is read again.",
        page=ACCOUNT_PAGE,
        meaning="The next reading is that late, as the vendor does not answer.",
        runbook="""
        - **Look:** the exporter's log says why. `bad_reply` can mean that the vendor changed its format.
        - **Stop:** mend the network or the proxy, or upgrade the exporter.
        """,
    ),
    Alert(
        name="LensLoginExpired",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_EXPIRED],
        expr=f"""
        count by (vendor, account) (
          lens_vendor_status{{status="expired"}} == 1
          and on (instance, vendor, account) {_EXPIRED.series}
        )
        unless on (vendor, account) lens_vendor_status{{status="ok"}} == 1
        """,
        condition=lambda metrics: _in_status(metrics, "expired", _EXPIRED),
        wait="1h",
        subject="{account}",
        summary=f"The login of the {_ACCOUNT} has expired, so its quotas are not read.",
        action=Text("Use that provider once in Hermes, or log in again with {command}.", command=_LOG_IN),
        over=f"The login of the {_ACCOUNT} works again.",
        page=ACCOUNT_PAGE,
        meaning="A login has expired, and no other host reads its account. The exporter never renews one.",
        runbook="""
        - **Look:** `lens-exporter doctor` names the profile.
        - **Stop:** use that provider once in Hermes, or log in again with `hermes -p PROFILE auth`.
        """,
    ),
]
