"""The examples in docs/alerts.md."""

import re

import yaml

from lens_exporter.config import Config
from tests.support import ROOT

PAGE = (ROOT / "docs" / "alerts.md").read_text(encoding="utf-8")


def test_the_examples_load():
    examples = [
        Config.model_validate(yaml.safe_load(each)) for each in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    ]
    assert examples[0].thresholds.of_job("ops", "j", "Nightly report")["cron_failure_streak"] == 3
    assert examples[1].thresholds.of_profile("ops")["answered_target_ratio"] == 0.995
    assert sorted(examples[2].fleet_budget_limits().values()) == [150, 800, 2000]
