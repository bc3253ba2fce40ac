"""What this release was made for."""

from functools import cache
from pathlib import Path

from lens_exporter.sources.hermes.observer import plugin_version

KNOWN_SCHEMAS = range(11, 34)


@cache
def shipped_plugin_version() -> str | None:
    return plugin_version(Path(__file__).parents[2] / "plugin")
