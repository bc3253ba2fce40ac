"""Sessions whose context Hermes fails to shorten."""

from lens_exporter.common.clock import DAY
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.sessions import Session


def in_distress(ledger: Ledger, profile: str, now: float) -> list[tuple[Session, str]]:
    """Those of the last day, once for each reason."""
    return [
        (session, reason)
        for session in ledger.activity.distressed_since(profile, now - DAY)
        if session.distress and session.end_reason != "compression"  # else its continuation counts
        for reason in session.distress.reasons(now)
    ]
