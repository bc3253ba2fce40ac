"""What to publish under each `account` label, so that no figure shows twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from lens_exporter.sources.vendors.accounts import Account
from lens_exporter.sources.vendors.polling import AccountState, obstacle
from lens_exporter.sources.vendors.readings import Reading, Status


class Standing(NamedTuple):
    vendor: str
    account: str
    status: Status | None  # None until the first poll ends
    detail: str
    last_success: float | None
    readings: tuple[Reading, ...]  # without duplicate figures, or those of windows that have reset
    profiles: tuple[str, ...]
    providers: tuple[str, ...]
    interval: float | None  # None where it is not polled
    members: tuple[str, ...]  # the ids of the credentials behind it
    lacks_permission: bool


def label_of(account: Account, state: AccountState, aliases: Mapping[str, str]) -> str:
    owner = next((each.owner for each in state.readings if each.owner), account.id)
    return aliases.get(account.id) or aliases.get(owner, owner)


def standings(polled: Iterable[tuple[Account, AccountState]], aliases: Mapping[str, str], now: float) -> list[Standing]:
    """Credentials are one account if the vendor says so, or `aliases` gives their ids one name.

    The account's figures then show once, from the freshest reading. A key's own figures stay under the key's id.
    """
    by_label: dict[tuple[str, str], list[Standing]] = defaultdict(list)
    for account, state in polled:
        label = label_of(account, state, aliases)
        status, detail = obstacle(account, state, now) or (state.status, state.detail)
        readings = tuple(each.current(now) for each in state.readings)
        last_success = max((each.at for each in readings), default=None)
        whole = Standing(
            account.vendor,
            label,
            status,
            detail,
            last_success,
            readings,
            account.profiles,
            account.providers,
            interval=account.method.interval if account.method else None,
            members=(account.id,),
            lacks_permission=status is Status.UNAUTHORIZED and state.lacks_permission,
        )
        of_key = tuple(filter(Reading.has_figures, map(_of_key, readings)))
        if label != account.id and of_key:
            by_label[account.vendor, account.id].append(whole._replace(account=account.id, readings=of_key))
            whole = whole._replace(readings=tuple(map(_of_account, readings)))
        by_label[account.vendor, label].append(whole)
    return [_joined(by_label[key]) for key in sorted(by_label)]


def _joined(members: list[Standing]) -> Standing:
    readings: list[Reading] = []
    for reading in sorted((each for member in members for each in member.readings), key=lambda each: -each.at):
        for fresher in readings:
            reading = _without(reading, fresher)
        if reading.has_figures() or not readings:
            readings.append(reading)
    best = max(members, key=lambda member: (member.status is Status.OK, member.last_success or 0))
    return best._replace(
        last_success=max((member.last_success for member in members if member.last_success), default=None),
        readings=tuple(readings),
        profiles=tuple(sorted({name for member in members for name in member.profiles})),
        providers=tuple(dict.fromkeys(name for member in members for name in member.providers)),
        members=tuple(name for member in members for name in member.members),
    )


def _without(reading: Reading, fresher: Reading) -> Reading:
    return replace(
        reading,
        plan="" if fresher.plan else reading.plan,
        usable=reading.usable if fresher.usable is None else None,
        quotas=tuple(each for each in reading.quotas if all(each.name != other.name for other in fresher.quotas)),
        balances=tuple(each for each in reading.balances if all(each.unit != other.unit for other in fresher.balances)),
        spend=tuple(each for each in reading.spend if all(each.window != other.window for other in fresher.spend)),
        extra_usage=None if fresher.extra_usage else reading.extra_usage,
        counts=tuple(each for each in reading.counts if all(each.name != other.name for other in fresher.counts)),
    )


def _of_key(reading: Reading) -> Reading:
    return Reading(
        route=reading.route,
        at=reading.at,
        quotas=tuple(each for each in reading.quotas if each.of_key),
        spend=tuple(each for each in reading.spend if each.of_key),
        counts=tuple(each for each in reading.counts if each.of_key),
    )


def _of_account(reading: Reading) -> Reading:
    return _without(reading, _of_key(reading))
