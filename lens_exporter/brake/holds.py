"""Decide a profile's holds, from the limits that it has passed, its earlier holds and the owner's releases."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from lens_exporter.analysis.budgets import Scope
from lens_exporter.analysis.spend import PricedUsage
from lens_exporter.brake import words
from lens_exporter.brake.limits import Excess, Limits, reaches
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import MINUTE
from lens_exporter.ledger.periods import Selection
from lens_exporter.model.holds import Cover, Hold, HoldKind, Release, Subject
from lens_exporter.model.names import MAIN_TASK

_LATELY_SECONDS = 10 * MINUTE
_GRACE_SECONDS = 10  # a hold is dated at the start of its poll, and reaches the file only at the end
_CALLS_PAST_A_HOLD = 3  # one is in flight when a hold begins, and one more may be booked late


def decide(home: Home, profile: str, earlier: Iterable[Hold], releases: Sequence[Release]) -> list[Hold]:
    limits, now, brake = Limits(home, profile), home.now, home.config.brake
    last_release = {each.hold: each for each in releases}
    lasting = {hold.id: hold for hold in earlier if now < hold.ends_at and not _is_lifted(hold, last_release)}
    # A session's hold outlasts its figure: a loop is gone once its turn has been stopped, and an hour's sum slides.
    present_limits = brake.of_profile(profile)
    holds = {
        hold.id: replace(hold, limit=limit, enforced_since=0)
        for hold in lasting.values()
        if hold.subject.kind is HoldKind.SESSION
        and (limit := present_limits.get(hold.key))
        and reaches(hold.used, limit)
    }
    for excess in limits.passed():
        hold_id = _id_of(excess.subject)
        if _is_allowed(excess, last_release.get(hold_id), now):
            continue
        if held := holds.get(hold_id):
            if held.key == excess.key:
                holds[hold_id] = replace(held, used=max(held.used, excess.used))
        else:
            since = lasting[hold_id].since if hold_id in lasting else now
            subject, key, limit, used, ends_at, _ = excess
            holds[hold_id] = Hold(hold_id, subject, key, limit, used, since, ends_at)

    decided = []
    for hold in holds.values():
        cover = limits.cover(hold.subject)
        if cover != Cover():  # a team may have no session in this profile
            reply = words.reply(hold, home.config.timezone)
            decided.append(replace(hold, cover=cover, is_dry_run=brake.is_dry_run(profile), reply=reply))
    return decided


def is_ignored(home: Home, hold: Hold) -> bool:
    """True if a held session has lately gone on calling its model."""
    profile, cover = hold.subject.profile, hold.cover
    since = max(hold.enforced_since + _GRACE_SECONDS, home.now - _LATELY_SECONDS)
    lately = Selection([profile], None, since, home.now + MINUTE)
    usage = PricedUsage(home.ledger, home.tariff, [home.profile(profile)])
    calls: Counter[int] = Counter()
    for line in usage.in_period(lately, ["session", "task"], by_call=True):
        if line.task == MAIN_TASK and (line.provider in cover.providers or not cover.providers):
            calls[line.session] += int(line.used.calls)
    busy = home.ledger.sessions.get_all(session for session, count in calls.items() if count >= _CALLS_PAST_A_HOLD)
    if hold.subject.scope == Scope.TEAM:  # a team's new session is held only from the poll that finds it
        busy = [each for each in busy if each.key.started_at < hold.enforced_since]
    return any(cover.everything or cover.providers or each.key.hermes_id in cover.sessions for each in busy)


def _id_of(subject: Subject) -> str:
    """Short enough to type, safe in a shell, and the same after a restart."""
    if subject.kind is HoldKind.BUDGET:
        subject = replace(subject, profile="")
    return blake2b(msgspec.json.encode(subject), digest_size=4).hexdigest()


def _is_lifted(hold: Hold, last_release: Mapping[str, Release]) -> bool:
    return hold.id in last_release and last_release[hold.id].at >= hold.since


def _is_allowed(excess: Excess, release: Release | None, now: float) -> bool:
    """A release for an amount gives each other limit anew, or the same use would pass that one."""
    if release is None or now >= release.until:
        return False
    if release.amount is None:
        return True
    return not reaches(excess.used_since(release), release.amount if excess.key == release.key else excess.limit)
