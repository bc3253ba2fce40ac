"""What must hold of the output, whatever went in."""

import math
import re

SECRET = "swordfish"
LONGEST_LABEL = 128 + len("connector:")


def check_scrape(scrape):
    samples = [sample for family in scrape.families for sample in family.samples]
    assert len({(sample.name, *sorted(sample.labels.items())) for sample in samples}) == len(samples)
    assert [sample for sample in samples if not math.isfinite(sample.value)] == []
    assert min(scrape.counters().values(), default=0) >= 0
    for value in {value for sample in samples for value in sample.labels.values()}:
        assert len(value) <= LONGEST_LABEL and not re.search(r"[\x00-\x1f\x7f-\x9f]", value), value
    return scrape


def kept_by(exporter):
    """Every byte of the ledger and the scrape."""
    files = [path.read_bytes() for path in exporter.state.iterdir()]
    return b"".join([*files, exporter.poller.snapshot.body()]).decode("latin-1")
