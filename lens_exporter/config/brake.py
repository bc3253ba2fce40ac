"""The brake's hard limits. None has a default. The narrowest setting wins, as with the thresholds."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, create_model

from lens_exporter.alerts.alert import Kind
from lens_exporter.analysis.burn import Measure
from lens_exporter.config.section import Section
from lens_exporter.config.thresholds import PARSERS
from lens_exporter.model.holds import BUDGET_LIMIT, LOOP_LIMIT

SESSION_HOURLY, PROFILE_DAILY, JOB_DAILY = "session_hourly", "profile_daily", "cron_job_daily"


def _rounds(value: object) -> object:
    if isinstance(rounds := PARSERS[Kind.NUMBER](value), float) and rounds < 2:
        raise ValueError(f"{value!r} would stop every tool call; write 2 or more, or off")
    return rounds


def _by_measure(prefix: str) -> dict[str, Any]:
    return {f"{prefix}_{measure}": PARSERS[Kind.NUMBER] for measure in Measure}


_OF_JOB = _by_measure(JOB_DAILY)
_OF_PROFILE = {
    **_by_measure(SESSION_HOURLY),
    **_by_measure(PROFILE_DAILY),
    **_OF_JOB,
    LOOP_LIMIT: _rounds,
    BUDGET_LIMIT: PARSERS[Kind.RATIO],
}


def _section(name: str, parsers: dict[str, Any]) -> type[Section]:
    fields: dict[str, Any] = {
        key: (Annotated[float | None, BeforeValidator(parse)], None) for key, parse in parsers.items()
    }
    return create_model(name, __base__=Section, **fields)


if TYPE_CHECKING:  # mypy cannot follow classes that are made at run time
    JobLimits = Section
    _Limits = Section
else:
    JobLimits, _Limits = _section("JobLimits", _OF_JOB), _section("Limits", _OF_PROFILE)


class ProfileLimits(_Limits):
    dry_run: bool = False


class Brake(ProfileLimits):
    """Each method returns limits by key, without those that are off."""

    profiles: dict[str, ProfileLimits | None] = {}
    cron_jobs: dict[str, JobLimits | None] = {}

    @property
    def is_on(self) -> bool:
        sections = [self, *self.profiles.values(), *self.cron_jobs.values()]
        return any(getattr(section, key, None) for section in sections for key in _OF_PROFILE)

    def of_profile(self, profile: str) -> dict[str, float]:
        return {key: limit for key in _OF_PROFILE if (limit := self._setting(key, self.profiles.get(profile)))}

    def of_job(self, profile: str, job_id: str, name: str) -> dict[str, float]:
        sections = *map(self.cron_jobs.get, (job_id, name)), self.profiles.get(profile)
        return {key: limit for key in _OF_JOB if (limit := self._setting(key, *sections))}

    def is_dry_run(self, profile: str) -> bool:
        return bool(self._setting("dry_run", self.profiles.get(profile)))

    def must_stop(self, profile: str, job_names: set[str]) -> bool:
        """Whether the profile needs the plugin. `job_names` are its jobs' ids and names."""
        has_limits = self.of_profile(profile) or any(self.of_job(profile, name, name) for name in job_names)
        return bool(has_limits) and not self.is_dry_run(profile)

    def _setting(self, key: str, *narrowest_first: Section | None) -> Any:
        section = next((each for each in narrowest_first if each and key in each.model_fields_set), self)
        return getattr(section, key)
