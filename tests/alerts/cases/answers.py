from tests.alerts.case import PROFILE, Case, P, limit, of, simple
from tests.alerts.promtool import ago

PLACE = 'platform="telegram",model="m",provider="x"'
RUN = of("messages_unanswered_in_a_row", P, PLACE, 'reason="billing"')

CASES = [
    Case(
        "LensMessagesUnanswered",
        limit("unanswered_messages", 3, P),
        {RUN: 3},
        [{RUN: 2}],
        PROFILE,
        "Profile p: 3 messages in a row got no answer on telegram: calls to the model m at x fail, as the account is "
        "out of credit.",
        "/profiles/p",
        action="Add credit at the provider, or choose another model with `hermes -p p model`.",
    ),
    simple(
        *("LensModelHangs", "model_wait_seconds", 600, of("model_wait_start_timestamp_seconds", P, PLACE)),
        [ago(660), ago(599)],
        "Profile p: a chat on telegram has waited 11m for the model m at x to answer. The call seems to hang.",
        PROFILE,
        "/profiles/p",
    ),
    simple(
        *("LensRepliesUndelivered", "undelivered_replies", 3, of("replies_undelivered_in_a_row", P, 'platform="sms"')),
        [3, 2],
        "Profile p: the bot's last 3 answers could not be sent to sms, so nobody saw them. The bot may be blocked or "
        "lack the right to post, or sms may be down.",
        PROFILE | {"platform": "sms"},
        "/profiles/p?about=sms",
    ),
]
