"""Note whose a session is, and what the cron jobs are called."""

from collections.abc import Iterable

from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session
from lens_exporter.model.owners import SHARED, Sender
from lens_exporter.sources.hermes.cron import CronJob


def note_sender(ledger: Ledger, session: Session, sender: Sender) -> None:
    """A session that is resumed elsewhere stays with its first owner, so that a bill of the past does not change."""
    owners = ledger.owners
    owners.make_key()
    if sender.is_shared:
        session.user = SHARED
    elif sender.user and not session.user:
        session.user = owners.code(sender.platform, sender.user)
    if sender.chat and not session.chat:
        session.chat = owners.code(sender.platform, sender.chat)


def note_job_names(ledger: Ledger, profile: str, jobs: Iterable[CronJob]) -> None:
    named = {(profile, job.id, job.name_digest) for job in jobs if job.name_digest is not None}
    if not named or ledger.read_only:
        return
    with ledger.reading():
        new = ledger.owners.unnoted_jobs(named)
    if new:
        with ledger.batch():
            ledger.owners.note_jobs(new)
