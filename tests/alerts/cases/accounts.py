from tests.alerts.case import ACCOUNT, ACCOUNT_PAGE, A, Case, limit, of, status
from tests.alerts.promtool import ago, ahead, steps

READ_AT = of("vendor_last_success_timestamp_seconds", A)
READ = {READ_AT: ago(60), status("ok"): 1}
LONG_UNREAD = {READ_AT: ago(21_900), of("vendor_poll_interval_seconds", A): 300, status("ok"): 0, status("expired"): 1}
QUOTA, BALANCE = of("quota_used_ratio", A, 'quota="7d"'), of("vendor_balance", A, 'unit="USD"')
QUOTA_ENDS = of("quota_exhaustion_timestamp_seconds", A, 'quota="7d"')
BALANCE_ENDS = of("vendor_balance_exhaustion_timestamp_seconds", A, 'unit="USD"')
EXTRA = of("vendor_hourly_extra_usage", A, 'unit="USD"')

CASES = [
    Case(
        "LensQuotaNearlyUsed",
        limit("quota_used_ratio", 0.9, A),
        {QUOTA: 0.9, **READ},
        [{QUOTA: 0.89}],
        ACCOUNT | {"quota": "7d"},
        "90% of the 7d quota of the codex account team is used.",
        ACCOUNT_PAGE + "?quota=7d",
    ),
    Case(
        "LensQuotaRunningOut",
        limit("quota_exhaustion_seconds", 86_400, A),
        {QUOTA_ENDS: ahead(7_200), QUOTA: 0.5, **READ},
        [{QUOTA_ENDS: ahead(86_401)}, {QUOTA: 0.49}, {QUOTA: 0.9, **limit("quota_used_ratio", 0.9, A)}, LONG_UNREAD],
        ACCOUNT | {"quota": "7d"},
        "At this pace, the 7d quota of the codex account team runs out in 2h.",
        ACCOUNT_PAGE + "?quota=7d",
    ),
    Case(
        "LensBalanceRunningOut",
        limit("balance_exhaustion_seconds", 259_200, A),
        {BALANCE_ENDS: ahead(259_200), BALANCE: 9, **READ},
        [{BALANCE_ENDS: ahead(259_201)}, LONG_UNREAD],
        ACCOUNT | {"unit": "USD"},
        "At this pace, the balance of the codex account team runs out in 3d. It has 9.00 USD left.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensBalanceLow",
        limit("balance_amount", 5, A),
        {BALANCE: 4.5, **READ},
        [{BALANCE: 5.01}],
        ACCOUNT | {"unit": "USD"},
        "The codex account team has 4.50 USD left.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensExtraUsage",
        limit("hourly_extra_usage", 0.01, A),
        {EXTRA: 0.01, **READ},
        [{EXTRA: 0}],
        ACCOUNT | {"unit": "USD"},
        "The codex account team is past its plan, and was charged 0.01 USD of extra usage in the last hour.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensCredentialRefused",
        limit("credential_refused", 1, A),
        {status("unauthorized"): 1},
        [
            {of("vendor_lacks_permission", A): 1},
            {status("unauthorized"): 0, status("expired"): 1},
            {status("unauthorized"): steps(0, 65, 1, 36)},
        ],
        ACCOUNT,
        "The key or login of the codex account team is refused, so Hermes's calls with it probably fail too.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensVendorStale",
        limit("vendor_stale_seconds", 21_600, A),
        {READ_AT: ago(21_900), of("vendor_poll_interval_seconds", A): 300, status("unreachable"): 1},
        [{READ_AT: ago(21_899)}, {status("unreachable"): 0, status("expired"): 1}],
        ACCOUNT,
        "The codex account team has given no reading for 6h, so its alerts rest on old figures.",
        ACCOUNT_PAGE,
    ),
    Case(
        "LensLoginExpired",
        limit("login_expired", 1, A),
        {status("expired"): 1},
        [{status("expired"): steps(0, 20, 1, 81)}],
        ACCOUNT,
        "The login of the codex account team has expired, so its quotas are not read.",
        ACCOUNT_PAGE,
    ),
]
