from collections import defaultdict
from itertools import pairwise

import pytest
from click.testing import CliRunner
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from lens_exporter.commands import main
from tests.support.process import processes  # noqa: F401

TARGET = {"job": "lens-exporter", "instance": "127.0.0.1:10642"}


class History:
    """A file that `backfill` wrote, as the client library's strict parser reads it. No series in it may fall."""

    def __init__(self, text, advice):
        self.advice, self.series = advice, defaultdict(dict)
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                self.series[sample.name, *sorted(sample.labels.items())][sample.timestamp.sec] = sample.value
        for name, samples in self.series.items():
            assert all(earlier <= later for earlier, later in pairwise(samples.values())), name
        self.start, self.end = min(map(min, self.series.values())), max(map(max, self.series.values()))

    def of(self, name, /, **labels):
        return [each for key, each in self.series.items() if key[0] == name and {*labels.items()} <= {*key[1:]}]

    def sum(self, name, at=None, /, **labels):
        """At the end, or at the last step up to `at`. Dollars are rounded, as they are written a millionth low."""
        found = [
            [0, *[value for time, value in each.items() if time <= (at or time)]] for each in self.of(name, **labels)
        ]
        return round(sum(values[-1] for values in found), 4) if found else None

    def last(self):
        """As `Scrape.counters` has them: without the target's labels."""
        return {
            tuple(part for part in key if part not in TARGET.items()): samples[self.end]
            for key, samples in self.series.items()
        }


class Backfill:
    """The command within the test's process, on the test's clock."""

    def __init__(self, exporter, folder):
        self._exporter, self.config, self.file = exporter, folder / "config.yaml", folder / "history.om"
        self.config.write_text("log_timezone: UTC\n")

    def run(self, *flags):
        places = "--hermes.home", self._exporter.home, "--state.dir", self._exporter.state, "--config.file", self.config
        arguments = "backfill", *places, "--at", self._exporter.clock.now, "--output", self.file, *flags
        return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)

    def __call__(self, *flags):
        self.file.unlink(missing_ok=True)
        result = self.run(*flags)
        assert result.exit_code == 0, result.stderr
        return History(self.file.read_text(encoding="utf-8"), result.output)

    def refusal(self, *flags):
        result = self.run(*flags)
        assert result.exit_code in (1, 2) and not result.stdout
        return result.stderr.splitlines()[-1]


@pytest.fixture
def backfill(exporter, tmp_path):
    return Backfill(exporter, tmp_path)
