"""Every alert and threshold, found by the files in `subjects/`."""

import pkgutil
from collections import Counter
from importlib import import_module

from lens_exporter.alerts import subjects
from lens_exporter.alerts.alert import Alert

_MODULES = [import_module(f"{subjects.__name__}.{each.name}") for each in pkgutil.iter_modules(subjects.__path__)]

BY_SUBJECT: dict[str, list[Alert]] = {module.TITLE: module.ALERTS for module in _MODULES}
ALERTS = [alert for alerts in BY_SUBJECT.values() for alert in alerts]
THRESHOLDS = {threshold.key: threshold for alert in ALERTS for threshold in alert.thresholds}
WITH_TWO_LEVELS = {name for name, count in Counter(alert.name for alert in ALERTS).items() if count > 1}
