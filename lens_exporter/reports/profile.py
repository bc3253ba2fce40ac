"""One profile: its gateway, its platforms, its restarts, and the messages that got no answer."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, NamedTuple

from lens_exporter.alerts.phrases import API_ERROR_CAUSES
from lens_exporter.analysis.agents import profile_status
from lens_exporter.analysis.compression import in_distress
from lens_exporter.analysis.kanban import boards_in
from lens_exporter.analysis.model_waits import model_waits
from lens_exporter.analysis.restarts import starts_since
from lens_exporter.analysis.spend import total
from lens_exporter.common.clock import DAY
from lens_exporter.model.chats import ChatMessage, Outcome, Reason
from lens_exporter.reports import links
from lens_exporter.reports.context import Context
from lens_exporter.reports.cron import JobRow, job_rows
from lens_exporter.reports.overview import collectors_table, pause_words
from lens_exporter.reports.query import NotFound, Query
from lens_exporter.reports.report import (
    Clock,
    Count,
    Facts,
    Minor,
    Name,
    Report,
    Seconds,
    State,
    Table,
    Text,
    Time,
    Usd,
)
from lens_exporter.reports.wording import counted
from lens_exporter.sources.hermes.gateway import Gateway

_LATEST_MESSAGES, _MOST_STARTS = 200, 20
_REASONS = {
    **{kind: f"calls to the model failed, as {cause}" for kind, cause in API_ERROR_CAUSES.items()},
    Reason.AGENT_ERROR: "the agent ended with an error",
    Reason.EMPTY_REPLY: "the model's reply was empty",
    Reason.UNDELIVERED: "the reply could not be sent",
    Reason.RESTART: "the gateway ended in the middle of it",
    Reason.ABANDONED: "nothing more was heard of it",
}


class About(NamedTuple):
    cost_usd: Annotated[Usd, "Cash, 24 hours"]
    list_price_usd: Annotated[Usd, "List price, 24 hours"]
    state: Minor[State]
    paused: Minor[Text]
    main_model: Minor[Name]
    last_active_at: Minor[Time]
    schema_version: Minor[Count]
    sessions: Annotated[Minor[Text], "See"]


class GatewayRow(NamedTuple):
    state: State
    started_at: Time
    heartbeat_at: Annotated[Time, "Last heartbeat"]
    updated_at: Annotated[Minor[Time], "Last wrote its state"]
    hermes_version: Minor[Name]
    launched_by: Minor[Name]


class PlatformRow(NamedTuple):
    platform: Name
    state: State
    failing_seconds: Annotated[Seconds, "Failing for"]
    cause: Name


class StartRow(NamedTuple):
    started_at: Clock
    trigger: State


class UnansweredRow(NamedTuple):
    received_at: Clock
    platform: Name
    why: Text
    waited_seconds: Minor[Seconds]
    model: Minor[Name]
    session: Minor[Name]


class WaitRow(NamedTuple):
    model: Name
    waited_seconds: Seconds
    platform: Name
    work: Annotated[Name, "Job or task"]


class DistressRow(NamedTuple):
    session: Name
    reason: Name
    last_active_at: Time


def profile_report(context: Context, given: str) -> Report:
    (profile,) = context.named_profiles(given, NotFound)
    gateway = context.gateway(profile)
    messages = [
        each for each in context.ledger.chats.closed(profile, _LATEST_MESSAGES) if each.outcome != Outcome.SKIPPED
    ]
    unanswered = [_unanswered(context, each) for each in messages if each.outcome == Outcome.UNANSWERED]
    starts = _starts(context, gateway) if gateway else []
    distressed = [
        DistressRow(links.session(session), reason, session.active_at)
        for session, reason in in_distress(context.ledger, profile, context.now)
    ]
    sections = [
        Facts("profile", "About it", _about(context, profile)),
        Table("model_waits", "Turns that wait for a model", WaitRow, [*_waits(context, profile, gateway)]),
        Table("gateway", "Gateway", GatewayRow, [_gateway_row(profile, gateway)] if gateway else []),
        Table("platforms", "Platforms", PlatformRow, [*_platforms(context, profile, gateway)] if gateway else []),
        Table(
            "restarts",
            "Starts of the gateway in 24 hours",
            StartRow,
            starts[:_MOST_STARTS],
            f"The latest {_MOST_STARTS} of {len(starts):,}." if len(starts) > _MOST_STARTS else "",
            if_empty="None." if gateway else "",
        ),
        Table(
            "unanswered",
            "Unanswered messages",
            UnansweredRow,
            unanswered,
            f"Of the latest {counted(len(messages), 'message')}." if unanswered else "",
            if_empty="None." if messages else "",
        ),
        Table("compression", "Sessions that Hermes cannot shorten", DistressRow, distressed),
        Table("cron_jobs", "Cron jobs", JobRow, job_rows(context, profile)),
        collectors_table({profile: context.observed.health.get(profile, {})}),
    ]

    if profile not in context.readings:
        summary = "Hermes no longer has this profile, or it has not been read yet."
    elif gateway is None:
        summary = "No gateway is known to serve it."
    else:
        summary = f"Its gateway's state is {(gateway.state or 'unknown').replace('_', ' ')}."
    if messages:
        summary += f" Of its latest {counted(len(messages), 'message')}, {len(unanswered) or 'none'} got no answer."
    report = context.report("profile", f"Profile: {profile}", summary, sections, csv="unanswered")
    return replace(report, path=links.profile(profile).path)


def _about(context: Context, profile: str) -> About:
    last_day = Query(days="1", profile=profile)
    spent, readings = total(context.usage(context.select(last_day, 1)[0])), context.readings.get(profile)
    return About(
        spent.cash,
        spent.list_price,
        profile_status(context.survey(profile)[0], context.now).state if readings else None,
        pause_words(context, profile) if readings else None,
        context.ledger.usage.main_model(profile, context.now - DAY),
        context.ledger.activity.latest(profile),
        readings.schema_version if readings else None,
        links.to("Its sessions", "sessions", profile=profile),
    )


def _gateway_row(profile: str, gateway: Gateway) -> GatewayRow:
    return GatewayRow(
        gateway.state or "unknown",
        gateway.started_at,
        gateway.heartbeat_at,
        gateway.updated_at or None,
        gateway.hermes_version,
        links.profile(gateway.launcher) if gateway.launcher != profile else None,
    )


def _platforms(context: Context, profile: str, gateway: Gateway) -> Iterator[PlatformRow]:
    """The state that Hermes recorded can be `connected` while the gateway is dead, or the log shows only failures."""
    metrics = context.observed.metrics
    for name, platform in gateway.platforms.items():
        failure = next(iter(metrics.series("lens_platform_failure_info", profile=profile, platform=name)), None)
        if gateway.is_up is False:
            yield PlatformRow(name, "down", None, None)
        elif failure:
            seconds = metrics.value("lens_platform_failing_seconds", failure)
            yield PlatformRow(name, "unreachable", seconds, failure.labels.get("cause"))
        else:
            yield PlatformRow(name, platform.state or "unknown", None, None)


def _starts(context: Context, gateway: Gateway) -> list[StartRow]:
    """Newest first."""
    since = context.now - DAY
    starts = starts_since(gateway, context.ledger.gateways.events(gateway.launcher, since - DAY), since)
    return [StartRow(each.at, "requested" if each.was_asked_for else "unexplained") for each in reversed(starts)]


def _waits(context: Context, profile: str, gateway: Gateway | None) -> Iterator[WaitRow]:
    """A dead gateway's turns wait for nothing."""
    if (readings := context.readings.get(profile)) is None or (gateway and gateway.is_up is False):
        return
    agents, boards = context.survey(profile)[0], boards_in(context.readings)
    for since, model, _, place in model_waits(context.ledger, readings, agents, boards, context.now):
        work = links.to(place.cron_job, "cron", profile, place.cron_job) if place.cron_job else place.kanban_task
        yield WaitRow(model, max(0, context.now - since), place.platform, work or None)


def _unanswered(context: Context, message: ChatMessage) -> UnansweredRow:
    session = context.sessions([message.turn.chain]).get(message.turn.chain) if message.turn.chain else None
    return UnansweredRow(
        message.received_at,
        message.platform,
        _REASONS.get(message.reason, message.reason.replace("_", " ")),
        message.waited,
        message.turn.model or None,
        links.session(session) if session else None,
    )
