"""Does each message get its answer, and in time? Nothing here needs the opt-in rules for service levels."""

from collections.abc import Callable

from grafana_foundation_sdk.builders import stat

from scripts.dashboards import gateways
from scripts.dashboards.panels import graph, tile
from scripts.dashboards.promql import (
    ALL,
    BY_PROFILE,
    By,
    increase,
    past_threshold,
    rate,
    series,
    since,
    threshold,
    worst,
    zero_for,
)
from scripts.dashboards.style import (
    AMOUNT,
    BAD,
    BAD_UNLESS_ZERO,
    COUNT,
    FINE_SHARE,
    FULLNESS,
    GOOD,
    NOTABLE,
    PLAIN,
    SECONDS,
    SHARE,
    Words,
)
from scripts.dashboards.tables import INSTANCE, PROFILE, Figure, Label, table

_BOT = BY_PROFILE.plus("platform")
NO_MESSAGES = "Prometheus saw no chat message in this time range. Its history begins with the first scrape."

_BOTS = BY_PROFILE.max(f"{series('lens_platform_up')} or {series('lens_messages_received_total')}")
_RUN = series("lens_messages_unanswered_in_a_row")
_UNANSWERED_RUN = BY_PROFILE.max(_RUN)
_UNSENT_RUN = BY_PROFILE.max(series("lens_replies_undelivered_in_a_row"))
_MODEL_WAIT = since(BY_PROFILE.min(series("lens_model_wait_start_timestamp_seconds", 'platform!~"cron|kanban"')))
_QUEUED = BY_PROFILE.sum(series("lens_blocked_chat_queued_messages"))

_STATES: Words = {
    "7": ("Gateway down", BAD),
    "6": ("Not answering", BAD),
    "5": ("Cut off", BAD),
    "4": ("Model hangs", BAD),
    "3": ("Chat blocked", BAD),
    "2": ("Missed a message", NOTABLE),
    "1": ("Paused or stopped", PLAIN),
    "0": ("OK", GOOD),
}
_REASONS: Words = {
    "answered": ("Answered", GOOD),
    "unanswered": ("Unanswered", BAD),
    "billing": ("No credit", BAD),
    "auth": ("Key refused", "dark-red"),
    "rate_limit": ("Rate limited", NOTABLE),
    "timeout": ("Model timed out", "dark-orange"),
    "server": ("Provider's error", "light-red"),
    "request": ("Request refused", "super-light-red"),
    "connection": ("No connection", "light-orange"),
    "other": ("Other API error", "super-light-orange"),
    "agent_error": ("Hermes failed", "semi-dark-red"),
    "empty_reply": ("Empty reply", "super-light-yellow"),
    "undelivered": ("Reply not sent", "dark-yellow"),
    "restart": ("Gateway restarted", "light-purple"),
    "abandoned": ("Turn never ended", "gray"),
}


def _state() -> str:
    """The worst of `_STATES` that holds, for each profile that has a chat platform or has had a message."""
    not_answering = (
        past_threshold(_UNANSWERED_RUN, "unanswered_messages"),
        past_threshold(_UNSENT_RUN, "undelivered_replies"),
    )
    conditions = {
        7: gateways.BROKEN,
        6: " or ".join(not_answering),
        5: gateways.CUT_OFF,
        4: past_threshold(_MODEL_WAIT, "model_wait_seconds"),
        3: _QUEUED,
        2: f"{_UNANSWERED_RUN} > 0 or {_UNSENT_RUN} > 0",
        1: f"{series('lens_profile_paused')} == 1 or {series('lens_gateway_up')} == 0",
        0: _BOTS,
    }
    return f"({worst(BY_PROFILE, conditions)} and on (instance, profile) {_BOTS})"


def _outcomes(change: Callable[[str], str]) -> str:
    """The messages that were owed an answer, by `reason`. `change` is `increase` or `rate`."""
    answered = f'label_replace({change("lens_messages_answered_total")}, "reason", "answered", "", "")'
    # The lean preset serves no reason.
    unanswered = f'label_replace({change("lens_messages_unanswered_total")}, "reason", "unanswered", "reason", "")'
    return f"{answered} or {unanswered}"


_OWED = f"({_BOT.sum(_outcomes(increase))} > 0)"
_UNANSWERED = f"({_BOT.sum(increase('lens_messages_unanswered_total'))} or 0 * {_OWED})"
_NOT_IN_TIME = f"({_BOT.sum(increase('lens_messages_answered_late_total'))} + {_UNANSWERED})"


def _share_met(by: By, missed: str) -> str:
    """Of the bots that have the figure: `in_time_seconds` can be off for some."""
    return f"clamp_min(1 - {by.sum(missed)} / {by.sum(f'{_OWED} and {missed}')}, 0)"


