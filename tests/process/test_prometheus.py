"""What a real Prometheus makes of the exporter."""

import subprocess

import pytest

from tests.support import program
from tests.support.prometheus import start_prometheus

HOLD = "--metrics.new-series-hold", "3s"


def test_increase_across_a_prune_a_restart_and_a_new_model(processes, live_hermes, home, state, tmp_path):
    program("prometheus")
    pruned, kept = live_hermes.session(), live_hermes.session()
    pruned.turn(51)
    kept.turn(850)
    server = processes.serve(home, state, *HOLD)
    unheld = processes.serve(home, tmp_path / "control")
    prometheus = start_prometheus(processes, {"lens": server.port, "unheld": unheld.port})
    cost, unheld_cost = 'lens_cost_usd_total{job="lens"}', 'lens_cost_usd_total{job="unheld"}'
    start, unheld_start = prometheus.scraped(cost, 901), prometheus.scraped(unheld_cost, 901)

    def dollars(amount):
        return pytest.approx(amount, abs=0.02)  # the range is a millisecond longer than the scrapes span

    pruned.delete()
    kept.turn(2)
    after_prune = prometheus.scraped(cost, 903)
    assert prometheus.increase(cost, start, after_prune) == dollars(2)

    assert server.stop() == 0
    prometheus.scraped('up{job="lens"}', 0)
    kept.turn(3)
    processes.serve(home, state, *HOLD, "--web.listen-address", f"127.0.0.1:{server.port}")
    after_restart = prometheus.scraped(cost, 906)
    assert prometheus.increase(cost, after_prune, after_restart) == dollars(3)

    live_hermes.session(model="new").turn(5)
    end = prometheus.scraped(cost, 911)
    assert prometheus.increase('lens_cost_usd_total{job="lens", model="new"}', after_restart, end) == dollars(5)
    assert prometheus.increase(cost, start, end) == dollars(10)

    # The control: without the hold, Prometheus has the new model's $5 but never sees it rise.
    assert prometheus.increase(unheld_cost, unheld_start, prometheus.scraped(unheld_cost, 911)) == dollars(5)


def test_promtool_has_nothing_to_say(recording, processes, home, state):
    check = [program("promtool"), "check", "metrics"]
    metrics = processes.serve(home, state).ready().get("/metrics").body
    assert b"lens_cost_usd_total{" in metrics
    result = subprocess.run(check, input=metrics, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
