"""Sort the errors of cron runs into classes. Their text is read only for a report that shows content."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lens_exporter.common.errors import SourceError
from lens_exporter.model.cron import CronError
from lens_exporter.sources.hermes.fields import Fields, moment, text
from lens_exporter.sources.hermes.small_files import Document
from lens_exporter.sources.hermes.tables import TableFile

MOST_RUNS = 5_000
_TELLING_CHARS = 500
_STATUS = r"(?:http|code|status)[ :=]*"
# The first that fits. A script's output can say anything, and some vendors report a lack of credit as 400 or 429.
_PATTERNS = [
    (CronError.TIMEOUT, r"^script timed out|^timeouterror"),
    (CronError.SCRIPT, r"^(?:blocked: )?script |^cannot run \S+ script"),
    (CronError.BILLING, rf"{_STATUS}402|credits?\b|billing|insufficient.(?:quota|funds|balance)|payment required"),
    (CronError.AUTH, rf"{_STATUS}40[13]|unauthori[sz]ed|authenticat|api.key|credentials|token (?:has )?expired"),
    (CronError.RATE_LIMIT, rf"{_STATUS}429|rate.?limit|usage.limit|quota"),
    (CronError.EMPTY_REPLY, r"empty response"),
    (CronError.LIMITED, r"max(?:imum)?.iterations|iteration (?:limit|budget)|guardrail"),
    (CronError.INTERRUPTED, r"^interrupted"),
    (CronError.CONFIG, r"no model configured|config drifted"),
    (CronError.TIMEOUT, rf"{_STATUS}(?:408|504)"),
    (CronError.SERVER, rf"{_STATUS}5\d\d|overloaded"),
    (CronError.REQUEST, rf"{_STATUS}4\d\d"),
    (CronError.TIMEOUT, r"timed? ?out"),
    (CronError.CONNECTION, r"connect"),
]


class Incident(NamedTuple):
    """Releases after 0.19 group a job's like failures, and name their class."""

    job: str
    first_seen_at: float
    last_seen_at: float
    error: CronError


def error_class(error: object) -> CronError:
    start = str(error)[:_TELLING_CHARS].lower()
    return next((kind for kind, pattern in _PATTERNS if re.search(pattern, start)), CronError.OTHER)


def read_incidents(home: Path) -> list[Incident]:
    """Empty where they cannot be read, as they only add detail."""
    columns = "job_id", "first_seen_at", "last_seen_at", "failure_type"
    table = TableFile(home / "cron" / "executions.db", "cron_incidents", columns, _decode_incident, MOST_RUNS)
    with suppress(SourceError):
        table.refresh()
    return [*table.content]


def _decode_incident(row: Fields) -> Incident | None:
    job, error = row.get("job_id", text), row.get("failure_type", CronError)
    first, last = row.get("first_seen_at", moment), row.get("last_seen_at", moment)
    return Incident(job, first, last, error) if job and first and last and error else None


def read_error_texts(home: Path, job: str) -> dict[float, str]:
    """Those that Hermes still has, by the time at which the run finished. They are not redacted yet."""

    def decode(entry: Fields, id_key: str, time_key: str, error_key: str) -> tuple[float, str] | None:
        if entry.get(id_key, str) != job:
            return None
        at, error = entry.get(time_key, moment), entry.get(error_key, text)
        return (at, error) if at and error else None

    def decode_jobs(file: Fields) -> list[tuple[float, str] | None]:
        listing = file if isinstance(file.value, list) else file.child("jobs")
        return [decode(entry, "id", "last_run_at", "last_error") for entry in listing.elements()]

    folder, columns = home / "cron", ("job_id", "finished_at", "error")
    runs = TableFile(folder / "executions.db", "executions", columns, lambda row: decode(row, *columns), MOST_RUNS)
    runs.refresh()
    jobs: Document[list[tuple[float, str] | None]] = Document(
        folder / "jobs.json", decode_jobs, [], shapes=(dict, list)
    )
    return dict(filter(None, [*jobs.read(), *runs.content]))
