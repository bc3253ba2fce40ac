"""Every collector and family, found by the files in this package."""

import pkgutil
from importlib import import_module

from lens_exporter import collectors
from lens_exporter.collectors.collector import Collector

COLLECTORS: dict[str, Collector] = {
    module.name: found
    for module in pkgutil.iter_modules(collectors.__path__)
    if isinstance(found := getattr(import_module(f"{collectors.__name__}.{module.name}"), "collector", None), Collector)
}
FAMILIES = [family for collector in COLLECTORS.values() for family in collector.families]
READERS = [collector.reader for collector in COLLECTORS.values() if collector.reader]
