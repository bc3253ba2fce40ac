"""The examples of thresholds and of a fleet's budgets."""

import re

import yaml

from lens_exporter.config import Config
from tests.support import ROOT

PAGES = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("alerts.md", "deployment.md"))


def test_the_examples_load():
    examples = [
        Config.model_validate(yaml.safe_load(each)) for each in re.findall(r"```yaml\n(.*?)```", PAGES, re.DOTALL)
    ]
    assert examples[0].thresholds.of_job("ops", "j", "Nightly report")["cron_failure_streak"] == 3
    assert examples[1].thresholds.of_profile("ops")["answered_target_ratio"] == 0.995
    assert sorted(examples[2].fleet_budget_limits().values()) == [150, 800, 2000]
