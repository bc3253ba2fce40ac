"""What the alerts compare with. The narrowest setting wins: a job's, its profile's, then the general one."""

import re
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, create_model

from lens_exporter.alerts.alert import Kind, Scope
from lens_exporter.alerts.catalogue import THRESHOLDS
from lens_exporter.alerts.climbing import CLIMBING, doublings
from lens_exporter.common.durations import parse_duration
from lens_exporter.config.section import Section, refuse_thousands_dot
from lens_exporter.model.tallies import BUCKETS, Tally

_BUDGET_SPENT = "budget_spent_ratio"
_OFF = ("off", "false", "no")  # a tool that rewrites YAML may turn `off` into `false`
_ON = ("on", "true", "yes")


def _number(value: object, advice: str = "a number above 0, as in 0.5, 40 or 5M") -> float | None:
    text = str(value).strip()
    if text.lower() in _OFF:
        return None
    refuse_thousands_dot(text)
    match = re.fullmatch(r"([0-9_.e+-]+)([kKM]?)", text)
    with suppress(ValueError):
        if match and 0 < (number := float(match[1]) * {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()]) < inf:
            return number
    raise ValueError(f"{value!r} is not a threshold; write {advice}, or off")


def _seconds(value: object) -> float | None:
    with suppress(ValueError):
        value = parse_duration(value) or value
    if str(value).endswith(("k", "K", "M")):  # 5M would be two months
        raise ValueError(f"{value!r} is not a threshold; write seconds or a duration, as in 300 or 5m, or off")
    return _number(value, "seconds or a duration, as in 300 or 5m")


def _wait_bound(value: object) -> float | None:
    bounds = BUCKETS[Tally.ANSWER_WAIT]
    if (seconds := _seconds(value)) is None or seconds in bounds:
        return seconds
    raise ValueError(
        f"waits are not counted at {value!r}; write one of {', '.join(map(str, bounds))} (seconds), or off"
    )


def _ratio(value: object, most: float = inf) -> float | None:
    text, advice = str(value).strip(), "a share, as in 0.9 or 90%"
    share = _number(text.removesuffix("%"), advice)
    if share and text.endswith("%"):
        share /= 100
    elif share and share > min(most, 10):
        raise ValueError(f"{value!r} is {share:.0%}; write {advice}")
    if share and share > most:
        raise ValueError(f"{value!r} can never be reached; write at most 100%, or off")
    return share


def _steps(value: object) -> float | tuple[float, ...] | None:
    if not isinstance(value, list | tuple):
        return _ratio(value)
    steps = {_ratio(each) for each in value}
    if not steps or None in steps:
        raise ValueError(f"{value!r} is not a list of steps; write shares, as in [50%, 80%, 100%], or off")
    return tuple(sorted(filter(None, steps)))


def _switch(value: object) -> float | None:
    if (text := str(value).strip().lower()) not in (*_ON, *_OFF):
        raise ValueError(f"{value!r} is neither on nor off")
    return 1 if text in _ON else None


PARSERS: dict[Kind, Callable[[object], object]] = {
    Kind.NUMBER: lambda value: _number(value),
    Kind.SECONDS: _seconds,
    Kind.WAIT_BOUND: _wait_bound,
    Kind.SHARE: lambda value: _ratio(value, most=1),
    Kind.RATIO: lambda value: _ratio(value),
    Kind.STEPS: _steps,
    Kind.SWITCH: _switch,
}


def _section(name: str, *scopes: Scope) -> type[Section]:
    """A section of the config with a key for each threshold of these scopes, as its alert declares it."""
    fields: dict[str, Any] = {}
    for key, threshold in THRESHOLDS.items():
        if threshold.scope in scopes:
            parse = PARSERS[threshold.kind]
            kind = float | tuple[float, ...] | None if threshold.kind is Kind.STEPS else float | None
            default = None if threshold.follows else parse(threshold.default)
            fields[key] = Annotated[kind, BeforeValidator(parse)], default
    return create_model(name, __base__=Section, **fields)


if TYPE_CHECKING:  # mypy cannot follow classes that are made at run time
    _OfHost = Section
    _OfAgents = Section
    JobThresholds = Section
    AccountThresholds = Section
    ProfileThresholds = Section
    _General = Section
else:
    _OfHost = _section("HostThresholds", Scope.HOST, Scope.HOST_AND_PROFILE)
    _OfAgents = _section("AgentThresholds", Scope.PROFILE, Scope.HOST_AND_PROFILE)
    JobThresholds = _section("JobThresholds", Scope.JOB)
    AccountThresholds = _section("AccountThresholds", Scope.ACCOUNT)
    ProfileThresholds = _section("ProfileThresholds", Scope.PROFILE, Scope.HOST_AND_PROFILE, Scope.JOB)
    _General = _section("GeneralThresholds", *Scope)


class Thresholds(_General):
    """Each method returns values by name, without the thresholds that are off."""

    profiles: dict[str, ProfileThresholds | None] = {}
    cron_jobs: dict[str, JobThresholds | None] = {}
    accounts: dict[str, AccountThresholds | None] = {}

    def of_host(self) -> dict[str, float]:
        return self._resolved(_OfHost)

    def of_profile(self, profile: str) -> dict[str, float]:
        return self._resolved(_OfAgents, self.profiles.get(profile))

    def of_job(self, profile: str, job_id: str, name: str) -> dict[str, float]:
        return self._resolved(JobThresholds, *map(self.cron_jobs.get, (job_id, name)), self.profiles.get(profile))

    def of_account(self, vendor: str, account: str) -> dict[str, float]:
        return self._resolved(AccountThresholds, *map(self.accounts.get, (account, vendor)))

    def budget_steps(self) -> list[float]:
        """The shares of a budget that alert, beside the one at which it counts as exceeded."""
        listed, of_host = self._setting(_BUDGET_SPENT), self.of_host()
        steps = set(listed) if isinstance(listed, tuple) else set()
        if (exceeded := of_host.get(_BUDGET_SPENT)) and CLIMBING.key in of_host:
            steps.update(step for step in doublings(exceeded) if step > 1)
        return sorted(steps - {exceeded})

    def _resolved(self, keys: type[Section], *narrowest_first: Section | None) -> dict[str, float]:
        values = {}
        for key in keys.model_fields:
            value = self._setting(key, *narrowest_first)
            if isinstance(value, tuple):  # of a budget's steps, the first that is critical
                value = next((step for step in value if step >= 1), None)
            if value is not None:
                values[key] = value
        return values

    def _setting(self, key: str, *narrowest_first: Section | None) -> Any:
        for section in (*narrowest_first, self):
            if section and key in section.model_fields_set:
                return getattr(section, key)
        if follows := THRESHOLDS[key].follows:
            times, other_key = follows
            other = self._setting(other_key, *narrowest_first)
            return other and times * other
        return getattr(self, key)
