"""The keys that Hermes has marked as used up or dead, for any provider. No vendor is asked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from lens_exporter.analysis.spend import PricedUsage
from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.ledger.periods import Selection
from lens_exporter.sources.hermes.auth_file import KeyMark, KeyStatus
from lens_exporter.sources.hermes.cells import name
from lens_exporter.sources.hermes.credentials import ProfileCredentials

_DEAD_KEY_NEWS_SECONDS = 7 * DAY  # Hermes keeps a dead login for good, even of a provider that is no longer used
_CALLS_IN_FLIGHT_SECONDS = MINUTE


class Problem(StrEnum):
    NO_KEY = "no_key"
    DEAD_KEY = "dead_key"
    RESTING_KEY = "resting_key"


class KeyPool(NamedTuple):
    """One profile's keys of one provider, as they stand now: a key whose rest is over is `ok`."""

    profile: str
    provider: str
    keys: Sequence[KeyMark]

    def with_status(self, status: KeyStatus) -> list[KeyMark]:
        return [key for key in self.keys if key.status is status]

    @property
    def resets_at(self) -> float | None:
        """When the first resting key is tried again."""
        return min((key.resets_at for key in self.with_status(KeyStatus.EXHAUSTED) if key.resets_at), default=None)

    @property
    def last_failure(self) -> KeyMark | None:
        failed = [key for key in self.keys if key.status is not KeyStatus.OK]
        return max(failed, key=lambda key: key.marked_at or 0, default=None)


class PoolProblem(NamedTuple):
    problem: Problem
    pools: Sequence[KeyPool]  # all that have it with the same keys, the one that met it first at the front


def key_pools(credentials: Sequence[ProfileCredentials], now: float) -> list[KeyPool]:
    """A profile that has no keys of a provider uses those of the default profile, and has no pool here."""
    return [
        KeyPool(each.profile.name, name(provider), [_as_of(key, now) for key in keys])
        for each in credentials
        for provider in each.auth.marks
        if (keys := each.key_marks(provider))
    ]


def pool_problems(pools: Sequence[KeyPool], usage: PricedUsage, now: float) -> list[PoolProblem]:
    """Each once, however many profiles share its keys."""
    found: dict[tuple[Problem, str, frozenset[str]], list[KeyPool]] = defaultdict(list)
    # Each profile marks its own copy of a key when it next uses it. Those that follow must not rename the alert.
    for pool in sorted(pools, key=_failed_at):
        for problem, keys in _problems(pool, usage, now):
            found[problem, pool.provider, frozenset(key.identity for key in keys)].append(pool)
    return [PoolProblem(problem, sharing) for (problem, _, _), sharing in found.items()]


def _problems(pool: KeyPool, usage: PricedUsage, now: float) -> Iterator[tuple[Problem, Sequence[KeyMark]]]:
    resting = pool.with_status(KeyStatus.EXHAUSTED)
    dead = [key for key in pool.with_status(KeyStatus.DEAD) if now - (key.marked_at or now) < _DEAD_KEY_NEWS_SECONDS]
    if (resting or dead) and not pool.with_status(KeyStatus.OK) and not _has_answered_since(pool, usage, now):
        yield Problem.NO_KEY, pool.keys
    else:
        yield from ((Problem.DEAD_KEY, [key]) for key in dead)
        yield from ((Problem.RESTING_KEY, [key]) for key in resting)


def _has_answered_since(pool: KeyPool, usage: PricedUsage, now: float) -> bool:
    """With every key marked, Hermes can still try one from `.env`. It leaves the mark even when that works."""
    if not (failed_at := _failed_at(pool)):
        return False
    start = failed_at + _CALLS_IN_FLIGHT_SECONDS
    lines = usage.in_period(Selection([pool.profile], None, start, now + MINUTE), by_call=now - start < DAY)
    return any(line.provider == pool.provider and line.tokens for line in lines)


def _failed_at(pool: KeyPool) -> float:
    """0 where that is not known."""
    return (pool.last_failure.marked_at if pool.last_failure else None) or 0


def _as_of(key: KeyMark, now: float) -> KeyMark:
    has_rested = key.status is KeyStatus.EXHAUSTED and (key.resets_at or 0) <= now
    return key._replace(status=KeyStatus.OK) if has_rested else key
