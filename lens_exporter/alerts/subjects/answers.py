"""Bots that are up, and yet do not answer."""

from lens_exporter.alerts.alert import Alert, Incident, Kind, Severity, Threshold
from lens_exporter.alerts.metrics import summed
from lens_exporter.alerts.phrases import (
    API_ERROR_CAUSES,
    API_ERROR_CURES,
    HERMES,
    JOB_NAME,
    PLATFORM_PAGE,
    PROFILE_PAGE,
    RESTART_WORKER,
)
from lens_exporter.alerts.subjects.gateways import GATEWAY_EXPLAINS
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Answers"

_UNANSWERED, _UNDELIVERED = Threshold("unanswered_messages", "3"), Threshold("undelivered_replies", "3")
_MODEL_WAIT = Threshold("model_wait_seconds", "10m", Kind.SECONDS)

_RUN, _SEND_RUN = "lens_messages_unanswered_in_a_row", "lens_replies_undelivered_in_a_row"
MODEL_WAIT_START = "lens_model_wait_start_timestamp_seconds"
_NO_ANSWERS = Incident("answers", ("profile",))

_MODEL = Text(
    "{model_name}{provider_name}",
    model_name=Choice("model", {"": "the model"}, "the model {model}"),
    provider_name=Choice("provider", {"": ""}, " at {provider}"),
)
_CAUSE = Choice(
    "reason",
    {
        **{kind: Text(f"calls to {{what}} fail, as {cause}", what=_MODEL) for kind, cause in API_ERROR_CAUSES.items()},
        "empty_reply": Text("{what} gave an empty reply", what=_MODEL),
        "undelivered": "the reply could not be sent",
        "restart": "the gateway restarted before it had answered",
        "abandoned": "Hermes took them in, and then logged nothing more",
    },
    Text("Hermes failed in its turn with {what}", what=_MODEL),
)
_WAIT_LABELS = "platform", "model", "provider", "cron_job", "board", "kanban_task"
_WHO_WAITS = Choice(
    "platform",
    {"cron": Text("cron job {job}", job=JOB_NAME), "kanban": "kanban task {kanban_task}"},
    "a chat on {platform}",
)
_END_THE_WAIT = Choice(
    "platform",
    {"cron": f"Run `{HERMES} gateway restart` to end the run.", "kanban": RESTART_WORKER},
    "Send /stop in that chat and ask again. If it hangs again, choose another model with /model.",
)
_READ_THE_LOG = f"Run `{HERMES} logs errors` to see why."

ALERTS = [
    Alert(
        name="LensMessagesUnanswered",
        severity=Severity.CRITICAL,
        thresholds=[_UNANSWERED],
        expr=f"sum without (platform, reason, model, provider) ({_RUN}) {_UNANSWERED.reached()}",
        condition=lambda metrics: metrics.reaching(
            _UNANSWERED.key, summed(metrics.series(_RUN), "platform", "reason", "model", "provider")
        ),
        keep="1m",
        holds_while_unseen=True,
        incident=_NO_ANSWERS,
        muted_by=GATEWAY_EXPLAINS | {"LensRepliesUndelivered": "profile"},
        subject="bot",
        summary=Text(
            "Profile {profile}: {value:#message} in a row got no answer{why}.",
            why=Lookup(_RUN, "profile", Text(" on {platform}: {cause}", cause=_CAUSE)),
        ),
        action=Lookup(_RUN, "profile", Choice("reason", API_ERROR_CURES, _READ_THE_LOG), otherwise=_READ_THE_LOG),
        over="Profile {profile}: no more messages have gone unanswered.",
        page=PROFILE_PAGE,
        meaning="So many messages in a row got no answer, or only an error text: in a profile, on one platform or in "
        "one chat. It ends with the next answer, or 6 hours after the last of them.",
        runbook="""
        - **Look:** `hermes -p PROFILE logs errors` has the provider's own words.
        - **Stop:** mend the cause that the alert names, and send the bot a message. If only one chat fails, send
          `/new` there.
        """,
    ),
    Alert(
        name="LensModelHangs",
        thresholds=[_MODEL_WAIT],
        expr=f"time() - sum without ({', '.join(_WAIT_LABELS)}) ({MODEL_WAIT_START}) {_MODEL_WAIT.reached()}",
        condition=lambda metrics: metrics.reaching(
            _MODEL_WAIT.key, summed(metrics.ages(MODEL_WAIT_START), *_WAIT_LABELS)
        ),
        keep="1m",
        holds_while_unseen=True,
        rests_after_waking=True,
        incident=_NO_ANSWERS,
        muted_by=GATEWAY_EXPLAINS | {"LensMessagesUnanswered": "profile"},
        subject="model",
        summary=Text(
            "Profile {profile}: {who} has waited {value:duration} for {what} to answer. The call seems to hang.",
            who=Lookup(MODEL_WAIT_START, "profile", _WHO_WAITS, "a turn"),
            what=Lookup(MODEL_WAIT_START, "profile", _MODEL, "its model"),
        ),
        action=Lookup(MODEL_WAIT_START, "profile", _END_THE_WAIT, _READ_THE_LOG),
        over="Profile {profile}: nothing is waiting for a model that hangs.",
        page=PROFILE_PAGE,
        meaning="A chat, a cron run that is slower than usual, a kanban worker, or a subagent of one has waited that "
        "long for one reply of its model, retries included. A terminal or an API client is not watched.",
        runbook="""
        - **Look:** the provider's status page, or the local model's server.
        - **Stop:** `/stop` in the chat, then `/model`. For a model that is always this slow, raise the threshold.
        """,
    ),
    Alert(
        name="LensRepliesUndelivered",
        severity=Severity.CRITICAL,
        thresholds=[_UNDELIVERED],
        expr=f"{_SEND_RUN} {_UNDELIVERED.reached('platform')}",
        condition=lambda metrics: metrics.reaching(_UNDELIVERED.key, metrics.series(_SEND_RUN)),
        keep="1m",
        holds_while_unseen=True,
        incident=_NO_ANSWERS,
        muted_by=GATEWAY_EXPLAINS | dict.fromkeys(["LensPlatformDown", "LensPlatformUnreachable"], "profile platform"),
        subject="{platform}",
        summary="Profile {profile}: the bot's last {value:#answer} could not be sent to {platform}, so nobody saw "
        "them. The bot may be blocked or lack the right to post, or {platform} may be down.",
        action=f"Mend what `{HERMES} logs errors` names, then run `{HERMES} gateway restart` to send them again.",
        over="Profile {profile}: no more replies have failed to reach {platform}.",
        page=PLATFORM_PAGE,
        meaning="So many replies in a row were refused by a platform, or are still unsent after 3 minutes. It ends "
        "when one arrives, or 6 hours after the last.",
        runbook="""
        - **Look:** `hermes -p PROFILE logs errors` has the platform's own words.
        - **Stop:** mend that, and restart the gateway. From 0.19, Hermes then sends the last day's replies again.
        """,
    ),
]
