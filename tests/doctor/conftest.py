import json

import pytest
from click.testing import CliRunner

from lens_exporter.commands import main
from tests.support.process import live_hermes, processes  # noqa: F401


class Doctor:
    """The command within the test's process. Each call runs both formats, which must agree with the exit code."""

    def __init__(self, home, state, config):
        self.home, self.state, self.config = home, state, config
        config.write_text("log_timezone: UTC\n")

    def __call__(self, *flags):
        places = "--hermes.home", self.home, "--state.dir", self.state, "--config.file", self.config
        text, as_json = (
            CliRunner().invoke(main, [*map(str, ["doctor", *places, *flags, *form])], catch_exceptions=False)
            for form in ([], ["--format", "json"])
        )
        self.report, self.text, self.json = json.loads(as_json.stdout), text.stdout, as_json.stdout
        assert text.stderr == as_json.stderr == ""
        assert text.exit_code == as_json.exit_code == (1 if self.found("error") else 0)
        assert self.report["ok"] == (not self.found("error"))
        for finding in self.report["findings"]:
            assert f"\n{finding['config']}" in self.text if finding["config"] else True
        return self

    def found(self, *severities):
        """The checks with an error or a warning, and their profiles."""
        wanted = severities or ("error", "warning")
        return [(each["check"], *each["profiles"]) for each in self.report["findings"] if each["severity"] in wanted]

    def finding(self, check):
        (finding,) = [each for each in self.report["findings"] if each["check"] == check and each["severity"] != "info"]
        return finding

    def paste(self, check):
        with self.config.open("a") as file:
            file.write(self.finding(check)["config"])


@pytest.fixture
def doctor(home, tmp_path):
    return Doctor(home, tmp_path / "state", tmp_path / "config.yaml")
