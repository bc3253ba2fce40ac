"""One whole scrape, so that no name, label or value changes unnoticed. The other tests say why a value is right.

After a change that is meant: REWRITE_GOLDEN=1 make test ARGS=tests/test_golden_scrape.py
"""

import os

import pytest

from tests.support import HOMES, MINUTE

# These depend on the machine.
UNSTABLE = (
    "process_",
    "lens_disk_",
    "lens_exporter_build_info",
    "lens_exporter_host_info",
    "lens_exporter_collector_duration_seconds",
)


@pytest.mark.parametrize("recording", ["0.19"], indirect=True)
def test_the_scrape_of_a_recorded_home(recording, exporter):
    lines = []
    for line in exporter.poll(after=10 * MINUTE).text.splitlines():
        series, _, value = line.rpartition(" ")
        if not line.startswith(("#", *UNSTABLE)):
            lines.append(f"{series} {round(float(value), 6):.15g}")
    lines.sort()
    golden = HOMES / "hermes-0.19.prom"
    if os.environ.get("REWRITE_GOLDEN"):
        golden.write_text("\n".join([*lines, ""]), encoding="utf-8")
        pytest.skip("the golden scrape was rewritten")
    assert lines == golden.read_text(encoding="utf-8").splitlines()
