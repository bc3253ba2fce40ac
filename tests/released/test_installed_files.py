"""The config and the rules that an earlier release's `install` wrote keep working, and its ledger can be put back.

`installed/VERSION/` has those files as they were released, each packed with `gzip -n`.
"""

import gzip
import re
import shutil
from pathlib import Path

import pytest
import yaml

from lens_exporter.alerts.catalogue import THRESHOLDS
from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from tests.alerts import promtool
from tests.released.conftest import contents, unpack

INSTALLED = Path(__file__).with_name("installed")
each_release = pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])


def released(version, name):
    return gzip.decompress((INSTALLED / version / f"{name}.gz").read_bytes()).decode()


def released_rules(version, *names):
    files = [yaml.safe_load(released(version, f"{name}.rules.yml")) for name in names]
    return [rule for file in files for group in file["groups"] for rule in group["rules"]]


@each_release
def test_its_rules_tell_of_a_runaway_by_its_config(version, exporter, hermes, clock, tmp_path, monkeypatch):
    every_setting = yaml.safe_load(re.sub(r"(?m)^#(?! \w)", "", released(version, "config.yaml")))
    Config.model_validate(every_setting)
    # These two name receivers and folders that are not the test's.
    exporter.configure(**{key: value for key, value in every_setting.items() if key not in ("notify", "homes")})
    hermes.session("calm").turn(2)  # over the default threshold, and under the config's $2.50
    hermes.session("wild").turn(19)  # over five times that. Together they pass the day's budget of $20
    series = {
        promtool.selector(sample.name, sample.labels) if sample.labels else sample.name: (
            sample.value - clock.now if "timestamp" in sample.name else sample.value  # promtool's clock starts at 0
        )
        for family in exporter.poll().families
        for sample in family.samples
    }
    monkeypatch.setattr(promtool, "RULES", released_rules(version, "lens-exporter", "advisory", "recording"))
    runaways = 'count by (session, severity) (ALERTS{alertname="LensRunawayCost"})'
    both = [({"session": "wild", "severity": severity}, 1) for severity in ("warning", "critical")]
    checks = promtool.equals(runaways, 1, *both), promtool.firing("LensBudgetExceeded", 10)
    promtool.run(tmp_path, promtool.case("upgraded", promtool.inputs(series), *checks))


@each_release
def test_every_threshold_that_its_rules_compare_with_is_still_known(version):
    expressions = "".join(rule["expr"] for rule in released_rules(version, "lens-exporter", "advisory"))
    named = {*re.findall(r'threshold="(\w+)"', expressions)}
    assert len(named) > 20
    assert named - {*THRESHOLDS} == set()


def test_after_going_back_a_second_upgrade_leaves_a_fresh_backup(state):
    ledger, backup = unpack("format-1-full", state), state / "ledger.format-1.db"
    Ledger(state).close()
    shutil.copy(backup, ledger)
    assert contents(ledger)[0] == 1
    went_on = contents(unpack("format-1", state))  # stands for what the older release records next
    Ledger(state).close()
    assert contents(backup) == went_on
