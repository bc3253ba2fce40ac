"""Sessions that wake by themselves, and chats that a crash has blocked."""

from collections.abc import Iterator
from itertools import islice

from lens_exporter.analysis.session_states import automations, blocked_chats
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.collectors.live import session_label
from lens_exporter.model.tallies import Source
from lens_exporter.sources.hermes.session_states import AutomationKind, SessionStates

_MOST_CHATS = 20

collector = Collector("Loops, goals and blocked chats")

AUTOMATIONS = collector.gauge(
    "lens_automations",
    "automation state",
    "Each `loop`, `goal` or `heartbeat` that Hermes calls active: `active` if it still takes its turns, and `dormant` "
    "if not, as after its terminal was closed.",
)
BLOCKED = collector.gauge(
    "lens_blocked_chat_queued_messages",
    "session",
    f"Messages that wait behind a turn lost in a crash. Only blocked chats have series, {_MOST_CHATS} at most.",
    lean=WHOLE,
)


@collector.for_each_profile(
    lambda home, profile: (home.readings[profile].of(SessionStates), home.minute), after_import=Source.STORE
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    if (states := home.readings[profile].of(SessionStates)) is None:
        return
    if states.automations is not None:
        found = [*automations(home.ledger, profile, states, home.now)]
        for kind in AutomationKind:
            running = [each.is_running for each in found if each.automation.kind is kind]
            yield AUTOMATIONS.sample(running.count(True), automation=kind, state="active")
            yield AUTOMATIONS.sample(running.count(False), automation=kind, state="dormant")
    for lost in islice(blocked_chats(home.ledger, profile, states, home.now), _MOST_CHATS):
        yield BLOCKED.sample(lost.queued_messages, session=session_label(lost.session))
