"""The checked-in dashboards, and the little of Grafana that it takes to run their queries and follow their links."""

import json
import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from tests.support import DAY, HOUR, ROOT, program
from tests.support.prometheus import Prometheus

FOLDER = ROOT / "dashboards" / "grafana"
DASHBOARDS = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(FOLDER.glob("*.json"))}


@dataclass(frozen=True)
class Panel:
    dashboard: str
    model: dict

    def __str__(self):
        return f"{self.dashboard}: {self.model['title']}"

    @property
    def targets(self):
        return self.model["targets"]

    @property
    def overrides(self):
        """By field name."""
        return {
            each["matcher"]["options"]: {option["id"]: option["value"] for option in each["properties"]}
            for each in self.model["fieldConfig"]["overrides"]
            if each["matcher"]["id"] == "byName"
        }

    @property
    def seconds(self):
        amount, unit = re.fullmatch(r"now-(\d+)([hd])", DASHBOARDS[self.dashboard]["time"]["from"]).groups()
        return int(amount) * {"h": HOUR, "d": DAY}[unit]

    @property
    def step(self):
        return self.seconds // self.model.get("maxDataPoints", 1)

    def expression(self, target, **chosen):
        """With each variable at its default, unless it is `chosen`."""
        variables = DASHBOARDS[self.dashboard]["templating"]["list"]
        values = {each["name"]: each.get("allValue") or each.get("current", {}).get("value") for each in variables}
        values |= {"__range": f"{self.seconds}s", "__rate_interval": f"{self.step + 15}s"}
        values |= {"__interval": f"{self.step}s"} | chosen
        return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], target["expr"])

    def value_field(self, target):
        return f"Value #{target['refId']}" if len(self.targets) > 1 else "Value"


PANELS = [Panel(name, each) for name, board in DASHBOARDS.items() for each in board["panels"] if each["type"] != "row"]


def panel(dashboard, title, kind):
    (found,) = (
        each
        for each in PANELS
        if (each.dashboard, each.model["type"]) == (dashboard, kind) and each.model["title"].startswith(title)
    )
    return found


@dataclass(frozen=True)
class Grafana:
    prometheus: Prometheus
    now: float

    def ask(self, endpoint, **parameters):
        reply = self.prometheus.get(f"/api/v1/{endpoint}?{urlencode(parameters)}")
        assert reply.status == 200, reply.body
        return json.loads(reply.body)["data"]["result"]

    def series(self, panel, target, **chosen):
        query = panel.expression(target, **chosen)
        if target["instant"]:
            return self.ask("query", query=query, time=self.now)
        return self.ask("query_range", query=query, start=self.now - panel.seconds, end=self.now, step=panel.step)

    def tile(self, dashboard, title, **chosen):
        """None where it is empty."""
        found = panel(dashboard, title, "stat")
        values = [float(each["value"][1]) for each in self.series(found, found.targets[0], **chosen)]
        assert len(values) <= 1
        return values[0] if values else None

    def table(self, dashboard, title, **chosen):
        return self.rows(panel(dashboard, title, "table"), **chosen)

    def rows(self, panel, **chosen):
        """In the order shown, by column title, with a row's link under `link`."""
        listed, *others = (
            [
                each["metric"] | {panel.value_field(target): float(each["value"][1])}
                for each in self.series(panel, target, **chosen)
            ]
            for target in panel.targets
        )
        rows = []
        for row in sorted(listed, key=lambda row: -row[panel.value_field(panel.targets[0])]):
            for parts in others:
                fitting = [part for part in parts if all(row[name] == part[name] for name in row.keys() & part.keys())]
                assert len(fitting) <= 1, f"{panel}: Grafana would show {row} {len(fitting)} times"
                row = row | (fitting[0] if fitting else {})
            rows.append(_shown(panel, row))
        return rows


def _shown(panel, row):
    def fill(match):
        return row[match[1]] if match[2] == "raw" else quote(row[match[1]], safe="")

    shown = {}
    for name, options in panel.overrides.items():
        if name in row and "displayName" in options:
            words = options["mappings"][0]["options"] if "mappings" in options else {}
            value = row[name] if isinstance(row[name], str) else f"{row[name]:g}"
            shown[options["displayName"]] = words[value]["text"] if words else row[name]
        for link in options.get("links", ()):
            shown["link"] = re.sub(r"\$\{__data\.fields\.(\w+):(raw|percentencode)\}", fill, link["url"])
    return shown


def columns(rows, *titles):
    return [tuple(row.get(title) for title in titles) for row in rows]


def start_with_history(processes, history, config):
    """A Prometheus that holds the samples of an OpenMetrics file."""
    folder = processes.new_folder()
    command = program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=500h"
    loading = processes.start(*command, history, folder / "data")
    assert loading.wait() == 0, loading.log
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"
    return processes.start(program("prometheus"), *flags, kind=Prometheus, cwd=folder).ready()
