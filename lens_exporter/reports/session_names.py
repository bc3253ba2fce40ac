"""Name a session by what it is, as its id tells a person nothing."""

from lens_exporter.ledger.sessions import Session
from lens_exporter.reports.context import Context


def session_name(context: Context, session: Session) -> str:
    """Its cron job, or else its source, project and model."""
    if session.cron_job:
        readings = context.readings.get(session.profile)
        names = (job.name for job in (readings.cron.jobs if readings else ()) if job.id == session.cron_job)
        return f"cron job {next(names, None) or session.cron_job}"
    return " · ".join(part for part in (session.source, session.project, session.model) if part)
