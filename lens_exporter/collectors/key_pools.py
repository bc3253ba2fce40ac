"""What Hermes's credential pool says of each provider's keys. It needs no request."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.hermes.auth_file import KeyStatus

collector = Collector("Credential pools", rests_on="credentials")

KEYS = collector.gauge(
    "lens_pool_keys",
    "provider status",
    "Keys and logins in Hermes's credential pool: `ok`, `exhausted` (resting until a reset) or `dead`.",
    lean=NONZERO,
)
RESET = collector.gauge(
    "lens_pool_reset_timestamp_seconds", "provider", "When Hermes tries the first exhausted key again.", lean=WHOLE
)
ERROR = collector.gauge(
    "lens_pool_last_error_code", "provider", "The HTTP status for which a key was last marked.", lean=WHOLE
)
PROBLEM = collector.gauge(
    "lens_pool_problem_profiles",
    "provider problem",
    "How many profiles have this problem with the same keys; only the first to meet it has the series. `no_key`: none "
    "works. Otherwise `dead_key` or `resting_key`.",
    lean=WHOLE,
)


@collector.for_each_profile(lambda home, _: home.key_pools())
def collect(home: Home, profile: str) -> Iterator[Sample]:
    pools, problems = home.key_pools()
    for pool in (each for each in pools if each.profile == profile):
        for status in KeyStatus:
            yield KEYS.sample(len(pool.with_status(status)), provider=pool.provider, status=status)
        yield RESET.sample(pool.resets_at, provider=pool.provider)
        yield ERROR.sample(pool.last_failure.http_status if pool.last_failure else None, provider=pool.provider)
    for problem, sharing in problems:
        if sharing[0].profile == profile:
            yield PROBLEM.sample(len(sharing), provider=sharing[0].provider, problem=problem)
