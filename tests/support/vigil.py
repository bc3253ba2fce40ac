"""Watch a home as time passes, and see which alerts fire: by the exporter's own conditions, and in promtool."""

import json
import re
from collections import defaultdict
from typing import NamedTuple

from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.evaluation import Tracker, unmuted
from tests.alerts import promtool
from tests.alerts.promtool import HOST, RULES
from tests.support.process import PATIENCE

_READ_BY_RULES = {*re.findall(r"(?<![:\w])lens_\w+", json.dumps(RULES))}


class Heard(NamedTuple):
    """An alert as it began to fire."""

    name: str
    after: float  # seconds since the vigil began
    severity: str
    labels: dict
    summary: str
    action: str
    is_advisory: bool


class Vigil:
    """`check_with_promtool` replays the scrapes through the shipped rules, which must agree at every poll."""

    def __init__(self, exporter, step=30):
        self.exporter, self.step = exporter, step
        self.heard = []  # without those that another mutes
        self._tracker, self._began = Tracker(), None
        self._scrapes, self.firing, self._told = [], [], set()

    def watch(self, seconds, each_step=lambda: None):
        """Polls every `step` for so long. Hermes does its work in `each_step`, before each poll."""
        for _ in range(max(1, round(seconds / self.step))):
            each_step()
            self._poll()
        return self

    def names(self, *, advisory=False):
        return {each.name for each in self.heard if each.is_advisory == advisory}

    def first(self, name):
        found = [each for each in self.heard if each.name == name]
        assert found, f"{name} did not fire, but these did: {self.heard}"
        return found[0]

    def firing_now(self):
        return {each.alert.name for each in self.firing[-1] if not each.alert.is_advisory}

    def _poll(self):
        clock = self.exporter.clock
        if self._began is None:
            self._began = clock.now
        clock.now = self._began + len(self._scrapes) * self.step  # Hermes's writes have moved it a little
        if self.exporter.poller is None:
            self.exporter.start()
        poller = self.exporter.poller
        poller.poll()
        if poller.notifier:
            poller.notifier.wait_until_idle(PATIENCE)
        self._scrapes.append(poller.snapshot.body().decode())
        self.firing.append(self._tracker.firing(poller.observed.metrics))
        told = {each.key: each for each in unmuted(self.firing[-1])}
        for each in (each for key, each in told.items() if key not in self._told):
            alert, after = each.alert, clock.now - self._began
            words = each.words(alert.summary), each.words(alert.action)
            self.heard.append(Heard(alert.name, after, alert.severity, each.series.labels, *words, alert.is_advisory))
        self._told = {*told}
        clock.advance(max(self.step / 2, self.step - 10))  # Hermes works shortly before the next poll

    def check_with_promtool(self, folder):
        watched = dict.fromkeys(alert.name for alert in ALERTS if not alert.is_service_level)
        query = f'ALERTS{{alertstate="firing", alertname=~"{"|".join(watched)}"}} + 0'
        checks = [
            {"expr": query, "eval_time": f"{number * self.step}s", "exp_samples": [*map(_as_sample, firing)]}
            for number, firing in enumerate(self.firing)
        ]
        case = promtool.case("the same verdicts", self._input_series(), *checks) | {"interval": f"{self.step}s"}
        promtool.run(folder, case, interval=f"{self.step}s")

    def _input_series(self):
        values = defaultdict(dict)
        for number, text in enumerate(self._scrapes):
            for line in text.splitlines():
                series, _, value = line.rpartition(" ")
                if (name := series.partition("{")[0]) in _READ_BY_RULES:
                    # promtool's clock begins at 0.
                    offset = self._began if name.endswith("_timestamp_seconds") else 0
                    values[series][number] = f"{float(value) - offset:.9f}"
        numbers = range(len(self._scrapes))
        return promtool.inputs({name: " ".join(each.get(n, "stale") for n in numbers) for name, each in values.items()})


def _as_sample(raised):
    alert = raised.alert
    labels = {"alertname": alert.name, "alertstate": "firing", "severity": alert.severity, **raised.series.labels}
    return {"labels": promtool.selector("", labels if alert.is_of_an_account else labels | HOST), "value": 1}
