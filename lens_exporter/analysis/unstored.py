"""Use that Hermes logged and never stored, and whether its store has stopped taking writes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lens_exporter.common.clock import DAY, HOUR, MINUTE, QUARTER
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.periods import Selection
from lens_exporter.model.logs import StoreFault
from lens_exporter.model.profiles import Profile
from lens_exporter.model.unstored import WRITE_SECONDS
from lens_exporter.model.usage import NOTHING, Amounts, Pricer, Recorded

_LASTING_SECONDS = 10 * MINUTE  # longer than a background review, in case one is not recognised
_ONGOING_SECONDS = 3 * MINUTE


class UnstoredUse(NamedTuple):
    model: str
    provider: str
    is_review: bool
    used: Amounts
    usd: float | None  # at the config's price or the list price; None where neither is known

    @property
    def tokens(self) -> float:
        return sum(self.used.lanes())


class Outage(NamedTuple):
    since: float
    cause: StoreFault


def unstored_use(
    ledger: Ledger,
    pricer: Pricer,
    profile_of: Callable[[str], Profile],
    period: Selection,
    now: float,
    sessions: Sequence[int] | None = None,
) -> list[UnstoredUse]:
    """The most tokens first."""
    found: dict[tuple[str, str, bool], UnstoredUse] = {}
    for each in ledger.unstored.sums(period._replace(end=min(period.end, now - WRITE_SECONDS)), sessions):
        usd = pricer.charge(profile_of(each.profile), each.route, Recorded.UNKNOWN, each.used, each.day * DAY).usd
        key = each.route.model, each.route.provider, each.is_review
        earlier = found.get(key) or UnstoredUse(*key, NOTHING, None)
        total_usd = earlier.usd if usd is None else usd + (earlier.usd or 0)
        found[key] = UnstoredUse(*key, earlier.used.plus(each.used), total_usd)
    return sorted(found.values(), key=lambda each: -each.tokens)


def store_outage(ledger: Ledger, profile: str, now: float) -> Outage | None:
    """None once writes work again, or an hour after the last sign of trouble."""
    failures = ledger.unstored.failures(profile, now - DAY, now + MINUTE)
    calls = ledger.unstored.lost_calls(profile, now - DAY, now - WRITE_SECONDS)
    signs = sorted(at for at, _ in (*failures, *calls))
    if not signs or signs[-1] < now - HOUR:
        return None
    stored_at = ledger.unstored.last_stored_at(profile)
    since_last_write = [at for at in signs if at > stored_at]
    reports = sum(at > stored_at for at, _ in failures)
    have_rows = [has_row for at, has_row in calls if at > stored_at]
    recent = [at for at in signs if at > now - QUARTER]

    if reports >= 3 or (reports and have_rows) or not all(have_rows) or _is_lasting(since_last_write, 3):
        since = since_last_write[0]
    # One process, or one kind of write, can fail while others work.
    elif _is_lasting(recent, 5) and recent[-1] > now - _ONGOING_SECONDS:
        since = recent[0]
    else:
        return None
    causes = Counter(fault for at, fault in failures if at >= since and fault is not StoreFault.UNKNOWN)
    return Outage(since, max(causes, key=causes.__getitem__, default=StoreFault.UNKNOWN))


def _is_lasting(times: Sequence[float], least: int) -> bool:
    return len(times) >= least and times[-1] - times[0] >= _LASTING_SECONDS