def state_tile() -> stat.Panel:
    all_well = f'label_replace(max({_state()}), "profile", "in every profile", "", "")'
    return tile(
        "Chat bots",
        "The worst state among the profiles that have a bot, judged by what became of their messages. A missed "
        "message shows until the next answer, or for 6 hours. Service levels and teams has each bot, with the reason.",
        f"topk(1, {_state()} > 0) or on () {all_well}",
        COUNT,
        words=_STATES,
        caption="{{profile}}",
        empty="None seen",
    )


def answered_tile() -> stat.Panel:
    return tile(
        "Messages answered",
        "Of the chat messages in the dashboard's time range that were owed an answer. An error text is no answer.",
        _share_met(ALL, _UNANSWERED),
        FINE_SHARE,
        caption="in the range",
        empty="No messages",
        scale={None: PLAIN, 0: BAD, 0.9: NOTABLE, 0.99: GOOD},
    )


def in_time_tile() -> stat.Panel:
    return tile(
        "Answered in time",
        "Of the same messages, those answered within the profile's threshold `in_time_seconds`.",
        _share_met(ALL, _NOT_IN_TIME),
        FINE_SHARE,
        caption="in the range",
        empty="No messages",
        scale={None: PLAIN, 0: BAD, 0.8: NOTABLE, 0.95: GOOD},
    )


def wait_tile() -> stat.Panel:
    return tile(
        "Typical wait",
        "The median wait for the whole of an answer, estimated from a histogram. Unanswered messages are not in it.",
        ALL.quantile(0.5, increase("lens_message_wait_seconds_bucket")),
        SECONDS,
        caption="in the range",
        empty="No answers, or lean preset",
    )


NOW = table(
    "Bots now",
    "Those in trouble come first. The platform, reason and model are those of the last message that got no answer. "
    "Queued messages wait in a chat that a crash has blocked.",
    BY_PROFILE,
    _state(),
    [
        PROFILE,
        Figure("State", _state(), COUNT, words=_STATES),
        Figure("Unanswered in a row", zero_for(_BOTS, _UNANSWERED_RUN), COUNT, scale=BAD_UNLESS_ZERO),
        Label("Platform", "platform", source=f"{_RUN} > 0", width=100),
        Label("Reason", "reason", source=f"{_RUN} > 0", words=_REASONS),
        Label("Model", "model", source=f"{_RUN} > 0", width=260),
        Figure("Unsent in a row", zero_for(_BOTS, _UNSENT_RUN), COUNT, scale=BAD_UNLESS_ZERO),
        Figure("Waits for its model", zero_for(_BOTS, _MODEL_WAIT), SECONDS),
        Figure("Queued", zero_for(_BOTS, _QUEUED), COUNT, scale=BAD_UNLESS_ZERO, width=80),
        INSTANCE,
    ],
    empty="No chosen profile has a chat platform.",
)


def _objective(title: str, allowance_title: str, missed: str, target_name: str) -> list[Figure]:
    target = f"(0 * {_OWED} + {threshold(target_name)})"
    allowance_used = f"{missed} / {_OWED} / (1 - {target} > 0)"
    return [
        Figure(title, _share_met(_BOT, missed), FINE_SHARE, width=95),
        Figure(f"{title}: target", target, FINE_SHARE, width=140),
        Figure(allowance_title, allowance_used, SHARE, bar=1, scale=FULLNESS),
    ]


LEVELS = table(
    "Service levels, in the range",
    "The worst comes first. Each bar is the misses as a share of those that the target allows: past 100%, the target "
    "was missed. Over a short range, that is the burn rate. A message with no answer is not in time either. The "
    "targets are the thresholds `answered_target_ratio` and `in_time_target_ratio`.",
    _BOT,
    f"{_UNANSWERED} / {_OWED}",
    [
        PROFILE,
        Label("Platform", "platform", width=100),
        Figure("Messages", _OWED, COUNT, width=95),
        *_objective("Answered", "Unanswered, of allowed", _UNANSWERED, "answered_target_ratio"),
        *_objective("In time", "Late, of allowed", _NOT_IN_TIME, "in_time_target_ratio"),
        INSTANCE,
    ],
    empty=NO_MESSAGES,
)

OUTCOMES = graph(
    "Messages per hour, by what became of them",
    "Those that were owed an answer. Under the lean preset, the unanswered ones have no reason.",
    {"{{reason}}": f"3600 * {By('reason').sum(_outcomes(rate))} > 0"},
    AMOUNT,
    empty=NO_MESSAGES,
    words=_REASONS,
)

WAITS = graph(
    "Wait for an answer",
    "How long people waited for the whole of an answer, estimated from a histogram.",
    {
        legend: ALL.quantile(quantile, rate("lens_message_wait_seconds_bucket"))
        for legend, quantile in {"Median": 0.5, "95th percentile": 0.95}.items()
    },
    SECONDS,
    empty="No message was answered in this time range, or the exporter uses the lean preset.",
    stacked=False,
)
