"""A scrape, parsed by the client library."""

import re
from functools import lru_cache

from prometheus_client.parser import text_string_to_metric_families


@lru_cache(maxsize=2_000)
def _parsed(text):
    """Parsing takes as long as a poll, and most families are the same in the next scrape."""
    return list(text_string_to_metric_families(text))


class Scrape:
    def __init__(self, text):
        self.text = text
        self.families = [family for part in re.split("(?m)^(?=# HELP )", text) for family in _parsed(part)]

    def series(self, name, /, **labels):
        return [
            sample
            for family in self.families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def sum(self, name, /, **labels):
        """None where there is no such series, as absent is not zero. Rounded, so that dollars compare equal."""
        found = self.series(name, **labels)
        return round(sum(sample.value for sample in found), 9) if found else None

    def by(self, label, name, /, **labels):
        values = {sample.labels[label] for sample in self.series(name, **labels)}
        return {value: self.sum(name, **labels, **{label: value}) for value in values}

    def nonzero(self, label, name, /, **labels):
        return {value: total for value, total in self.by(label, name, **labels).items() if total}

    def counters(self):
        return {
            (sample.name, *sorted(sample.labels.items())): sample.value
            for family in self.families
            if family.type in ("counter", "histogram") and family.name.startswith("lens_")
            for sample in family.samples
        }

    def down(self):
        return {
            (sample.labels.get("profile", ""), sample.labels["collector"])
            for sample in self.series("lens_exporter_collector_up")
            if not sample.value
        }

    @property
    def cash(self):
        return self.sum("lens_cost_usd_total")

    @property
    def turns(self):
        return self.sum("lens_turns_total")

    @property
    def tool_calls(self):
        return self.sum("lens_tool_calls_total")

    @property
    def sessions(self):
        return self.sum("lens_sessions_started_total")

    def cash_in(self, window):
        return self.sum("lens_window_cost_usd", window=window)
