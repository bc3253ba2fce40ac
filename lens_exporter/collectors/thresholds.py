"""What alert rules compare with. Each subject has its own series, so no rule needs to fall back on a default."""

from collections.abc import Iterator, Mapping

from lens_exporter.analysis.cron import shown_jobs
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home

collector = Collector("Alerts", rests_on="")

THRESHOLD = collector.gauge(
    "lens_alert_threshold",
    "threshold cron_job vendor account",
    "What alert rules compare with, for the profile, enabled job, account or host that the other labels name. "
    "1 for on, and absent when off.",
    lean=WHOLE,
    is_sparse=True,
)


@collector.for_each_profile(lambda home, profile: home.readings[profile].cron.jobs)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    thresholds = home.config.thresholds
    yield from _samples(thresholds.of_profile(profile))
    for job in shown_jobs(home.ledger, home.readings[profile].cron):
        if job.enabled is not False:
            yield from _samples(thresholds.of_job(profile, job.id, job.name), cron_job=job.id)


@collector.for_home(lambda home: [(each.vendor, each.account) for each in home.standings])
def collect_host(home: Home) -> Iterator[Sample]:
    thresholds = home.config.thresholds
    yield from _samples(thresholds.of_host())
    for each in home.standings:
        yield from _samples(thresholds.of_account(each.vendor, each.account), vendor=each.vendor, account=each.account)


def _samples(values: Mapping[str, float], cron_job: str = "", vendor: str = "", account: str = "") -> Iterator[Sample]:
    for key, value in values.items():
        yield THRESHOLD.sample(value, threshold=key, cron_job=cron_job, vendor=vendor, account=account)
