"""One file a subject, with its `CASES`. Each runs through promtool, and through the exporter's own conditions."""

import pkgutil
from importlib import import_module

CASES = [case for each in pkgutil.iter_modules(__path__) for case in import_module(f"{__name__}.{each.name}").CASES]
