"""The runbook and docs/alerts.md say what the rules and the config do."""

import re

import yaml

from lens_exporter.config import Config
from lens_exporter.config.thresholds import THRESHOLDS, Thresholds
from tests.alerts.promtool import RULES
from tests.support import ROOT

PAGE = (ROOT / "docs" / "alerts.md").read_text(encoding="utf-8")
RUNBOOK = (ROOT / "lens_exporter" / "web" / "runbook.md").read_text(encoding="utf-8")
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


def test_the_runbook_has_an_entry_for_each_alert_with_its_thresholds():
    entries = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", RUNBOOK, re.MULTILINE | re.DOTALL))
    assert entries.keys() == ALERTS.keys()
    for name, entry in entries.items():
        tuned = re.findall(r"`(\w+)`", entry.partition("**Tune:**")[2])
        used = [*dict.fromkeys(re.findall(r'threshold="(\w+)"', ALERTS[name]["expr"]))]
        assert tuned == (used[:1] if name in ("LensBudgetAtRisk", "LensQuotaRunningOut") else used)


def test_the_tables_have_each_threshold_with_its_default_alert_and_delay():
    rows = re.findall(r"^\| `(\w+)` \| (\S+) \| `(\w+)`.*\| *(\w*) \|$", PAGE, re.MULTILINE)
    assert sorted(key for key, *_ in rows) == sorted(THRESHOLDS)
    assert (
        Thresholds.model_validate({key: default for key, default, *_ in rows}).model_dump() == Thresholds().model_dump()
    )
    for key, _, alert, wait in rows:
        assert (f'"{key}"' in ALERTS[alert]["expr"], ALERTS[alert].get("for", "")) == (True, wait)


def test_the_examples_load():
    examples = [
        Config.model_validate(yaml.safe_load(each)) for each in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    ]
    assert examples[0].thresholds.of_job("ops", "j", "Nightly report")["cron_failure_streak"] == 3
    assert sorted(examples[1].fleet_budget_limits().values()) == [150, 800, 2000]
