"""The `lean` preset."""

import subprocess

import pytest

from tests.support import program


def count(scrape):
    return sum(len(family.samples) for family in scrape.families if family.name.startswith("lens_"))


def test_it_keeps_the_true_totals_with_fewer_labels(recording, exporter):
    exporter.configure(preset="lean")
    scrape = exporter.poll()
    cash = pytest.approx(recording.truth["expected"]["state_db"]["total"]["cost_usd"], abs=1e-8)
    assert scrape.cash == cash
    assert scrape.cash_in("30d") == cash
    assert {(*sorted(each.labels),) for each in scrape.series("lens_cost_usd_total")} == {("model", "profile")}
    assert "histogram" not in {family.type for family in scrape.families}
    assert count(scrape) < 400 * len(scrape.series("lens_profile_info"))
    checked = subprocess.run([program("promtool"), "check", "metrics"], input=scrape.text.encode(), capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")


def test_a_reload_switches_it_either_way_and_loses_nothing(hermes, exporter):
    hermes.session(source="cli").turn(1)
    exporter.poll()
    hermes.session(source="cron").turn(2)

    def served(preset):
        exporter.configure(preset=preset)
        exporter.poller.poll()
        lines = exporter.poller.snapshot.body().decode().splitlines()
        return [line.split()[-1] for line in lines if line.startswith("lens_cost_usd_total")]

    assert (served("lean"), served("full")) == (["3.0"], ["1.0", "2.0"])
