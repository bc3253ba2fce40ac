"""A Telegram bot that the real gateway runs, watched by the exporter and by Prometheus with the shipped rules."""

import json
from dataclasses import dataclass
from itertools import count

from tests.support.alerting import RulingPrometheus
from tests_hermes.exporter import Serve
from tests_hermes.hermes import Hermes, TelegramGateway
from tests_hermes.model import Reply, ScriptedModel
from tests_hermes.telegram import Telegram
from tests_hermes.waiting import until

_numbers = count(1)


@dataclass(frozen=True)
class Bot:
    hermes: Hermes
    model: ScriptedModel
    telegram: Telegram
    gateway: TelegramGateway
    exporter: Serve
    prometheus: RulingPrometheus

    def ask(self, person, *replies, in_group=False):
        """The person writes, and the model will give these replies. Hermes would merge messages that come close."""
        prompt = self.model.script("default", f"Request {next(_numbers)} of the day", *replies)
        self.telegram.say(person, prompt, in_group=in_group)

    def chat(self, person, *calls, in_group=False):
        """A message and its answer. Returns the chats that got the answer."""
        answer = Reply(f"Answer {next(_numbers)} of the day")
        self.ask(person, *calls, answer, in_group=in_group)
        return until(lambda: self.telegram.chats_told(answer.text), "the answer to arrive")

    def total(self, name, **labels):
        return self.exporter.scrape().sum(name, **labels) or 0

    def wait_for_total(self, name, total, **labels):
        """Hermes logs some results after the person has seen them."""
        until(lambda: self.total(name, **labels) >= total, f"{name} to reach {total}")
        assert self.total(name, **labels) == total

    def firing(self):
        """The summary of each alert that fires in Prometheus."""
        alerts = json.loads(self.prometheus.get("/api/v1/alerts").body)["data"]["alerts"]
        return {
            each["labels"]["alertname"]: each["annotations"]["summary"] for each in alerts if each["state"] == "firing"
        }

    def wait_for_alert(self, name):
        """Returns its summary, once both Prometheus and the front page have it. One cause must give one alert."""
        until(lambda: name in self.firing() and name in self.exporter.concerns(), name)
        concerns = self.exporter.concerns()
        assert [*concerns] == [name], concerns
        return concerns[name]

    def wait_for_quiet(self):
        until(lambda: not self.exporter.concerns() and not self.firing(), "all alerts to end")

    def ever_fired(self):
        query = 'last_over_time(ALERTS{alertstate="firing"}[1h])'
        return {labels["alertname"] for labels in self.prometheus.labels(query)}
