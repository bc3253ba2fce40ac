"""A hold in words, for the plugin's reply and for `release`."""

from datetime import datetime, tzinfo

from lens_exporter.model.holds import LOOP_LIMIT, Hold, HoldKind, Subject
from lens_exporter.model.names import short_id


def unit(key: str) -> str:
    """Of the limit with that key."""
    if key == LOOP_LIMIT:
        return "rounds"
    if key.endswith("tokens"):
        return "uncached tokens" if key.endswith("fresh_tokens") else "tokens"
    return "dollars"


def amount(key: str, value: float) -> str:
    if unit(key) != "dollars":
        return f"{value:,.0f} {unit(key)}"
    return f"${value:,.2f} at list price" if key.endswith("list_price_usd") else f"${value:,.2f}"


def moment(at: float, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(at, zone).astimezone(zone):%a %d %b %H:%M %Z}"


def named(subject: Subject) -> str:
    return {
        HoldKind.SESSION: f"session {short_id(subject.session)}",
        HoldKind.CRON_JOB: f"cron job {subject.cron_job}",
        HoldKind.PROFILE: f"profile {subject.profile}",
        HoldKind.BUDGET: f"work under the {subject.period}'s budget for {subject.name}",
    }[subject.kind]


def cause(hold: Hold) -> str:
    key, subject = hold.key, hold.subject
    if key == LOOP_LIMIT:
        did = f"made the same calls {hold.used:.0f} times in a row"
    elif subject.kind is HoldKind.SESSION:
        did = f"used {amount(key, hold.used)} in an hour"
    else:
        did = f"used {amount(key, hold.used)} {'this month' if subject.period == 'month' else 'today'}"
    over = f"{amount(key, hold.used - hold.limit)} over" if hold.used - hold.limit >= 0.005 else "which reaches"
    return f"The {named(subject)} {did}, {over} its limit of {amount(key, hold.limit)} (`{key}`)."


def reply(hold: Hold, zone: tzinfo | None) -> str:
    """The model reads it too, later, so it says whose command that is."""
    return (
        f"{cause(hold)} No model is called for it until {moment(hold.ends_at, zone)}. Only the owner may lift this "
        f"sooner: run `lens-exporter release {hold.id}`, then send a message to go on."
    )
