"""What the last poll found, beside the ledger. It never changes, so the pages share it without a lock."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lens_exporter.alerts.metrics import Metrics
from lens_exporter.analysis.billing import Tariff
from lens_exporter.analysis.readings import Readings, VendorView
from lens_exporter.config import Config
from lens_exporter.model.profiles import CollectorHealth
from lens_exporter.model.receivers import ReceiverStatus


class Observed(NamedTuple):
    root: Path
    state_dir: Path
    config: Config
    tariff: Tariff
    is_demo: bool = False
    readings: Sequence[Readings] = ()
    vendors: VendorView | None = None
    health: Mapping[str, Mapping[str, CollectorHealth]] = {}  # by profile, then collector
    metrics: Metrics = Metrics(0, "", lambda name: ())  # what the alerts' conditions read
    receivers: Sequence[ReceiverStatus] | None = None  # None where no notifier runs
    silences: Sequence[str] = ()  # each as a sentence
