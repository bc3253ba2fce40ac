from tests.alerts.case import PROFILE, Case, P, limit, of

DAY_COST = of("window_cost_usd", P, 'model="m",provider="x",basis="actual",window="24h"')
DAILY_RATIO = of("profile_daily_threshold_ratio", P)


def hour(family, label):
    return of(f"window_{family}", P, 'model="m",provider="x",window="1h"', label)


def ratio(measure):
    return of("profile_runaway_ratio", P, f'measure="{measure}"')


def leader(window, measure, who):
    return of("leading_spender_share_ratio", P, f'window="{window}",measure="{measure}"', who)


CASES = [
    *[
        Case(
            f"LensRunawayProfile{name}",
            limit(f"profile_hourly_{key}", value, P),
            {series: value, ratio(key): 1, leader("1h", key, 'source="cron",cron_job="j"'): 0.9},
            [{series: value * 0.99, ratio(key): 0.99}, {ratio(key): 0}],
            PROFILE,
            f"Runaway in profile p: its sessions together {burned} in the last hour, against a threshold of "
            f"{burned.split()[1]}. The cron job j used 90% of it.",
            "/activity?profile=p",
            action="Run `hermes -p p cron pause j`.",
        )
        for name, key, value, series, burned in [
            ("Cost", "cost_usd", 5, hour("cost_usd", 'basis="actual"'), "spent $5.00"),
            (
                *("ListPrice", "list_price_usd", 25, hour("list_price_usd", 'billing="included"')),
                "used $25.00 at list price, not cash,",
            ),
            ("FreshTokens", "fresh_tokens", 25e6, hour("tokens", 'lane="input"'), "used 25M uncached tokens"),
            ("Tokens", "tokens", 5e8, hour("tokens", 'lane="cache_read"'), "used 500M tokens"),
        ]
    ],
    Case(
        "LensRunawayProfileClimbing",
        limit("spend_climbing", 1, P),
        {
            ratio("cost_usd"): 0.2,
            ratio("tokens"): 3,
            leader("1h", "cost_usd", 'source="cron",cron_job="j"'): 1,
            leader("1h", "tokens", 'source="api_server"'): 0.8,
        },
        [{ratio("tokens"): 1.9}],
        PROFILE | {"step": "2x"},
        "Still climbing: profile p is at 3 times its hourly threshold. Sessions from api_server used 80% of it.",
        "/activity?profile=p",
        action="Stop the program that calls Hermes's API.",
    ),
    Case(
        "LensDailySpendHigh",
        limit("profile_daily_cost_usd", 10, P),
        {
            DAY_COST: 6,
            DAY_COST.replace('"m"', '"n"'): 4,
            DAY_COST.replace("24h", "7d"): 70,
            leader("24h", "cost_usd", 'source="telegram"'): 0.75,
        },
        [{DAY_COST: 5.9}],
        PROFILE,
        "Profile p spent $10.00 in the last 24 hours. Sessions from telegram used 75% of it.",
        "/sessions?days=1&profile=p&sort=cost",
    ),
    Case(
        "LensDailySpendClimbing",
        limit("spend_climbing", 1, P),
        {DAILY_RATIO: 2.1, of("profile_recent_cost_usd", P, 'window="24h"'): 21},
        [{DAILY_RATIO: 1.9}],
        PROFILE | {"step": "2x"},
        "Still climbing: profile p has spent $21.00 in the last 24 hours.",
        "/sessions?days=1&profile=p&sort=cost",
    ),
]
