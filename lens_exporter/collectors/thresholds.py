"""What alert rules compare with. Each subject has its own series, so no rule needs to fall back on a default."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from lens_exporter.collectors.exposition import Exposition
from lens_exporter.collectors.family import Family, Samples
from lens_exporter.sources.hermes.cron import CronJob
from lens_exporter.sources.vendors.standing import Standing

log = logging.getLogger(__name__)

THRESHOLD = Family(
    "lens_alert_threshold",
    "gauge",
    ("threshold", "cron_job", "vendor", "account"),
    "What alert rules compare with, for the profile, enabled job, account or host that the other labels name. "
    "1 for on, and absent when off.",
    is_sparse=True,
)
FAMILIES = [THRESHOLD]


class Thresholds(Protocol):
    @property
    def cron_jobs(self) -> Collection[str]: ...
    @property
    def accounts(self) -> Collection[str]: ...
    def of_host(self) -> Mapping[str, float]: ...
    def of_profile(self, profile: str) -> Mapping[str, float]: ...
    def of_job(self, profile: str, job_id: str, name: str) -> Mapping[str, float]: ...
    def of_account(self, vendor: str, account: str) -> Mapping[str, float]: ...


class ThresholdPublisher:
    def __init__(self, exposition: Exposition) -> None:
        self._exposition = exposition
        self._jobs: Mapping[str, Sequence[CronJob]] = {}
        self._accounts: Sequence[tuple[str, str, bool]] = ()  # with whether each has been asked yet
        self._misnamed: set[str] = set()

    def configure(self, thresholds: Thresholds) -> None:
        self._thresholds, self._is_stale = thresholds, True

    def publish(self, jobs: Mapping[str, Sequence[CronJob]], standings: Sequence[Standing]) -> None:
        """`jobs` has every profile."""
        accounts = [(each.vendor, each.account, each.status is not None) for each in standings]
        if not self._is_stale and (jobs, accounts) == (self._jobs, self._accounts):
            return
        for profile in self._jobs.keys() - jobs.keys():
            self._exposition.set(THRESHOLD, profile, {})
        self._jobs, self._accounts, self._is_stale = jobs, accounts, False

        thresholds = self._thresholds
        for profile, own in jobs.items():
            of_jobs = {(job.id, "", ""): thresholds.of_job(profile, job.id, job.name) for job in own if job.enabled}
            self._set(profile, {("", "", ""): thresholds.of_profile(profile), **of_jobs})
        of_accounts = {("", vendor, name): thresholds.of_account(vendor, name) for vendor, name, _ in accounts}
        self._set("", {("", "", ""): thresholds.of_host(), **of_accounts})
        if jobs:
            self._check_names()

    def _set(self, profile: str, by_subject: Mapping[tuple[str, str, str], Mapping[str, float]]) -> None:
        samples: Samples = {
            (key, *subject): value for subject, values in by_subject.items() for key, value in values.items()
        }
        self._exposition.set(THRESHOLD, profile, samples)

    def _check_names(self) -> None:
        jobs = {name for own in self._jobs.values() for job in own for name in (job.id, job.name)}
        misnamed = {f"the cron job {name}" for name in self._thresholds.cron_jobs if name not in jobs}
        if all(was_asked for _, _, was_asked in self._accounts):  # the first reply can rename an account
            accounts = {name for each in self._accounts for name in each[:2]}
            misnamed |= {f"the account {name}" for name in self._thresholds.accounts if name not in accounts}
        for subject in sorted(misnamed - self._misnamed):
            log.warning("the config has thresholds for %s, which this home does not have", subject)
        self._misnamed = misnamed
