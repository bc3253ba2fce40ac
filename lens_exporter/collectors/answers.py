"""Chat messages: whether each got its answer, and how long that took."""

from collections.abc import Iterator

from lens_exporter.alerts.subjects.service_levels import IN_TIME_SECONDS
from lens_exporter.analysis.answers import RUN_SECONDS, unanswered_run, undelivered_runs
from lens_exporter.analysis.model_waits import model_waits
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample, summed_by
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.chats import ChatMessage
from lens_exporter.model.tallies import BUCKETS, Source, Tally

collector = Collector("Chat messages", rests_on="log chats")

collector.counter(
    "lens_messages_received_total",
    Tally.MESSAGES,
    "Messages from people, each counted once its outcome is known. It is the sum of the next three.",
    lean=WHOLE,
)
collector.counter(
    "lens_messages_answered_total",
    Tally.ANSWERED,
    "Those whose reply was sent. An error text is no answer.",
    lean=WHOLE,
)
collector.counter(
    "lens_messages_unanswered_total",
    Tally.UNANSWERED,
    "Those that got no answer. The reason is a `kind` of API error, or `agent_error`, `empty_reply`, `undelivered`, "
    "`restart` (of the gateway) or `abandoned` (nothing more was logged).",
    lean=summed_by("platform"),
)
collector.counter(
    "lens_messages_skipped_total",
    Tally.NO_ANSWER_OWED,
    "Those that were owed no answer: `interrupted` (by /stop, a later message or a shutdown), or `silent` (by the "
    "agent's choice).",
)
collector.histogram(
    "lens_message_wait_seconds", Tally.ANSWER_WAIT, "How long a person waited for the whole of an answer."
)
LATE = collector.derived_counter(
    "lens_messages_answered_late_total",
    "platform after_seconds",
    "Answers that took longer than the threshold `in_time_seconds`, by the histogram above. A new threshold begins a "
    "new series.",
    lean=WHOLE,
)
UNANSWERED_RUN = collector.gauge(
    "lens_messages_unanswered_in_a_row",
    "platform reason model provider",
    "The longest run with no answer since: in the profile, on one platform or in one chat. The labels are its last "
    "message's. 0, with no such labels, after an answer or 6 hours.",
    lean=NONZERO,
    is_sparse=True,
)
UNDELIVERED_RUN = collector.gauge(
    "lens_replies_undelivered_in_a_row",
    "platform",
    "Replies that could not be sent since the last that could. 0 again after 6 hours.",
    lean=NONZERO,
)
MODEL_WAIT = collector.gauge(
    "lens_model_wait_start_timestamp_seconds",
    "platform model provider cron_job board kanban_task",
    "Since when a turn has waited for its model, retries included: in a chat, or with `cron` or `kanban` as its "
    "platform. Only the longest wait has a series.",
    lean=WHOLE,
)


@collector.for_each_profile(lambda home, profile: home.changes(profile, Topic.CHATS), after_import=Source.LOG)
def collect_late(home: Home, profile: str) -> Iterator[Sample]:
    """So that no rule names a bucket, whose `le` Prometheus 2 and 3 can spell differently."""
    if limit := home.thresholds(profile).get(IN_TIME_SECONDS.key):
        first_late = BUCKETS[Tally.ANSWER_WAIT].index(limit) + 1
        for (platform,), (*buckets, _sum) in home.ledger.counters.series(profile, Tally.ANSWER_WAIT).items():
            yield LATE.sample(sum(buckets[first_late:]), platform=platform, after_seconds=f"{limit:g}")


def _all_that_runs_need(home: Home, profile: str) -> object:
    chats = home.chats(profile)
    can_end = home.now < chats.last_failure + RUN_SECONDS
    return chats, home.minute if can_end else None


@collector.for_each_profile(_all_that_runs_need, after_import=Source.LOG)
def collect_runs(home: Home, profile: str) -> Iterator[Sample]:
    messages, deliveries, _ = home.chats(profile)
    if run := unanswered_run(home.ledger, messages, deliveries, home.now):
        yield UNANSWERED_RUN.sample(len(run), reason=run[0].reason, **_place(home, run[0]))
    elif messages:
        yield UNANSWERED_RUN.sample(0, platform="", reason="", model="", provider="")
    for platform, length in undelivered_runs(messages, deliveries, home.now).items():
        yield UNDELIVERED_RUN.sample(length, platform=platform)


def _can_see_turns(home: Home, profile: str) -> bool:
    """A dead gateway waits for nothing, and without the store a long tool would look like a model that hangs."""
    gateway = home.gateway(profile)
    return home.readings[profile].is_store_current and not (gateway and gateway.is_up is False)


def _all_that_waits_need(home: Home, profile: str) -> object:
    changes = home.changes(profile, Topic.CHATS, Topic.TURNS, Topic.SESSIONS)
    return home.minute, changes, _can_see_turns(home, profile), home.readings[profile].cron, home.boards(profile)


@collector.for_each_profile(_all_that_waits_need, after_import=Source.LOG)
def collect_wait(home: Home, profile: str) -> Iterator[Sample]:
    if _can_see_turns(home, profile):
        agents = home.work(profile)[0] if profile in home.imported(Source.TURNS) else []
        for wait in model_waits(home.ledger, home.readings[profile], agents, home.boards(profile), home.now)[:1]:
            yield MODEL_WAIT.sample(wait.since, model=wait.model, provider=wait.provider, **wait.place._asdict())


def _place(home: Home, message: ChatMessage) -> dict[str, str]:
    """Where no turn began, the model is the one in the profile's config."""
    model = message.turn.model or home.readings[message.profile].settings.model
    return {"platform": message.platform, "model": model, "provider": message.turn.provider}
