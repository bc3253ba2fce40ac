"""Vendor accounts. One that many hosts share fires one alert."""

from scripts.alerts.rule import (
    ACCOUNT,
    ACCOUNT_PAGE,
    DURATION,
    PERCENT,
    Alert,
    freshest,
    label,
    of_account,
    threshold,
)

_AMOUNT = f'{{{{ printf "%.2f" $value }}}} {label("unit")}'
_IS_READ_ELSEWHERE = 'on (vendor, account) lens_vendor_status{status="ok"} == 1'
_USED = freshest("lens_quota_used_ratio", "quota")
_NEARLY_USED = f"{_USED}\n          >= {of_account('quota_used_ratio')}"
_BALANCE_ENDS = freshest("lens_vendor_balance_exhaustion_timestamp_seconds", "unit", "lens_vendor_balance")
_LATENESS = (
    "time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds)"
)
# The last forecast of a login that is no longer used would come due by the clock alone.
_UNLESS_OLD = f"unless on (vendor, account) {_LATENESS} >= 6 * 3600"

ALERTS = [
    Alert(
        "LensQuotaNearlyUsed",
        f"""
        {_NEARLY_USED}
        """,
        f"{PERCENT} of the {label('quota')} quota of the {ACCOUNT} is used.",
        ACCOUNT_PAGE,
        wait="2m",
    ),
    Alert(
        "LensQuotaRunningOut",
        # A window of five hours begins with its first use, so it nearly always begins too fast. And this alert ends
        # when LensQuotaNearlyUsed starts: kept for longer, it would be heard again just after the reset.
        f"""
        clamp_min({freshest("lens_quota_exhaustion_timestamp_seconds", "quota", "lens_quota_used_ratio")} - time(), 0)
          <= {of_account("quota_exhaustion_seconds", "max")}
        and {_USED} >= 0.5
        unless {_NEARLY_USED}
        {_UNLESS_OLD}
        """,
        f"At this pace, the {label('quota')} quota of the {ACCOUNT} runs out in {DURATION}, before it resets.",
        ACCOUNT_PAGE,
        wait="15m",
        keep="30m",
    ),
    Alert(
        "LensBalanceRunningOut",
        f"""
        clamp_min({_BALANCE_ENDS} - time(), 0)
          <= {of_account("balance_exhaustion_seconds", "max")}
        {_UNLESS_OLD}
        """,
        f"At this pace, the {label('unit')} balance of the {ACCOUNT} runs out in {DURATION}.",
        ACCOUNT_PAGE,
        wait="15m",
        keep="30m",
    ),
    Alert(
        "LensBalanceLow",
        f"""
        {freshest("lens_vendor_balance", "unit")}
          <= {of_account("balance_amount", "max")}
        """,
        f"The {ACCOUNT} has {_AMOUNT} left.",
        ACCOUNT_PAGE,
        wait="2m",
    ),
    Alert(
        "LensExtraUsage",
        # The margin is for a rise of exactly one cent, which subtraction can leave a little short.
        f"""
        max by (vendor, account, unit) (lens_vendor_extra_usage_spent)
          - max by (vendor, account, unit) (min_over_time(lens_vendor_extra_usage_spent[1h])) + 1e-9
          >= {of_account("hourly_extra_usage")}
        """,
        f"The {ACCOUNT} is past its plan, and was charged {_AMOUNT} of extra usage in the last hour.",
        ACCOUNT_PAGE,
    ),
    Alert(
        "LensCredentialRefused",
        f"""
        count by (vendor, account) (
          lens_vendor_status{{status="unauthorized"}} == 1
          unless ignoring (status) lens_vendor_lacks_permission
          and on (instance, vendor, account) {threshold("credential_refused")}
        )
        """,
        f"The credential for the {ACCOUNT} is refused on {{{{ $value }}}} host(s).",
        ACCOUNT_PAGE,
        wait="10m",
    ),
    Alert(
        "LensVendorStale",
        # A vendor that has never answered has no figure that an alert could rely on.
        f"""
        {_LATENESS}
          >= {of_account("vendor_stale_seconds")}
        and on (vendor, account) lens_vendor_status{{status=~"unreachable|bad_reply|rate_limited"}} == 1
        """,
        f"A reading of the {ACCOUNT} is {DURATION} late, so its alerts rest on old figures.",
        ACCOUNT_PAGE,
        wait="30m",
    ),
]

LOGIN_EXPIRED = Alert(
    "LensLoginExpired",
    f"""
    count by (vendor, account) (
      lens_vendor_status{{status="expired"}} == 1
      and on (instance, vendor, account) {threshold("login_expired")}
    )
    unless {_IS_READ_ELSEWHERE}
    """,
    f"The login of the {ACCOUNT} has expired on {{{{ $value }}}} host(s), so its quotas are not read.",
    ACCOUNT_PAGE,
    "info",
    wait="1h",
)
