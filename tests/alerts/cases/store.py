from tests.alerts.case import PROFILE, Case, P, limit, of
from tests.alerts.promtool import HOST, ago

OUTAGE = of("store_outage_start_timestamp_seconds", P)
WAL, GROWTH = of("store_wal_size_bytes", P), of("store_wal_hourly_growth_bytes", P)
FREE, PACE = (of(f"disk_{name}", 'disk="hermes"') for name in ("free_bytes", "fill_bytes_per_second"))
DISK = HOST | {"disk": "hermes"}
IMPOSSIBLE = of("impossible_cost_usd", P, 'model="big"')

CASES = [
    Case(
        "LensStoreNotWriting",
        limit("store_outage_seconds", 300, P),
        {
            OUTAGE: ago(600),
            of("store_outage_info", P, 'cause="corrupt"'): 1,
            of("store_outage_tokens", P): 1_500_000,
            of("store_outage_price_usd", P): 4.5,
        },
        [{OUTAGE: ago(240)}, {OUTAGE: None}],
        PROFILE,
        "Profile p: Hermes has failed to write its store for 10m. 1.5M tokens (about $4.50) went unrecorded, and "
        "budgets and runaway alerts miss them. The file is corrupt.",
        "/profiles/p",
        action="Stop Hermes, and run `hermes -p p sessions repair`.",
    ),
    Case(
        "LensStoreWalGrowing",
        limit("growing_wal_bytes", 250e6, P),
        {WAL: 3e9, GROWTH: 5e7},
        [{WAL: 2e8}, {GROWTH: 0}],
        PROFILE,
        "Profile p: the write-ahead log of Hermes's store has 3GB and keeps growing. The usual cause is a process "
        "that holds a read open.",
        "/profiles/p",
    ),
    Case(
        "LensDiskLow",
        limit("disk_free_bytes", 500e6),
        {FREE: 120e6},
        [{FREE: 500e6}],
        DISK,
        "On a, Hermes's disk has only 120MB left. When it is full, records are lost.",
        "/?about=hermes",
    ),
    Case(
        "LensDiskFilling",
        limit("disk_full_within_seconds", 14_400),
        {FREE: 7.2e9, PACE: 1e6},
        [{PACE: 0}, {FREE: 15e9}],
        DISK,
        "On a, Hermes's disk will be full in 2h at the pace of the last half hour. It has 7.2GB left.",
        "/?about=hermes",
    ),
    Case(
        "LensImpossiblePrice",
        limit("impossible_price", 1, P),
        {IMPOSSIBLE: 331_825.5},
        [{IMPOSSIBLE: None}],
        PROFILE | {"model": "big"},
        "Profile p: Hermes recorded $331825.50 for the model big at a price that cannot be true, so that use counts "
        "as unpriced. It may have taken the price of a million tokens for that of one.",
        "/spend?days=7&profile=p&by=model&about=big",
    ),
]
