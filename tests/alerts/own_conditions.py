"""Run the input of a promtool case through the exporter's own conditions."""

import json
import re

from lens_exporter.alerts.evaluation import Tracker
from lens_exporter.alerts.metrics import Metrics, Series
from tests.alerts.promtool import END, HOST


def samples(values):
    """From promtool's notation: the value at each minute, or None."""
    if expanding := re.fullmatch(r"(.+)\+(.+)x\d+", values):
        return [float(expanding[1]) + float(expanding[2]) * minute for minute in range(END + 1)]
    return [None if each in ("stale", "_") else float(each) for each in values.split()]


def metrics_by_minute(input_series):
    parsed = []
    for each in input_series:
        name, _, pairs = each["series"].partition("{")
        labels = {key: json.loads(text) for key, text in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', pairs)}
        parsed.append((name, {key: labels[key] for key in labels.keys() - HOST}, samples(each["values"])))

    def at(minute):
        present = [(name, labels, values[minute]) for name, labels, values in parsed if values[minute] is not None]
        return lambda wanted: [Series(labels, value) for name, labels, value in present if name == wanted]

    return [Metrics(minute * 60, HOST["instance"], at(minute)) for minute in range(END + 1)]


def firing_by_minute(alert, input_series):
    tracker = Tracker([alert])
    return [tracker.firing(metrics) for metrics in metrics_by_minute(input_series)]
