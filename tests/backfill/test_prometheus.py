"""The printed commands, run on a real Prometheus that is scraping a real exporter."""

import json
import re
import shlex
import subprocess
import time

import pytest

from tests.support import DAY, HOUR, MINUTE, Clock, program
from tests.support.hermes import Hermes
from tests.support.process import EXPORTER, Processes
from tests.support.prometheus import Prometheus

COST = 'lens_cost_usd_total{job="lens-exporter"}'
NEIGHBOUR = 'neighbour_total{job="other"}'


class Stack:
    """$1, $2 and $4 were spent 40, 20 and 2 days ago, and $8 on a new model an hour ago."""

    def __init__(self, processes):
        self._processes, self.folder, self.began = processes, processes.new_folder(), time.time()
        clock = Clock()
        self.hermes = Hermes(self.folder / "hermes", clock)
        for ago, usd, model in (
            (40 * DAY, 1, "large"),
            (20 * DAY, 2, "large"),
            (2 * DAY, 4, "large"),
            (HOUR, 8, "new"),
        ):
            clock.now = self.began - ago
            self.hermes.session(model=model).turn(usd)
        # Lean, so that promtool has few series to read.
        (self.folder / "lean.yaml").write_text("preset: lean")
        self._places = self.folder / "hermes", self.folder / "state", "--config.file", self.folder / "lean.yaml"
        self.instance = f"127.0.0.1:{processes.serve(*self._places).ready().port}"

    def start(self, data, *flags):
        target = {"targets": [self.instance], "labels": {"sleeps": "true"}}
        renamed = {"source_labels": ["__name__"], "regex": "lens_cost_usd_total", "target_label": "__name__"}
        jobs = [
            {"job_name": "lens-exporter", "static_configs": [target]},
            {
                "job_name": "other",
                "static_configs": [target],
                "metric_relabel_configs": [renamed | {"replacement": "neighbour_total"}],
            },
        ]
        config = self.folder / "prometheus.yml"
        config.write_text(json.dumps({"global": {"scrape_interval": "250ms"}, "scrape_configs": jobs}))
        places = f"--config.file={config}", f"--storage.tsdb.path={data}", "--web.listen-address=127.0.0.1:0"
        return self._processes.start(program("prometheus"), *places, *flags, kind=Prometheus).ready()

    def backfill(self):
        home, state, *config = self._places
        flags = "--label", f"instance={self.instance}", "--label", "sleeps=true", "--output", self.folder / "a b.om"
        command = self._processes.start(
            *EXPORTER, "backfill", "--hermes.home", home, "--state.dir", state, *config, *flags
        )
        assert command.wait() == 0, command.log
        return command.output


def load(command, data):
    program("promtool")
    arguments = [str(data) if word == "DATA_FOLDER" else word for word in shlex.split(command)]
    subprocess.run(arguments, check=True, capture_output=True)


class Backfilled:
    def __init__(self, stack):
        self.stack, self.data = stack, stack.folder / "data"
        before = stack.start(self.data)
        self.first_scrape, self.neighbours_scrape = before.scraped(COST, 15), before.scraped(NEIGHBOUR, 15)
        advice = stack.backfill()
        self.promtool = re.search(r"promtool .*", advice)[0]
        self.retention = re.search(r"--storage.tsdb.retention.time=\w+", advice)[0]
        assert before.stop() == 0
        load(self.promtool, self.data)
        self.blocks = len([*self.data.glob("*/meta.json")])
        self.prometheus = stack.start(self.data, self.retention)
        stack.hermes.clock.now = time.time()
        stack.hermes.session().turn(16)
        self.last_scrape = self.prometheus.scraped(COST, 31)


@pytest.fixture(scope="module")
def backfilled(tmp_path_factory):
    program("prometheus")
    with Processes(tmp_path_factory) as processes:
        yield Backfilled(Stack(processes))


def test_the_printed_commands_give_graphs_of_the_past(backfilled):
    prometheus, last_scrape = backfilled.prometheus, backfilled.last_scrape
    # The history has a sample at each whole hour. `increase()` extrapolates to any other start or end.
    began = backfilled.stack.began // HOUR * HOUR

    def increase(start, end):
        return pytest.approx(prometheus.increase(COST, start, end), abs=1e-5)  # the history is in whole microdollars

    assert increase(began - 41 * DAY, began - DAY) == 1 + 2 + 4
    assert increase(began - 21 * DAY, began - 19 * DAY) == 2
    assert increase(began - 41 * DAY, backfilled.first_scrape) == 15
    assert increase(began - DAY, last_scrape) == 8 + 16  # across the gap, where a model was first used
    assert increase(began - 41 * DAY, last_scrape) == 31
    assert prometheus.query(f"sum(resets({COST}[50d]))") == 0

    # As many series as there are live, so the labels are the same.
    names = '{__name__=~"lens_(cost_usd|tokens|model_calls)_total", job="lens-exporter"}'
    assert prometheus.query(f"count({names} offset 1d)") == 1 + 2 + 1
    assert prometheus.query(f"count(last_over_time({names}[50d]))") == prometheus.query(f"count({names})")

    # At every minute of a month, idle or not.
    rate = f"sum(rate({COST}[5m]))"
    assert prometheus.query(f"count_over_time({rate}[30d:1m])", at=began - DAY + 0.5) == 30 * DAY / MINUTE
    assert prometheus.query(f"max_over_time({rate}[1d:1m])", at=began - 1.5 * DAY) == pytest.approx(4 / 900, rel=0.001)

    assert backfilled.blocks <= 3  # and not one for every two hours
    assert prometheus.query(f"sum({NEIGHBOUR})", at=backfilled.neighbours_scrape) == 15


def test_what_the_flags_and_the_end_guard_against(backfilled, tmp_path):
    """The controls: the default retention drops the past, and a recent block erases another job's samples."""
    stack, data = backfilled.stack, tmp_path / "data"
    prometheus = stack.start(data)
    scraped_at = prometheus.scraped(NEIGHBOUR, 31)
    assert prometheus.stop() == 0
    load(backfilled.promtool, data)
    (tmp_path / "recent.om").write_text(f"recent 1 {time.time():.3f}\n# EOF\n")
    load(f"promtool tsdb create-blocks-from openmetrics {shlex.quote(str(tmp_path / 'recent.om'))} DATA_FOLDER", data)
    prometheus = stack.start(data)
    assert prometheus.query(f"sum({NEIGHBOUR})", at=scraped_at) is None
    assert prometheus.query(f"sum({COST})", at=stack.began - DAY) == pytest.approx(7, abs=1e-5)
    assert prometheus.query(f"sum({COST})", at=stack.began - 39 * DAY) is None
