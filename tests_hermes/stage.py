"""Hermes, the model and the exporter together, and all that can be seen of them at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass

from lens_exporter.sources.hermes.observer import ApprovalWait, ObserverReader
from tests.support.scrape import Scrape
from tests_hermes.exporter import Serve
from tests_hermes.hermes import Hermes
from tests_hermes.model import ScriptedModel, Served
from tests_hermes.records import Records
from tests_hermes.waiting import until


@dataclass(frozen=True)
class Moment:
    profile: str
    records: Records
    waits: Sequence[ApprovalWait]
    served: list[Served]
    scrape: Scrape

    def metric(self, name, **labels):
        return self.scrape.sum(name, profile=self.profile, **labels)

    def by(self, label, name, **labels):
        return self.scrape.nonzero(label, name, profile=self.profile, **labels)

    @property
    def state(self):
        return self.by("state", "lens_agent_state")


@dataclass(frozen=True)
class Stage:
    hermes: Hermes
    model: ScriptedModel
    exporter: Serve

    def records(self, profile):
        return Records(self.hermes.home(profile))

    def served(self, profile):
        return [call for call in self.model.ledger if call.profile == profile]

    def observe(self, profile):
        """Call it only while Hermes is held still, at a gate or between turns."""
        observer = ObserverReader(self.hermes.home(profile))
        observer.refresh()
        return Moment(profile, self.records(profile), observer.waits, self.served(profile), self.exporter.scrape())

    def wait_until_asked(self, reply):
        until(reply.asked.is_set, f"Hermes to ask for {reply.text or reply.tool!r}")

    def finish(self, profile, last_reply):
        """Lets the reply through, and waits for the end of its turn."""
        self.wait_until_asked(last_reply)
        last_reply.released.set()

        def ended():
            records = self.records(profile)
            rows = [row for row in records.messages if row["content"] == last_reply.text]
            return rows and not records.open_turns(rows[0]["session_id"])

        until(ended, f"the turn to end with {last_reply.text!r}")
