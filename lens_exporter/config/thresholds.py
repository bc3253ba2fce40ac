"""What the alerts compare with. The narrowest setting wins: a job's, its profile's, then the general one."""

import re
from contextlib import suppress
from math import inf
from typing import Annotated

from pydantic import BeforeValidator

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.common.durations import parse_duration
from lens_exporter.config.section import Section, refuse_thousands_dot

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


def _switch(value: object) -> float | None:
    if (text := str(value).strip().lower()) not in (*_ON, *_OFF):
        raise ValueError(f"{value!r} is neither on nor off")
    return 1 if text in _ON else None


Number = Annotated[float | None, BeforeValidator(lambda value: _number(value))]
Seconds = Annotated[float | None, BeforeValidator(_seconds)]
Share = Annotated[float | None, BeforeValidator(lambda value: _ratio(value, most=1))]
Ratio = Annotated[float | None, BeforeValidator(lambda value: _ratio(value))]
Switch = Annotated[float | None, BeforeValidator(_switch)]


class _OfCollectors(Section):
    collector_down: Switch = 1
    collector_stale_seconds: Seconds = 5 * MINUTE


class _OfHost(_OfCollectors):
    budget_projected_ratio: Ratio = 1
    budget_spent_ratio: Ratio = 1
    config_reload_failed: Switch = 1


class _OfAgents(_OfCollectors):
    session_hourly_cost_usd: Number = 1
    session_hourly_list_price_usd: Number = 5
    session_hourly_fresh_tokens: Number = 5e6
    session_hourly_tokens: Number = 1e8
    profile_daily_cost_usd: Number = 10
    repeated_calls: Number = 5
    waiting_seconds: Seconds = 5 * MINUTE
    gateway_down: Switch = 1
    platform_down: Switch = 1
    cron_ticker_silence_seconds: Seconds = 5 * MINUTE
    api_error_ratio: Share = 0.25
    api_min_errors: Number = 10
    tool_failure_ratio: Share = 0.5
    tool_min_failures: Number = 10
    hourly_unreadable_records: Number = 20
    # Those of the advisory alerts.
    turn_cost_usd: Number = 0.5
    turn_tool_calls: Number = 40
    tool_running_seconds: Seconds = 15 * MINUTE
    model_failure_bound_ratio: Share = 0.4
    fault_occurrences: Number = 20
    compression_distress_sessions: Number = 1
    rule_failure_ratio: Share = 0.2
    open_session_tokens: Number = 5e6
    hourly_unpriced_tokens: Number = 1e5
    gateway_stopped: Switch = 1
    unknown_schema: Switch = 1
    outdated_plugin: Switch = 1


class JobThresholds(Section):
    cron_failure_streak: Number = 1
    cron_overdue: Switch = 1
    cron_undelivered: Switch = 1


class AccountThresholds(Section):
    quota_used_ratio: Share = 0.9
    quota_exhaustion_seconds: Seconds = DAY
    balance_exhaustion_seconds: Seconds = 3 * DAY
    balance_amount: Number = None
    hourly_extra_usage: Number = 0.01
    credential_refused: Switch = 1
    vendor_stale_seconds: Seconds = 6 * HOUR
    login_expired: Switch = 1


class ProfileThresholds(JobThresholds, _OfAgents):
    pass


class Thresholds(AccountThresholds, ProfileThresholds, _OfHost):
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

    def _resolved(self, keys: type[Section], *narrowest_first: Section | None) -> dict[str, float]:
        values = {}
        for key in keys.model_fields:
            overrides = [section for section in narrowest_first if section and key in section.model_fields_set]
            value = getattr(overrides[0] if overrides else self, key)
            if value is not None:
                values[key] = value
        return values


THRESHOLDS = [
    *dict.fromkeys(key for keys in (_OfAgents, JobThresholds, AccountThresholds, _OfHost) for key in keys.model_fields)
]
